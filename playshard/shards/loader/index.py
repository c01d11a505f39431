"""The chosen clips of a dataset, laid end to end. A frame's place counts along that line."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from playshard.arrays import Integers
from playshard.errors import UsageError
from playshard.folders import INDEX
from playshard.shards.dataset import Dataset
from playshard.shards.loader.where import Wanted, check_columns, matching

WHERE = ["key", "shard", "offset", "size", "crc32"]


@dataclass(frozen=True)
class ClipIndex:
    """Columns and no Python rows: ten million clips open quickly, and workers share the pages."""

    dataset: Dataset
    table: pa.Table  # where each clip's bytes are
    starts: Integers  # [clips + 1] the place of each clip's first frame, then the end
    runs: Integers  # [runs + 1] the first clip of each stretch of unbroken play, then the end

    @classmethod
    def select(cls, dataset: Dataset, filters: Mapping[str, Wanted]) -> "ClipIndex":
        """The clips that have, in each of these columns, what is wanted of it."""
        file = dataset.checked(INDEX)
        schema = pq.read_schema(file)
        check_columns(filters, schema)
        texts = [name for name in filters if schema.field(name).type == pa.string()]
        table = pq.read_table(
            file,
            columns=list(dict.fromkeys([*WHERE, "frames", "continues", *filters])),
            read_dictionary=["shard", *(name for name in texts if name not in WHERE)],
        )
        kept = np.ones(len(table), bool)
        for column, wanted in filters.items():
            kept &= matching(table[column], column, wanted)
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
