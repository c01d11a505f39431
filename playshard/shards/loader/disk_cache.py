"""Downloaded clips on a local disk, within a bound that all of a machine's readers share."""

import hashlib
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from playshard.errors import reading
from playshard.folders import INDEX
from playshard.schemas.annotations import table_name
from playshard.schemas.manifest import TableRow
from playshard.shards.dataset import Dataset

# A full cache is emptied down to this share, so that it is not listed again for every clip.
AFTER_EMPTYING = 0.9
# Of an index, this many at a time are held as Python objects.
ROWS = 10_000


@dataclass(frozen=True)
class DiskCache:
    """A clip goes by its key and checksum, so a changed one is never taken for its forerunner."""

    folder: Path
    limit: int  # bytes

    def get(self, dataset: Dataset, row: TableRow) -> bytes | None:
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
        """Delete what the dataset no longer has, so that `forget` reaches the cache too."""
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
        """Bytes are counted before they are written, so a kill leaves the count too high."""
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
