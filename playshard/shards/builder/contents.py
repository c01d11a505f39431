"""The clips that a dataset is going to hold, while they are added, removed and moved."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from playshard.folders import INDEX, SOURCES
from playshard.schemas.manifest import INDEX_SCHEMA, SOURCES_SCHEMA, Shard, TableRow, with_scores
from playshard.shards.dataset import Dataset

# Rows wait as dictionaries until there are this many, and then become one compact table.
CHUNK_ROWS = 10_000


class Contents:
    """A shard stays as it is until one of its clips goes or moves. The rest are packed anew."""

    def __init__(self, old: Dataset | None, scores: Sequence[str] = ()) -> None:
        index = old.table(INDEX) if old else INDEX_SCHEMA.empty_table()
        self._tables, self._waiting = [with_scores(index, scores)], list[TableRow]()
        self._whole = {shard.name: shard for shard in old.manifest.shards} if old else {}
        rows = old.table(SOURCES).to_pylist() if old else []
        blank = dict.fromkeys(SOURCES_SCHEMA.names)
        self.sources: dict[str, TableRow] = {row["recording"]: blank | row for row in rows}

    @property
    def clips(self) -> pa.Table:
        """`shard` names the file below the dataset's folder in which a clip lies now."""
        self._flush()
        self._tables = [pa.concat_tables(self._tables)]
        return self._tables[0]

    @property
    def shards(self) -> list[Shard]:
        return list(self._whole.values())

    @property
    def placed(self) -> pa.Table:
        return self.clips.filter(among("shard", self._whole))

    @property
    def loose(self) -> pa.Table:
        return self.clips.filter(~among("shard", self._whole))

    def add(self, clips: Sequence[TableRow], file: str) -> None:
        self._waiting += [row | {"shard": file} for row in clips]
        if len(self._waiting) >= CHUNK_ROWS:
            self._flush()

    def remove_recordings(self, names: Collection[str]) -> None:
        self._remove(among("recording", names))
        for name in names:
            self.sources.pop(name, None)

    def remove_clips(self, keys: Collection[str], followers: Collection[str]) -> None:
        """`followers` are the clips that came next after one of them."""
        self._remove(among("key", keys))
        follows = pc.is_in(self.clips["key"], pa.array(list(followers), pa.string()))
        self._set("continues", pc.and_not(self.clips["continues"], follows))

    def move(self, splits: Mapping[str, str | None]) -> None:
        """By recording."""
        self._break_up(among("recording", splits))
        place = pc.index_in(self.clips["recording"], pa.array(splits.keys(), pa.string()))
        self._set(
            "split",
            pc.coalesce(pa.array(splits.values(), pa.string()).take(place), self.clips["split"]),
        )

    @property
    def frames(self) -> int:
        return int(pc.sum(self.clips["frames"]).as_py() or 0)

    @property
    def painted(self) -> float | None:
        pixels = pc.sum(pc.multiply(self.clips["painted"], self.clips["frames"])).as_py()
        return None if pixels is None else float(pixels / self.frames)

    def left_out(self, rejected: Counter[str]) -> dict[str, int]:
        frames = +rejected
        for row in self.sources.values():
            frames.update(dict(row["left_out"]))
        return dict(sorted(frames.items(), key=lambda item: (-item[1], item[0])))

    def _flush(self) -> None:
        if self._waiting:
            self._tables.append(pa.Table.from_pylist(self._waiting, self._tables[0].schema))
            self._waiting = []

    def _remove(self, which: pc.Expression) -> None:
        self._break_up(which)
        self._tables = [self.clips.filter(~which)]

    def _break_up(self, which: pc.Expression) -> None:
        for name in self.clips.filter(which)["shard"].unique().to_pylist():
            self._whole.pop(name, None)

    def _set(self, column: str, values: pa.ChunkedArray) -> None:
        self._tables = [
            self.clips.set_column(self.clips.schema.get_field_index(column), column, values)
        ]


def among(column: str, values: Collection[str]) -> pc.Expression:
    return pc.field(column).isin(pa.array(list(values), pa.string()))
