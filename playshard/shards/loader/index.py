"""Choose a dataset's clips by the columns of its index, and lay them end to end.

A frame's "place" is its number along that line. A "run" is a stretch of unbroken play, and "extras"
are the annotations that were asked for.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import lcm
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from playshard.arrays import Flags, Integers
from playshard.errors import UsageError
from playshard.folders import INDEX
from playshard.schemas.annotations import table_name
from playshard.schemas.manifest import INDEX_SCHEMA, TableRow
from playshard.shards.dataset import Dataset
from playshard.shards.loader.balance import Balance
from playshard.shards.loader.matching import Wanted, check_columns, has_name, matching
from playshard.shards.loader.screens import SCREEN_COLUMNS, ScreenRuns, stored_screens

LOCATION_COLUMNS = ["key", "shard", "offset", "size", "crc32"]
INSERTED = "inserted"
TRAIN, ALL = "train", "all"
EVERY_SPLIT = 'For every clip, give split="all", or --split all.'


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
    inserted: pa.ChunkedArray | None = None  # each clip's inserted frames, likewise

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
    balance: Balance | None = None,
    inserted: bool = False,
) -> list[ClipIndex]:
    """Return for each dataset an index of the clips that match `filters`, which go by column.

    The split is `train` unless one is named. A wanted name must be in at least one of the datasets.
    With a `balance`, each of its groups gets an index.
    """
    filters = {"split": TRAIN, **filters}
    if ALL in np.char.lower(np.array(filters["split"], str)):
        del filters["split"]
    further = [*(SCREEN_COLUMNS if screens else ()), *([INSERTED] if inserted else ())]
    read: dict[str, Wanted] = {balance.column: ()} if balance else {}
    tables = [_columns(dataset, read | filters, further) for dataset in datasets]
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
        has_name(pa.chunked_array([names]), "screen", screens.names)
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
    if balance:
        ((dataset, table, flags),) = chosen
        chosen = [(dataset, table, own) for own in balance.groups(table[balance.column], flags)]
    indexes = []
    for dataset, table, flags in chosen:
        index, views = _index(dataset, table, flags, extras), dataset.manifest.views
        runs = ScreenRuns.of(table.filter(flags), views, names, screens.names) if screens else None
        repeats = table[INSERTED].filter(flags) if inserted else None
        if repeats is not None and repeats.null_count:
            cause = "it has clips that were built before inserted frames were marked"
            raise UsageError(dataset.path, cause, "Build their recordings into it again.")
        indexes.append(replace(index, screens=runs, inserted=repeats))
    return indexes


def _starts(frames: Integers) -> Integers:
    return np.append(0, np.cumsum(frames, dtype=np.int64))


def _not_set_aside(dataset: Dataset, table: pa.Table) -> Flags:
    if not dataset.manifest.set_aside:
        return np.ones(len(table), bool)
    return np.asarray(dataset.manifest.not_set_aside(table["key"]).to_numpy())


def _columns(dataset: Dataset, filters: Mapping[str, Wanted], further: Sequence[str]) -> pa.Table:
    """Read the index's columns that locate the clips, those that `filters` need, and `further`.

    An annotation's column has its number, or else whether the clip has a result.
    """
    if not dataset.manifest.totals.clips:
        raise UsageError(dataset.path, "it has no clips", "Build some recordings into it.")
    file, annotations = dataset.checked(INDEX), dataset.manifest.annotations
    schema = pq.read_schema(file)
    check_columns(filters, pa.schema([*schema, *((name, pa.float64()) for name in annotations)]))
    own = [name for name in (*filters, *further) if name in schema.names]
    texts = [name for name in own if schema.field(name).type == pa.string()]
    table = pq.read_table(
        file,
        columns=list(dict.fromkeys([*LOCATION_COLUMNS, "frames", "continues", *own])),
        read_dictionary=["shard", *(name for name in texts if name not in LOCATION_COLUMNS)],
    )
    for name in set(further) - set(own):  # Earlier releases stored none of these.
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
