"""The edges of a sketch, and how well a set of edges fits another picture.

An edge is a step in brightness from one pixel to the next, and its sign is the step's direction.
Any scenery has about as many edges against a screen's as with them, so it scores about 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from playshard.analysis.meters.sketch import SketchMeter
from playshard.analysis.table import Analysis
from playshard.arrays import Flags, Indices
from playshard.media.jpeg import decode_grey_jpeg
from playshard.schemas.geometry import Box
from playshard.schemas.screens import EDGE_PLACES, SKETCH

# A value for each of the `EDGE_PLACES`, or for each edge of a set.
Signs = NDArray[np.int8]

# A step of this many grey levels begins an edge, which lasts while it has the second number.
CLEAR, FAINT = 10, 4
# A screen shows where this share of its edges is there, less those that are there in reverse.
MATCH = 0.3
# It takes this share to say that two openings are of one screen, as two panels may share a border.
SAME = 0.45
# The sketch is divided into cells with this side.
CELL_SIDE = 10
CELLS = SKETCH.width * SKETCH.height // CELL_SIDE**2
PLANES = (2, SKETCH.height, SKETCH.width)
_, _ROWS, _COLUMNS = np.indices(PLANES).reshape(3, -1)
_CELL_OF_PLACE = _ROWS // CELL_SIDE * (SKETCH.width // CELL_SIDE) + _COLUMNS // CELL_SIDE


@dataclass(frozen=True)
class Sketch:
    """One frame's sketch. It is held as a JPEG, and decoded for each use."""

    frame: int  # its number in the view
    jpeg: bytes

    def steps(self, zoom: float = 1) -> NDArray[np.int16]:
        """Return the step in brightness at each of the places, after a zoom on the middle."""
        pixels = decode_grey_jpeg(self.jpeg)
        if zoom != 1:
            middle = (SKETCH.width - 1) / 2, (SKETCH.height - 1) / 2
            matrix = cv2.getRotationMatrix2D(middle, 0, zoom)
            pixels = np.asarray(cv2.warpAffine(pixels, matrix, SKETCH, flags=cv2.INTER_CUBIC))
        grey, steps = pixels.astype(np.int16), np.zeros(PLANES, np.int16)
        np.subtract(grey[:, 1:], grey[:, :-1], out=steps[0, :, :-1])
        np.subtract(grey[1:], grey[:-1], out=steps[1, :-1])
        return steps.ravel()

    def signs(self, zoom: float = 1) -> Signs:
        return signs_of(self.steps(zoom), FAINT)


def signs_of(steps: NDArray[np.int16], least: int) -> Signs:
    """Return the sign of each step, or 0 where it is smaller than `least`."""
    return np.subtract(steps >= least, steps <= -least, dtype=np.int8)


def sketches_of(analysis: Analysis, game: Box) -> Iterator[Sketch]:
    """Yield a view's sketches in order, with one part of its table in memory at a time."""
    first = 0
    for table in analysis.read_parts(SketchMeter(game)):
        for row, jpeg in enumerate(table["sketch"].to_pylist()):
            if jpeg:
                yield Sketch(first + row, jpeg)
        first += len(table)


@dataclass(frozen=True)
class EdgeSet:
    """Some edges: the place and the sign of each."""

    places: Indices
    signs: Signs

    @classmethod
    def parse(cls, text: str) -> "EdgeSet":
        """Read the form in which a profile stores them."""
        numbers = np.array(list(map(int, text.split())), np.intp)
        return cls(np.abs(numbers) - 1, np.sign(numbers).astype(np.int8))

    def __str__(self) -> str:
        return " ".join(map(str, ((self.places + 1) * self.signs).tolist()))

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, which: Flags | Indices) -> "EdgeSet":
        return EdgeSet(self.places[which], self.signs[which])

    @cached_property
    def cells(self) -> Indices:
        """The cell in which each edge lies."""
        return np.asarray(_CELL_OF_PLACE[self.places])

    def in_each_cell(self) -> Indices:
        return np.bincount(self.cells, minlength=CELLS)

    @cached_property
    def cell_count(self) -> int:
        return int(np.count_nonzero(self.in_each_cell()))

    def outside(self, box: Box) -> "EdgeSet":
        """Return those of the edges that do not lie in a box of the sketch."""
        is_inside = np.zeros(PLANES, bool)
        is_inside[:, *box.within(SKETCH).slices] = True
        return self[~is_inside.ravel()[self.places]]

    def most_in_line(self, length: int) -> int:
        """Return the most edges of one sign that a level line of this length has."""
        sums = np.cumsum(self.spread_out().reshape(PLANES)[1], axis=1)
        return int(np.abs(sums[:, length:] - sums[:, :-length]).max())

    def spread_out(self) -> Signs:
        """Return a sign for every place, which is 0 where the set has no edge."""
        signs = np.zeros(EDGE_PLACES, np.int8)
        signs[self.places] = self.signs
        return signs

    def score(self, signs: Signs | NDArray[np.floating]) -> float:
        """Return from -1 to 1 how well a picture's signs agree with these edges."""
        return float((signs[self.places] * self.signs).sum() / max(len(self), 1))

    def best_shifted(self, signs: Signs) -> Signs:
        """Return a picture's signs, shifted to where they best agree with these edges."""
        planes = (one.reshape(PLANES).astype(np.float32) for one in (signs, self.spread_out()))
        products = [
            cv2.mulSpectrums(cv2.dft(own), cv2.dft(other), 0, conjB=True)
            for other, own in zip(*planes, strict=True)
        ]
        best = np.argmax(cv2.idft(cv2.add(*products), flags=cv2.DFT_REAL_OUTPUT))
        return np.roll(signs.reshape(PLANES), np.unravel_index(best, PLANES[1:]), (1, 2)).ravel()
