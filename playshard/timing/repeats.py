"""Pictures that were captured again because the game had drawn no new one."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from playshard.arrays import Flags, Floats, Indices, Times
from playshard.schemas.recording import View
from playshard.schemas.tables import Frames
from playshard.schemas.time import LONGEST_BRIDGE, SECOND, Nanos
from playshard.timing.responses import MOVING as MOVING
from playshard.timing.responses import Responses

# A repeat changes less than this share of the picture.
SAME = 0.001
# An encoder refines a repeat, and changes up to this share of what the motion within this many
# frames either side does.
REFINED, NEIGHBOURS = 0.04, 5
# A game has a lower rate than its capture if this share of its pictures lasts equally long, give
# or take a frame. It has at least the second number of frames a second.
STEADY_SHARE, SLOWEST_GAME = 0.85, 5
# The frames of a longer standstill are for the filters to judge.
FREEZE: Nanos = SECOND


@dataclass(frozen=True)
class Repeats:
    """The frames of a view that are missing although they were stored."""

    repeated: Flags  # [frames] shows nothing new, in the midst of motion
    stalled: Flags  # [frames] comes after a standstill that is too long to bridge

    def fresh(self, frames: Frames) -> tuple[Frames, Indices]:
        """Return the table without the repeats, and its rows in the whole one."""
        rows = np.flatnonzero(~self.repeated)
        return Frames(frames.time, frames.video_time, frames.cut | self.stalled).take(rows), rows


def standstills(change: Floats, any_change: Floats | None = None) -> tuple[Indices, Indices]:
    """Find the pictures that a large change leads to and from.

    Returns the first frame of each, and the first frame of the picture after it. A frame with
    `any_change` is a new picture, even if it is too faint to count as `change`.
    """
    around = np.lib.stride_tricks.sliding_window_view(
        np.pad(change, NEIGHBOURS), 2 * NEIGHBOURS + 1
    )
    motion = np.minimum(around[:, :NEIGHBOURS].max(axis=1), around[:, -NEIGHBOURS:].max(axis=1))
    keener = change if any_change is None else any_change
    new = np.flatnonzero(keener > np.clip(REFINED * motion, SAME, MOVING))
    moving = change[new] > MOVING
    amid = moving[:-1] & moving[1:]
    return new[:-1][amid], new[1:][amid]


def briefly_repeated(change: Floats, times: Times, view: View) -> Flags:
    """Flag the repeats that are few enough to be bridged, whatever the controls did."""
    first, following = standstills(change)
    brief = times[following] - times[first] <= SECOND / view.rate + LONGEST_BRIDGE
    return _between(first[brief], following[brief], len(times))


def captures_per_picture(lengths: Counter[int], fps: float) -> int:
    """Return how often each picture was captured, or 1 if that is not steady.

    `lengths` counts the pictures by the number of frames that show them.
    """
    for usual, count in lengths.most_common(1):
        near = [length for length in (usual - 1, usual, usual + 1) if length]
        steady = sum(lengths[length] for length in near)
        if count > max(fps / usual, steady / 3) and steady >= STEADY_SHARE * lengths.total():
            mean = sum(length * lengths[length] for length in near) / steady
            if fps / mean >= SLOWEST_GAME:
                return math.floor(mean + 0.25)
    return 1


def drawn_fps(view: View, change: Floats) -> float:
    """Return the rate at which the game drew new pictures, which may be below the capture's."""
    first, following = standstills(change)
    lengths = Counter((following - first).tolist())
    return view.fps if view.held else round(view.fps / captures_per_picture(lengths, view.fps), 3)


def longest_gap(rate: float, fps: float) -> Nanos:
    """Return the longest time between two pictures that a dataset at `fps` can bridge.

    `rate` is the view's. A gap that one step of the dataset spans loses that dataset nothing.
    """
    step = SECOND / fps if fps < rate else 0
    return round(SECOND / rate + max(LONGEST_BRIDGE, step))


def find_repeats(responses: Responses, view: View, fps: float) -> Repeats:
    """Find the standstills that the controls do not explain, be they gaps or repeated frames.

    A brief one is a lost frame unless the player stopped for it. One that is too long for a dataset
    at `fps` to bridge is a stall, but only on proof, since it ends a clip.
    """
    times, period = responses.times, round(SECOND / view.rate)
    first, following = standstills(responses.stats.change, responses.stats.any_change)
    began, ended = times[first], times[following]
    used, released, pressed = np.zeros((3, len(first)), bool)
    for control in responses.controls:
        bounds = np.column_stack([began - period, began, times[following - 1], ended])
        before, during, after = control.active(bounds).T
        used |= during
        released |= before & ~during
        pressed |= after & ~during
    lost = used | ~(released & pressed) | (view.rate < view.fps)
    unbridged = ended - began > longest_gap(view.rate, view.rate)
    lost[unbridged] = responses.stalled(first[unbridged], following[unbridged])
    stalled = np.zeros(len(times), bool)
    stalled[following[lost & (ended - began > longest_gap(view.rate, fps))]] = True
    lost &= ended - began < FREEZE
    return Repeats(_between(first[lost], following[lost], len(times)), stalled)


def _between(first: Indices, following: Indices, count: int) -> Flags:
    """Flag the frames that lie strictly between each `first` and its `following`."""
    edges = np.bincount(first + 1, minlength=count + 1) - np.bincount(
        following, minlength=count + 1
    )
    return np.cumsum(edges)[:count] > 0
