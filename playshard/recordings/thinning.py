"""Shrink a long log to few rows without changing the actions that a build gets from it.

A log and a grid of times go in. The log that comes out gives the same action as the original for
any step that begins and ends on the grid.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from playshard.arrays import Times
from playshard.schemas.channels import MOUSE_BUTTONS, Kind
from playshard.schemas.tables import Log, Series


def thinned(windows: Iterable[Log], kinds: Mapping[str, Kind], grid: Times) -> Log:
    """Return one log with only a few rows between any two neighbouring times of `grid`.

    `windows` are the consecutive parts of a log, and `grid` rises, in nanoseconds on the same
    clock. A name that is not in `kinds` is a level.
    """
    parts = defaultdict(list)
    for window in windows:
        # A pointer's position is read when a button goes down, so those times must stay exact too.
        buttons = MOUSE_BUTTONS if Kind.POSITION in kinds.values() else ()
        clicks = [_changes(window[name]) for name in buttons if name in window]
        exact = np.unique(np.concatenate([grid, *clicks])) if clicks else grid
        for name, series in window.items():
            parts[name].append(_thinned(series, kinds.get(name), exact))
    return {name: Series.joined(pieces) for name, pieces in parts.items()}


def _changes(series: Series) -> Times:
    return np.asarray(series.time[np.diff(series.value == 1, prepend=False)])


def _thinned(series: Series, kind: Kind | None, grid: Times) -> Series:
    """Reduce each run of rows between two grid times to its first and its last row.

    The last keeps its value, and the first stands for all rows before the last. Known and unknown
    rows are never merged.
    """
    time, value = series.time, series.value
    cell = np.searchsorted(grid, time) + np.searchsorted(grid, time, "right")
    apart = (np.diff(cell) != 0) | np.diff(np.isnan(value))
    kept = np.flatnonzero(np.append(True, apart) | np.append(apart, True))
    # A level has no limits, and is averaged as an axis is.
    merged = (kind or Kind.AXIS).thin(time, value, kept)
    return Series(time[kept], merged, np.minimum.reduceat(series.confidence, kept))
