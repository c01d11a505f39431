"""Packing finished clips into shards."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from playshard.files import atomic_file
from playshard.progress import progress
from playshard.schemas.manifest import Shard
from playshard.shards.dataset import clip_bytes
from playshard.shards.members import END_OF_TAR
from playshard.shards.work import Row
from playshard.shards.workspace import Workspace

# An index row, and the file into which its offset points.
Loose = tuple[Row, Path]


def pack_shards(
    space: Workspace, clips: Sequence[Loose], shard_size: int, taken: Sequence[Shard]
) -> tuple[list[Shard], list[Row]]:
    """Write shards numbered on from those `taken`. Returns them and the clips' new index rows."""
    groups = {}
    for split, of_split in groupby(sorted(clips, key=_mixed), lambda clip: clip[0]["split"]):
        first = 1 + max((shard.number for shard in taken if shard.split == split), default=-1)
        for number, group in enumerate(_fill(list(of_split), shard_size), first):
            groups[f"{split}-{number:06d}.tar"] = group
    space.claim(list(groups))
    shards, rows = [], []
    with progress("Writing shards", len(clips), "clips") as advance:
        for name, group in groups.items():
            shard, placed = _write(group, space.path / name, space.work)
            shards.append(shard)
            rows += placed
            advance(len(group))
    return shards, rows


def _mixed(clip: Loose) -> tuple[str, bytes]:
    """In the order of a hash recordings mix, so that shuffling shards is a good shuffle."""
    return clip[0]["split"], hashlib.sha256(clip[0]["key"].encode()).digest()


def _fill(clips: list[Loose], limit: int) -> Iterator[list[Loose]]:
    """Groups of at most `limit` bytes, unless one clip alone is larger."""
    group: list[Loose] = []
    size = len(END_OF_TAR)
    for clip in clips:
        if group and size + clip[0]["size"] > limit:
            yield group
            group, size = [], len(END_OF_TAR)
        group.append(clip)
        size += clip[0]["size"]
    yield group


def _write(clips: list[Loose], path: Path, work: Path) -> tuple[Shard, list[Row]]:
    digest, rows = hashlib.sha256(), []
    with atomic_file(path, work) as file:
        for row, source in clips:
            rows.append(row | {"shard": path.name, "offset": file.tell()})
            data = clip_bytes(source, row)
            file.write(data)
            digest.update(data)
        file.write(END_OF_TAR)
        digest.update(END_OF_TAR)
        size = file.tell()
    frames = sum(row["frames"] for row, _ in clips)
    shard = Shard(
        name=path.name, size=size, sha256=digest.hexdigest(), clips=len(rows), frames=frames
    )
    return shard, rows
