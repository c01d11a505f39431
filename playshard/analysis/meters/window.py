"""Whether the place of a HUD's profile in a video is the game's window.

It need not be. A profile may be of an input overlay that lies on the game, and a game on a wider
screen may keep its HUD in the middle.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import cv2
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from playshard.analysis.meter import Meter
from playshard.analysis.meters.picture import CHANGED
from playshard.arrays import Doubles, Pixels
from playshard.media.picture import Picture
from playshard.schemas.geometry import Box, Size
from playshard.schemas.profile import Hud
from playshard.schemas.recording import View
from playshard.schemas.time import MILLISECOND, Nanos

# A placement is exact to about this many pixels, so a narrower margin is none.
SLACK = 2
# Motion is the change since this many measured frames ago, so that a slow game shows some too.
MOTION_OVER = 8
# Across a window's edge the picture differs this many times as much as beside it.
SHARPER = 2.0
# It also differs by at least this many grey levels.
LEAST_STEP = 3.0
# A side is an edge too if less than this share of the pixels just outside it moves.
STILL = 0.01
# An overlay covers less than this share of the picture.
LARGEST_OVERLAY = 1 / 3
# Above this share it is opaque, and so has less than `CALMER` of the motion around it.
LARGE_OVERLAY, CALMER = 0.12, 0.5


@dataclass
class WindowMeter(Meter):
    """Measures how sharply a box stands out from what is around it, and where the motion is."""

    box: Box
    gauges: tuple[Box, ...]  # Their motion says nothing of the scene's.

    name = "window"
    columns: ClassVar = {
        # For each side that is not the picture's: the differences across it and beside it.
        "window_steps": pa.list_(pa.float32()),
        # The moving share of a strip outside each of those sides. Then the numbers of moving
        # pixels inside and outside the box.
        "window_motion": pa.list_(pa.float32()),
    }
    interval = 250 * MILLISECOND

    def __post_init__(self) -> None:
        self._earlier: deque[Pixels] = deque(maxlen=MOTION_OVER)

    @classmethod
    def of(cls, view: View) -> "WindowMeter | None":
        """Return the meter for a view whose HUD's place could be a window, and else None."""
        if not (hud := view.hud):
            return None
        box = _place(hud, view.size)
        if hud.profile.overlay or box.size == view.size or min(box.size) < 8 * SLACK:
            return None
        gauges = (hud.placement.cover(gauge.box.grown(2)) for gauge in hud.profile.gauges.values())
        return cls(box, tuple(gauge.within(view.size) for gauge in gauges))

    @property
    def stamp(self) -> str:
        return f"{self.version} {self.box} {self.gauges}"

    def measure(self, time: Nanos, picture: Picture) -> tuple[list[float], list[float] | None]:
        luma = picture.brightness(picture.size)
        steps = [step for side in _open_sides(luma, self.box) for step in _steps(*side)]
        motion = self._motion(self._earlier[0], luma) if self._earlier else None
        self._earlier.append(luma)
        return steps, motion

    def _motion(self, before: Pixels, after: Pixels) -> list[float]:
        moves = cv2.absdiff(after, before) > CHANGED
        strips = [float(out[SLACK : 8 * SLACK].mean()) for _, out in _open_sides(moves, self.box)]
        for gauge in self.gauges:
            moves[gauge.slices] = False
        inside = np.count_nonzero(moves[self.box.slices])
        return [*strips, float(inside), float(np.count_nonzero(moves) - inside)]


def is_window(table: pa.Table, box: Box, hud: Hud, size: Size) -> bool:
    """Tell from the columns of `WindowMeter` whether the game fills this box and no more."""
    steps, motion = (_mean(table[name]) for name in WindowMeter.columns)
    if not len(motion):
        return False  # The view is too short to show any motion.
    across, beside = steps.reshape(-1, 2).T
    *strips, inside, outside = motion.tolist()
    edges = (across > np.maximum(SHARPER * beside, LEAST_STEP)) | (np.array(strips) < STILL)
    # One side may border on something that looks like the game.
    if edges.sum() < max(len(edges) - 1, min(len(edges), 2)):
        return False
    if hud.profile.private or hud.profile.minimap:
        return True  # No overlay has those.
    share = box.area / (size.width * size.height)
    as_lively = inside / share >= CALMER * outside / (1 - share)
    return bool(inside > outside or share > (LARGE_OVERLAY if as_lively else LARGEST_OVERLAY))


def _mean(column: pa.ChunkedArray) -> Doubles:
    rows = column.drop_null().to_pylist()
    return np.asarray(np.mean(rows, axis=0)) if rows else np.empty(0)


def _place(hud: Hud, size: Size) -> Box:
    """Return the box of the video that the profile's picture covers."""
    place = hud.placement
    left, top = round(place.x), round(place.y)
    right = round(place.x + place.scale_x * hud.profile.size.width)
    bottom = round(place.y + place.scale_y * hud.profile.size.height)
    return Box.around(
        left if left > SLACK else 0,
        top if top > SLACK else 0,
        right if right < size.width - SLACK else size.width,
        bottom if bottom < size.height - SLACK else size.height,
    ).within(size)


def _open_sides(plane: NDArray[Any], box: Box) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Yield the lines inside and outside each side that is not the picture's, nearest first."""
    rows, columns = box.slices
    for lines, start, stop in (
        (plane[:, columns], box.y, box.bottom),
        (plane[rows].T, box.x, box.right),
    ):
        if start:
            yield lines[start:stop], lines[:start][::-1]
        if stop < len(lines):
            yield lines[start:stop][::-1], lines[stop:]


def _steps(inside: Pixels, outside: Pixels) -> tuple[float, float]:
    """Return the mean difference across a side, and over the same distance just within it."""
    across = np.abs(inside[1].astype(np.float32) - outside[1]).mean()
    return float(across), float(np.abs(inside[5].astype(np.float32) - inside[2]).mean())
