"""Carry annotations' results over to clips that were built again and show the same as before.

A result belongs to the pixels and actions that its function saw. A new tag, or another FFmpeg,
can change a clip's checksum and neither of those.
"""

import json
import re
import uuid
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.arrays import Pixels
from playshard.errors import PlayshardError
from playshard.files import atomic_file, write_atomically
from playshard.folders import BUILD_WORK, INDEX
from playshard.progress import progress
from playshard.schemas.manifest import TableRow
from playshard.shards import members
from playshard.shards.annotations.store import (
    PIECE,
    AnnotationResults,
    places_in,
    stored_results,
    with_pieces,
)
from playshard.shards.builder.contents import among
from playshard.shards.builder.workspace import Workspace
from playshard.shards.dataset import DamagedFileError, Dataset, clip_bytes

LOCATION = ["key", "shard", "offset", "size", "crc32"]
# The names of a clip's members that a result depends on.
VIEW, ACTIONS = r"p\d+\.", "actions.npy"


@dataclass(frozen=True)
class AnnotatedClips:
    """A dataset's results before a change, and the clips that have any."""

    dataset: Dataset
    results: dict[str, AnnotationResults]
    clips: pa.Table  # rows of the index

    @classmethod
    def of(cls, dataset: Dataset) -> "AnnotatedClips | None":
        """Read them, with those of an interrupted run. Returns None if there are none."""
        results = with_pieces(stored_results(dataset), Workspace(dataset.path))
        if not (results or dataset.manifest.annotations):
            return None
        try:
            index = dataset.table(INDEX)
        except DamagedFileError:
            return None  # A dataset that has lost its index can only be built anew.
        keys = [part for one in results.values() for part in one.rows["key"].chunks]
        is_annotated = pc.field("key").isin(pa.chunked_array(keys, pa.string()).combine_chunks())
        return cls(dataset, results, index.filter(is_annotated))

    def count(self, clips: pa.Table) -> dict[str, int]:
        """Count the results of these rows of the index, by the name of their annotation."""
        counts = {n: len(clips) - places_in(r, clips).null_count for n, r in self.results.items()}
        return dict(+Counter(counts))

    def changed(self, new: pa.Table) -> pa.Table:
        """Return those of the clips that the `new` index lacks, or has with other bytes."""
        checksums = new["crc32"].take(pc.index_in(self.clips["key"], new["key"].combine_chunks()))
        return self.clips.filter(pc.not_equal(self.clips["crc32"], checksums).fill_null(True))

    def alike(self, new: pa.Table, space: Workspace) -> list[str]:
        """Return the keys of the changed clips whose pixels and actions are the same in `new`."""
        old = {row["key"]: row for row in self.changed(new).select(LOCATION).to_pylist()}
        rows = new.filter(among("key", old) & pc.field("crc32").is_valid()).select(LOCATION)
        found = []
        with progress("Comparing annotated clips", len(rows), "clips") as advance:
            for row in rows.to_pylist():
                if self._looks_like(old[row["key"]], self._members(row, space)):
                    found.append(row["key"])
                advance(1)
        return found

    def carry_over(self, keys: Collection[str], new: pa.Table, space: Workspace) -> None:
        """Write pieces that give these clips of the `new` index the results of the old ones."""
        old = self.clips.filter(among("key", keys))
        clips = {row["key"]: row for row in new.filter(among("key", keys)).to_pylist()}
        for name, found in self.results.items():
            if rows := found.rows.take(places_in(found, old).drop_null()).to_pylist():
                write_piece(space.path, name, self._relabelled(name, rows, clips, space))

    def _relabelled(
        self, name: str, rows: list[TableRow], clips: dict[str, TableRow], space: Workspace
    ) -> Iterator[tuple[TableRow, bytes]]:
        annotation = self.results[name].annotation.replace(clips=0)
        member = annotation.form.member(name)
        for row in rows:
            clip = clips[row["key"]]
            labels = labels_of(self._members(clip, space))
            content = {member: self.dataset.clip(row)[member], **labels}
            facts = {"annotation": annotation.model_dump_json(), "clip_crc32": clip["crc32"]}
            yield row | facts, members.pack(row["key"], content)

    def _looks_like(self, row: TableRow, new: dict[str, bytes]) -> bool:
        """Tell whether the stored clip of this row has the actions and pixels of the `new` one."""
        try:
            old = self.dataset.clip(row)
        except PlayshardError:
            return False  # Its shard is damaged, which is why it was built again.
        if old[ACTIONS] != new[ACTIONS]:
            return False
        before, after = _views(old), _views(new)
        pairs = zip_longest(_frames(before, row["key"]), _frames(after, row["key"]))
        return before == after or all(np.array_equal(*pair) for pair in pairs)

    def _members(self, row: TableRow, space: Workspace) -> dict[str, bytes]:
        home = space.path if row["shard"].startswith(BUILD_WORK) else self.dataset.path
        return members.of_clip(clip_bytes(home / row["shard"], row))


def write_piece(dataset: Path, name: str, results: Iterable[tuple[TableRow, bytes]]) -> None:
    """Write results, each with its row, into a piece in the work folder, and then its receipt."""
    piece, rows = f"{BUILD_WORK}/{PIECE}{name}-{uuid.uuid4().hex}.results", []
    with atomic_file(dataset / piece) as file:
        for row, data in results:
            place = {"shard": piece, "offset": file.tell(), "size": len(data)}
            rows.append(row | place | {"crc32": zlib.crc32(data)})
            file.write(data)
    if rows:
        write_atomically((dataset / piece).with_suffix(".json"), json.dumps(rows).encode())


def labels_of(clip: dict[str, bytes]) -> dict[str, bytes]:
    """Return a clip's members without its views. They are stored again beside each result."""
    return {name: data for name, data in clip.items() if not re.match(VIEW, name)}


def _views(clip: dict[str, bytes]) -> dict[str, bytes]:
    return {name: data for name, data in clip.items() if re.match(VIEW, name)}


def _frames(views: dict[str, bytes], key: str) -> Iterator[Pixels]:
    """Decode the views' frames one by one, so that a comparison ends at the first difference."""
    for name, data in views.items():
        is_array = name.endswith(".npy")
        yield from members.decode_array(data) if is_array else members.decode_video(data, key)
