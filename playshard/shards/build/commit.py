"""The single commit of a dataset: shards, then index, card and manifest."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from playshard.executors import Workers
from playshard.files import sha256_of
from playshard.folders import INDEX, MANIFEST, SOURCES
from playshard.schemas.manifest import (
    CARD,
    INDEX_SCHEMA,
    SOURCES_SCHEMA,
    Manifest,
    Shard,
    StoredFile,
    TableRow,
    Totals,
    frames_of_unknown_delay,
    with_scores,
)
from playshard.shards.build.card import card
from playshard.shards.build.pack import pack_shards
from playshard.shards.build.plan import Plan
from playshard.shards.build.workspace import Workspace
from playshard.shards.dataset import Dataset

# Rows wait as dictionaries until there are this many, and then become one compact table.
CHUNK_ROWS = 10_000


@dataclass
class Contents:
    """What the dataset will hold."""

    shards: list[Shard]  # those that stay as they are
    placed: pa.Table  # the clips in them
    sources: list[TableRow] = field(default_factory=list)
    _loose: list[pa.Table] = field(default_factory=list)
    _waiting: list[TableRow] = field(default_factory=list)

    @classmethod
    def empty(cls, scores: Sequence[str] = ()) -> "Contents":
        return cls([], with_scores(INDEX_SCHEMA.empty_table(), scores))

    @classmethod
    def of(
        cls, dataset: Dataset, without: Collection[str], scores: Sequence[str] = ()
    ) -> "Contents":
        """A dataset less some recordings. Only the shards that held those are broken up."""
        index = with_scores(dataset.table(INDEX), scores)
        gone = _among("recording", without)
        broken = set(index.filter(gone)["shard"].unique().to_pylist())
        return cls(
            [shard for shard in dataset.manifest.shards if shard.name not in broken],
            index.filter(~_among("shard", broken)),
            dataset.table(SOURCES).filter(~gone).to_pylist(),
            [index.filter(_among("shard", broken) & ~gone)],
        )

    def add(self, clips: Sequence[TableRow], file: str) -> None:
        """Clips that lie in this file below the dataset's folder, and need a shard."""
        self._waiting += [row | {"shard": file} for row in clips]
        if len(self._waiting) >= CHUNK_ROWS:
            self._loose.append(pa.Table.from_pylist(self._waiting, self.placed.schema))
            self._waiting = []

    def drop_loose(self, recordings: Collection[str]) -> None:
        self._loose, self._waiting = [self.loose.filter(~_among("recording", recordings))], []

    @property
    def loose(self) -> pa.Table:
        return pa.concat_tables(
            [*self._loose, pa.Table.from_pylist(self._waiting, self.placed.schema)]
        )

    @property
    def frames(self) -> int:
        return self.by_map().total()

    @property
    def painted(self) -> float | None:
        clips = pa.concat_tables([self.placed, self.loose])
        pixels = pc.sum(pc.multiply(clips["painted"], clips["frames"])).as_py()
        return None if pixels is None else float(pixels / self.frames)

    @property
    def unknown_delay(self) -> int:
        return frames_of_unknown_delay(pa.concat_tables([self.placed, self.loose]))

    def by_map(self) -> Counter[str]:
        """Frames, by the map's name in lower case."""
        clips = pa.concat_tables([self.placed, self.loose])
        frames: Counter[str] = Counter()
        for row in clips.group_by("map").aggregate([("frames", "sum")]).to_pylist():
            frames[(row["map"] or "").casefold()] += row["frames_sum"]
        return frames

    def left_out(self, rejected: Counter[str]) -> dict[str, int]:
        frames = rejected.copy()
        for row in self.sources:
            frames.update(dict(row["left_out"]))
        return dict(sorted(frames.items(), key=lambda item: (-item[1], item[0])))


def commit(
    space: Workspace, plan: Plan, contents: Contents, rejected: Counter[str], workers: Workers
) -> Manifest:
    """`rejected` counts the frames of recordings that were left out whole."""
    old = space.dataset()
    taken = old.manifest.shards if old else ()
    shards, rows = pack_shards(space, contents.loose, plan.recipe.shard_size, taken, workers)
    shards = sorted(contents.shards + shards, key=lambda shard: (shard.split, shard.number))
    rows = pa.concat_tables([contents.placed, rows]).sort_by("key")
    sources = sorted(contents.sources, key=lambda row: row["recording"])
    files = {
        INDEX: _parquet(rows),
        SOURCES: _parquet(pa.Table.from_pylist(sources, SOURCES_SCHEMA)),
    }

    manifest = Manifest(
        **dict(plan.shape),
        recipe=plan.recipe,
        key_id=plan.pseudonyms.key_id,
        forgotten=plan.forgotten,
        totals=Totals(
            recordings=len(rows["recording"].unique()),
            clips=len(rows),
            frames=sum(shard.frames for shard in shards),
            source_frames=sum(row["frames"] for row in sources) + rejected.total(),
            repeated=sum(row["repeated"] for row in sources),
        ),
        left_out=contents.left_out(rejected),
        files={},
        shards=tuple(shards),
    )
    files[CARD] = card(manifest, rows).encode()
    manifest = manifest.replace(files={name: _stored(data) for name, data in files.items()})
    if old and manifest == old.manifest:
        return manifest
    if _card_was_edited(space, old):
        del files[CARD]
    obsolete = {shard.name for shard in taken} - {shard.name for shard in shards}
    space.commit({**files, MANIFEST: manifest.to_json()}, sorted(obsolete))
    return manifest


def _card_was_edited(space: Workspace, old: Dataset | None) -> bool:
    path = space.path / CARD
    return path.exists() and (not old or sha256_of(path) != old.manifest.files[CARD].sha256)


def _among(column: str, values: Collection[str]) -> pc.Expression:
    return pc.field(column).isin(pa.array(list(values), pa.string()))


def _parquet(table: pa.Table) -> bytes:
    buffer = pa.BufferOutputStream()
    pq.write_table(table.combine_chunks(), buffer, compression="zstd")
    return bytes(buffer.getvalue())


def _stored(data: bytes) -> StoredFile:
    return StoredFile(size=len(data), sha256=hashlib.sha256(data).hexdigest())
