"""Where around a control the game shows, and how much."""

from typing import NamedTuple

import cv2
import numpy as np

from playshard.arrays import Floats
from playshard.extract.hud.learn.examples import Examples
from playshard.schemas.channels import Kind

# Two frames have different scenery if they are this share of the examples apart.
APART = 0.05
# Between two such frames, compression changes an opaque pixel by this many levels.
OPAQUE_CHANGE = 1.0
# Scenery changes by so many levels: in a dull game, and at most in a lively one. A place may hold
# none that is bare, so it is also taken to change this many times as much as the quietest pixels.
SCENERY_CHANGE, CONTRAST = (14.0, 55.0), 5.0
# The game is bare where a pixel changes this share as much as scenery. On a stick it takes more,
# for that is seldom twice in just the same position.
BARE, BARE_ON_STICK = 0.45, 0.7
# Where the game is not bare, more change than this is the control's own, or brighter scenery.
MOST_THROUGH = 0.2
# Fewer pairs of frames tell nothing of a button's one state.
LEAST_PAIRS = 20
GREY = (128, 0, 0)


class Translucency(NamedTuple):
    through: Floats  # of each pixel: 1 where the game is bare, and else up to MOST_THROUGH
    scenery: Floats  # the game's usual colour


def translucency(examples: Examples) -> Translucency:
    # The median takes out the thin outlines of other controls that move.
    change = (cv2.medianBlur(_change(examples.few(500)), 3) - OPAQUE_CHANGE).clip(0)
    quiet, busy = np.quantile(change, [0.1, 0.9])
    through = change / np.clip(max(busy, CONTRAST * quiet), *SCENERY_CHANGE)
    on_stick = (examples.control > 0) & (examples.positions.shape[1] > 1)
    bare = through > np.where(on_stick, BARE_ON_STICK, BARE)
    through = np.where(bare, 1, through.clip(max=MOST_THROUGH))
    some = examples.patches[:, ::16]
    colour = np.median(some[..., bare], axis=(1, 2)) if bare.mean() > 0.2 else GREY
    return Translucency(through.astype(np.float32), np.array(colour, np.float32))


def _change(examples: Examples) -> Floats:
    """How much each pixel differs between two moments with the control in the same position.

    With what the buttons beside it account for taken off, only the game has changed.
    """
    positions, order = examples.positions, np.arange(len(examples.values))
    unlike = np.abs(positions[:, None] - positions).sum(axis=2)
    # Among equal positions, any other moment will do, so long as not all choose the same.
    unlike += np.random.default_rng(0).random(unlike.shape) / 100
    unlike[np.abs(order[:, None] - order) <= APART * len(order)] = np.inf
    first = order[unlike.min(axis=1) <= np.median(unlike.min(axis=1))]
    second = unlike.argmin(axis=1)[first]
    luma = examples.patches[0].reshape(len(order), -1)
    changes, pressed = (rows[first] - rows[second] for rows in (luma, examples.others))
    changes -= pressed @ (np.linalg.pinv(pressed) @ changes)
    # A key may be solid while it is down, and only an outline while it is up.
    values = examples.values[first]
    states = np.unique(values) if examples.kind is Kind.BUTTON else ()
    parts = [changes[values == one] for one in states if (values == one).sum() >= LEAST_PAIRS]
    most = np.max([(part**2).mean(axis=0) for part in (changes, *parts)], axis=0)
    return np.asarray(np.sqrt(most).reshape(examples.patches.shape[2:]))
