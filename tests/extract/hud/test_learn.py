import numpy as np
import pytest

from playshard.extract.hud.learn.run import learn
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.read import read_hud
from playshard.logs.options import LogOptions
from playshard.media.reader import Video
from tests.extract.hud.overlay import inputs
from tests.racing import CHANNELS, CLIPS, errors, true_actions, truth, video
from tests.support import playshard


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
