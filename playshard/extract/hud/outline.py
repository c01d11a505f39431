"""Learning and matching an outline: the edges in and around the gauges that are always there.

Marks may belong to the game beneath an overlay. An outline is the overlay's own, so it tells
whether the gauges are on screen. Only an edge's direction counts, and not which side is brighter,
since that changes with the scenery behind it and with a key that lights up.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from playshard.arrays import Flags, Floats
from playshard.extract.hud.colours import dot, from_png, to_png
from playshard.schemas.geometry import Box, Size
from playshard.schemas.profile import Mark

# A gauge's own frame ends within this many pixels of its box. Further out may be the game's HUD.
REACH = 4
# A step of this many levels over two pixels is half an edge, and a much larger one is whole.
FAINT = 5.0
# An edge belongs to the outline if it is this steady in every state of the gauges.
STEADY = 0.5
# Fewer pixels of edges than this are matched by scenery now and then.
LEAST_EDGES = 60
# The outline shows at this agreement. Whole it has 0.5 to 0.9. Scenery has about 0.1, and up to
# 0.3 where some of the game's own HUD lay among the gauges.
SHOWN = 0.35
# In a stored picture, 0 is no edge, and so many further greys are its direction.
DIRECTIONS = 15
GREY_STEP = 255 // DIRECTIONS

# An edge as a complex number: its strength from 0 to 1, at twice the angle of its direction.
Edges = NDArray[np.complex64]


class Outline:
    """A profile's outline, with its pieces decoded for matching."""

    def __init__(self, pieces: Sequence[Mark]) -> None:
        self.boxes = [piece.box for piece in pieces]
        self.weights: list[Edges] = []
        places = [np.zeros((0, 2))]
        for index, piece in enumerate(pieces):
            grey = from_png(piece.picture or "", f"outline.{index}", piece.box.size[::-1])
            edges = (grey > 0) * np.exp(-2j * np.pi * grey / GREY_STEP / DIRECTIONS)
            # Without its mean, stripes that all run one way match no more than a blank does.
            self.weights.append((edges - edges.mean()).astype(np.complex64))
            places.append(np.argwhere(grey)[:, ::-1] + piece.box[:2])
        # The mean place of its edges, across and down.
        self.middle = np.vstack(places).sum(axis=0) / max(sum(map(len, places)), 1)
        self._whole = sum(float(np.vdot(one, one).real) for one in self.weights)

    def shown(self, patches: Sequence[Floats], least: float = SHOWN) -> Flags:
        """Return which frames show it, given each piece as YCC `[3, frames, height, width]`."""
        return self.agreement(patches) > least

    def agreement(self, patches: Sequence[Floats], by_contrast: bool = False) -> Floats:
        """Return each frame's edges along the outline, less those across it, with 1 for all."""
        products = [
            edges_in(piece, by_contrast).reshape(-1, weights.size) @ weights.ravel()
            for piece, weights in zip(patches, self.weights, strict=True)
        ]
        return np.asarray(np.sum(products, axis=0).real / max(self._whole, 1), np.float32)


def surroundings(gauges: Sequence[Box], size: Size) -> list[Box]:
    """Return boxes that hold all that is within reach of the gauges, and do not overlap."""
    boxes: list[Box] = []
    for box in (gauge.grown(REACH).within(size) for gauge in gauges):
        while touched := next((one for one in boxes if one.shared_area(box)), None):
            boxes.remove(touched)
            box = box.joined(touched)
        boxes.append(box)
    return boxes


def learn_outline(
    patches: dict[Box, Floats], gauges: Sequence[Box], avoid: Sequence[Box], states: Sequence[Flags]
) -> tuple[Mark, ...]:
    """Return the steady edges near the gauges and outside `avoid`, or nothing if they are few.

    `patches` has the surroundings on sample frames, as YCC `[3, frames, height, width]`. Each
    of `states` selects frames, such as those with one key up, in which an edge must be steady too.
    """
    pieces, count = [], 0
    for box, patch in patches.items():
        edges = edges_in(patch)
        usual = np.angle(edges.mean(axis=0))
        along = (edges * np.exp(-1j * usual)).real
        steady = np.all([along[state].mean(axis=0) > STEADY for state in states], axis=0)
        kept = steady & _mask([one.grown(REACH) for one in gauges], box) & ~_mask(avoid, box)
        if kept.any():
            direction = (np.rint(usual / (2 * np.pi) * DIRECTIONS) - 1) % DIRECTIONS + 1
            pieces.append(Mark(box=box, picture=to_png(kept * direction * GREY_STEP)))
            count += int(np.count_nonzero(kept))
    return tuple(pieces) if count >= LEAST_EDGES else ()


def _mask(boxes: Sequence[Box], within: Box) -> Flags:
    """Return which pixels of `within` lie in any of the boxes."""
    mask = np.zeros(within.size[::-1], bool)
    for box in boxes:
        mask[box.moved(-within.x, -within.y).within(within.size).slices] = True
    return mask


def edges_in(patches: Floats, by_contrast: bool = False) -> Edges:
    """Return the edge at each pixel of YCC patches `[3, ..., height, width]`.

    Colour counts as well as brightness, since a grey overlay may be just as dark as a brown wall.
    With `by_contrast`, an edge's strength is in levels and has no limit.
    """
    across, down = np.zeros_like(patches), np.zeros_like(patches)
    across[..., 1:-1] = patches[..., 2:] - patches[..., :-2]
    down[..., 1:-1, :] = patches[..., 2:, :] - patches[..., :-2, :]
    upright, level = dot(across, across), dot(down, down)
    squares = upright + level + FAINT**2
    edges = upright - level + 2j * dot(across, down)
    return np.asarray(edges * (squares**-0.5 if by_contrast else 1 / squares), np.complex64)
