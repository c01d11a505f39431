"""A player's controls, as signals that can be laid beside the frames."""

from collections.abc import Sequence

import numpy as np

from playshard.arrays import Doubles, Flags, Times
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.channels import Channel
from playshard.schemas.tables import NO_ROWS, Log, Series
from playshard.schemas.time import Nanos

# In nearly every game these turn the camera at once, as a mouse does.
CAMERA_STICKS = ("right_x", "right_y")


class Control:
    """One logged channel. Its methods give a value for each step between `times` (last axis)."""

    def __init__(self, channel: Channel, series: Series, delay: Nanos = 0) -> None:
        known = ~np.isnan(series.value)
        self._time, value = series.time[known] + delay, series.value[known]
        if not len(value):
            self._time, value = np.zeros(1, np.int64), np.zeros(1)
        self._relative, self._slack = channel.kind.is_movement, channel.kind.slack
        self.aims = self._relative or channel.name in CAMERA_STICKS
        self._level = np.cumsum(value) if self._relative else value
        jumps = np.abs(np.diff(self._level, prepend=self._level[:1]))
        self._travel = np.cumsum(jumps)
        self.changes: Times = self._time[jumps > 0]

    def change(self, times: Times) -> Doubles:
        return np.diff(self._level[self._rows(times)])

    def travel(self, times: Times) -> Doubles:
        """Return how far the control moved in each step, in whichever direction."""
        return np.diff(self._travel[self._rows(times)])

    def push(self, times: Times) -> Doubles:
        """Return what turns a camera: a mouse's movement, or another control's mean position."""
        return self.change(times) if self._relative else self._mean(self._level, times)

    def effort(self, times: Times) -> Doubles:
        """Return the size of `push`, in whichever direction."""
        return self.travel(times) if self._relative else self._mean(np.abs(self._level), times)

    def active(self, times: Times) -> Flags:
        return self.effort(times) > self._slack

    def _rows(self, times: Times) -> Times:
        return (np.searchsorted(self._time, times) - 1).clip(0)

    def _mean(self, level: Doubles, times: Times) -> Doubles:
        total, row = np.append(0, np.cumsum(level[:-1] * np.diff(self._time))), self._rows(times)
        so_far = total[row] + level[row] * (times - self._time[row])
        return np.asarray(np.diff(so_far) / np.diff(times).clip(1))


def controls_in(log: Log, channels: Sequence[Channel], delay: Nanos = 0) -> list[Control]:
    """Return a control for each channel that the log ever shows in use."""
    pairs = ((channel, log.get(channel.name, NO_ROWS)) for channel in channels)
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
