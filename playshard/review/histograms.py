"""How each channel's values are spread."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from playshard.arrays import Floats
from playshard.review.summary import Excerpt
from playshard.schemas.channels import Kind

# Odd, so that an axis at rest is in the middle of a bar.
BINS = 21
# A mouse's rare flicks would squeeze all else into one bar; those beyond go into the outer bars.
DELTA_QUANTILE = 0.99


def histograms(excerpts: Sequence[Excerpt]) -> list[dict[str, Any]]:
    parts, rows = defaultdict(list), []
    for excerpt in excerpts:
        for index, channel in enumerate(excerpt.channels):
            parts[channel].append(excerpt.actions[..., index].ravel())
    for channel, own in parts.items():
        values = np.concatenate(own)
        low, high = _range(channel.kind, values)
        bins = 2 if channel.kind is Kind.BUTTON else BINS
        counts = np.histogram(values.clip(low, high), bins, (low, high))[0]
        spread = {"low": low, "high": high, "counts": counts.tolist(), "mean": float(values.mean())}
        rows.append(channel.model_dump(mode="json") | spread)
    return rows


def _range(kind: Kind, values: Floats) -> tuple[float, float]:
    if kind is not Kind.DELTA:
        return kind.limits
    moved = np.abs(values[values != 0])
    reach = float(np.quantile(moved, DELTA_QUANTILE)) if len(moved) else 1.0
    return -reach, reach
