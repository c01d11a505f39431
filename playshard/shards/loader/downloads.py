"""Fetch a reader's clips from a URL ahead of their use, and keep them in a cache on disk.

Neighbours in a shard come in one request.
"""

import hashlib
import os
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from filelock import FileLock

from playshard.errors import reading
from playshard.folders import INDEX
from playshard.schemas.annotations import table_name
from playshard.schemas.manifest import TableRow
from playshard.shards.dataset import Dataset, checked_clip, read_shard

# A full cache is emptied down to this share, so that it is not listed again for every clip.
AFTER_EMPTYING = 0.9
# This many rows of an index are held as Python objects at a time.
ROWS = 10_000

# A bucket answers in about the time that two clips take to decode; this many hide a slow answer.
THREADS = 8
# Clips are asked for in batches of this size, one batch ahead: some seconds of a reader's work.
BATCH_BYTES = 64_000_000
# Used clips stay up to this size in all, since a shuffle's windows come back to them.
HELD_BYTES = 3 * BATCH_BYTES
# A longer request would save little, and keep the first of its clips waiting.
REQUEST_BYTES = 16_000_000

Place: TypeAlias = tuple[str, int]  # a shard, and an offset in it


@dataclass(frozen=True)
class DiskCache:
    """A folder of downloaded clips, within a size limit that all of a machine's readers share.

    A clip's file is named by its key and checksum, so a changed clip is never taken for the old
    one.
    """

    folder: Path
    limit: int  # bytes

    def get(self, dataset: Dataset, row: TableRow) -> bytes | None:
        """Return a clip's bytes from the cache, or None if they are missing or damaged."""
        with suppress(OSError):
            data = (file := self._file(dataset, row)).read_bytes()
            if zlib.crc32(data) == row["crc32"]:
                os.utime(file)
                return data
        return None

    def put(self, dataset: Dataset, clips: Sequence[tuple[TableRow, bytes]]) -> None:
        with reading(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "clips.lock"):
                for row, data in clips:
                    if len(data) <= self.limit * AFTER_EMPTYING:
                        self._reserve(len(data))
                        self._file(dataset, row).write_bytes(data)

    def drop_withdrawn(self, dataset: Dataset) -> None:
        """Delete the clips that the dataset no longer has, so that `forget` reaches the cache."""
        tag, version = _digest(str(dataset.path)), _digest(dataset.manifest.to_json().decode())
        with reading(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "clips.lock"):
                note = self.folder / f"{tag}.playshard-version"
                if note.exists() and note.read_text() == version:
                    return
                gone = set(self.folder.glob(f"{tag}-*.playshard-clip"))
                for name in [INDEX, *map(table_name, dataset.manifest.annotations)] if gone else ():
                    for rows in dataset.table(name, ["key", "size", "crc32"]).to_batches(ROWS):
                        gone -= {self._file(dataset, row) for row in rows.to_pylist()}
                for file in gone:
                    file.unlink(missing_ok=True)
                note.write_text(version)

    def _reserve(self, size: int) -> None:
        """Make room for `size` bytes by deleting the clips that were used longest ago.

        Bytes are counted before they are written, so a kill leaves the count too high.
        """
        note, used = self.folder / "clips.bytes", self.limit
        with suppress(FileNotFoundError, ValueError):
            used = int(note.read_text())
        if used + size > self.limit:
            files = [(file.stat(), file) for file in self.folder.glob("*.playshard-clip")]
            used = sum(facts.st_size for facts, _ in files)
            for facts, file in sorted(files, key=lambda pair: pair[0].st_mtime_ns):
                if used + size <= self.limit * AFTER_EMPTYING:
                    break
                file.unlink(missing_ok=True)
                used -= facts.st_size
        note.write_text(str(used + size))

    def _file(self, dataset: Dataset, row: TableRow) -> Path:
        clip = _digest(f"{row['key']} {row['size']} {row['crc32']}")
        return self.folder / f"{_digest(str(dataset.path))}-{clip}.playshard-clip"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


@dataclass(frozen=True)
class ClipsNeeded:
    """Some clips, and the first and last round of the reader's lanes in which they are read."""

    first: int
    last: int
    rows: list[TableRow]


@dataclass
class _Download:
    """One clip that is being downloaded or has arrived, and the last round that needs it."""

    size: int
    last: int
    request: "Future[dict[Place, bytes]] | None" = None
    data: bytes | None = None


def fetch(
    dataset: Dataset, cache: DiskCache | None, rows: Sequence[TableRow]
) -> dict[Place, bytes]:
    """Return the bytes of these clips, from the cache or in as few requests as possible."""
    cache = cache if dataset.remote else None
    found = {_place(row): data for row in rows if cache and (data := cache.get(dataset, row))}
    for run in _neighbours([row for row in rows if _place(row) not in found]):
        file, start = dataset.path / run[0]["shard"], run[0]["offset"]
        data = read_shard(file, start, sum(row["size"] for row in run))
        for row in run:
            part = data[row["offset"] - start : row["offset"] - start + row["size"]]
            found[_place(row)] = checked_clip(part, file, row)
        if cache:
            cache.put(dataset, [(row, found[_place(row)]) for row in run])
    return found


def fetch_one(dataset: Dataset, cache: DiskCache | None, row: TableRow) -> bytes:
    return fetch(dataset, cache, [row])[_place(row)]


class Downloads:
    """Downloads one reader's clips in background threads, a batch ahead of their use.

    `needs` must come in the order of their first rounds.
    """

    def __init__(
        self, dataset: Dataset, cache: DiskCache | None, needs: Iterator[ClipsNeeded]
    ) -> None:
        self._dataset, self._cache, self._needs = dataset, cache, needs
        self._pool = ThreadPoolExecutor(THREADS)
        self._held: dict[Place, _Download] = {}
        self._newest: int | None = -1  # the round in which the last batch begins; None at the end

    def reach(self, now: int) -> None:
        """Request the next batches and drop used clips, as due in round `now`.

        Call it each round.
        """
        if self._is_due(now):
            while self._is_due(now):
                self._ask()
            self._forget(now)

    def get(self, row: TableRow) -> bytes:
        """Return the bytes of a clip that was requested, waiting for them if need be."""
        held = self._held[_place(row)]
        if held.request:
            held.data, held.request = held.request.result().pop(_place(row)), None
        assert held.data is not None
        return held.data

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _is_due(self, now: int) -> bool:
        return self._newest is not None and self._newest <= now

    def _ask(self) -> None:
        """Request the next batch of clips, the most urgent first."""
        wanted: dict[Place, TableRow] = {}
        self._newest, size = None, 0
        for need in self._needs:
            self._newest = need.first if self._newest is None else self._newest
            for row in need.rows:
                if not (held := self._held.pop(_place(row), None)):
                    held, wanted[_place(row)] = _Download(row["size"], need.last), row
                    size += row["size"]
                held.last = max(held.last, need.last)
                self._held[_place(row)] = held
            if size >= BATCH_BYTES:
                break
        urgency = {place: number for number, place in enumerate(wanted)}
        runs = _neighbours(list(wanted.values()))
        for run in sorted(runs, key=lambda run: min(urgency[_place(row)] for row in run)):
            request = self._pool.submit(fetch, self._dataset, self._cache, run)
            for row in run:
                self._held[_place(row)].request = request

    def _forget(self, now: int) -> None:
        """Drop clips that no round from `now` on needs, until `HELD_BYTES` or less are held."""
        surplus = sum(held.size for held in self._held.values()) - HELD_BYTES
        for place, held in list(self._held.items()):
            if surplus > 0 and held.last < now:
                surplus -= self._held.pop(place).size


def _place(row: TableRow) -> Place:
    return row["shard"], row["offset"]


def _neighbours(rows: Sequence[TableRow]) -> list[list[TableRow]]:
    """Group clips into runs that lie next to each other in a shard, each for one request."""
    runs: list[list[TableRow]] = []
    end = None
    for row in sorted(rows, key=_place):
        if _place(row) != end or row["offset"] - runs[-1][0]["offset"] >= REQUEST_BYTES:
            runs.append([])
        runs[-1].append(row)
        end = row["shard"], row["offset"] + row["size"]
    return runs
