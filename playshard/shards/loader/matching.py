"""Match the values that a user asks for against a column of a dataset's index."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.arrays import Flags
from playshard.errors import UsageError
from playshard.schemas.recording import LabelSource

Names: TypeAlias = str | Sequence[str] | None
# A value or several. For numbers, a pair is the lowest and the highest, and None is no limit.
Wanted: TypeAlias = str | float | Collection[str] | Collection[float | None]

# An error lists this many of the names that a dataset does have.
NAMES_SHOWN = 20


def conditions(where: Mapping[str, Wanted] | None, **named: Names) -> dict[str, Wanted]:
    """Merge `where` with the columns given as keywords. Raise if a column is in both."""
    if not isinstance(where, Mapping | None):
        raise UsageError("where", "not a dictionary", 'Write it as in {"labels": "logged"}.')
    given = {column: names for column, names in named.items() if names is not None}
    for column in given.keys() & (where or {}).keys():
        raise UsageError(column, "it is given twice", "Leave it out of where.")
    return {**given, **(where or {})}


def check_columns(columns: Iterable[str], schema: pa.Schema) -> None:
    for column in columns:
        if column not in schema.names:
            remedy = f"It has: {', '.join(schema.names)}."
            raise UsageError(f"column {column!r}", "the index has no such column", remedy)


def matching(column: pa.ChunkedArray, noun: str, wanted: Any) -> Flags:
    """Flag the clips whose value in a column is a wanted one, or lies in the wanted range.

    A null matches nothing, and a list matches if any item does. `noun` names the column in errors.
    """
    several = isinstance(wanted, Collection) and not isinstance(wanted, str)
    values = list(wanted) if several else [wanted]
    if pa.types.is_list(column.type):
        lists, found = column.combine_chunks(), np.zeros(len(column), bool)
        found[pc.list_parent_indices(lists).to_numpy()[has_name(lists.flatten(), noun, values)]] = (
            True
        )
        return found
    if column.type == pa.string() or pa.types.is_dictionary(column.type):
        return has_name(column, noun, values)
    is_range = isinstance(wanted, tuple)
    if not all(isinstance(value, Real) or (is_range and value is None) for value in values) or (
        several and not (is_range and len(values) == 2)
    ):
        remedy = "Give a number, or (lowest, highest) with None for no limit."
        raise UsageError(f"column {noun!r}", f"{wanted!r:.60} does not fit this column", remedy)
    # NumPy compares a Python float in the column's own precision, so that 0.9 finds 0.9.
    numbers, lowest, highest = column.to_numpy(), values[0], values[-1]
    lowest, highest = -np.inf if lowest is None else lowest, np.inf if highest is None else highest
    return np.asarray((numbers >= float(lowest)) & (numbers <= float(highest)))


def has_name(column: pa.ChunkedArray, noun: str, names: Sequence[object]) -> Flags:
    """Flag the values that are among `names`, in any case. Raise for a name that no clip has."""
    present = sorted(filter(None, pc.unique(column).to_pylist()))
    known, asked = set(map(str.casefold, present)), {str(name).casefold() for name in names}
    # A name that no clip has is mostly misspelt. The kinds of labels are few and fixed.
    known |= set(LabelSource) if noun == "labels" else set()
    for name in names:
        if str(name).casefold() not in known:
            remedy = f"The dataset has: {', '.join(present[:NAMES_SHOWN]) or 'none'}."
            raise UsageError(f"{noun} {name!r}", f"no clip has this {noun}", remedy)
    spelt = pa.array([name for name in present if name.casefold() in asked], pa.string())
    return np.asarray(pc.is_in(column, spelt), bool)
