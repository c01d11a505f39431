"""Actions and views in the forms that models take, and back. Shards keep the raw values.

All work on any leading axes, so on one step, a window or a batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from playshard.arrays import Floats, Integers
from playshard.errors import UsageError


@dataclass(frozen=True)
class Bins:
    """Bin i holds `edges[i] <= value < edges[i + 1]`. The outer bins take what lies beyond."""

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
        """Bins of one width. The outer ones decode to `low` and `high`, so rest stays rest."""
        edges, values = (np.linspace(low, high, n).tolist() for n in (count + 1, count))
        return cls(tuple(edges), tuple(values))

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
class OneHot:
    """`[..., groups]` choices as `[..., sum(sizes)]` zeros and ones, group after group."""

    sizes: Sequence[int]

    def encode(self, choices: ArrayLike) -> Integers:
        columns = _choices(choices, self.sizes) + np.cumsum(self.sizes) - self.sizes
        hot = np.zeros((*columns.shape[:-1], sum(self.sizes)), np.int64)
        np.put_along_axis(hot, columns, 1, -1)
        return hot

    def decode(self, hot: ArrayLike) -> Integers:
        """The largest of each group, so a model's logits will do."""
        groups = np.split(_ending_in(hot, sum(self.sizes)), np.cumsum(self.sizes)[:-1], -1)
        return np.stack([group.argmax(-1) for group in groups], -1).astype(np.int64)


@dataclass(frozen=True)
class Combinations:
    """`[..., groups]` choices as one id. With buttons, whose size is 2, button i is bit i."""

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
    """`[..., views, H, W, 3]` as `[..., H, W, 3 * views]`: player 1's RGB, then player 2's."""
    moved = np.moveaxis(_ending_in(frames, 3), -4, -2)
    return moved.reshape(*moved.shape[:-2], -1)


def unstack_views(stacked: ArrayLike) -> NDArray[Any]:
    array = np.asarray(stacked)
    return np.moveaxis(array.reshape(*array.shape[:-1], -1, 3), -2, -4)


def _ending_in(values: ArrayLike, width: int) -> NDArray[Any]:
    if (array := np.asarray(values)).shape[-1:] != (width,):
        cause = f"its shape is {list(array.shape)}"
        raise UsageError("array", cause, f"Give one whose last axis has {width}.")
    return array


def _choices(values: ArrayLike, sizes: Sequence[int]) -> Integers:
    array = _ending_in(values, len(sizes))
    if not ((array >= 0) & (array < np.asarray(sizes)) & (array % 1 == 0)).all():
        cause = f"each must be a whole number from 0 to under its size ({list(sizes)})"
        raise UsageError("choices", cause, "Put analogue values into bins first.")
    return array.astype(np.int64)
