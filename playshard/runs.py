"""Runs of flags: where a condition holds for some frames in a row."""

import numpy as np

from playshard.arrays import Flags, Indices, Times


def runs_of(flags: Flags) -> Indices:
    """`[runs, 2]`: the first index of each, and the one after its last."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def lasting(flags: Flags, times: Times, nanoseconds: float) -> Flags:
    """The runs that last at least this long. At 0, none."""
    found = np.zeros(len(flags), bool)
    for start, stop in runs_of(flags) if nanoseconds else ():
        found[start:stop] = times[min(stop, len(times) - 1)] - times[start] >= nanoseconds
    return found
