"""The chosen clips of a dataset, laid end to end. A frame's place counts along that line."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from playshard.arrays import Flags, Integers
from playshard.errors import UsageError
from playshard.folders import INDEX
from playshard.shards.dataset import Dataset

Names: TypeAlias = str | Sequence[str] | None

WHERE = ["key", "shard", "offset", "size", "crc32"]

# An error lists this many of the names that a dataset does have.
NAMES_SHOWN = 20


@dataclass(frozen=True)
class ClipIndex:
    """Columns and no Python rows: ten million clips open quickly, and workers share the pages."""

    dataset: Dataset
    table: pa.Table  # where each clip's bytes are
    starts: Integers  # [clips + 1] the place of each clip's first frame, then the end
    runs: Integers  # [runs + 1] the first clip of each stretch of unbroken play, then the end

    @classmethod
    def select(cls, dataset: Dataset, **wanted: Names) -> "ClipIndex":
        """The clips that have, in each of these columns, one of the names given for it."""
        filters = {column: names for column, names in wanted.items() if names is not None}
        table = pq.read_table(
            dataset.checked(INDEX),
            columns=[*WHERE, "frames", "continues", *filters],
            read_dictionary=["shard", *filters],
        )
        kept = np.ones(len(table), bool)
        for column, names in filters.items():
            kept &= _has(table[column], column, [names] if isinstance(names, str) else names)
        if not kept.any():
            asked = ", ".join(f"{column}={names!r}" for column, names in filters.items())
            if not asked:
                raise UsageError(dataset.path, "it has no clips", "Build some recordings into it.")
            raise UsageError(dataset.path, f"no clip has {asked}", "Ask for less.")
        continues = table["continues"].to_numpy() & np.append(False, kept[:-1])
        starts = np.append(0, np.cumsum(table["frames"].to_numpy()[kept], dtype=np.int64))
        runs = np.flatnonzero(np.append(~continues[kept], True))
        table = table.select(WHERE)
        return cls(dataset, table if kept.all() else table.filter(kept), starts, runs)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def row(self, clip: int) -> dict[str, Any]:
        return {name: self.table[name][clip].as_py() for name in WHERE}

    def clips_of(self, frames: range) -> range:
        """The clips that hold these places."""
        first, last = np.searchsorted(self.starts, [frames[0], frames[-1]], "right") - 1
        return range(first, last + 1)

    def around(self, frames: range) -> "ClipIndex":
        """Only the clips of these unbroken frames, at the same places: small enough to send."""
        clips, dataset = self.clips_of(frames), self.dataset
        return ClipIndex(
            Dataset(dataset.path, dataset.manifest.replace(shards=())),
            pa.Table.from_pylist([self.row(clip) for clip in clips]),
            self.starts[clips.start : clips.stop + 1],
            np.array([0, len(clips)]),
        )


def _has(column: pa.ChunkedArray, noun: str, names: Sequence[str]) -> Flags:
    present = sorted(filter(None, pc.unique(column).to_pylist()))
    for name in names:
        if str(name).casefold() not in map(str.casefold, present):
            remedy = f"The dataset has: {', '.join(present[:NAMES_SHOWN]) or 'none'}."
            raise UsageError(f"{noun} {name!r}", f"no clip has this {noun}", remedy)
    asked = {name.casefold() for name in names}
    spelt = pa.array([name for name in present if name.casefold() in asked], pa.string())
    return np.asarray(pc.is_in(column, spelt), bool)
