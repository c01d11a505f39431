"""Choose a dataset's clips by the columns of its index, and lay them end to end.

A frame's "place" is its number along that line. A "run" is a stretch of unbroken play, and "extras"
are the annotations that were asked for.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import lcm
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from playshard.arrays import Flags, Integers
from playshard.errors import UsageError
from playshard.folders import INDEX
from playshard.schemas.annotations import table_name
from playshard.schemas.manifest import INDEX_SCHEMA, TableRow
from playshard.schemas.recording import LabelSource
from playshard.shards.dataset import Dataset
from playshard.shards.loader.screens import SCREEN_COLUMNS, ScreenRuns, stored_screens

LOCATION_COLUMNS = ["key", "shard", "offset", "size", "crc32"]
TRAIN, ALL = "train", "all"
EVERY_SPLIT = 'For every clip, give split="all", or --split all.'

Names: TypeAlias = str | Sequence[str] | None
# A value or several. For numbers, a pair is the lowest and the highest, and None is no limit.
Wanted: TypeAlias = str | float | Collection[str] | Collection[float | None]

# An error lists this many of the names that a dataset does have.
NAMES_SHOWN = 20


@dataclass(frozen=True)
class ClipIndex:
    """The chosen clips of one dataset: where their bytes are, and where each begins.

    It holds columns and no Python rows, so ten million clips open quickly and workers share the
    memory.
    """

    dataset: Dataset
    table: pa.Table  # where each clip's bytes are
    starts: Integers  # [clips + 1] the place of each clip's first frame, then the end
    runs: Integers  # [runs + 1] the first clip of each stretch of unbroken play, then the end
    extras: Mapping[str, pa.Table] = field(default_factory=dict)  # locates each one's results
    screens: ScreenRuns | None = None  # if they were asked for

    @classmethod
    def of_one(cls, dataset: Dataset, clip: TableRow) -> "ClipIndex":
        """Make an index of a single clip."""
        table = pa.Table.from_pylist([clip])
        return cls(dataset, table, np.array([0, clip["frames"]]), np.array([0, 1]))

    @property
    def every(self) -> int:
        """Return the number of frames between the places at which all extras begin a row."""
        return lcm(*self.rates.values())

    @property
    def rates(self) -> dict[str, int]:
        """Return the number of frames that one row covers, for each extra that is an array."""
        annotations = {name: self.dataset.annotation(name) for name in self.extras}
        return {name: one.every for name, one in annotations.items() if one.form.kind == "array"}

    def usable(self) -> tuple[Integers, Integers]:
        """Return the first places and the ends of the stretches in which windows may lie.

        Those are the runs, without frames that lack an extra's row or show an unwanted screen.
        """
        origins, frames = self.starts[self.runs[:-1]], np.diff(self.starts[self.runs])
        for name, every in self.rates.items():
            if every > 1:
                frames = np.minimum(frames, self.extras[name]["rows"].to_numpy() * every)
        if self.screens:
            return self.screens.within(origins, origins + frames, self.every)
        return origins, origins + frames

    def tables(self, frames: bool) -> list[pa.Table]:
        """Return the tables that locate all that a sample needs.

        An extra is stored with its clip's labels, so without `frames` the clip itself may not be
        needed.
        """
        return [*([self.table] if frames or not self.extras else []), *self.extras.values()]

    def rows(self, clip: int, frames: bool) -> list[TableRow]:
        """Return the rows that locate all that a sample of this clip needs."""
        return [_row(table, clip) for table in self.tables(frames)]

    def __len__(self) -> int:
        return len(self.starts) - 1

    def row(self, clip: int) -> dict[str, Any]:
        return _row(self.table, clip)

    def clips_of(self, frames: range) -> range:
        """Return the numbers of the clips that hold the frames at these places."""
        first, last = np.searchsorted(self.starts, [frames[0], frames[-1]], "right") - 1
        return range(first, last + 1)

    def around(self, frames: range) -> "ClipIndex":
        """Return a small index, to send to a worker, of only the clips that hold these frames.

        The frames must be unbroken play, and they keep their places.
        """
        clips = self.clips_of(frames)
        return ClipIndex(
            self.dataset.light(),
            pa.Table.from_pylist([self.row(clip) for clip in clips]),
            self.starts[clips.start : clips.stop + 1],
            np.array([0, len(clips)]),
        )


def bytes_in(tables: Iterable[pa.Table]) -> int:
    return sum(int(pc.sum(table["size"]).as_py()) for table in tables)


def _row(table: pa.Table, clip: int) -> TableRow:
    return {name: table[name][clip].as_py() for name in LOCATION_COLUMNS}


@dataclass(frozen=True)
class ScreenChoice:
    """The screens that samples may show, or None for all."""

    names: Sequence[str] | None
    whole_clips: bool  # Samples are whole clips, so one with any other screen is of no use.


def select(
    datasets: Sequence[Dataset],
    filters: Mapping[str, Wanted],
    extras: Sequence[str] = (),
    screens: ScreenChoice | None = None,
) -> list[ClipIndex]:
    """Return for each dataset an index of the clips that match `filters`, which go by column.

    The split is `train` unless one is named. A wanted name must be in at least one of the datasets.
    """
    filters = {"split": TRAIN, **filters}
    if ALL in np.char.lower(np.array(filters["split"], str)):
        del filters["split"]
    tables = [_columns(dataset, filters, bool(screens)) for dataset in datasets]
    ends = np.cumsum([len(table) for table in tables])
    kept = np.concatenate(list(map(_not_set_aside, datasets, tables)))
    for name, wanted in filters.items():
        column = pa.chunked_array([part for table in tables for part in table[name].chunks])
        try:
            kept &= matching(column, name, wanted)
        except UsageError as error:
            remedy = f"{error.remedy} {EVERY_SPLIT}" if name == "split" else error.remedy
            raise UsageError(error.subject, error.cause, remedy) from None
    chosen = list(zip(datasets, tables, np.split(kept, ends[:-1]), strict=True))
    names = stored_screens(tables) if screens else []
    if screens and screens.names is not None:
        _has_name(pa.chunked_array([names]), "screen", screens.names)
        filters["screen"] = screens.names
        for dataset, table, flags in chosen:
            every = ScreenRuns.of(table, dataset.manifest.views, names, screens.names)
            flags &= every.in_clips(_starts(table["frames"].to_numpy()), screens.whole_clips)
    for dataset, _, flags in chosen:
        if len(dataset.manifest.set_aside) == dataset.manifest.totals.clips:
            remedy = "Take one back with playshard exclude --undo, or add recordings."
            raise UsageError(dataset.path, "all its clips are excluded", remedy)
        if not flags.any():
            asked = ", ".join(f"{column}={names!r}" for column, names in filters.items())
            remedy = f"Ask for less. {EVERY_SPLIT}" if "split" in filters else "Ask for less."
            raise UsageError(dataset.path, f"no clip has {asked}", remedy)
    indexes = []
    for dataset, table, flags in chosen:
        index, views = _index(dataset, table, flags, extras), dataset.manifest.views
        runs = ScreenRuns.of(table.filter(flags), views, names, screens.names) if screens else None
        indexes.append(replace(index, screens=runs))
    return indexes


def _starts(frames: Integers) -> Integers:
    return np.append(0, np.cumsum(frames, dtype=np.int64))


def _not_set_aside(dataset: Dataset, table: pa.Table) -> Flags:
    if not dataset.manifest.set_aside:
        return np.ones(len(table), bool)
    return np.asarray(dataset.manifest.not_set_aside(table["key"]).to_numpy())


def _columns(dataset: Dataset, filters: Mapping[str, Wanted], screens: bool) -> pa.Table:
    """Read the index's columns that locate the clips, and those that `filters` need.

    An annotation's column has its number, or else whether the clip has a result.
    """
    if not dataset.manifest.totals.clips:
        raise UsageError(dataset.path, "it has no clips", "Build some recordings into it.")
    file, annotations = dataset.checked(INDEX), dataset.manifest.annotations
    schema = pq.read_schema(file)
    check_columns(filters, pa.schema([*schema, *((name, pa.float64()) for name in annotations)]))
    further = SCREEN_COLUMNS if screens else []
    own = [name for name in (*filters, *further) if name in schema.names]
    texts = [name for name in own if schema.field(name).type == pa.string()]
    table = pq.read_table(
        file,
        columns=list(dict.fromkeys([*LOCATION_COLUMNS, "frames", "continues", *own])),
        read_dictionary=["shard", *(name for name in texts if name not in LOCATION_COLUMNS)],
    )
    for name in set(further) - set(own):  # Earlier releases stored no screens.
        table = table.append_column(name, pa.nulls(len(table), INDEX_SCHEMA.field(name).type))
    for name in filters.keys() - own:
        results = dataset.table(table_name(name), ["size", "value"])
        by_number = annotations[name].form.kind == "number" and not isinstance(filters[name], bool)
        table = table.append_column(
            name, results["value"] if by_number else results["size"].is_valid()
        )
    return table


def _index(dataset: Dataset, table: pa.Table, kept: Flags, extras: Sequence[str]) -> ClipIndex:
    """Make the index of the `kept` clips. Raise if one of them lacks an extra."""
    continues = table["continues"].to_numpy() & np.append(False, kept[:-1])
    # A video VAE begins anew with each clip, so its rows do not run on from one to the next.
    annotations = [dataset.annotation(name) for name in extras]
    if any(one.every > 1 and one.form.kind == "array" for one in annotations):
        continues = np.zeros_like(continues)
    starts = _starts(table["frames"].to_numpy()[kept])
    runs = np.flatnonzero(np.append(~continues[kept], True))
    results = {}
    for name in extras:
        file = dataset.checked(table_name(name))
        rows = pq.read_table(file, columns=[*LOCATION_COLUMNS, "rows"], read_dictionary=["shard"])
        results[name] = rows.filter(kept)
        if lacking := results[name]["size"].null_count:
            cause = f"{lacking:,} of the {kept.sum():,} chosen clips have no {name}"
            remedy = f'Run playshard annotate again, or give where={{"{name}": True}}.'
            raise UsageError(dataset.path, cause, remedy)
    table = table.select(LOCATION_COLUMNS)
    return ClipIndex(dataset, table if kept.all() else table.filter(kept), starts, runs, results)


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
            raise UsageError(f"where {column!r}", "the index has no such column", remedy)


def matching(column: pa.ChunkedArray, noun: str, wanted: Any) -> Flags:
    """Flag the clips whose value in a column is a wanted one, or lies in the wanted range.

    A null matches nothing, and a list matches if any item does. `noun` names the column in errors.
    """
    several = isinstance(wanted, Collection) and not isinstance(wanted, str)
    values = list(wanted) if several else [wanted]
    if pa.types.is_list(column.type):
        lists, found = column.combine_chunks(), np.zeros(len(column), bool)
        found[
            pc.list_parent_indices(lists).to_numpy()[_has_name(lists.flatten(), noun, values)]
        ] = True
        return found
    if column.type == pa.string() or pa.types.is_dictionary(column.type):
        return _has_name(column, noun, values)
    is_range = isinstance(wanted, tuple)
    if not all(isinstance(value, Real) or (is_range and value is None) for value in values) or (
        several and not (is_range and len(values) == 2)
    ):
        remedy = "Give a number, or (lowest, highest) with None for no limit."
        raise UsageError(f"where {noun!r}", f"{wanted!r:.60} does not fit this column", remedy)
    # NumPy compares a Python float in the column's own precision, so that 0.9 finds 0.9.
    numbers, lowest, highest = column.to_numpy(), values[0], values[-1]
    lowest, highest = -np.inf if lowest is None else lowest, np.inf if highest is None else highest
    return np.asarray((numbers >= float(lowest)) & (numbers <= float(highest)))


def _has_name(column: pa.ChunkedArray, noun: str, names: Sequence[object]) -> Flags:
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
