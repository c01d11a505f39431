"""What each small cell of the picture did, from which a gauge or a lamp can show a delay.

These columns are as large as the video, so they are discarded once the delay has been sought.
"""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
import pyarrow as pa

from playshard.analysis.meter import Meter, byte_rows
from playshard.arrays import Floats
from playshard.media.picture import Converter, Picture
from playshard.schemas.geometry import Size
from playshard.schemas.time import Nanos

# A cell is 2x2 pixels of the picture at this size, which is small enough for a lamp to fill one.
SMALL = Size(128, 72)
GRID = Size(SMALL.width // 2, SMALL.height // 2)
_CELLS, _PIXELS_OF_CELL = GRID.width * GRID.height, 4


@dataclass
class CellsMeter(Meter):
    """Sums each cell's change since the frame before, as 16-bit integers."""

    name = "cells"
    columns: ClassVar = {
        "cell_change": pa.binary(2 * 3 * _CELLS),  # signed, in Y, U and V
        "cell_motion": pa.binary(2 * _CELLS),  # in Y, in whichever direction
    }
    compares_frames = True

    def __post_init__(self) -> None:
        self._shrink: Converter | None = None  # Made late, since it cannot be pickled.
        self._before: Floats | None = None

    def measure(self, time: Nanos, picture: Picture) -> tuple[bytes, bytes]:
        self._shrink = self._shrink or Converter(SMALL, "yuv444p")
        after = np.asarray(cv2.merge(self._shrink(picture).planes()), np.float32)
        difference = after - (after if self._before is None else self._before)
        self._before = after
        return _cell_sums(difference), _cell_sums(np.abs(difference[..., 0]))


def cell_changes(table: pa.Table) -> tuple[Floats, Floats]:
    """Return each cell's mean change and mean motion in grey levels, as `[frames, values]`."""
    change, motion = (
        byte_rows(table[name]).view("<i2") / np.float32(_PIXELS_OF_CELL)
        for name in CellsMeter.columns
    )
    return change, motion


def _cell_sums(pixels: Floats) -> bytes:
    means = cv2.resize(pixels, GRID, interpolation=cv2.INTER_AREA)
    return (means * _PIXELS_OF_CELL).astype("<i2").tobytes()
