"""Links between a player's aligned actions and the picture, and how well they fit at each shift.

The reactions are those by which a delay is measured, with the pan beside the optical flow.
At shift s, `actions[t]` is set against the step from frame `t+s` to the next one, so actions that
are in their place fit best at 0.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from playshard.arrays import Doubles, Flags, Floats, Indices
from playshard.recordings.controls import Control
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.tables import Series
from playshard.schemas.time import SECOND
from playshard.timing.reactions import Camera, Places, Watched, softened, softened_columns
from playshard.timing.repeats import SAME
from playshard.timing.search import MIN_CHANGES, STILL

# A log is sought this far either way. A picture has thousands of places, so for those it is less:
# as far as a stored delay reaches, and at least enough shifts to show what chance does.
REACH_SECONDS, PICTURE_REACH_SECONDS, MIN_REACH = 10, 2.1, 64
# Only the controls that change most often are tried, against the camera and against the picture.
CAMERA_CONTROLS, PICTURE_CONTROLS = 24, 6
# The steps are summed in this many parts, each with as many changes of the controls.
PARTS = 12
# The halves and thirds of those parts.
RUNS = [slice(start, start + size) for size in (6, 4) for start in range(0, PARTS, size)]
# A peak takes up this share of the shifts on either side. The others show what chance does.
PEAK_SHARE = 0.03
# The camera moves if it does so by this share of the picture: a quarter of a pixel of its flow.
CAMERA_MOVES = 0.002


class LinkName(NamedTuple):
    """One control, and one thing on screen that may follow it."""

    channel: Channel
    of_camera: bool
    number: int  # of the reaction, and of the camera's way


@dataclass(frozen=True)
class Link:
    name: LinkName
    aims: bool  # as in `Control`
    sums: Floats  # [PARTS, shifts], with shift 0 in the middle. Over all parts: the correlation.
    changes: Indices  # [PARTS] steps in which the control changes, and that thing is not at rest


class Evidence:
    """What one player did and saw. Stretches with gaps between them are simply joined."""

    def __init__(
        self, watched: Watched, channels: Sequence[Channel], actions: Floats, fps: float
    ) -> None:
        """`actions` is `[frames, channels]`, for the frames that were watched."""
        self.fps, self.steps, self._watched = fps, len(actions) - 1, watched
        self._times = np.rint(np.arange(len(actions)) * SECOND / fps).astype(np.int64)
        self.pan: Floats = watched.pan[1:]  # in each step
        self.signals: list[Floats | Doubles] = []  # of each channel
        controls, self._changes = {}, dict[Channel, Flags]()
        for channel, values in zip(channels, actions.T, strict=True):
            # Like the camera's motion, and before any differences are taken.
            signal = softened(values) if channel.kind is Kind.DELTA else values
            self.signals.append(signal[:-1])
            controls[channel] = Control(channel, Series.of(self._times, signal))
            self._changes[channel] = np.diff(values[:-1], prepend=values[0]) != 0
        counts = {channel: int(flags.sum()) for channel, flags in self._changes.items()}
        busiest = sorted(counts, key=counts.__getitem__, reverse=True)
        self._controls = {c: controls[c] for c in busiest if counts[c] >= MIN_CHANGES}
        flags = [self._changes[channel] for channel in self._controls]
        self.busy: Indices = np.flatnonzero(np.any(flags, axis=0))  # steps with any change

    def camera_links(self) -> Iterator[Link]:
        motions = self._watched.camera[1:], self.pan
        cameras = [Camera(softened_columns(motion)) for motion in motions]
        reactions = [one for c in cameras for one in (c.pushed, c.accelerated, c.aimed)]
        moves = np.abs(np.hstack(motions)).max(axis=1) > CAMERA_MOVES
        for channel, control in list(self._controls.items())[:CAMERA_CONTROLS]:
            pairs = (pair for one in reactions for pair in one(control, self._times[None]))
            sums = np.dstack([self._sums(*pair, REACH_SECONDS) for pair in pairs])
            changes = self._changes_in_parts(channel, moves)
            for number in range(sums.shape[2]):
                yield Link(
                    LinkName(channel, True, number), control.aims, sums[..., number], changes
                )

    def picture_links(self) -> Iterator[Link]:
        places = Places(self._watched.places.change[1:], self._watched.places.motion[1:])
        moves = self._watched.difference[1:] > SAME
        for channel, control in list(self._controls.items())[:PICTURE_CONTROLS]:
            changes = self._changes_in_parts(channel, moves)
            for number, pair in enumerate(places.pairs(control, self._times[None])):
                sums = _at_best_places(self._sums(*pair, PICTURE_REACH_SECONDS))
                yield Link(LinkName(channel, False, number), control.aims, sums, changes)

    def span(self, parts: slice) -> tuple[int, int]:
        """The first step of these parts, and the one after their last."""
        return int(self._edges()[parts.start]), int(self._edges()[parts.stop])

    def reach(self, seconds: float) -> int:
        """The largest shift that is tried, for a search that should go this far."""
        return min(max(round(seconds * self.fps), MIN_REACH), (self.steps - 1) // 2)

    def _edges(self) -> Indices:
        inner = self.busy[np.arange(1, PARTS) * len(self.busy) // PARTS]
        return np.concatenate([[0], inner, [self.steps]])

    def _changes_in_parts(self, channel: Channel, moves: Flags) -> Indices:
        counted = self._changes[channel] & (moves | np.roll(moves, 1))
        return np.array([part.sum() for part in np.split(counted, self._edges()[1:-1])])

    def _sums(self, done: Doubles, seen: Floats, seconds: float) -> Floats:
        """`[PARTS, shifts, places]`. What is shifted out at one end comes in at the other."""
        reach = self.reach(seconds)
        around = np.pad(_standardized(done[0]), reach, "wrap")
        shifted = np.ascontiguousarray(sliding_window_view(around, 2 * reach + 1)[:, ::-1])
        parts = (np.split(signal, self._edges()[1:-1]) for signal in (shifted, _standardized(seen)))
        return np.stack([acted.T @ shown for acted, shown in zip(*parts, strict=True)])


def chance_of(sums: Floats | Doubles) -> Doubles:
    """The standard deviation along the last axis, which a peak does not raise."""
    count, peak = sums.shape[-1], np.abs(sums).argmax(axis=-1, keepdims=True)
    far = np.abs(np.arange(count) - peak) > PEAK_SHARE * count
    return np.asarray(np.sqrt(np.mean(sums**2, axis=-1, where=far, keepdims=True)) + STILL)


def in_deviations(sums: Floats | Doubles) -> Doubles:
    return np.asarray(sums / chance_of(sums), np.float64)


def _at_best_places(sums: Floats) -> Floats:
    """One of thousands fits by chance, so each part has the place and sign that others choose."""
    whole, shifts, chosen = sums.sum(axis=0), np.arange(sums.shape[1]), []
    for part in sums:
        others = whole - part
        best = shifts, np.abs(others).argmax(axis=1)
        chosen.append(part[best] * np.sign(others[best]))
    return np.array(chosen)


def _standardized(columns: Doubles | Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    return np.asarray(centred / (np.linalg.norm(centred, axis=0) + STILL), np.float32)
