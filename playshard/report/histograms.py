"""How each channel's values are spread, and how far that is from another set's."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from playshard.arrays import Floats
from playshard.report.summary import Excerpt
from playshard.schemas.channels import Channel, Kind

# Odd, so that an axis at rest is in the middle of a bar.
BINS = 21
# A mouse's rare flicks would squeeze all else into one bar; those beyond go into the outer bars.
DELTA_QUANTILE = 0.99


def histograms(excerpts: Sequence[Excerpt], other: Sequence[Excerpt] = ()) -> list[dict[str, Any]]:
    """Of `other`, only the distances are kept."""
    theirs, rows = _by_channel(other), []
    for channel, parts in _by_channel(excerpts).items():
        values = np.concatenate(parts)
        low, high = _range(channel.kind, values)
        bins = 2 if channel.kind is Kind.BUTTON else BINS
        counts = np.histogram(values.clip(low, high), bins, (low, high))[0]
        row = channel.model_dump(mode="json") | {
            "low": low,
            "high": high,
            "counts": counts.tolist(),
            "mean": float(values.mean()),
        }
        if channel in theirs:
            row["distance"] = wasserstein(values, np.concatenate(theirs[channel]))
            if half := len(parts) // 2:
                row["within"] = wasserstein(*map(np.concatenate, (parts[:half], parts[half:])))
        rows.append(row)
    return rows


def wasserstein(first: Floats, second: Floats) -> float:
    """The area between the two cumulative distributions, in the values' own unit."""
    edges = np.union1d(first, second).astype(np.float64)
    below = [np.searchsorted(np.sort(v), edges[:-1], "right") / len(v) for v in (first, second)]
    return float(np.abs(below[0] - below[1]) @ np.diff(edges))


def _by_channel(excerpts: Sequence[Excerpt]) -> dict[Channel, list[Floats]]:
    parts = defaultdict(list)
    for excerpt in excerpts:
        for index, channel in enumerate(excerpt.channels):
            parts[channel].append(excerpt.actions[..., index].ravel())
    return parts


def _range(kind: Kind, values: Floats) -> tuple[float, float]:
    if kind is not Kind.DELTA:
        return kind.limits
    moved = np.abs(values[values != 0])
    reach = float(np.quantile(moved, DELTA_QUANTILE)) if len(moved) else 1.0
    return -reach, reach
