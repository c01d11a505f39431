"""In which cells of a coarse grid there is text, a few times a second.

That tells menus and scoreboards from play, at a fraction of the cost of the search for names.
"""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
import pyarrow as pa

from playshard.analysis.meter import Meter, byte_rows
from playshard.arrays import Flags, Pixels
from playshard.media.picture import Picture
from playshard.schemas.labeller import TEXT_GRID
from playshard.schemas.time import MILLISECOND, Nanos
from playshard.vision.networks import Planes
from playshard.vision.text_lines import text_logits

# Text is sought in a picture with this shorter side.
SEARCHED_SIDE = 320
# A smaller picture is enlarged by up to this factor, since its scoreboards have tiny letters.
MAX_ENLARGEMENT = 1.5
# A pixel is text from this logit on, and a cell if this share of its pixels is.
TEXT_LOGIT, TEXT_SHARE = 0.5, 0.08
# The part of the grid in which a panel is sought.
MIDDLE = np.s_[..., 4:20, 5:27]
# A panel has this many rows of unusual text, with this many cells each.
PANEL_ROWS, ROW_CELLS = 4, 3


@dataclass
class TextGridMeter(Meter):
    """Marks the cells of the grid that hold text."""

    name = "text grid"
    version = 2
    columns: ClassVar = {"text_grid": pa.binary(TEXT_GRID.width * TEXT_GRID.height // 8)}
    interval = 200 * MILLISECOND

    def measure(self, time: Nanos, picture: Picture) -> tuple[bytes]:
        return (text_bits(picture),)


@dataclass(frozen=True)
class TextGrids:
    """The column of `TextGridMeter`."""

    searched: Flags  # [frames] text was sought in this frame
    cells: Flags  # [searched frames, rows, columns] the cells that hold text

    @classmethod
    def of(cls, table: pa.Table) -> "TextGrids":
        column = table["text_grid"]
        return cls(np.asarray(column.is_valid()), unpacked_cells(byte_rows(column.drop_null())))


def text_bits(picture: Picture) -> bytes:
    """Return a bit for each cell of the grid, which is set where the picture has text."""
    planes = Planes.of(picture).scaled(min(SEARCHED_SIDE / min(picture.size), MAX_ENLARGEMENT))
    marked = (text_logits(planes) > TEXT_LOGIT).astype(np.float32)
    shares = cv2.resize(marked, TEXT_GRID, interpolation=cv2.INTER_AREA)
    return np.packbits(shares > TEXT_SHARE).tobytes()


def unpacked_cells(bits: Pixels) -> Flags:
    """Turn results of `text_bits` into flags of the shape `[pictures, rows, columns]`."""
    return np.unpackbits(bits).view(bool).reshape(-1, TEXT_GRID.height, TEXT_GRID.width)


def panels(cells: Flags, usual: Flags) -> Flags:
    """Flag the grids in which a panel of text stands outside the game's `usual` cells of text."""
    # The scene's own lettering and name tags move on, and a panel stays.
    stays = np.zeros_like(cells)
    stays[1:] = cells[1:] & cells[:-1]
    stays[:-1] |= stays[1:].copy()
    rows = (stays & ~usual)[MIDDLE].sum(axis=2) >= ROW_CELLS
    return np.asarray(rows.sum(axis=1) >= PANEL_ROWS)
