"""Packing finished clips into shards."""

import hashlib
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.arrays import Indices
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.files import atomic_file
from playshard.progress import progress
from playshard.schemas.channels import Channel
from playshard.schemas.manifest import Shard, TableRow
from playshard.schemas.statistics import TALLIES_SCHEMA
from playshard.shards.builder.plan import Plan
from playshard.shards.builder.statistics import Tally
from playshard.shards.builder.workspace import Workspace
from playshard.shards.dataset import clip_bytes
from playshard.shards.members import END_OF_TAR


@dataclass(frozen=True)
class _Packing:
    subject: Path  # the shard
    work: Path
    clips: pa.Table
    channels: Sequence[Channel]


def pack_shards(
    space: Workspace, clips: pa.Table, plan: Plan, taken: Sequence[Shard], workers: Workers
) -> tuple[list[Shard], pa.Table, pa.Table]:
    """Write shards numbered on from those `taken`. Returns them, their index rows and tallies.

    In `clips`, `shard` names the file below the dataset's folder in which a clip lies now.
    """
    clips, sizes = clips.combine_chunks(), clips["size"].to_numpy()
    groups = dict(_groups(clips, plan.recipe.shard_size, taken))
    space.claim(list(groups))
    columns = clips.select(["key", "shard", "offset", "size", "crc32", "frames"])
    jobs = (
        _Packing(space.path / name, space.work, columns.take(rows), plan.shape.channels)
        for name, rows in groups.items()
    )
    shards, tallies = [], [TALLIES_SCHEMA.empty_table()]
    with progress("Writing shards", len(clips), "clips") as advance:
        for _, written in run_jobs(_write, jobs, workers):
            if isinstance(written, PlayshardError):
                raise written
            shard, counted = written
            tallies.append(pa.Table.from_pylist(counted, TALLIES_SCHEMA))
            shards.append(shard)
            advance(shard.clips)

    number, offset = np.zeros((2, len(clips)), np.int64)
    for index, rows in enumerate(groups.values()):
        number[rows], offset[rows] = index, np.cumsum(sizes[rows]) - sizes[rows]
    for name, column in {
        "shard": pa.array(groups, pa.string()).take(number),
        "offset": pa.array(offset),
    }.items():
        clips = clips.set_column(clips.schema.get_field_index(name), name, column)
    return shards, clips, pa.concat_tables(tallies)


def _groups(clips: pa.Table, limit: int, taken: Sequence[Shard]) -> Iterator[tuple[str, Indices]]:
    """Yield each shard's name and rows. It exceeds `limit` bytes only if one clip alone does."""
    # In the order of a hash recordings mix, so that shuffling shards is a good shuffle.
    keys = (key for part in clips["key"].chunks for key in part.to_pylist())
    mix = np.fromiter(
        (zlib.crc32(hashlib.md5(key.encode(), usedforsecurity=False).digest()) for key in keys),
        np.uint32,
    )
    order = (
        pc.sort_indices(
            pa.table({"mix": mix, "key": clips["key"]}),
            [("mix", "ascending"), ("key", "ascending")],
        )
        .to_numpy()
        .astype(np.intp)
    )
    for split in sorted(pc.unique(clips["split"]).to_pylist()):
        rows = order[pc.equal(clips["split"], split).to_numpy()[order]]
        ends = np.append(0, np.cumsum(clips["size"].to_numpy()[rows]))
        number = 1 + max((shard.number for shard in taken if shard.split == split), default=-1)
        start = 0
        while start < len(rows):
            room = ends[start] + limit - len(END_OF_TAR)
            stop = max(int(np.searchsorted(ends, room, "right")) - 1, start + 1)
            yield f"{split}-{number:06d}.tar", rows[start:stop]
            start, number = stop, number + 1


def _write(job: _Packing) -> tuple[Shard, list[TableRow]]:
    digest, rows, tally = hashlib.sha256(), job.clips.to_pylist(), Tally(job.channels)
    with atomic_file(job.subject, job.work) as file:
        for row in [*rows, None]:
            data = clip_bytes(job.subject.parent / row["shard"], row) if row else END_OF_TAR
            file.write(data)
            digest.update(data)
            if row:
                tally.add(data)
        size = file.tell()
    frames = sum(row["frames"] for row in rows)
    shard = Shard(
        name=job.subject.name, size=size, sha256=digest.hexdigest(), clips=len(rows), frames=frames
    )
    return shard, list(tally.rows(shard.name))
