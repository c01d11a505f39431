"""A mouse's counts in a step as the bins that a format stores."""

from itertools import pairwise

import numpy as np

from playshard.arrays import Floats, Integers
from playshard.errors import UsageError
from playshard.shards.export.interface import ExportOptions

# The shares of a stick's travel at which WHAM's bins begin, on either side of rest.
STICK_STEPS = (0.05, 0.25, 0.5, 0.75, 0.95)
STATE_IT = "Say how far the mouse moves with --mouse-scale or --mouse-bins."


def mouse_steps(options: ExportOptions) -> tuple[float, ...]:
    """The counts at which each bin to either side of rest begins. Empty if none are stated."""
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
    """From 0 to twice the steps, with rest in the middle. Both directions are treated alike."""
    away = np.digitize(np.abs(counts), steps)
    return np.asarray(len(steps) + np.sign(counts) * away, np.int64)
