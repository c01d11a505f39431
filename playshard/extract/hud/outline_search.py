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

# A placement is only taken from a frame in which the outline agrees this well. The best place in
# a picture without it reaches 0.4.
CLEAR = 0.5
# A search asks for more, since it can end with some pieces on the wrong edges.
FOUND = 0.6
# From one size that is searched to the next, the outline grows by about this many pixels.
GROWTH = 6
# The finest ratio between two such sizes.
LEAST_STEP = 1.02
# This many of the best sizes are refined.
REFINED = 4
# Refining moves the outline's sides by these many pixels, in turn.
STEPS = (1, 0.5, 0.25, 0.125)
# Each is a move of the left, top, right and bottom side.
MOVES = np.vstack([np.eye(4), [1, 0, 1, 0], [0, 1, 0, 1]])
# It makes at most this many moves of each size.
MOST_MOVES = 12


def is_clear(picture: Picture, outline: Outline, placement: Placement) -> bool:
    """Return whether the outline shows clearly, within about a pixel of the placement."""
    return bool(outline.shown(_patches(picture, outline, placement), CLEAR)[0])


def is_exact(picture: Picture, outline: Outline, placement: Placement) -> bool:
    """Return whether the outline shows clearly, and fits no better with any side a pixel off."""
    sides = _sides(_extent(outline), placement)
    return is_clear(picture, outline, placement) and _improved(picture, outline, sides, 1) is None


def search_outline(
    picture: Picture, outline: Outline, stretches: Sequence[float]
) -> Placement | None:
    """Search the picture at all sizes for the outline, and return the best placement or None.

    Each of `stretches` says how much wider than in the profile it may be, at the same height.
    """
    extent, edges = _extent(outline), edges_in(cut(picture, Box(0, 0, *picture.size), Placement()))
    guesses = [guess for stretch in stretches for guess in _guesses(edges, outline, stretch)]
    guesses.sort(key=lambda guess: -guess[0])
    refined = [_placement(extent, _refined(picture, outline, s)) for _, s in guesses[:REFINED]]
    best = max(refined, key=lambda one: _fit(picture, outline, one), default=None)
    return best if best and _fit(picture, outline, best) > FOUND else None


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


def _refined(picture: Picture, outline: Outline, sides: Doubles) -> Doubles:
    """Move the outline's sides, in ever smaller steps, for as long as it then fits better."""
    for step in STEPS:
        for _ in range(MOST_MOVES):
            if (better := _improved(picture, outline, sides, step)) is None:
                break
            sides = better
    return sides


def _improved(picture: Picture, outline: Outline, sides: Doubles, step: float) -> Doubles | None:
    """Return the sides after the best move of `step` profile pixels, or None if none helps."""
    extent = _extent(outline)
    moves = MOVES * step * np.tile((sides[2:] - sides[:2]) / extent.size, 2)
    options = np.vstack([sides, sides + moves, sides - moves])
    best = np.argmax([_fit(picture, outline, _placement(extent, one), step < 1) for one in options])
    return options[best] if best else None


def _fit(picture: Picture, outline: Outline, at: Placement, by_contrast: bool = False) -> float:
    """Return the outline's agreement with the picture at a placement.

    By contrast it peaks more sharply, but a faint edge is drawn to a strong one beside it.
    """
    return float(outline.agreement(_patches(picture, outline, at), by_contrast)[0])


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
