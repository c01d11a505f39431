"""The lines of text in a frame, with what the number reader makes of each.

Boxes are in the pixels of the part of the picture that was searched. No letter is stored: the
reader spells every letter as x.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from playshard.analysis.meter import Meter
from playshard.arrays import Flags
from playshard.media.picture import Picture
from playshard.media.reframe import cropped
from playshard.schemas.geometry import Box
from playshard.schemas.time import MILLISECOND, Nanos
from playshard.vision.networks import Planes
from playshard.vision.numbers import Spelling, spell
from playshard.vision.text_lines import TextLine, find_lines, find_tiny_lines

# The detector knows the tiniest text only when it is enlarged by this factor.
TINY_TEXT_SCALE = 1.5
# Lines with a lower score are scenery.
LEAST_SCORE = 0.45

_LINES_TYPE = pa.list_(
    pa.struct(
        {
            **dict.fromkeys(Box._fields, pa.int32()),
            "score": pa.float64(),
            "text": pa.string(),
            "letter_chance": pa.float64(),
            "sure": pa.bool_(),
        }
    )
)


@dataclass
class TextMeter(Meter):
    """Finds the lines of text in the frames that a dataset is to hold."""

    area: Box  # the part of the picture that is searched
    scale: float  # at which the detector sees it

    name = "text"
    columns: ClassVar = {"text": _LINES_TYPE, "text_scale": pa.float64()}
    on_request = True

    @property
    def stamp(self) -> str:
        return f"{self.version} {self.area}"

    def rows_to_measure(self, stored: pa.Table) -> Flags:
        """Flag the frames that were never searched, or only at a smaller scale."""
        return np.asarray(stored["text_scale"].fill_null(0).to_numpy() < self.scale)

    def measure(self, time: Nanos, picture: Picture) -> tuple[list[tuple[Any, ...]], float] | None:
        planes = Planes.of(cropped(picture, self.area))
        return _spelled(planes, find_lines(planes, self.scale, cores=True)), self.scale


@dataclass
class TinyTextMeter(Meter):
    """Finds the lines that are too small for `TextMeter`. That is slow, and so is done seldom."""

    area: Box

    name = "tiny text"
    columns: ClassVar = {"tiny_text": _LINES_TYPE}
    interval = 240 * MILLISECOND
    context = interval, interval

    @property
    def stamp(self) -> str:
        return f"{self.version} {self.area}"

    def measure(self, time: Nanos, picture: Picture) -> tuple[list[tuple[Any, ...]]]:
        planes = Planes.of(cropped(picture, self.area))
        return (_spelled(planes, find_tiny_lines(planes, TINY_TEXT_SCALE)),)


def lines_in(cell: pa.ListScalar) -> list[tuple[TextLine, Spelling]]:
    """Return the lines that either meter stored for one frame."""
    rows = (line.values() for line in cell.as_py())
    return [
        (TextLine(Box(x, y, width, height), score), Spelling(*spelling))
        for x, y, width, height, score, *spelling in rows
    ]


def _spelled(planes: Planes, lines: list[TextLine]) -> list[tuple[Any, ...]]:
    likely = [line for line in lines if line.score >= LEAST_SCORE]
    spellings = spell(planes, [line.box for line in likely])
    return [
        (*line.box, line.score, spelling.text, spelling.letter_chance, spelling.sure)
        for line, spelling in zip(likely, spellings, strict=True)
    ]
