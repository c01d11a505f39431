"""Put a mouse's counts in each step into the bins that an export format stores."""

from itertools import pairwise

import numpy as np

from playshard.arrays import Floats, Integers
from playshard.errors import UsageError
from playshard.shards.export.interface import ExportOptions

# The shares of a stick's travel at which WHAM's bins begin, on either side of rest.
STICK_STEPS = (0.05, 0.25, 0.5, 0.75, 0.95)
STATE_IT = "Say how far the mouse moves with --mouse-scale or --mouse-bins."


def mouse_steps(options: ExportOptions) -> tuple[float, ...]:
    """Return the counts at which each bin on either side of rest begins, by the options.

    The result is empty if neither `mouse_scale` nor `mouse_bins` is given.
    """
    scale, steps = options.mouse_scale, options.mouse_bins
    if scale is not None and steps:
        raise UsageError("--mouse-scale", "--mouse-bins is given too", "Give one of them.")
    if scale is not None:
        steps = tuple(scale * share for share in STICK_STEPS)
    if not all(low < high < np.inf for low, high in pairwise((0, *steps))):
        flag = "--mouse-bins" if scale is None else "--mouse-scale"
        remedy = "Write it as in --mouse-scale 80 or --mouse-bins 1,4,12,30,70."
        raise UsageError(flag, "counts must be positive and rise", remedy)
    return steps


def mouse_bins(counts: Floats, steps: tuple[float, ...]) -> Integers:
    """Return each count's bin, from 0 to `2 * len(steps)`, with rest in the middle."""
    away = np.digitize(np.abs(counts), steps)
    return np.asarray(len(steps) + np.sign(counts) * away, np.int64)
