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
    # A state value is a level without limits, and is averaged as an axis is.
    merged = (kind or Kind.AXIS).thin(time, value, kept)
    return Series(time[kept], merged, np.minimum.reduceat(series.confidence, kept))
