"""Filling boxes of a picture from their surroundings, so that nothing of their content is left."""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, sqrt
from typing import NamedTuple

import cv2
import numpy as np

from playshard.arrays import Doubles, Indices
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


class _Patch(NamedTuple):
    """How one box is filled."""

    box: Box
    samples: tuple[Indices, Indices]  # rows and columns of the chroma planes
    weights: Doubles  # `[samples, cells]`
    totals: Doubles  # `[cells]`
    grid: Size


def fill_boxes(picture: Picture, boxes: Sequence[Box]) -> None:
    """In place. The boxes must lie within a picture as `Video` gives it."""
    # The decoder may still predict from these pixels; this gives us our own.
    picture.frame.make_writable()
    planes, step = picture.planes(), PLANAR_FORMATS[picture.frame.format.name]
    # All is wiped before anything is read, so that no box's content can reach any fill.
    for box in boxes:
        for plane, place in zip(planes, _places(box, step), strict=True):
            plane[place] = GREY
    sources = [planes[0][::step, ::step], planes[1], planes[2]]
    for patch in _patches(frozenset(boxes), picture.size, step):
        sums = np.array([source[patch.samples] for source in sources], float) @ patch.weights
        colours = (sums / patch.totals + 0.5).astype(np.uint8).reshape(3, *patch.grid[::-1])
        for plane, place, cells in zip(planes, _places(patch.box, step), colours, strict=True):
            inside = plane[place]
            inside[:] = cv2.resize(cells, inside.shape[::-1], interpolation=cv2.INTER_LINEAR)


@lru_cache(256)
def _places(box: Box, step: int) -> list[tuple[slice, slice]]:
    """In each plane."""
    chroma = Box.around(box.x / step, box.y / step, box.right / step, box.bottom / step)
    return [box.slices, chroma.slices, chroma.slices]


# Most frames have the same boxes as the one before.
@lru_cache(4)
def _patches(boxes: frozenset[Box], size: Size, step: int) -> list[_Patch]:
    """In the order of filling. A filled box counts as surroundings of the later ones."""
    wiped = np.zeros(size[::-1], bool)
    for box in boxes:
        # A colour sample goes with the box if any of its pixels does.
        wiped[box.y - box.y % step : box.bottom, box.x - box.x % step : box.right] = True
    patches, waiting = [], sorted(boxes, key=lambda box: (-box.area, box))
    while waiting:
        enclosed = []
        for box in waiting:
            if not (inside := wiped[box.slices]).any():
                continue
            rows, columns, grid = _surroundings(box, size, step)
            known = ~wiped[::step, ::step][rows, columns]
            if known.any():
                samples, weights = (rows[known], columns[known]), _weights(grid)[known]
                patches.append(_Patch(box, samples, weights, weights.sum(axis=0), grid))
                inside[:] = False
            else:
                enclosed.append(box)
        waiting = enclosed if enclosed != waiting else []
    return patches


@lru_cache(256)
def _surroundings(box: Box, size: Size, step: int) -> tuple[Indices, Indices, Size]:
    """The rows and columns of the samples around a box, and its grid of cells."""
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
    """`[2, samples]`: x and y, in cells from the grid's top left corner."""
    across, down = ((np.arange(n * SAMPLES_PER_CELL) + 0.5) / SAMPLES_PER_CELL for n in grid)
    points = []
    for gap in RINGS:
        points += [(x, y) for x in across for y in (-gap, grid.height + gap)]
        points += [(x, y) for y in down for x in (-gap, grid.width + gap)]
    return np.transpose(points)


@lru_cache(64)
def _weights(grid: Size) -> Doubles:
    """`[samples, cells]`. With the cube of the distance, a fill meets each edge in its colour."""
    x, y = _rings(grid)
    rows, columns = np.indices((grid.height, grid.width)).reshape(2, -1) + 0.5
    distances = np.hypot(x[:, None] - columns, y[:, None] - rows)
    # Whole numbers add up exactly, in whichever order a machine takes them.
    return np.asarray(np.ceil(1e6 / distances**3))
