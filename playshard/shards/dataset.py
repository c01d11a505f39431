"""Read a finished dataset, on a disk or at a URL: its manifest, its tables and its clips."""

import hashlib
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from playshard.errors import MissingPathError, PlayshardError, UsageError, explain
from playshard.folders import MANIFEST
from playshard.locations import is_remote, locate
from playshard.schemas.annotations import SIDECAR_NAME, Annotation
from playshard.schemas.manifest import Manifest
from playshard.schemas.statistics import STATISTICS, Statistics
from playshard.shards.members import of_clip
from playshard.shards.remote import download

REMEDY = "Copy the file again, or run the build again with --replace."


@dataclass(frozen=True)
class Dataset:
    """A dataset's location and manifest. What is read through it is checked against checksums."""

    path: Path  # for a URL, a `UPath`, which has a path's methods
    manifest: Manifest

    @classmethod
    def open(cls, location: str | PathLike[str]) -> "Dataset":
        path = locate(location)
        if (data := _read(path / MANIFEST)) is None:
            if not is_remote(path) and not path.exists():
                raise MissingPathError(path)
            remedy = "Check the path; if a build was interrupted, run it again."
            raise PlayshardError(path, f"not a dataset (it has no {MANIFEST})", remedy)
        return cls(path, Manifest.from_json(data, path / MANIFEST))

    @property
    def remote(self) -> bool:
        return is_remote(self.path)

    def light(self) -> "Dataset":
        """Return a copy without the lists of shards, small enough to send with each job."""
        return Dataset(self.path, self.manifest.replace(shards=(), sidecars=()))

    def table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        """Read one of the dataset's Parquet tables, such as `INDEX`, and check its checksum."""
        return pq.read_table(self.checked(name), columns=columns)

    def checked(self, name: str) -> pa.BufferReader:
        """Read a file that the manifest lists. Raise if it is missing or its checksum differs."""
        file = self.path / name
        if (data := _read(file)) is None:
            raise PlayshardError(file, "the file is missing", REMEDY)
        if hashlib.sha256(data).hexdigest() != self.manifest.files[name].sha256:
            remedy = f"If a command was interrupted, run it again. Else: {REMEDY}"
            raise PlayshardError(file, "its checksum is not the manifest's", remedy)
        return pa.BufferReader(data)

    def clip(self, row: Mapping[str, Any]) -> dict[str, bytes]:
        """Read the clip of an index row, and return its members by their names after the key."""
        return of_clip(clip_bytes(self.path / row["shard"], row))

    def annotation(self, name: str) -> Annotation:
        if name not in (annotations := self.manifest.annotations):
            remedy = f"It has: {', '.join(annotations) or 'none'}. playshard annotate adds one."
            raise UsageError(self.path, f"it has no annotation {name!r:.60}", remedy)
        return annotations[name]

    def statistics(self) -> Statistics:
        if STATISTICS not in self.manifest.files:
            remedy = "Run its build again, which adds them."
            raise PlayshardError(self.path, "it was built before statistics were stored", remedy)
        return Statistics.from_json(self.checked(STATISTICS).read(), self.path / STATISTICS)


def clip_bytes(file: Path, row: Mapping[str, Any]) -> bytes:
    """Read the bytes of an index row's clip from its shard, and check their checksum."""
    return checked_clip(read_shard(file, row["offset"], row["size"]), file, row)


def read_shard(file: Path, start: int, size: int) -> bytes:
    """Read up to `size` bytes of a shard from byte `start` on. Raise if it is missing."""
    if (data := _read(file, start, size)) is None:
        raise PlayshardError(file, "the shard is missing", remedy_for(file))
    return data


def remedy_for(shard: Path) -> str:
    """Return the advice for a damaged shard, which differs for one of annotations."""
    is_sidecar = re.search(SIDECAR_NAME, "/".join(shard.parts[-3:]))
    return "Copy the file again, or delete it and annotate again." if is_sidecar else REMEDY


def checked_clip(data: bytes, file: Path, row: Mapping[str, Any]) -> bytes:
    """Return a clip's bytes if their checksum is that of its index row, and else raise."""
    if zlib.crc32(data) != row["crc32"]:
        fault = "cut short" if len(data) < row["size"] else "damaged"
        raise PlayshardError(file, f"the shard is {fault} at clip {row['key']}", remedy_for(file))
    return data


def _read(file: Path, start: int = 0, size: int | None = None) -> bytes | None:
    """Read up to `size` bytes from `start` on, by default all. Return None if there is no file."""
    try:
        if is_remote(file):
            return download(file, start, size)
        with file.open("rb") as opened:
            opened.seek(start)
            return opened.read(-1 if size is None else size)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise explain(error, file) from None
