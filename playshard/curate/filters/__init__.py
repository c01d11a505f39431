"""Filters: each gives every frame a score, and names the frames that the score condemns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from playshard.arrays import Flags, Floats, Times
from playshard.curate.reasons import Reason
from playshard.schemas.channels import Kind
from playshard.schemas.frame_stats import FrameStats
from playshard.schemas.recipe import Filters
from playshard.schemas.recording import View
from playshard.schemas.time import SECOND

# In a game whose picture mostly moves, more than this share of it changes from frame to frame.
MIN_CHANGE_OF_PLAY = 0.02
# In a game of a few shapes on a backdrop, more than this share of the picture is one shade.
MAX_PLAINNESS_OF_PLAY = 0.6
# Where play itself is often still, black or a freeze must last this many times longer.
CALM_PATIENCE = 10
# Black for less than this is a flicker of the game's own.
BLINK_SECONDS = 0.2
# A loading screen is mostly one shade, and at most a spinner or a bar moves on it.
PLAIN_SHARE, PLAIN_LEVELS, MAX_SPINNER_CHANGE = 0.75, 10, 0.01
# A keyframe changes less than this share of a still picture, amid this many still frames a side.
MAX_KEYFRAME_CHANGE, STILL_NEIGHBOURS = 0.05, 8
# A stick that rests can be this far off centre.
AT_REST = 0.08
# Confidence and dropped frames are averaged over this many seconds.
WINDOW_SECONDS = 2


@dataclass(frozen=True)
class Verdict:
    """Per frame or step. The index stores each clip's mean score under `name`."""

    name: str
    score: Floats
    reason: Reason
    drop: Flags


@dataclass(frozen=True)
class Footage:
    """One view at its own rate."""

    view: View
    times: Times
    stats: FrameStats

    @cached_property
    def plainness(self) -> Floats:
        """The share of each frame that has its commonest shade."""
        pictures = self.stats.thumbnail
        usual = np.median(pictures, axis=1).astype(np.uint8)[:, None]
        near = np.maximum(pictures, usual) - np.minimum(pictures, usual) < PLAIN_LEVELS
        return np.asarray(near.mean(axis=1, dtype=np.float32))

    @cached_property
    def lively(self) -> bool:
        """Whether play is a rich, moving picture, beside which a still or plain one is no play."""
        moving = self.stats.change > MIN_CHANGE_OF_PLAY
        return bool(
            moving.mean() > 0.25 and np.median(self.plainness[moving]) < MAX_PLAINNESS_OF_PLAY
        )

    @property
    def patience(self) -> int:
        return 1 if self.lively else CALM_PATIENCE


def black(footage: Footage, limits: Filters) -> Verdict:
    brightest = footage.stats.thumbnail.max(axis=1) / np.float32(255)
    drop = _lasting(brightest < limits.black_below, footage.times, BLINK_SECONDS * footage.patience)
    return Verdict("brightness", brightest, Reason.BLACK, drop)


def loading(footage: Footage, limits: Filters) -> Verdict:
    plainness = footage.plainness
    waiting = (
        (plainness > PLAIN_SHARE) & _calm(footage.stats.change, MAX_SPINNER_CHANGE) & footage.lively
    )
    drop = _lasting(waiting, footage.times, limits.loading_seconds)
    drop[:-1] |= drop[1:] & (plainness[:-1] > PLAIN_SHARE)  # The frame with which it appeared.
    return Verdict("plainness", plainness, Reason.LOADING, drop)


def frozen(footage: Footage, limits: Filters) -> Verdict:
    change = footage.stats.change
    seconds = limits.frozen_seconds * footage.patience
    # On a starting grid only a clock may move, so frozen means that nothing does.
    still = _calm(change, 0) & (not footage.view.held)
    drop = _lasting(still, footage.times, seconds)
    return Verdict("motion", change, Reason.FROZEN, drop)


def dropped(footage: Footage, limits: Filters) -> Verdict:
    times, half = footage.times, WINDOW_SECONDS * SECOND // 2
    first, last = np.searchsorted(times, times - half), np.searchsorted(times, times + half) - 1
    expected = np.rint((times[last] - times[first]) * footage.view.fps / SECOND)
    lost = np.clip(1 - (last - first + 1) / (expected + 1), 0, 1) * (not footage.view.held)
    return Verdict("dropped", lost.astype(np.float32), Reason.DROPPED, lost > limits.max_dropped)


# In the order in which they claim a frame.
PICTURE_FILTERS: tuple[Callable[[Footage, Filters], Verdict], ...] = (
    black,
    loading,
    frozen,
    dropped,
)


def idle(actions: Floats, kinds: list[Kind], times: Times, limits: Filters) -> Verdict:
    """Nobody touches anything. A model must learn what that does, so each spell's start is kept."""
    rest = np.array([AT_REST if kind in (Kind.AXIS, Kind.TRIGGER) else 0 for kind in kinds])
    resting = np.asarray((np.abs(actions) <= rest).all(axis=(1, 2)))
    began = np.maximum.accumulate(np.where(np.diff(resting, prepend=False), times, times[0]))
    drop = resting & (times - began >= limits.idle_seconds * SECOND) & bool(limits.idle_seconds)
    return Verdict("idle", resting.astype(np.float32), Reason.IDLE, drop)


def unsure(confidence: Floats, known: Flags, fps: float, limits: Filters) -> Verdict:
    weakest = np.where(known, confidence.min(axis=(1, 2)), 1).astype(np.float32)
    around = cv2.blur(weakest[:, None], (1, round(WINDOW_SECONDS * fps) | 1))[:, 0]
    score = confidence.mean(axis=(1, 2))
    return Verdict("confidence", score, Reason.UNSURE, known & (around < limits.min_confidence))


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


def _lasting(flags: Flags, times: Times, seconds: float) -> Flags:
    """The runs that last at least this long. At 0 seconds, none."""
    lasting = np.zeros(len(flags), bool)
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2) if seconds else ():
        lasting[start:stop] = times[min(stop, len(times) - 1)] - times[start] >= seconds * SECOND
    return lasting
