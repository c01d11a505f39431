"""Divide one dataset's clips into groups by a column of the index, each with its share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.arrays import Flags
from playshard.errors import UsageError
from playshard.shards.loader.matching import matching

# A number for each dataset. Within one dataset: a column whose values all weigh the same, or one
# column with a number for each value or range.
Weights: TypeAlias = Sequence[float] | str | Mapping[str, Mapping[Any, float]] | None

# Each group is a stream that holds decoded clips of its own.
MOST_GROUPS = 1000
EXAMPLE = 'Write it as in "game", or {"game": {"pong": 3, "tennis": 1}}.'


@dataclass(frozen=True)
class Balance:
    """The weights of the values of one column. Without any, all its values weigh the same."""

    column: str
    weights: Mapping[Any, float] | None

    @classmethod
    def of(cls, weights: Weights, datasets: int) -> "Balance | None":
        """Return the balance that `weights` asks for, or None if they are those of datasets."""
        if not isinstance(weights, str | Mapping):
            return None
        if datasets > 1:
            remedy = "Give a number for each dataset, or build them into one with --union."
            raise UsageError("weights", "a column can balance only one dataset", remedy)
        if isinstance(weights, str):
            return cls(weights, None)
        values = next(iter(weights.values()), None)
        if len(weights) != 1 or not isinstance(values, Mapping) or not values:
            raise UsageError("weights", "not one column with the weights of its values", EXAMPLE)
        if not (shares := _scaled(list(values.values()))):
            remedy = "Give each value a number from 0 up, and at least one more than 0."
            raise UsageError(f"weights={weights!r:.60}", "not possible weights", remedy)
        return cls(next(iter(weights)), {v: s for v, s in zip(values, shares, strict=True) if s})

    def shares(self, groups: int) -> tuple[float, ...]:
        """Return the share of each of the groups, in their order."""
        return tuple(self.weights.values()) if self.weights else (1 / groups,) * groups

    def groups(self, column: pa.ChunkedArray, chosen: Flags) -> list[Flags]:
        """Flag for each group its clips among the `chosen`. One that fits two is in the first."""
        if not self.weights:
            return self._one_for_each_value(column, chosen)
        groups = []
        for value in self.weights:
            flags = matching(column, self.column, value) & chosen
            if not flags.any():
                cause = f"no clip with this {self.column} is left for it"
                remedy = "Leave it out, choose more clips, or put it before a range that holds it."
                raise UsageError(f"weights {value!r}", cause, remedy)
            groups.append(flags)
            chosen = chosen & ~flags
        return groups

    def _one_for_each_value(self, column: pa.ChunkedArray, chosen: Flags) -> list[Flags]:
        """Flag a group for each value, in rising order. Clips without a value are one too."""
        if pa.types.is_list(column.type):
            column = pc.binary_join(column.cast(pa.list_(pa.string())), ",")
        elif pa.types.is_dictionary(column.type):
            column = column.cast(pa.string())
        ranks = pc.rank(column, tiebreaker="dense").to_numpy()
        if len(present := np.unique(ranks[chosen])) > MOST_GROUPS:
            cause = f"it has {len(present):,} values, and more than {MOST_GROUPS:,} cannot be mixed"
            remedy = 'Give ranges, as in {"motion": {(0, 0.01): 1, (0.01, None): 3}}.'
            raise UsageError(f"weights {self.column!r}", cause, remedy)
        return [(ranks == rank) & chosen for rank in present]


def shares_of(weights: object, count: int) -> tuple[float, ...] | None:
    """Check the weights of `count` datasets, and scale them to add up to 1."""
    if weights is None:
        return None
    given = list(weights) if isinstance(weights, Iterable) else []
    if len(given) != count or not (shares := _scaled(given)):
        remedy = f"Give {count} numbers from 0 up, one for each dataset, as in [3, 1]."
        remedy = remedy if count > 1 else f"One dataset is balanced by a column. {EXAMPLE}"
        raise UsageError(f"weights={weights!r:.60}", "not possible weights", remedy)
    return shares


def _scaled(weights: Sequence[object]) -> tuple[float, ...] | None:
    """Scale weights to add up to 1, or return None if they are not numbers that can be."""
    numbers = [float(weight) for weight in weights if isinstance(weight, Real)]
    if len(numbers) < len(weights) or not 0 < sum(numbers) < inf or min(numbers) < 0:
        return None
    return tuple(number / sum(numbers) for number in numbers)
