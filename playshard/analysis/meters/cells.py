"""What each small cell of the picture did, from which a gauge or a lamp can show a delay.

These columns are as large as the video, so they are discarded once the delay has been sought.
"""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
import pyarrow as pa

from playshard.analysis.meter import Meter, byte_rows
from playshard.arrays import Floats, Pixels
from playshard.media.picture import Picture
from playshard.schemas.geometry import Size
from playshard.schemas.time import Nanos
from playshard.vision.networks import Planes

# A cell is 2x2 pixels of the picture at this size, which is small enough for a lamp to fill one.
SMALL = Size(128, 72)
GRID = Size(SMALL.width // 2, SMALL.height // 2)
_PLANE = pa.binary(GRID.width * GRID.height)


@dataclass
class CellsMeter(Meter):
    """Measures each cell's colour, and how much the pixels within it changed."""

    name = "cells"
    columns: ClassVar = dict.fromkeys(("cell_y", "cell_u", "cell_v", "cell_motion"), _PLANE)
    compares_frames = True

    def __post_init__(self) -> None:
        self._before: Pixels | None = None

    def measure(self, time: Nanos, picture: Picture) -> tuple[bytes, ...]:
        small = Planes.of(picture).resized(SMALL)
        moved = cv2.absdiff(small.luma, small.luma if self._before is None else self._before)
        self._before = small.luma.copy()
        luma, motion = (
            cv2.resize(one, GRID, interpolation=cv2.INTER_AREA) for one in (small.luma, moved)
        )
        return tuple(plane.tobytes() for plane in (luma, *small.chroma, motion))


def cell_changes(table: pa.Table) -> tuple[Floats, Floats]:
    """Return how each cell's colours changed and how much moved in it, as `[steps, values]`.

    The steps are those between the table's rows. Values are in grey levels.
    """
    *colours, motion = (byte_rows(table[name]) for name in CellsMeter.columns)
    return np.diff(np.hstack(colours).astype(np.float32), axis=0), motion[1:].astype(np.float32)
