"""The statistics by which LeRobot normalizes each feature, in memory that does not grow."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from playshard.arrays import Doubles, Flags, Integers
from playshard.recordings.tables import open_table
from playshard.shards.export.play import Play

PERCENTS = (1, 10, 50, 90, 99)
# Quantiles come from about this many rows, picked at random. The other figures are of all rows.
SAMPLED_ROWS = 50_000
# Pictures are measured at the start of some clips, where they are cheapest to decode.
SAMPLED_CLIPS, SAMPLED_FRAMES = 100, 400
# Every so many of a picture's rows and columns are measured, so that about this many are.
SAMPLED_LINES = 120


def column_statistics(tables: Sequence[Path], rows: int) -> dict[str, dict[str, Any]]:
    """Return the statistics of each column of these Parquet files, which have `rows` together."""
    columns, chance = defaultdict[str, _Column](_Column), np.random.default_rng(0)
    for batch in _batches(tables):
        picked = chance.random(len(batch)) < SAMPLED_ROWS / rows
        for name, cells in zip(batch.column_names, batch.columns, strict=True):
            flat = cells.flatten() if pa.types.is_fixed_size_list(cells.type) else cells
            columns[name].add(flat.to_numpy().astype(np.float64).reshape(len(batch), -1), picked)
    return {name: column.statistics() for name, column in columns.items()}


def _batches(tables: Sequence[Path]) -> Iterator[pa.RecordBatch]:
    for table in tables:
        with open_table(table) as file:
            yield from file.iter_batches(8192, use_threads=False)


class _Column:
    """The running figures of one column, whose cells are vectors."""

    def __init__(self) -> None:
        self._count = 0
        self._mean: Any = 0.0
        self._spread: Any = 0.0  # the sum of the squared distances from the mean
        self._low: Any = np.inf
        self._high: Any = -np.inf
        self._sample: list[Doubles] = []

    def add(self, values: Doubles, picked: Flags) -> None:
        """Count `[rows, width]` values, and keep the `picked` rows for the quantiles."""
        share, shift = len(values) / (self._count + len(values)), values.mean(0) - self._mean
        self._spread += len(values) * values.var(0) + shift**2 * self._count * share
        self._mean += shift * share
        self._count += len(values)
        self._low = np.minimum(self._low, values.min(0))
        self._high = np.maximum(self._high, values.max(0))
        self._sample.append(values[picked])

    def statistics(self) -> dict[str, Any]:
        quantiles = np.percentile(np.concatenate(self._sample), PERCENTS, axis=0)
        figures = (self._low, self._high, self._mean, np.sqrt(self._spread / self._count))
        return _named(np.array([*figures, *quantiles]), self._count)


def picture_statistics(play: Play) -> list[dict[str, Any]]:
    """Return the statistics of each view's red, green and blue, from 0 to 1, as `[3, 1, 1]`."""
    starts, manifest = play.index.starts.tolist(), play.dataset.manifest
    clips = range(0, len(play.index), ceil(len(play.index) / SAMPLED_CLIPS))
    step = ceil(min(manifest.size) / SAMPLED_LINES)
    counts, frames = np.zeros((manifest.views, 3, 256), np.int64), 0
    for clip in clips:
        places = range(starts[clip], starts[clip + 1])[: SAMPLED_FRAMES // len(clips)]
        (page,) = play.piece(places).pages()
        for view, colour in np.ndindex(manifest.views, 3):
            levels = page["frames"][:, view, ::step, ::step, colour]
            counts[view, colour] += np.bincount(levels.ravel(), minlength=256)
        frames += len(places)
    return [
        _named(np.array(list(map(_of_levels, view))).T[..., None, None], frames) for view in counts
    ]


def _of_levels(counts: Integers) -> list[float]:
    """Return the figures of one colour from how often each of its 256 levels was seen."""
    levels, seen = np.flatnonzero(counts) / 255, counts[counts > 0]
    mean = np.average(levels, weights=seen)
    spread = np.sqrt(np.average((levels - mean) ** 2, weights=seen))
    quantiles = np.percentile(levels, PERCENTS, weights=seen, method="inverted_cdf")
    return [levels[0], levels[-1], mean, spread, *quantiles]


def _named(figures: Doubles, count: int) -> dict[str, Any]:
    names = ["min", "max", "mean", "std", *(f"q{percent:02d}" for percent in PERCENTS)]
    return dict(zip(names, figures.tolist(), strict=True)) | {"count": [count]}
