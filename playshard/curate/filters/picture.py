"""Filters for frames that show no play."""

import cv2
import numpy as np

from playshard.arrays import Flags, Floats
from playshard.curate.filters.interface import (
    MAX_PLAINNESS_OF_PLAY,
    MIN_CHANGE_OF_PLAY,
    PictureFilter,
    ViewFrames,
)
from playshard.runs import lasting, runs_of
from playshard.schemas.recipe import Filters
from playshard.schemas.time import SECOND

# Black for less than this is a flicker of the game's own.
BLINK_SECONDS = 0.2
# A loading screen is mostly one shade, and at most a spinner or a bar moves on it.
PLAIN_SHARE, MAX_SPINNER_CHANGE = 0.75, 0.01
# Over its whole time, at most this share of a loading screen changes by this many grey levels.
SPINNER_AREA, STIRRED_LEVELS = 0.17, 3
# A keyframe changes less than this share of a still picture, amid this many still frames a side.
MAX_KEYFRAME_CHANGE, STILL_NEIGHBOURS = 0.05, 8
# Dropped frames are counted over this long.
DROP_WINDOW = 2 * SECOND


class Black(PictureFilter):
    """Nothing is on screen."""

    reason, score_name = "black", "brightness"

    def judge_view(self, frames: ViewFrames, limits: Filters) -> tuple[Flags, Floats]:
        brightest = frames.stats.thumbnail.max(axis=1) / np.float32(255)
        shortest = BLINK_SECONDS * frames.patience * SECOND
        return lasting(brightest < limits.black_below, frames.table.time, shortest), brightest


class Loading(PictureFilter):
    """A plain screen on which little moves."""

    reason, score_name = "loading", "plainness"

    def judge_view(self, frames: ViewFrames, limits: Filters) -> tuple[Flags, Floats]:
        plain = frames.plainness > PLAIN_SHARE
        waiting = plain & _calm(frames.stats.change, MAX_SPINNER_CHANGE)
        drop = lasting(waiting, frames.table.time, limits.loading_seconds * SECOND)
        if not frames.lively:
            # Either most of the video is loading, or the game is plain. Its figures would roam.
            rich = (frames.stats.change > MIN_CHANGE_OF_PLAY) & (
                frames.plainness < MAX_PLAINNESS_OF_PLAY
            )
            for start, stop in runs_of(drop):
                stirred = np.ptp(frames.stats.thumbnail[start:stop], axis=0) > STIRRED_LEVELS
                drop[start:stop] = stirred.mean() <= SPINNER_AREA and rich.sum() >= frames.view.rate
        drop[:-1] |= drop[1:] & plain[:-1]  # The frame with which it appeared.
        return drop, frames.plainness


class Frozen(PictureFilter):
    """The picture stands still."""

    reason, score_name = "frozen", "motion"

    def judge_view(self, frames: ViewFrames, limits: Filters) -> tuple[Flags, Floats]:
        change = frames.stats.change
        # On a starting grid only a clock may move, so frozen means that nothing does.
        still = _calm(change, 0) & (not frames.view.held)
        shortest = limits.frozen_seconds * frames.patience * SECOND
        return lasting(still, frames.table.time, shortest), change


class Dropped(PictureFilter):
    """Too many frames nearby were dropped, or repeat the one before."""

    reason, score_name = "dropped frames", "dropped"

    def judge_view(self, frames: ViewFrames, limits: Filters) -> tuple[Flags, Floats]:
        times, half = frames.table.time, DROP_WINDOW // 2
        first, last = np.searchsorted(times, times - half), np.searchsorted(times, times + half) - 1
        expected = np.rint((times[last] - times[first]) * frames.view.rate / SECOND)
        new = np.cumsum(~frames.repeats.repeated)
        lost = np.clip(1 - (new[last] - new[first] + 1) / (expected + 1), 0, 1)
        if frames.view.held:
            lost[:] = 0
        return lost > limits.max_dropped, lost.astype(np.float32)


def _calm(change: Floats, limit: float) -> Flags:
    """Frames that are like the one before, or differ only as a keyframe amid still ones does.

    A game that is slower than the capture repeats most frames, but not many in a row.
    """
    same = change <= limit
    around = cv2.blur(same.astype(np.float32)[:, None], (1, 2 * STILL_NEIGHBOURS + 1))[:, 0] * (
        2 * STILL_NEIGHBOURS + 1
    )
    return np.asarray(
        same | ((around > 2 * STILL_NEIGHBOURS - 0.5) & (change < MAX_KEYFRAME_CHANGE))
    )
