"""Convert actions and views to the forms that models take, and back. Shards keep raw values.

All of these work on any leading axes, so on one step, a window or a batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from playshard.arrays import Floats, Integers
from playshard.errors import UsageError


@dataclass(frozen=True)
class Bins:
    """Converts values to the numbers of bins, and back.

    Bin i holds `edges[i] <= value < edges[i + 1]`. The outer bins take what lies beyond.
    """

    edges: Sequence[float]
    values: Sequence[float] | None = None  # what each bin decodes to; by default its middle

    def __post_init__(self) -> None:
        edges = np.asarray(self.edges, float)
        if edges.ndim != 1 or len(edges) < 2 or not (np.diff(edges) > 0).all():
            raise UsageError("edges", "they must be two or more rising numbers", "Sort them.")
        if self.values is not None and len(self.values) != len(self):
            raise UsageError("values", f"there are {len(self)} bins", "Give one for each.")

    @classmethod
    def even(cls, low: float, high: float, count: int) -> "Bins":
        """Make bins of equal width.

        The outer ones decode to `low` and `high`, so rest stays rest.
        """
        edges, values = (np.linspace(low, high, n).tolist() for n in (count + 1, count))
        return cls(tuple(edges), tuple(values))

    @classmethod
    def mu_law(cls, limit: float, count: int, mu: float = 10) -> "Bins":
        """Make bins that are narrow near 0 and widen towards plus and minus `limit`.

        They suit a mouse. The middle one decodes to 0.
        """
        if not (0 < limit < np.inf and 0 < mu < np.inf and count >= 3 and count % 2):
            remedy = "Give a positive limit and mu, and an odd count from 3 up."
            raise UsageError("mu_law", "there are no such bins", remedy)
        half = count // 2
        marks = np.arange(-count, count + 1) / (2 * half)  # Edges and middles in turn.
        widened = np.sign(marks) * limit * np.expm1(np.abs(marks) * np.log1p(mu)) / mu
        return cls(tuple(widened[::2].tolist()), tuple(widened[1::2].tolist()))

    @classmethod
    def quantiles(cls, values: ArrayLike, count: int) -> "Bins":
        """Make up to `count` bins with equal shares of `values`. Each decodes to its median.

        A value that would fill several, as a mouse's 0 does, gets one to itself.
        """
        numbers = np.sort(np.asarray(values, float), axis=None)
        if count < 1 or not len(numbers) or not np.isfinite(numbers).all():
            remedy = "Give some finite values, and a count from 1 up."
            raise UsageError("quantiles", "there are no such bins", remedy)
        marks = numbers[np.arange(count) * len(numbers) // count]
        lows, times = np.unique(marks, return_counts=True)
        after = np.searchsorted(numbers, lows[times > 1], "right")
        lows = np.union1d(lows, numbers[after[after < len(numbers)]])
        bins = np.split(numbers, np.searchsorted(numbers, lows[1:]))
        # Half way between two bins' values, so that rounding moves none of them across.
        inner = [(below[-1] + above[0]) / 2 for below, above in pairwise(bins)]
        edges = (numbers[0], *inner, np.nextafter(numbers[-1], np.inf))
        return cls(tuple(map(float, edges)), tuple(float(np.median(one)) for one in bins))

    def __len__(self) -> int:
        return len(self.edges) - 1

    def encode(self, values: ArrayLike) -> Integers:
        if np.isnan(numbers := np.asarray(values, float)).any():
            raise UsageError("values", "NaN has no bin", "Leave unknown values out.")
        return np.asarray(np.digitize(numbers, self.edges[1:-1]), np.int64)

    def decode(self, bins: ArrayLike) -> Floats:
        middles = np.add(self.edges[:-1], self.edges[1:]) / 2
        values = np.asarray(middles if self.values is None else self.values, np.float32)
        return values[_choices(np.asarray(bins)[..., None], [len(self)])[..., 0]]


@dataclass(frozen=True)
class Grid:
    """Converts a pointer's x, y and shown, `[..., 3]`, to the number of a cell, and back.

    Cells are counted row by row from the top left. One more number, the last, is for a pointer
    that is not shown.
    """

    columns: int
    rows: int

    def __post_init__(self) -> None:
        if min(self.columns, self.rows) < 1:
            raise UsageError("grid", "it has no cell", "Give columns and rows from 1 up.")

    def __len__(self) -> int:
        return self.columns * self.rows + 1

    def encode(self, pointer: ArrayLike) -> Integers:
        x, y, shown = np.moveaxis(_ending_in(pointer, 3), -1, 0)
        column, row = Bins.even(0, 1, self.columns).encode(x), Bins.even(0, 1, self.rows).encode(y)
        return np.where(shown > 0.5, row * self.columns + column, len(self) - 1)

    def decode(self, cells: ArrayLike) -> Floats:
        """Return the middle of each cell, and that of the picture for a pointer not shown."""
        row, column = np.divmod(_choices(np.asarray(cells)[..., None], [len(self)]), self.columns)
        middles = [(column + 0.5) / self.columns, (row + 0.5) / self.rows, np.ones(row.shape)]
        return np.where(row < self.rows, np.concatenate(middles, -1), (0.5, 0.5, 0)).astype(
            np.float32
        )


@dataclass(frozen=True)
class OneHot:
    """Converts choices, `[..., groups]`, to zeros and ones, `[..., sum(sizes)]`, and back."""

    sizes: Sequence[int]

    def encode(self, choices: ArrayLike) -> Integers:
        columns = _choices(choices, self.sizes) + np.cumsum(self.sizes) - self.sizes
        hot = np.zeros((*columns.shape[:-1], sum(self.sizes)), np.int64)
        np.put_along_axis(hot, columns, 1, -1)
        return hot

    def decode(self, hot: ArrayLike) -> Integers:
        """Return the place of the largest value in each group, so a model's logits will do."""
        groups = np.split(_ending_in(hot, sum(self.sizes)), np.cumsum(self.sizes)[:-1], -1)
        return np.stack([group.argmax(-1) for group in groups], -1).astype(np.int64)


@dataclass(frozen=True)
class Combinations:
    """Converts choices, `[..., groups]`, to one id for each combination, and back.

    With buttons, whose size is 2, button i is bit i.
    """

    sizes: Sequence[int]

    def __post_init__(self) -> None:
        if self.count > np.iinfo(np.int64).max:
            cause = f"{len(self.sizes)} channels have more combinations than an int64 can count"
            raise UsageError("actions", cause, "Use fewer channels.")

    @property
    def count(self) -> int:
        return prod(map(int, self.sizes))

    def encode(self, choices: ArrayLike) -> Integers:
        return np.asarray(_choices(choices, self.sizes) @ self._weights())

    def decode(self, ids: ArrayLike) -> Integers:
        return _choices(np.asarray(ids)[..., None], [self.count]) // self._weights() % self.sizes

    def _weights(self) -> Integers:
        return np.cumprod([1, *self.sizes[:-1]], dtype=np.int64)


def stack_views(frames: ArrayLike) -> NDArray[Any]:
    """Turn `[..., views, H, W, 3]` into `[..., H, W, 3 * views]`, with player 1's RGB first."""
    moved = np.moveaxis(_ending_in(frames, 3), -4, -2)
    return moved.reshape(*moved.shape[:-2], -1)


def unstack_views(stacked: ArrayLike) -> NDArray[Any]:
    """Turn `[..., H, W, 3 * views]` back into `[..., views, H, W, 3]`."""
    array = np.asarray(stacked)
    return np.moveaxis(array.reshape(*array.shape[:-1], -1, 3), -2, -4)


def _ending_in(values: ArrayLike, width: int) -> NDArray[Any]:
    """Return the values as an array. Raise unless its last axis has the length `width`."""
    if (array := np.asarray(values)).shape[-1:] != (width,):
        cause = f"its shape is {list(array.shape)}"
        raise UsageError("array", cause, f"Give one whose last axis has {width}.")
    return array


def _choices(values: ArrayLike, sizes: Sequence[int]) -> Integers:
    """Return `[..., groups]` as integers. Raise unless each is from 0 to under its group's size."""
    array = _ending_in(values, len(sizes))
    if not ((array >= 0) & (array < np.asarray(sizes)) & (array % 1 == 0)).all():
        cause = f"each must be a whole number from 0 to under its size ({list(sizes)})"
        raise UsageError("choices", cause, "Put analogue values into bins first.")
    return array.astype(np.int64)
