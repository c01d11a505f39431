"""The ways in which a screen can follow a control. Each gives pairs for the search."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from playshard.arrays import Doubles, Floats, Times
from playshard.extract.hud.read import read_hud
from playshard.media.frame_stats import FrameStatsMeter
from playshard.media.picture import Converter, Picture
from playshard.media.reader import Video
from playshard.progress import progress
from playshard.recordings.controls import Control
from playshard.schemas.geometry import Size
from playshard.schemas.profile import Profile
from playshard.schemas.tables import Frames
from playshard.timing.pan import PanMeter
from playshard.timing.search import Pair
from playshard.vision.scene import CameraMeter

# The picture is watched in cells of 2x2 of these pixels, small enough for a lamp to fill one.
THUMBNAIL, CELL = Size(128, 72), 2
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
    camera: Floats  # as in `Scene`
    pan: Floats  # as `PanMeter` gives it


def watch_picture(pictures: Iterable[Picture], count: int) -> Watched:
    shrink = Converter(THUMBNAIL, "yuv444p")
    grid = Size(THUMBNAIL.width // CELL, THUMBNAIL.height // CELL)
    motion = np.zeros((count, grid.width * grid.height), np.float32)
    change = np.zeros((count, 3 * motion.shape[1]), np.float32)
    camera, moves, stats = CameraMeter(), np.zeros((count, 3), np.float32), FrameStatsMeter()
    pan, pans, before = PanMeter(), np.zeros((count, 2), np.float32), None
    with progress("Watching the picture", count) as advance:
        for frame, picture in enumerate(pictures):
            after = np.dstack(shrink(picture).planes()).astype(np.float32)
            if before is not None:
                difference = after - before
                change[frame] = cv2.resize(difference, grid, interpolation=cv2.INTER_AREA).ravel()
                stirred = np.abs(difference[..., 0])
                motion[frame] = cv2.resize(stirred, grid, interpolation=cv2.INTER_AREA).ravel()
            before, moves[frame] = after, camera.next(picture)[:3]
            pans[frame] = pan.next(np.ascontiguousarray(after[..., 0]))
            stats.add(frame, picture)
            advance(1)
    return Watched(stats.stats().change, Places(change, motion), moves, pans)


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
