"""A long log in few rows, which give the same action for any step between two given times."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from playshard.arrays import Times
from playshard.schemas.channels import Kind
from playshard.schemas.tables import Log, Series


def thinned(windows: Iterable[Log], kinds: Mapping[str, Kind], grid: Times) -> Log:
    """`windows` are in order of time, and `grid` rises. What has no kind is a state value."""
    parts = defaultdict(list)
    for window in windows:
        for name, series in window.items():
            parts[name].append(_thinned(series, kinds.get(name), grid))
    return {name: Series.joined(pieces) for name, pieces in parts.items()}


def _thinned(series: Series, kind: Kind | None, grid: Times) -> Series:
    """Of each run of rows in one cell, the last stays, and the first stands for all before that."""
    time, value = series.time, series.value
    cell = np.searchsorted(grid, time) + np.searchsorted(grid, time, "right")
    apart = (np.diff(cell) != 0) | np.diff(np.isnan(value))
    kept = np.flatnonzero(np.append(True, apart) | np.append(apart, True))
    if kind is Kind.DELTA:
        merged = np.add.reduceat(value, kept)
    elif kind is Kind.BUTTON:
        merged = np.maximum.reduceat(value, kept)
    else:
        held = np.diff(time, append=time[-1])
        lengths, merged = np.add.reduceat(held, kept), value[kept]
        several = (np.diff(kept, append=len(time)) > 1) & (lengths > 0)
        merged[several] = np.add.reduceat(value * held, kept)[several] / lengths[several]
    return Series(time[kept], merged, np.minimum.reduceat(series.confidence, kept))
