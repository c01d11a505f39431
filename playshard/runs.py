"""Runs of flags: where a condition holds for some frames in a row."""

import numpy as np

from playshard.arrays import Flags, Indices, Times


def runs_of(flags: Flags) -> Indices:
    """Return the first index of each run of true flags and the one after its last: `[runs, 2]`."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def flags_of(runs: Indices, count: int) -> Flags:
    """Return `count` flags that are true in these runs, which undoes `runs_of`."""
    flags = np.zeros(count, bool)
    for start, stop in runs:
        flags[start:stop] = True
    return flags


def lasting(flags: Flags, times: Times, nanoseconds: float) -> Flags:
    """Keep only the runs of flags that last at least this long. A length of 0 keeps none."""
    found = np.zeros(len(flags), bool)
    for start, stop in runs_of(flags) if nanoseconds else ():
        found[start:stop] = times[min(stop, len(times) - 1)] - times[start] >= nanoseconds
    return found
