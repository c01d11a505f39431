"""Pictures that were captured again because the game had drawn no new one."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from playshard.arrays import Flags, Floats, Indices, Times
from playshard.recordings.controls import Control
from playshard.schemas.recording import View
from playshard.schemas.tables import Frames
from playshard.schemas.time import LONGEST_BRIDGE, MILLISECOND, SECOND, Nanos

# A repeat changes less than the first share of the picture. It is told from a scene at rest by the
# frames either side, which change more than the second.
SAME, MOVING = 0.001, 0.015
# An encoder refines a repeat, and changes up to this share of what the motion within this many
# frames either side does.
REFINED, NEIGHBOURS = 0.04, 5
# A game has a lower rate than its capture if this share of its pictures lasts equally long, give
# or take a frame. It has at least the second number of frames a second.
STEADY_SHARE, SLOWEST_GAME = 0.85, 5
# A player stops the picture by letting go of a control and starts it with one, within this long.
COINCIDENCE: Nanos = 150 * MILLISECOND
# The frames of a longer standstill are for the filters to judge.
FREEZE: Nanos = 1000 * MILLISECOND


@dataclass(frozen=True)
class Repeats:
    repeated: Flags  # [frames] shows nothing new, in the midst of motion
    stalled: Flags  # [frames] comes after a standstill that is too long to bridge

    def fresh(self, frames: Frames) -> tuple[Frames, Indices]:
        """The table without the repeats, and its rows in the whole one."""
        rows = np.flatnonzero(~self.repeated)
        return Frames(frames.time, frames.video_time, frames.cut | self.stalled).take(rows), rows


def standstills(change: Floats) -> tuple[Indices, Indices]:
    """Each picture that motion leads to and from: its first frame, and that of the next picture."""
    around = np.lib.stride_tricks.sliding_window_view(
        np.pad(change, NEIGHBOURS), 2 * NEIGHBOURS + 1
    )
    motion = np.minimum(around[:, :NEIGHBOURS].max(axis=1), around[:, -NEIGHBOURS:].max(axis=1))
    new = np.flatnonzero(change > np.clip(REFINED * motion, SAME, MOVING))
    moving = change[new] > MOVING
    amid = moving[:-1] & moving[1:]
    return new[:-1][amid], new[1:][amid]


def briefly_repeated(change: Floats, times: Times, view: View) -> Flags:
    first, following = standstills(change)
    brief = times[following] - times[first] <= SECOND / view.rate + LONGEST_BRIDGE
    return _between(first[brief], following[brief], len(times))


def captures_per_picture(lengths: Counter[int], fps: float) -> int:
    """`lengths` counts the pictures by the number of frames that show them."""
    for usual, count in lengths.most_common(1):
        near = [length for length in (usual - 1, usual, usual + 1) if length]
        steady = sum(lengths[length] for length in near)
        if count > max(fps / usual, steady / 3) and steady >= STEADY_SHARE * lengths.total():
            mean = sum(length * lengths[length] for length in near) / steady
            if fps / mean >= SLOWEST_GAME:
                return math.floor(mean + 0.25)
    return 1


def drawn_fps(view: View, change: Floats) -> float:
    first, following = standstills(change)
    lengths = Counter((following - first).tolist())
    return view.fps if view.held else round(view.fps / captures_per_picture(lengths, view.fps), 3)


def find_repeats(change: Floats, times: Times, controls: Sequence[Control], view: View) -> Repeats:
    """A standstill counts where the controls do not explain it, be it a gap or repeats."""
    first, following = standstills(change)
    began, ended, period = times[first], times[following], round(SECOND / view.rate)
    long = ended - began > period + LONGEST_BRIDGE
    third = (ended - began) // 3
    lenient = [began - COINCIDENCE, began + third, ended - third, ended + COINCIDENCE]
    exact = [began - period, began, times[following - 1], ended]
    used, released, pressed = np.zeros((3, len(first)), bool)
    for control in controls:
        before, during, after = control.active(np.where(long, lenient, exact).T).T
        used |= during
        released |= before & ~during
        pressed |= after & ~during
    stopped = released & pressed
    lost = np.where(long, used & ~stopped, used | ~stopped | (view.rate < view.fps))
    stalled = np.zeros(len(times), bool)
    stalled[following[lost & long]] = True
    lost &= ended - began < FREEZE
    return Repeats(_between(first[lost], following[lost], len(times)), stalled)


def _between(first: Indices, following: Indices, count: int) -> Flags:
    edges = np.bincount(first + 1, minlength=count + 1) - np.bincount(
        following, minlength=count + 1
    )
    return np.cumsum(edges)[:count] > 0
