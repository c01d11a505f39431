"""Measuring the delay, on real footage and on drawn reactions whose delay is known."""

import csv
import shutil

import numpy as np
import pytest

from playshard.errors import PlayshardError
from playshard.extract.hud.profiles import load_profile
from playshard.media.reader import Video
from playshard.recordings.drafts import new_draft
from playshard.recordings.folder import RecordingFolder, log_path
from playshard.recordings.tables import write_log
from playshard.review.demo import SAMPLE
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.recording import Player, Recording, Timing, View, recording_id
from playshard.schemas.tables import Frames, Series
from playshard.schemas.time import MILLISECOND, SECOND
from playshard.timing.latency import store_delays
from tests.support import beat, make_recording, playshard, write_video

COUNT = 450
TIMES = beat(COUNT)
HALF_FRAME = SECOND / 60


def stored(root, video, times, series, kind=Kind.BUTTON):
    width, height = Video(video).size
    recording = Recording(
        id=recording_id(video),
        source="record",
        channels=[Channel(name="control", kind=kind)],
        views=[View(video="p1.mp4", width=width, height=height, frames=len(times), fps=30)],
        players=[Player(delay=7)],
    )
    with new_draft(root, "play", recording.id) as draft:
        shutil.copyfile(video, draft.path / "p1.mp4")
        return draft.commit(recording, [Frames.unbroken(times)], [{"control": series}]).path


def presses(seed, count=50):
    gaps = np.random.default_rng(seed).uniform(0.1, 0.45, count)
    return Series.of(np.append(0, np.cumsum(gaps)) * SECOND, np.arange(count + 1) % 2)


def lamp(folder, series, delays):
    """A lamp that shows `series`, in a corner of a picture of noise."""
    pictures = np.random.default_rng(0).integers(0, 255, (COUNT, 72, 128, 3), np.uint8)
    pictures[:, :8, :8] = 255 * np.nan_to_num(series.at(TIMES - delays))[:, None, None, None]
    return write_video(folder / "lamp.mp4", pictures)


def panning(folder, positions):
    rows, columns = np.mgrid[:72, :128]
    waves = (np.sin((columns + x) / 9) * np.cos(rows / 7) for x in positions)
    pictures = (np.repeat(128 + 100 * wave[..., None], 3, 2).astype(np.uint8) for wave in waves)
    return write_video(folder / "panning.mp4", pictures)


def delay_of(path):
    return RecordingFolder.open(path).recording.players[0].delay


def declined(path):
    [outcome] = store_delays(path, None)
    assert isinstance(outcome, PlayshardError) and delay_of(path) == 7
    return outcome.cause


@pytest.mark.parametrize("milliseconds", [0, 50, 120])
def test_a_lamp_gives_the_delay_to_a_few_milliseconds(tmp_path, milliseconds):
    series, delay = presses(1), milliseconds * MILLISECOND
    path = stored(tmp_path, lamp(tmp_path, series, delay), TIMES, series)
    [measured] = store_delays(path, None)
    assert delay_of(path) == measured.delay == pytest.approx(delay, abs=4 * MILLISECOND)


def test_a_camera_that_turns_while_a_key_is_held_gives_the_delay(tmp_path):
    series, fine = presses(2), np.arange(0, TIMES[-1] + 1, MILLISECOND)
    turned = np.cumsum(np.nan_to_num(series.at(fine - 80 * MILLISECOND))) / 15
    path = stored(tmp_path, panning(tmp_path, np.interp(TIMES, fine, turned)), TIMES, series)
    assert "from the camera" in playshard("latency", tmp_path).stdout
    assert delay_of(path) == pytest.approx(80 * MILLISECOND, abs=HALF_FRAME / 2)


def test_a_camera_that_follows_the_mouse_gives_the_delay(tmp_path):
    times = np.arange(0, TIMES[-1], 8 * MILLISECOND)
    moves = np.convolve(np.random.default_rng(3).normal(size=len(times)), np.hanning(20), "same")
    turned = Series.of(times, np.cumsum(moves) / 5).at(TIMES - 60 * MILLISECOND)
    video = panning(tmp_path, np.nan_to_num(turned))
    path = stored(tmp_path, video, TIMES, Series.of(times, moves), Kind.DELTA)
    list(store_delays(path, None))
    assert delay_of(path) == pytest.approx(60 * MILLISECOND, abs=HALF_FRAME / 2)


def test_gauges_give_the_delay_in_real_footage_and_the_profile_is_kept(footage, tmp_path):
    with (footage / "racing" / "aalborg_mouse.truth.csv").open() as file:
        steer = [float(row["steer"]) for row in csv.DictReader(file)]
    times = beat(len(steer))
    # What a frame shows was done from the frame before on.
    series = Series.of(times - 2 * HALF_FRAME - 70 * MILLISECOND, steer)
    path = stored(tmp_path, footage / "racing" / "aalborg_mouse.mp4", times, series, Kind.AXIS)
    [measured] = store_delays(path, load_profile("torcs"))
    assert measured.source == "a gauge"
    assert measured.delay == pytest.approx(70 * MILLISECOND, abs=4 * MILLISECOND)
    profile = RecordingFolder.open(path).recording.views[0].hud.profile
    assert profile.private


@pytest.mark.parametrize("seed", range(2, 6))
def test_inputs_that_the_screen_does_not_follow_are_declined(tmp_path, seed):
    path = stored(tmp_path, lamp(tmp_path, presses(1), 0), TIMES, presses(seed))
    assert "not clear" in declined(path)


@pytest.mark.long
def test_scenery_that_changes_in_bursts_fits_no_log_of_another_time(footage, tmp_path):
    path = shutil.copytree(next((footage / "tux").glob("*/recording.json")).parent, tmp_path / "r")
    folder = RecordingFolder.open(path)
    times, log = folder.frames(0).time, {}
    for name, series in folder.log(0).items():
        moved = (series.time + times[len(times) * 3 // 5] - 2 * times[0]) % np.ptp(times) + times[0]
        order = np.argsort(moved, kind="stable")
        log[name] = Series.of(moved[order], series.value[order])
    log_path(path, 0).unlink()
    write_log(log_path(path, 0), log)
    [outcome] = store_delays(path, None)
    assert isinstance(outcome, PlayshardError) and "does not follow" in outcome.cause


def test_too_few_inputs_are_declined(tmp_path):
    series = presses(1, count=8)
    path = stored(tmp_path, lamp(tmp_path, series, 0), TIMES, series)
    assert "fewer than 15 frames" in playshard("latency", path, status=1).stderr
    assert delay_of(path) == 7


def test_inputs_on_a_steady_beat_fit_several_delays_and_are_declined(tmp_path):
    series = Series.of(np.arange(100) * 150 * MILLISECOND, np.arange(100) % 2)
    path = stored(tmp_path, lamp(tmp_path, series, 0), TIMES, series)
    assert "several delays" in declined(path)


def test_a_delay_that_changes_is_declined(tmp_path):
    series, delays = presses(1), np.where(np.arange(COUNT) < 300, 30, 150) * MILLISECOND
    path = stored(tmp_path, lamp(tmp_path, series, delays), TIMES, series)
    assert "disagree" in declined(path)


def test_actions_that_were_read_off_the_screen_have_no_delay(tmp_path):
    folder = make_recording(tmp_path, count=20, players=[Player(timing=Timing.SHOWN, delay=7)])
    assert "read off the screen" in declined(folder.path)


def test_a_refusal_leaves_the_stored_profile_alone(tmp_path):
    times = beat(60)
    path = stored(tmp_path, SAMPLE / "corkscrew.mp4", times, presses(1, count=2))
    before = (path / "recording.json").read_bytes()
    playshard("latency", path, "--hud", "torcs", status=1)
    assert (path / "recording.json").read_bytes() == before
