import cv2
import numpy as np
import pytest

from playshard.extract.hud.learn.run import learn
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.read import read_hud
from playshard.logs.options import LogOptions
from playshard.media.reader import Video
from tests.extract.hud.overlay import inputs
from tests.racing import CHANNELS, CLIPS, errors, true_actions, truth, video
from tests.support import playshard, write_video


@pytest.mark.long
def test_a_profile_learned_from_one_race_and_an_early_log_reads_the_others(footage, tmp_path):
    times = truth("aalborg_mouse")["time"] - 0.1
    unseen = np.random.default_rng(0).random(len(times) // 20).repeat(20)
    table = np.column_stack([times, true_actions("aalborg_mouse"), unseen])[3:]
    np.savetxt(
        tmp_path / "log.csv",
        table,
        "%.4f",
        ",",
        header=f"time,{','.join(CHANNELS)},clutch",
        comments="",
    )
    done = playshard(
        "hud",
        "learn",
        video("aalborg_mouse"),
        "--actions",
        tmp_path / "log.csv",
        "-o",
        tmp_path / "p.toml",
        status=1,
    )
    assert "clutch: not on screen" in done.stderr
    assert "screen: 100 ms" in done.stdout
    profile = load_profile(tmp_path / "p.toml")
    for clip in CLIPS.keys() - {"aalborg_mouse"}:
        log = read_hud(Video(video(clip), threads=0), profile).log
        assert max(errors(log, clip).values()) <= 0.025, clip


@pytest.mark.long
def test_each_kind_of_gauge_is_told_from_its_pixels(drawn):
    kinds = {
        "left_x": "stick",
        "left_y": "stick",
        "a": "lamp",
        "b": "lamp",
        "boost": "bar",
        "needle": "dial",
        "wheel": "dial",
    }
    channels = tuple(f"{name}:trigger" if name in ("boost", "needle") else name for name in kinds)
    learned = learn(
        Video(drawn / "overlay.mp4"), drawn / "overlay.csv", LogOptions(channels=channels)
    )
    assert {name: spec.gauge for name, spec in learned.profile.channels.items()} == kinds
    for name, series in read_hud(Video(drawn / "overlay.mp4"), learned.profile).log.items():
        assert np.nan_to_num(np.abs(series.value - inputs()[name]), nan=1).mean() <= 0.025, name


WAVE = np.sin(np.arange(240) / 7) * np.sin(np.arange(240) / 31) * 1.15


def learned_and_read(folder, frames, values):
    """Learn a throttle from these frames, and return its errors when it is read from them."""
    video = Video(write_video(folder / "v.mp4", frames))
    rows = (f"{frame},{value:.4f}" for frame, value in enumerate(values))
    (folder / "log.csv").write_text("\n".join(["frame,throttle", *rows]))
    profile = learn(video, folder / "log.csv", LogOptions()).profile
    return np.abs(read_hud(video, profile).log["throttle"].value - values)


@pytest.mark.long
def test_a_slider_is_not_misled_by_a_button_of_its_colour_nearby(tmp_path):
    values, pressed = np.abs(WAVE).clip(0, 1), np.random.default_rng(0).random(240) < 0.4
    frames = np.full((240, 200, 200, 3), 30, np.uint8)
    for frame, value, lit in zip(frames, values, pressed, strict=True):
        frame[20:120, 130:150] = 70
        cv2.circle(frame, (140, round(110 - 80 * value)), 7, (220, 220, 220), -1)
        cv2.circle(frame, (70, 70), 7, (220, 220, 220) if lit else (60, 60, 60), -1)
    assert learned_and_read(tmp_path, frames, values).max() < 0.15


def test_a_shape_that_is_right_on_average_gives_way_if_it_misreads_some_frames(tmp_path):
    """The bar is read well but for its last quarter, which only grows a little lighter."""
    values = np.where(np.arange(240) % 40 == 35, 1, np.abs(WAVE).clip(0, 0.75))
    frames = np.full((240, 96, 160, 3), 40, np.uint8)
    frames[:, 40:52, 20:120] = 90
    for frame, value in zip(frames, values, strict=True):
        frame[40:52, 20 : 20 + round(100 * min(value, 0.75))] = 60, 220, 90
        frame[40:52, 95:120] = 110 if value == 1 else 90
    assert learned_and_read(tmp_path, frames, values).max() < 0.15
