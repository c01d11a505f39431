"""Filling boxes of a picture from their surroundings, so that nothing of their content is left."""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, sqrt
from typing import NamedTuple

import cv2
import numpy as np

from playshard.arrays import Doubles, Flags, Indices, Pixels
from playshard.media.picture import PLANAR_FORMATS, Picture
from playshard.schemas.geometry import Box, Size

# A box gets a colour for each of about this many cells, and its pixels are blended from those.
CELLS = 32
# A cell's side is at least this share of the picture's longer one, or edges would leave streaks.
SMALLEST_CELL = 1 / 64
# The surroundings are sampled on rings that lie this many cells outside the box.
RINGS, SAMPLES_PER_CELL = (0.3, 0.7), 3
# What a picture becomes that has no surroundings left. It is mid grey in every plane.
GREY = 128


class _PlaneLayout(NamedTuple):
    """How a picture's planes lie in memory."""

    size: Size
    step: int  # the chroma planes' subsampling
    row_bytes: tuple[int, int]  # of the luma plane, and of the chroma planes


class _Patch:
    """Fills one box from those samples of its surroundings that lie in no unfilled box."""

    def __init__(self, box: Box, layout: _PlaneLayout, known: Flags) -> None:
        size, step, (of_luma, of_chroma) = layout
        rows, columns, self._grid = _surroundings(box, size, step)
        rows, columns = rows[known], columns[known]
        self._samples = step * (rows * of_luma + columns), rows * of_chroma + columns
        self._places = _places(box, step)
        self._weights = _weights(self._grid)[known]
        self._totals = self._weights.sum(axis=0)
        # Around a HUD's text the picture often stays the same, and then so does the fill.
        self._last: tuple[bytes, list[Pixels]] = b"", []

    def fill(self, planes: Sequence[Pixels], flat_planes: Sequence[Pixels]) -> None:
        (luma, blue, red), (of_luma, of_chroma) = flat_planes, self._samples
        around = luma[of_luma].tobytes() + blue[of_chroma].tobytes() + red[of_chroma].tobytes()
        last_around, fills = self._last
        if around != last_around:
            sums = np.frombuffer(around, np.uint8).reshape(3, -1).astype(float) @ self._weights
            colours = (sums / self._totals + 0.5).astype(np.uint8).reshape(3, *self._grid[::-1])
            fills = [
                np.asarray(cv2.resize(cells, (across.stop - across.start, down.stop - down.start)))
                for cells, (down, across) in zip(colours, self._places, strict=True)
            ]
            self._last = around, fills
        for plane, place, pixels in zip(planes, self._places, fills, strict=True):
            plane[place] = pixels


def fill_boxes(picture: Picture, boxes: Sequence[Box]) -> None:
    """Paint over boxes in place. They must lie within a picture as `Video` gives it."""
    # The decoder may still predict from these pixels; this gives us our own.
    picture.frame.make_writable()
    planes, step = picture.planes(), PLANAR_FORMATS[picture.frame.format.name]
    layout = _PlaneLayout(picture.size, step, (planes[0].strides[0], planes[1].strides[0]))
    patches, others = _patches(frozenset(boxes), layout)
    # These are within other boxes, or have no surroundings at all.
    for box in others:
        for plane, place in zip(planes, _places(box, step), strict=True):
            plane[place] = GREY
    flat_planes = [np.frombuffer(plane, np.uint8) for plane in picture.frame.planes]  # type: ignore[call-overload]
    for patch in patches:
        patch.fill(planes, flat_planes)


@lru_cache(256)
def _places(box: Box, step: int) -> list[tuple[slice, slice]]:
    """Return the rows and columns of a box in each of the three planes."""
    chroma = Box.around(box.x / step, box.y / step, box.right / step, box.bottom / step)
    return [box.slices, chroma.slices, chroma.slices]


# Most frames have the same boxes as the one before.
@lru_cache(4)
def _patches(boxes: frozenset[Box], layout: _PlaneLayout) -> tuple[list[_Patch], list[Box]]:
    """Return the patches in the order of filling, and the boxes that get none.

    A patch reads no pixel of a box that is not filled yet, so no box's content reaches any fill.
    """
    size, step, _ = layout
    unfilled = np.zeros(size[::-1], bool)
    for x, y, width, height in boxes:
        # A colour sample goes with the box if any of its pixels does.
        unfilled[y - y % step : y + height, x - x % step : x + width] = True
    patches, covered, waiting = [], [], sorted(boxes, key=lambda box: (-box.area, box))
    while waiting:
        enclosed = []
        for box in waiting:
            if not np.count_nonzero(inside := unfilled[_places(box, step)[0]]):
                covered.append(box)
            elif patch := _patch(
                box, layout, unfilled.take(_sample_numbers(box, layout)).tobytes()
            ):
                patches.append(patch)
                inside[:] = False
            else:
                enclosed.append(box)
        if enclosed == waiting:
            return patches, covered + enclosed
        waiting = enclosed
    return patches, covered


@lru_cache(256)
def _sample_numbers(box: Box, layout: _PlaneLayout) -> Indices:
    """Return the samples around a box as numbers of pixels, counted row by row."""
    rows, columns, _ = _surroundings(box, layout.size, layout.step)
    return layout.step * (rows * layout.size.width + columns)


@lru_cache(256)
def _patch(box: Box, layout: _PlaneLayout, unknown: bytes) -> _Patch | None:
    """Return a box's patch, given a flag for each sample that must not be read. None if all are."""
    known = ~np.frombuffer(unknown, bool)
    return _Patch(box, layout, known) if known.any() else None


@lru_cache(256)
def _surroundings(box: Box, size: Size, step: int) -> tuple[Indices, Indices, Size]:
    """Return the rows and columns of the samples around a box, and its grid of cells."""
    side = max(sqrt(box.area / CELLS), SMALLEST_CELL * max(size), 2 * step)
    grid = Size(ceil(box.width / side), ceil(box.height / side))

    def in_pixels(cells: Doubles, count: int, start: int, stop: int) -> Doubles:
        return np.interp(cells, [-1, 0, count, count + 1], [start - side, start, stop, stop + side])

    across, down = _rings(grid)
    x = in_pixels(across, grid.width, box.x, box.right)
    y = in_pixels(down, grid.height, box.y, box.bottom)
    # A sample beyond the picture is moved to a corner of the box, where nothing is known.
    beyond = (x < 0) | (x >= size.width) | (y < 0) | (y >= size.height)
    x[beyond], y[beyond] = box.x, box.y
    return y.astype(np.intp) // step, x.astype(np.intp) // step, grid


@lru_cache(256)
def _rings(grid: Size) -> Doubles:
    """Return x and y of the samples around a grid, in cells from its top left: `[2, samples]`."""
    across, down = ((np.arange(n * SAMPLES_PER_CELL) + 0.5) / SAMPLES_PER_CELL for n in grid)
    points = []
    for gap in RINGS:
        points += [(x, y) for x in across for y in (-gap, grid.height + gap)]
        points += [(x, y) for y in down for x in (-gap, grid.width + gap)]
    return np.transpose(points)


@lru_cache(64)
def _weights(grid: Size) -> Doubles:
    """Return each sample's weight in each cell, as `[samples, cells]`.

    It falls with the cube of the distance, so that a fill meets each edge in that edge's colour.
    """
    x, y = _rings(grid)
    rows, columns = np.indices((grid.height, grid.width)).reshape(2, -1) + 0.5
    distances = np.hypot(x[:, None] - columns, y[:, None] - rows)
    # Whole numbers add up exactly, in whichever order a machine takes them.
    return np.asarray(np.ceil(1e6 / distances**3))
