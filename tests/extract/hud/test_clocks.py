"""A clock that scaling and compression have blurred."""

import numpy as np
import pytest

from playshard.extract.hud.clocks import keeping_time, out_of_order
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.read import read_hud
from playshard.media.reader import Video
from tests.racing import truth, video
from tests.support import ffmpeg

SECONDS = np.arange(300) / 30


@pytest.mark.parametrize("shown", [12 + SECONDS, 60 - SECONDS])
def test_only_guesses_in_step_with_the_video_are_kept(shown):
    guesses = np.floor(shown * 100) / 100
    misread = (np.arange(300) % 7 == 3) | (SECONDS // 1 == 5)
    guesses[misread] += np.where(SECONDS // 1 == 5, 2, 0.03)[misread]
    clear = (np.arange(300) % 14 == 0) & ~misread
    assert keeping_time(guesses, clear, SECONDS).tolist() == (~misread).tolist()


def test_guesses_need_a_clear_reading_among_them_and_a_clock_that_runs():
    assert not keeping_time(SECONDS + 80, SECONDS < 0, SECONDS).any()
    assert not keeping_time(np.full(300, 8.0), SECONDS >= 0, SECONDS).any()


@pytest.mark.parametrize("lost", [1, 3, -2])
def test_a_misreading_does_not_borrow_the_time_from_beyond_lost_or_repeated_frames(lost):
    shown = SECONDS + lost / 30 * (SECONDS >= 5)
    guesses = shown.copy()
    guesses[[130, 131]] += lost / 30
    guesses[[150, 170]] -= lost / 30
    kept = keeping_time(guesses, SECONDS >= 0, SECONDS)
    assert (guesses == shown)[kept].all()
    assert kept.sum() > 280


def test_a_misread_frame_is_out_of_order_and_a_repeated_one_or_a_new_lap_is_not():
    values = SECONDS % 7
    values[[30, 60]] = values[30] + 0.1, values[59]
    assert out_of_order(values, SECONDS).tolist() == [30]


@pytest.mark.long
def test_the_clock_of_a_scaled_race_is_read(footage, tmp_path):
    change = ["-vf", "scale=740:556:flags=bilinear", "-crf", 26, "-preset", "veryfast"]
    ffmpeg("-i", video("corkscrew_duel_p1"), "-t", 5, *change, tmp_path / "v.mp4")
    torcs = load_profile("torcs")
    clock = read_hud(
        Video(tmp_path / "v.mp4"), torcs.replace(state={"clock": torcs.state["clock"]})
    )
    miss = np.abs(clock.log["clock"].value - truth("corkscrew_duel_p1")["race_time"][:150])
    assert np.nanmax(miss) < 0.02
    assert np.isnan(miss).mean() < 0.1
