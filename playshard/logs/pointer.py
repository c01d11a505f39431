"""Bring a table's pointer columns into the form of the pointer's channels.

Places in the video's pixels go in. Places from 0 to 1 across it come out, with `pointer_shown`.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from playshard.arrays import Doubles, Flags
from playshard.errors import PlayshardError
from playshard.logs.columns import LogColumns
from playshard.schemas.geometry import Size
from playshard.schemas.pointer import POINTER_SHOWN, POINTER_X, POINTER_Y

PLACES = (POINTER_X, POINTER_Y)


@dataclass(frozen=True)
class PointerColumns:
    """What a table's `pointer_x` and `pointer_y` are at the picture's right and bottom edge."""

    edges: tuple[float, float]

    @classmethod
    def of(cls, columns: LogColumns, size: Size | None, subject: object) -> "PointerColumns":
        """Tell pixels from shares of the picture, which `labels` writes and `--scale` makes."""
        in_pixels = [name for name in PLACES if name not in columns.scales]
        if all(columns.largest(name) <= 1 for name in in_pixels):
            return cls((1, 1))
        if not size:
            cause = f"{in_pixels[0]} is in pixels, which this command does not read"
            raise PlayshardError(subject, cause, "Leave it out with --channels.")
        width, height = (
            side if name in in_pixels else 1 for name, side in zip(PLACES, size, strict=True)
        )
        return cls((width, height))

    def convert(self, values: Mapping[str, Doubles]) -> dict[str, Doubles]:
        """Return a piece's three pointer columns. One that is off the picture is not shown.

        Where the table says that it is not shown, its place need not be known.
        """
        places = self._places(values)
        shown = np.where(self._is_off(values), 0, values.get(POINTER_SHOWN, 1.0))
        shown = np.where(np.isnan(places).any(axis=1) & (shown != 0), np.nan, shown)
        x, y = np.where((shown == 0)[:, None], 0, places).T
        return {POINTER_X: x, POINTER_Y: y, POINTER_SHOWN: shown}

    def notes(self, columns: LogColumns) -> list[str]:
        """Return a remark on the rows that are off the picture, as those of another unit are."""
        off = rows = 0
        for _, values in columns.pieces():
            off += int(self._is_off(values).sum())
            rows += len(values[POINTER_X])
        note = (
            f"the pointer is off the picture in {off:,} of {rows:,} rows, and is not shown there. "
            "If it is not in the video's pixels, give the picture's edges with "
            f"--scale {POINTER_X}=LEFT:RIGHT and --scale {POINTER_Y}=TOP:BOTTOM"
        )
        return [note] if off else []

    def _places(self, values: Mapping[str, Doubles]) -> Doubles:
        return np.column_stack([values[name] for name in PLACES]) / self.edges

    def _is_off(self, values: Mapping[str, Doubles]) -> Flags:
        """Flag the rows whose pointer is off the picture, though the table does not hide it."""
        places = self._places(values)
        is_off = ((places < 0) | (places > 1)).any(axis=1)
        return np.asarray(is_off & (values.get(POINTER_SHOWN, 1.0) != 0))
