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
from playshard.schemas.manifest import TableRow

# A full cache is emptied down to this share, so that it is not listed again for every clip.
AFTER_EMPTYING = 0.9


@dataclass(frozen=True)
class DiskCache:
    """A clip goes by its key and checksum, so a changed one is never taken for its forerunner."""

    folder: Path
    limit: int  # bytes

    def get(self, row: TableRow) -> bytes | None:
        with suppress(OSError):
            data = (file := self._file(row)).read_bytes()
            if zlib.crc32(data) == row["crc32"]:
                os.utime(file)
                return data
        return None

    def put(self, clips: Sequence[tuple[TableRow, bytes]]) -> None:
        with reading(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "clips.lock"):
                for row, data in clips:
                    if len(data) <= self.limit * AFTER_EMPTYING:
                        self._reserve(len(data))
                        self._file(row).write_bytes(data)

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

    def _file(self, row: TableRow) -> Path:
        name = hashlib.sha256(f"{row['key']} {row['size']} {row['crc32']}".encode()).hexdigest()
        return self.folder / f"{name[:32]}.playshard-clip"
