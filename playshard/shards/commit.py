"""The single commit of a dataset: shards, then index, card and manifest."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq

from playshard.files import sha256_of
from playshard.schemas.manifest import (
    CARD,
    INDEX,
    INDEX_SCHEMA,
    SOURCES,
    SOURCES_SCHEMA,
    Manifest,
    Shard,
    StoredFile,
    Totals,
)
from playshard.schemas.store import MANIFEST
from playshard.shards.card import card
from playshard.shards.dataset import Dataset
from playshard.shards.pack import Loose, pack_shards
from playshard.shards.plan import Plan
from playshard.shards.work import Row
from playshard.shards.workspace import Workspace


@dataclass
class Contents:
    """What the dataset will hold."""

    shards: list[Shard] = field(default_factory=list)  # those that stay as they are
    placed: list[Row] = field(default_factory=list)  # the clips in them
    loose: list[Loose] = field(default_factory=list)  # clips that need a shard
    sources: list[Row] = field(default_factory=list)

    @classmethod
    def of(cls, dataset: Dataset, without: Collection[str]) -> "Contents":
        """A dataset less some recordings. Only the shards that held those are broken up."""
        rows = dataset.table(INDEX).to_pylist()
        broken = {row["shard"] for row in rows if row["recording"] in without}
        rows = [row for row in rows if row["recording"] not in without]
        return cls(
            [shard for shard in dataset.manifest.shards if shard.name not in broken],
            [row for row in rows if row["shard"] not in broken],
            [(row, dataset.path / row["shard"]) for row in rows if row["shard"] in broken],
            [row for row in dataset.table(SOURCES).to_pylist() if row["recording"] not in without],
        )

    @property
    def frames(self) -> int:
        return sum(row["frames"] for row in self.placed) + sum(
            row["frames"] for row, _ in self.loose
        )

    def by_map(self) -> Counter[str]:
        """Frames, by the map's name in lower case."""
        frames: Counter[str] = Counter()
        for row in [*self.placed, *(row for row, _ in self.loose)]:
            frames[(row["map"] or "").casefold()] += row["frames"]
        return frames

    def left_out(self, rejected: Counter[str]) -> dict[str, int]:
        frames = sum((Counter(dict(row["left_out"])) for row in self.sources), rejected)
        return dict(sorted(frames.items(), key=lambda item: (-item[1], item[0])))


def commit(space: Workspace, plan: Plan, contents: Contents, rejected: Counter[str]) -> Manifest:
    """`rejected` counts the frames of recordings that were left out whole."""
    old = space.dataset()
    taken = old.manifest.shards if old else ()
    shards, rows = pack_shards(space, contents.loose, plan.recipe.shard_size, taken)
    shards = sorted(contents.shards + shards, key=lambda shard: (shard.split, shard.number))
    rows = sorted(contents.placed + rows, key=lambda row: row["key"])
    sources = sorted(contents.sources, key=lambda row: row["recording"])
    files = {INDEX: _parquet(rows, INDEX_SCHEMA), SOURCES: _parquet(sources, SOURCES_SCHEMA)}

    manifest = Manifest(
        **dict(plan.shape),
        recipe=plan.recipe,
        key_id=plan.pseudonyms.key_id,
        forgotten=plan.forgotten,
        totals=Totals(
            recordings=len({row["recording"] for row in rows}),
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


def _parquet(rows: Sequence[Row], schema: pa.Schema) -> bytes:
    buffer = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows, schema), buffer, compression="zstd")
    return bytes(buffer.getvalue())


def _stored(data: bytes) -> StoredFile:
    return StoredFile(size=len(data), sha256=hashlib.sha256(data).hexdigest())
