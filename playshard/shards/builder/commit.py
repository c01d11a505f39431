"""The single commit of a dataset: shards, then index, card and manifest."""

import hashlib
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq

from playshard.curate.fingerprints import cipher_of
from playshard.executors import Workers
from playshard.files import sha256_of
from playshard.folders import FINGERPRINTS, INDEX, LINEAGE, MANIFEST, SOURCES
from playshard.schemas.lineage import fingerprints_table, lineage_table
from playshard.schemas.manifest import (
    CARD,
    SOURCES_SCHEMA,
    Manifest,
    StoredFile,
    Totals,
)
from playshard.schemas.statistics import STATISTICS, TALLIES
from playshard.shards.annotations.store import Packed, pack_results, stored_results, with_pieces
from playshard.shards.builder.card import card
from playshard.shards.builder.contents import Contents
from playshard.shards.builder.pack import pack_shards
from playshard.shards.builder.plan import Plan
from playshard.shards.builder.statistics import kept_tallies, statistics_of
from playshard.shards.builder.workspace import Workspace
from playshard.shards.dataset import Dataset
from playshard.shards.memory import Memory


def commit(
    space: Workspace,
    plan: Plan,
    contents: Contents,
    memory: Memory,
    rejected: Counter[str],
    workers: Workers,
) -> Manifest:
    """Pack the loose clips into shards, and store the dataset's tables and manifest in one step.

    `rejected` counts the frames of recordings that were left out whole.
    """
    old = space.dataset()
    taken = old.manifest.shards if old else ()
    shards, rows, new_tallies = pack_shards(space, contents.loose, plan, taken, workers)
    whole, placed = contents.shards, contents.placed
    shards = sorted(whole + shards, key=lambda shard: (shard.split, shard.number))
    rows = pa.concat_tables([placed, rows]).sort_by("key")
    sources = [row for _, row in sorted(contents.sources.items())]
    for row in sources:
        trace = memory.traces.get(plan.pseudonyms.trace(row["recording"]))
        if trace and trace.withdrawn_spans:
            row["examples"] = {}  # One of them may show what was withdrawn.
    files = {
        INDEX: _parquet(rows),
        SOURCES: _parquet(pa.Table.from_pylist(sources, SOURCES_SCHEMA)),
        LINEAGE: _parquet(lineage_table(memory.traces.values())),
        FINGERPRINTS: _parquet(fingerprints_table(memory.prints, cipher_of(plan.pseudonyms))),
    }
    if (tallies := kept_tallies(old, whole, placed, workers)) is not None:
        tallies = pa.concat_tables([tallies.cast(new_tallies.schema), new_tallies])
        tallies = tallies.sort_by([("shard", "ascending"), ("channel", "ascending")])
        files[TALLIES] = _parquet(tallies)
        files[STATISTICS] = statistics_of(tallies, shards, plan.shape.channels).to_json()

    manifest = Manifest(
        **dict(plan.shape),
        recipe=plan.recipe,
        profiles=plan.profiles,
        key_id=plan.pseudonyms.key_id,
        forgotten=memory.withdrawn.forgotten,
        excluded=tuple(one.replace(in_shards=False) for one in memory.withdrawn.excluded),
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
    results = with_pieces(stored_results(old), space)
    return store(
        space, old, manifest, rows, files, pack_results(space, old, results, rows, workers)
    )


def store(
    space: Workspace,
    old: Dataset | None,
    manifest: Manifest,
    index: pa.Table,
    files: dict[str, bytes],
    packed: Packed,
) -> Manifest:
    """Put `files` in place with the annotations and the card. `manifest` lists those that stay."""
    manifest = manifest.replace(annotations=packed.annotations, sidecars=packed.sidecars)
    files = files | {name: _parquet(table) for name, table in packed.tables.items()}
    files[CARD] = card(manifest, index).encode()
    stored = manifest.files | {name: _stored(data) for name, data in files.items()}
    manifest = manifest.replace(files=dict(sorted(stored.items())))
    if old and manifest == old.manifest:
        return manifest
    if _card_was_edited(space, old):
        del files[CARD]
    obsolete = set(old.manifest.file_names) - set(manifest.file_names) if old else ()
    space.commit({**files, MANIFEST: manifest.to_json()}, sorted(obsolete))
    return manifest


def _card_was_edited(space: Workspace, old: Dataset | None) -> bool:
    path = space.path / CARD
    return path.exists() and (not old or sha256_of(path) != old.manifest.files[CARD].sha256)


def _parquet(table: pa.Table) -> bytes:
    buffer = pa.BufferOutputStream()
    pq.write_table(table.combine_chunks(), buffer, compression="zstd")
    return bytes(buffer.getvalue())


def _stored(data: bytes) -> StoredFile:
    return StoredFile(size=len(data), sha256=hashlib.sha256(data).hexdigest())
