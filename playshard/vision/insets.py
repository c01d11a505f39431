"""Finding an inset, such as a webcam's picture over a game, by its four straight sides.

Edges are `[2, height + 1, width + 1]` flags: upright edges to the left of each pixel, and level
edges above it. The picture's own borders count as edges.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from playshard.arrays import Flags
from playshard.schemas.geometry import Box
from playshard.vision.networks import Planes

# The two sides of an edge differ by this many levels, and a side is an edge along this share.
EDGE_LEVELS, EDGE_SHARE = 6, 0.6
# An inset's sides are at least this share of the picture's shorter side, which a button's are not.
SHORTEST_SIDE = 1 / 10
# It covers at most this share of the picture, and is at most this many times as long as wide.
LARGEST_SHARE, LONGEST_SHAPE = 0.3, 2.2
# This many of the longest lines are tried for each side.
LINES_TRIED = 12


def edges_of(planes: Planes) -> Flags:
    """Flag where a picture changes much more along one axis than the other, unlike texture."""
    pixels = cv2.merge([planes.luma, *(cv2.resize(plane, planes.size) for plane in planes.chroma)])
    across, down = (
        np.maximum.reduce(
            cv2.split(cv2.convertScaleAbs(cv2.Sobel(pixels, cv2.CV_16S, *axis), alpha=1 / 4))
        )
        for axis in ((1, 0), (0, 1))
    )
    edges = np.zeros((2, planes.size.height + 1, planes.size.width + 1), bool)
    edges[0, :-1, :-1] = (across >= EDGE_LEVELS) & (across - across // 3 > down)
    edges[1, :-1, :-1] = (down >= EDGE_LEVELS) & (down - down // 3 > across)
    edges[0][:, [0, -1]] = edges[1][[0, -1]] = True
    return edges


def inset_around(edges: Flags, inner: Box) -> Box | None:
    """Return the inset that holds a box, if there is one."""
    upright, level = edges
    lefts, rights = _longest_beside(upright, inner.y + inner.height // 2, inner.x, inner.right)
    tops, bottoms = _longest_beside(level.T, inner.x + inner.width // 2, inner.y, inner.bottom)
    left, top, right, bottom = np.ix_(lefts, tops, rights, bottoms)
    width, height = right - left, bottom - top
    down, across = edges[0].cumsum(axis=0), edges[1].cumsum(axis=1)
    sides = [(down[bottom, x] - down[top, x]) / height for x in (left, right)]
    sides += [(across[y, right] - across[y, left]) / width for y in (top, bottom)]
    weakest = np.min(np.broadcast_arrays(*sides), axis=0)
    short, long = np.minimum(width, height), np.maximum(width, height)
    fits = (weakest > EDGE_SHARE) & (long <= LONGEST_SHAPE * short)
    fits &= (short >= SHORTEST_SIDE * min(level.shape)) & (
        short * long <= LARGEST_SHARE * level.size
    )
    if not fits.any():
        return None
    # The largest wins, unless a side of it runs on past a corner.
    best = np.unravel_index(np.argmax(fits * width * height * weakest**4), fits.shape)
    return Box.around(lefts[best[0]], tops[best[1]], rights[best[2]], bottoms[best[3]])


def shows_inset(edges: Flags, inset: Box) -> bool:
    """Tell whether the sides of a known inset are there, apart from the picture's borders."""
    (upright, level), (rows, columns) = edges, inset.slices
    sides = [upright[rows, x] for x in (inset.x, inset.right) if 0 < x < upright.shape[1] - 1]
    sides += [level[y, columns] for y in (inset.y, inset.bottom) if 0 < y < level.shape[0] - 1]
    return bool(np.concatenate(sides).mean() > EDGE_SHARE)


def new_insets(before: Flags, since: Sequence[Flags]) -> list[Box]:
    """Return the insets that are in all the pictures `since`, and not in the one before."""
    steady = np.logical_and.reduce(since)
    new = np.asarray((_lines(steady) & ~_lines(before)).any(axis=0), np.uint8)
    # New lines that nearly meet may be the sides of one inset.
    outlines, _ = cv2.findContours(
        cv2.dilate(new, np.ones((9, 9), np.uint8)), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    insets = {
        inset_around(steady, Box(x + width // 2, y + height // 2, 1, 1))
        for x, y, width, height in map(cv2.boundingRect, outlines)
        if min(width, height) >= SHORTEST_SIDE * min(new.shape)
    }
    return sorted(inset for inset in insets if inset and not shows_inset(before, inset))


def _lines(edges: Flags) -> Flags:
    """Flag where the edges form a line that is long enough to be the side of an inset."""
    length = round(SHORTEST_SIDE * min(edges[0].shape))
    shares = [
        cv2.blur(plane.view(np.uint8) * np.uint8(255), size)
        for plane, size in zip(edges, ((1, length), (length, 1)), strict=True)
    ]
    return np.stack(shares) > 255 * EDGE_SHARE


def _longest_beside(edges: Flags, row: int, start: int, stop: int) -> tuple[list[int], list[int]]:
    """Return the columns up to `start`, and those from `stop`, with the most edge near a row."""
    reach = round(SHORTEST_SIDE * min(edges.shape))
    lengths = edges[max(row - reach, 0) : row + reach].sum(axis=0)
    # An edge is two pixels wide, and one of them will do.
    is_peak = (lengths >= np.roll(lengths, 1)) & (lengths > np.roll(lengths, -1))
    is_peak[[0, -1]] = True
    columns = [x for x in np.argsort(-lengths, kind="stable").tolist() if is_peak[x]]
    before, after = [x for x in columns if x <= start], [x for x in columns if x >= stop]
    return before[:LINES_TRIED], after[:LINES_TRIED]
