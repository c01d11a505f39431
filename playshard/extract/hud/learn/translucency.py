"""Where around a control the game shows, and how much."""

from typing import NamedTuple

import numpy as np

from playshard.arrays import Floats
from playshard.extract.hud.learn.examples import Examples, bounds

# A pixel's change is taken at this quantile, below that of a button beside the control.
USUAL = 0.35
# Two frames have different scenery if they are this share of the examples apart.
APART = 0.05
# Scenery differs by this many levels at least between two such frames, and an opaque pixel by this.
SCENERY_CHANGE, OPAQUE_CHANGE = 7.0, 0.4
# The game is bare where a pixel changes this share as much as scenery: by the control, and in it.
BARE = (0.35, 0.7)
# Where the game is not bare, more change than this is the control's own, or brighter scenery.
MOST_THROUGH = 0.2
GREY = (128, 0, 0)


class Translucency(NamedTuple):
    through: Floats  # of each pixel: 1 where the game is bare, and else up to MOST_THROUGH
    scenery: Floats  # the game's usual colour


def translucency(examples: Examples) -> Translucency:
    """Between two moments with the controls in the same position, only the game has changed."""
    patches, step = examples.patches, len(examples.values) // 500 + 1
    positions, luma = examples.positions[::step], patches[0, ::step]
    order = np.arange(len(positions))
    unlike = np.abs(positions[:, None] - positions).sum(axis=2)
    # Among equal positions, any other moment will do, so long as not all choose the same.
    unlike += np.random.default_rng(0).random(unlike.shape) / 100
    unlike[np.abs(order[:, None] - order) <= APART * len(order)] = np.inf
    close = unlike.min(axis=1) <= np.median(unlike.min(axis=1))
    change = (
        np.quantile(np.abs(luma - luma[unlike.argmin(axis=1)])[close], USUAL, axis=0)
        - OPAQUE_CHANGE
    )
    through = (change / max(np.quantile(change, 0.9), SCENERY_CHANGE)).clip(0, 1)
    least = np.full(through.shape, BARE[0])
    least[bounds(examples.control > 0).slices] = BARE[1]
    bare = through > least
    through = np.where(bare, 1, through.clip(max=MOST_THROUGH))
    colour = np.median(patches[:, ::16][..., bare], axis=(1, 2)) if bare.mean() > 0.2 else GREY
    return Translucency(through.astype(np.float32), np.array(colour, np.float32))
