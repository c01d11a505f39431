"""The ways in which a screen can follow a control. Each gives pairs for the search."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from playshard.analysis.meter import Measurement
from playshard.analysis.meters.camera import CameraMeter, CameraMotion
from playshard.analysis.meters.cells import CellsMeter, cell_changes
from playshard.analysis.meters.pan import PanMeter
from playshard.analysis.meters.picture import FrameStats, PictureMeter
from playshard.arrays import Doubles, Floats, Times
from playshard.extract.hud.read import read_hud
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.progress import progress
from playshard.recordings.controls import Control
from playshard.schemas.profile import Profile
from playshard.schemas.tables import Frames
from playshard.timing.search import Pair

OUTLIERS = 12


@dataclass(frozen=True)
class Camera:
    motion: Floats  # [steps, ways]: right, down, and any further ones

    def aimed(self, control: Control, bounds: Times) -> Iterator[Pair]:
        """It turns as far as a mouse or a stick moves."""
        if control.aims:
            yield softened(control.push(bounds)), softened_columns(self.motion[:, :2])

    def pushed(self, control: Control, bounds: Times) -> Iterator[Pair]:
        """It starts and stops turning as a key goes down and up."""
        yield (
            _rise(control.push(bounds), 1),
            softened_columns(_rise(self.motion, 0).astype(np.float32)),
        )

    def accelerated(self, control: Control, bounds: Times) -> Iterator[Pair]:
        """It starts and stops gathering speed, as in walking."""
        yield from Camera(_rise(self.motion, 0).astype(np.float32)).pushed(control, bounds)


@dataclass(frozen=True)
class Places:
    """What gauges or cells of the picture did in each step: `[steps, places]`, 0 where unknown."""

    change: Floats  # signed
    motion: Floats  # how much moved, in whichever direction

    def pairs(self, control: Control, bounds: Times) -> Iterator[Pair]:
        change, motion, rise = self._signals
        yield control.change(bounds), change  # A gauge or lamp shows the control's position.
        yield control.travel(bounds), motion  # Something jumps whenever the control does.
        yield _rise(control.effort(bounds), 1), rise  # Something moves while it is pushed.

    @cached_property
    def _signals(self) -> list[Floats]:
        """With each place's largest few cut down, so that no one flash can match one press."""
        signals = []
        for signal in (self.change, self.motion, _rise(self.motion, 0).astype(np.float32)):
            limit = np.sort(np.abs(signal), axis=0)[-min(OUTLIERS, len(signal))]
            signals.append(signal.clip(-limit, limit))
        return signals


@dataclass(frozen=True)
class Watched:
    """One row for each frame, about the step that led to it."""

    difference: Floats  # the share of the picture that changed
    places: Places
    camera: Floats  # as in `CameraMotion`
    pan: Floats  # as `PanMeter` gives it


def watch_picture(pictures: Iterable[Picture], count: int) -> Watched:
    """Measure what happens from each of `count` pictures to the next, without storing it."""
    measurement = Measurement([PictureMeter(), CameraMeter(), CellsMeter(), PanMeter()])
    with progress("Watching the picture", count) as advance:
        for number, picture in enumerate(pictures):
            measurement.add(number, picture)
            advance(1)
    table = measurement.table()
    pan = np.column_stack([table[name].to_numpy() for name in PanMeter.columns])
    places = Places(*cell_changes(table))
    return Watched(FrameStats.of(table).change, places, CameraMotion.of(table).motion, pan)


def watch_gauges(video: Video, frames: Frames, profile: Profile) -> Places:
    readings = read_hud(video, profile.replace(state={}, sync=None))
    rows = readings.rows_at(frames.video_time)
    values = np.stack([readings.log[name].value[rows] for name in profile.channels], axis=1)
    change = np.nan_to_num(np.diff(values, axis=0)).astype(np.float32)
    return Places(change, np.abs(change))


def softened(values: Doubles | Floats) -> Doubles:
    """With the largest fifth pressed together: optical flow fails in the fastest turns."""
    sizes = np.abs(values[values != 0])
    scale = np.quantile(sizes[:: len(sizes) // 5000 + 1], 0.8) if len(sizes) else 1
    return np.asarray(np.tanh(values / scale), np.float64)


def softened_columns(values: Floats) -> Floats:
    return np.column_stack([softened(column) for column in values.T]).astype(np.float32)


def _rise(values: Doubles | Floats, axis: int) -> Doubles:
    return np.asarray(np.diff(values, axis=axis, prepend=values.take([0], axis)))
