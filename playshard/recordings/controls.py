"""A player's controls, as signals that can be laid beside the frames."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from playshard.arrays import Doubles, Flags, Times
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.channels import POINTER, Channel, Kind
from playshard.schemas.tables import NO_ROWS, Log, Series
from playshard.schemas.time import MILLISECOND, SECOND, Nanos

# In nearly every game these turn the camera at once, as a mouse does.
CAMERA_STICKS = ("right_x", "right_y")
# A control that takes no more values than this is a switch, whatever its kind.
FEW_POSITIONS = 10
# A worn stick rests up to this far from its centre, which is about the dead zone of XInput.
MAX_DRIFT = 0.25
# A stick that nobody holds trembles by less than this.
TREMOR = 0.02
# It rests at a place if it lies there this long, and for most of the time that it is near the
# centre. One that spends this share of that time at 0 rests at 0, and was held at the other place.
MIN_REST, CENTRED_SHARE = 2 * SECOND, 0.1
# A mouse or a stick starts anew after resting this long. It also passes rest when it turns round.
PAUSE: Nanos = 100 * MILLISECOND


def rest_position(kind: Kind, series: Series) -> float:
    """Return the value at which a control lies when nobody touches it: 0, unless a stick drifts."""
    if kind is not Kind.AXIS:
        return 0.0
    near = np.abs(series.value[:-1]) <= MAX_DRIFT
    values, lengths = series.value[:-1][near], np.diff(series.time)[near]
    if lengths[np.abs(values) <= TREMOR].sum() >= CENTRED_SHARE * lengths.sum():
        return 0.0
    order = np.argsort(values)
    median = values[order[np.searchsorted(np.cumsum(lengths[order]), lengths.sum() / 2)]]
    there = lengths[np.abs(values - median) <= TREMOR].sum()
    return float(median) if there >= max(MIN_REST, lengths.sum() / 2) else 0.0


class Control:
    """One logged channel. Its methods give a value for each step between `times` (last axis)."""

    def __init__(self, channel: Channel, series: Series, delay: Nanos = 0) -> None:
        known = ~np.isnan(series.value)
        self._time, value = series.time[known] + delay, series.value[known]
        value = value - rest_position(channel.kind, series)
        if not len(value):
            self._time, value = np.zeros(1, np.int64), np.zeros(1)
        # A pointer's place says nothing, but its change is a movement like a mouse's.
        self.is_movement = channel.kind.is_movement or channel.kind.is_place
        self._slack = channel.kind.slack
        self.is_button = channel.kind.is_binary
        self.name = channel.name
        self.aims = channel.kind.is_movement or channel.name in CAMERA_STICKS
        self._level = np.cumsum(value) if channel.kind.is_movement else value
        jumps = np.abs(np.diff(self._level, prepend=self._level[:1]))
        self._travel = np.cumsum(jumps)
        self.is_analog = not self.is_movement and len(np.unique(value)) > FEW_POSITIONS
        self.changes: Times = self._time[jumps > 0]

    @cached_property
    def starts(self) -> Times:
        """The times at which a button went down, or another control left its rest."""
        if self.is_movement:
            return self.changes[np.diff(self.changes, prepend=self.changes[:1] - SECOND) > PAUSE]
        used = np.abs(self._level) > self._slack
        edges = np.flatnonzero(np.diff(used, prepend=used[:1]))
        rested = np.diff(self._time[edges], prepend=self._time[0] - SECOND) > PAUSE
        return self._time[edges[used[edges] & (rested | self.is_button)]]

    def change(self, times: Times) -> Doubles:
        return np.diff(self._level[self._rows(times)])

    def travel(self, times: Times) -> Doubles:
        """Return how far the control moved in each step, in whichever direction."""
        return np.diff(self._travel[self._rows(times)])

    def push(self, times: Times) -> Doubles:
        """Return what turns a camera: a mouse's movement, or another control's mean position."""
        return self.change(times) if self.is_movement else self._mean(self._level, times)

    def effort(self, times: Times) -> Doubles:
        """Return the size of `push`, in whichever direction."""
        return self.travel(times) if self.is_movement else self._mean(np.abs(self._level), times)

    def active(self, times: Times) -> Flags:
        return self.effort(times) > self._slack

    def _rows(self, times: Times) -> Times:
        return (np.searchsorted(self._time, times) - 1).clip(0)

    def _mean(self, level: Doubles, times: Times) -> Doubles:
        total, row = np.append(0, np.cumsum(level[:-1] * np.diff(self._time))), self._rows(times)
        so_far = total[row] + level[row] * (times - self._time[row])
        return np.asarray(np.diff(so_far) / np.diff(times).clip(1))


def is_control(channel: Channel, channels: Sequence[Channel]) -> bool:
    """Tell whether a channel says something of a player's hands that no other of these does.

    Whether the pointer is shown is the game's doing, and its moves are those of the mouse.
    """
    has_motion = any(other.name == "mouse_dx" for other in channels)
    return channel not in POINTER or (channel.kind.is_place and not has_motion)


def controls_in(log: Log, channels: Sequence[Channel], delay: Nanos = 0) -> list[Control]:
    """Return a control for each channel that the log ever shows in use."""
    pairs = (
        (channel, log.get(channel.name, NO_ROWS))
        for channel in channels
        if is_control(channel, channels)
    )
    return [Control(*pair, delay) for pair in pairs if np.nan_to_num(pair[1].value).any()]


def controls_on_screen(folder: RecordingFolder, view: int) -> list[Control]:
    """Return the controls of the view's players, timed by when they reach the screen."""
    recording = folder.recording
    return [
        control
        for index, player in enumerate(recording.players)
        if recording.view_of(index) == view
        for control in controls_in(folder.thin_log(index), recording.channels, player.delay)
    ]
