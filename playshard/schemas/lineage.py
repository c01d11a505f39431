"""What a dataset remembers of every recording that it was given. Every name in it is keyed."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


class Drop(NamedTuple):
    """A stretch of one view that is left out for what other recordings hold."""

    reason: str
    view: int
    first: int  # milliseconds of the view's video
    last: int


class Excluded(NamedTuple):
    """A stretch in which no clip stays, since the clip of this name was excluded."""

    name: str
    view: int
    first: int
    last: int


@dataclass(frozen=True, slots=True)
class Trace:
    """One recording: enough to settle its place among the others when it is not at hand."""

    id: str
    recording: str | None  # its pseudonym, until it is forgotten
    footage: tuple[str, ...] = ()  # of each view; empty for what a format 1 dataset held
    starts: tuple[int, ...] = ()  # the milliseconds of each view's video at which it begins
    generations: tuple[int, ...] = ()  # of each view's labels
    labels: tuple[str, ...] = ()  # a digest of those
    parts: tuple[str, ...] = ()
    replaces: tuple[str, ...] = ()
    players: tuple[str, ...] = ()  # those who have a name
    map: str = ""
    frames: int = 0
    seconds: float = 0.0
    read_off_hud: bool = False
    model_labelled: bool = False
    filtered: bool = False
    unwanted: str | None = None  # why the recipe does not take it
    forgotten: bool = False
    # What follows from all traces together.
    reason: str | None = None  # why it is left out whole
    split: str | None = None
    drops: tuple[Drop, ...] = ()
    excluded: tuple[Excluded, ...] = ()


@dataclass(frozen=True)
class Fingerprints:
    """Of one view: a hash for each frame that has motion."""

    basis: str  # changes with the view's frames
    start: int  # the milliseconds of its first and its last frame
    end: int
    times: NDArray[np.uint32]
    hashes: NDArray[np.uint32]


_NAMES, _NUMBERS = pa.list_(pa.string()), pa.list_(pa.int64())
_SPAN = dict.fromkeys(("view", "first", "last"), pa.int64())
LINEAGE_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("id", "recording"), pa.string()),
        **{"footage": _NAMES, "starts": _NUMBERS, "generations": _NUMBERS},
        **dict.fromkeys(("labels", "parts", "replaces", "players"), _NAMES),
        **{"map": pa.string(), "frames": pa.int64(), "seconds": pa.float64()},
        **dict.fromkeys(("read_off_hud", "model_labelled"), pa.bool_()),
        **{"filtered": pa.bool_(), "unwanted": pa.string()},
        **{"forgotten": pa.bool_(), "reason": pa.string(), "split": pa.string()},
        "drops": pa.list_(pa.struct({"reason": pa.string(), **_SPAN})),
        "excluded": pa.list_(pa.struct({"name": pa.string(), **_SPAN})),
    }
)
FINGERPRINTS_SCHEMA = pa.schema(
    {
        **{"id": pa.string(), "view": pa.int64(), "basis": pa.string()},
        **dict.fromkeys(("start", "end"), pa.int64()),
        **dict.fromkeys(("times", "hashes"), pa.large_list(pa.uint32())),
    }
)


def lineage_table(traces: Iterable[Trace]) -> pa.Table:
    ordered = sorted(traces, key=lambda trace: trace.id)
    columns = {
        field.name: [getattr(trace, field.name) for trace in ordered] for field in fields(Trace)
    }
    return pa.table(columns, schema=LINEAGE_SCHEMA)


def traces_in(table: pa.Table) -> list[Trace]:
    def trace(row: dict[str, Any]) -> Trace:
        row["drops"] = [Drop(**span) for span in row["drops"]]
        row["excluded"] = [Excluded(**span) for span in row["excluded"]]
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in row.items()}
        return Trace(**fields)

    return [trace(row) for batch in table.to_batches(4096) for row in batch.to_pylist()]


def fingerprints_table(prints: dict[tuple[str, int], Fingerprints]) -> pa.Table:
    rows = [
        (*key, one.basis, one.start, one.end, one.times, one.hashes)
        for key, one in sorted(prints.items())
    ]
    columns = [[row[place] for row in rows] for place in range(len(FINGERPRINTS_SCHEMA))]
    return pa.table(columns, schema=FINGERPRINTS_SCHEMA)


def fingerprints_in(table: pa.Table) -> dict[tuple[str, int], Fingerprints]:
    facts = table.select(["id", "view", "basis", "start", "end"]).to_pylist()
    return {
        (row["id"], row["view"]): Fingerprints(
            row["basis"],
            row["start"],
            row["end"],
            times.values.to_numpy(),
            hashes.values.to_numpy(),
        )
        for row, times, hashes in zip(facts, table["times"], table["hashes"], strict=True)
    }
