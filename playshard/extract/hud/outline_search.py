"""Searching a picture for an outline: both go in, and its placement comes out.

This finds an overlay that has no marks of its own, over any game.
"""

from collections.abc import Iterator, Sequence
from functools import reduce

import cv2
import numpy as np

from playshard.arrays import Doubles, Floats
from playshard.extract.hud.outline import Edges, Outline, edges_in
from playshard.extract.hud.search import MIN_SCALE, SCALE_STEP
from playshard.media.patches import cut
from playshard.media.picture import Picture
from playshard.schemas.geometry import Box, Placement

# A placement is only taken from a frame in which the outline agrees this well.
CLEAR = 0.5
# A search asks for more. The best place in a picture without the outline mostly reaches 0.4, and
# nearly 0.6 for one that is little more than a rectangle.
FOUND = 0.6
# From one size that is searched to the next, the outline grows by about this many pixels.
GROWTH = 6
# The finest ratio between two such sizes.
LEAST_STEP = 1.02
# This many of the best sizes are moved by whole pixels until they fit.
REFINED = 16
# The best of those is then moved by these parts of a pixel, in turn.
FINE_STEPS = (0.5, 0.25, 0.125)
# Agreements that differ by less than this are as good as each other.
AS_GOOD = 0.03
# Two placements are the same if no side differs by more than this many of the profile's pixels.
SAME = 4
# An outline must fit worse when it is made wider or higher by these factors.
RESIZINGS = np.array([(0.9, 1), (1.1, 1), (1, 0.9), (1, 1.1)])
# Each is a move of the left, top, right and bottom side.
FORWARD = np.vstack([np.eye(4), [1, 0, 1, 0], [0, 1, 0, 1]])
MOVES = np.vstack([FORWARD, -FORWARD])
# It makes at most this many moves of each size.
MOST_MOVES = 12


def is_clear(picture: Picture, outline: Outline, placement: Placement) -> bool:
    """Return whether the outline shows clearly, within about a pixel of the placement."""
    return bool(outline.shown(_patches(picture, outline, placement), CLEAR)[0])


def is_exact(picture: Picture, outline: Outline, placement: Placement) -> bool:
    """Return whether the outline shows clearly, and fits no better with any side a pixel off."""
    extent = _extent(outline)
    sides = _sides(extent, placement)
    own, beside = _fit(picture, outline, sides), _moves(extent, sides, 1)
    return own > CLEAR and all(_fit(picture, outline, one) < own + AS_GOOD for one in beside)


def search_outline(
    picture: Picture, outline: Outline, stretches: Sequence[float]
) -> Placement | None:
    """Search the picture at all sizes for the outline, and return the best placement or None.

    It is None too if another placement fits as well. Each of `stretches` says how much wider than
    in the profile the outline may be, at the same height.
    """
    extent, edges = _extent(outline), edges_in(cut(picture, Box(0, 0, *picture.size), Placement()))
    guesses = [guess for stretch in stretches for guess in _guesses(edges, outline, stretch)]
    guesses.sort(key=lambda guess: -guess[0])
    refined = np.array([_refined(picture, outline, sides, 1) for _, sides in guesses[:REFINED]])
    fits = np.array([_fit(picture, outline, sides) for sides in refined])
    if not (fits > FOUND - AS_GOOD).any():
        return None
    best = refined[fits.argmax()]
    if _is_ambiguous(picture, outline, best, refined):
        return None
    for step in FINE_STEPS:
        best = _refined(picture, outline, best, step)
    return _placement(extent, best) if _fit(picture, outline, best) > FOUND else None


def _is_ambiguous(picture: Picture, outline: Outline, best: Doubles, others: Doubles) -> bool:
    """Return whether the outline fits as well with its sides elsewhere.

    An arc, or a pair of lines, fits at many sizes, and the wrong one would give wrong labels.
    """
    extent = _extent(outline)
    apart = others[(np.abs(others - best) > SAME * _pixel(extent, best)).any(axis=1)]
    middle = np.tile(best[:2] + (outline.middle - extent[:2]) * _pixel(extent, best)[:2], 2)
    resized = middle + (best - middle) * np.tile(RESIZINGS, 2)
    least = _fit(picture, outline, best) - AS_GOOD
    return any(_fit(picture, outline, sides) > least for sides in (*apart, *resized))


def _guesses(edges: Edges, outline: Outline, stretch: float) -> Iterator[tuple[float, Doubles]]:
    """Yield for each size the score and the sides of the outline's best place among the edges."""
    extent = _extent(outline)
    whole = np.zeros(extent.size[::-1], np.complex64)
    for box, weights in zip(outline.boxes, outline.weights, strict=True):
        whole[box.moved(-extent.x, -extent.y).slices] = weights.conj()
    template = _shrunk(whole, 0.5, 0.5)
    step = np.clip(1 + GROWTH / max(extent.size), LEAST_STEP, SCALE_STEP)
    largest = min(edges.shape[1] / extent.width / stretch, len(edges) / extent.height)
    for scale in MIN_SCALE * step ** np.arange(np.log(largest / MIN_SCALE) / np.log(step)):
        small = _shrunk(edges, 0.5 / scale / stretch, 0.5 / scale)
        if len(small) >= len(template) and small.shape[1] >= template.shape[1]:
            _, score, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(small, template, cv2.TM_CCORR))
            sides = np.array([2 * x, 2 * y, 2 * x + extent.width, 2 * y + extent.height])
            yield score, sides * np.tile([scale * stretch, scale], 2)


def _refined(picture: Picture, outline: Outline, sides: Doubles, step: float) -> Doubles:
    """Move the outline's sides by `step` of the profile's pixels while it then fits better.

    Below a pixel, edges count by their contrast, which peaks more sharply. Over whole pixels that
    would draw a faint edge to a strong one beside it.
    """
    for _ in range(MOST_MOVES):
        options = np.vstack([sides, _moves(_extent(outline), sides, step)])
        best = np.argmax([_fit(picture, outline, one, by_contrast=step < 1) for one in options])
        if best == 0:
            break
        sides = options[best]
    return sides


def _moves(extent: Box, sides: Doubles, step: float) -> Doubles:
    """Return the sides after each single move of `step` of the profile's pixels."""
    return np.asarray(sides + MOVES * step * _pixel(extent, sides))


def _pixel(extent: Box, sides: Doubles) -> Doubles:
    """Return for each side how many of the video's pixels make one of the profile's."""
    return np.tile((sides[2:] - sides[:2]) / extent.size, 2)


def _fit(picture: Picture, outline: Outline, sides: Doubles, by_contrast: bool = False) -> float:
    """Return the agreement of the picture with the outline, given its sides there."""
    patches = _patches(picture, outline, _placement(_extent(outline), sides))
    return float(outline.agreement(patches, by_contrast)[0])


def _patches(picture: Picture, outline: Outline, placement: Placement) -> list[Floats]:
    return [cut(picture, box, placement)[:, None] for box in outline.boxes]


def _extent(outline: Outline) -> Box:
    return reduce(Box.joined, outline.boxes)


def _sides(extent: Box, at: Placement) -> Doubles:
    """Return the left, top, right and bottom of a profile's box in the video's pixels."""
    corners = np.array([extent[:2], (extent.right, extent.bottom)])
    return np.ravel(corners * (at.scale_x, at.scale_y) + (at.x, at.y))


def _placement(extent: Box, sides: Doubles) -> Placement:
    """Return the placement that gives a profile's box these sides."""
    scale_x, scale_y = (sides[2:] - sides[:2]) / extent.size
    x, y = sides[0] - scale_x * extent.x, sides[1] - scale_y * extent.y
    return Placement(x=x, y=y, scale_x=scale_x, scale_y=scale_y)


def _shrunk(edges: Edges, across: float, down: float) -> Floats:
    """Shrink a plane of edges, and return it as two channels."""
    pairs = edges.view(np.float32).reshape(*edges.shape, 2)
    return np.asarray(cv2.resize(pairs, None, fx=across, fy=down, interpolation=cv2.INTER_AREA))
