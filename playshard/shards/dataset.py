"""Read a finished dataset, on a disk or at a URL: its manifest, its tables and its clips."""

import hashlib
import re
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from playshard.errors import MissingPathError, PlayshardError, UsageError, explain
from playshard.folders import BUILD_WORK, INDEX, MANIFEST
from playshard.locations import is_remote, locate
from playshard.schemas.annotations import SIDECAR_NAME, Annotation
from playshard.schemas.manifest import Manifest
from playshard.schemas.statistics import STATISTICS, Statistics
from playshard.schemas.stored import MAX_JSON_BYTES
from playshard.shards.members import of_clip
from playshard.shards.remote import download

REMEDY = "Copy the file again, or run the build again with --replace."
# In the work folder while a commit moves its files into place.
COMMIT = "commit.json"


class DatasetChangedError(PlayshardError):
    """The error that a file is not as expected, because another command has changed the dataset."""


class DamagedFileError(PlayshardError):
    """The error that a file is missing or has other bytes, and so that trying again is no use."""


@dataclass(frozen=True)
class Dataset:
    """A dataset's location and manifest. What is read through it is checked against checksums."""

    path: Path  # for a URL, a `UPath`, which has a path's methods
    manifest: Manifest

    @classmethod
    def open(cls, location: str | PathLike[str]) -> "Dataset":
        path = locate(location)
        if (data := _read(path / MANIFEST, 0, None if is_remote(path) else MAX_JSON_BYTES)) is None:
            if not is_remote(path) and not path.exists():
                raise MissingPathError(path)
            remedy = "Give the folder that build wrote. If that was interrupted, run it again."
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
        file, files = self.path / name, self.manifest.files
        data = _read(file)
        if data is not None and hashlib.sha256(data).hexdigest() == files[name].sha256:
            # A copy in Arrow's own memory, since its threads may let go of it while Python ends.
            copy = pa.BufferOutputStream()
            copy.write(data)
            return pa.BufferReader(copy.getvalue())
        if _is_committing(self.path) or Dataset.open(self.path).manifest.files != files:
            raise dataset_changed(self.path)
        cause = "the file is missing" if data is None else "its checksum is not the manifest's"
        raise DamagedFileError(file, cause, REMEDY)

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
        raise shard_fault(file, "the shard is missing")
    return data


def shard_fault(file: Path, cause: str, row: Mapping[str, Any] | None = None) -> PlayshardError:
    """Return the error for a shard that is missing, or lacks the clip of this row of the index.

    That is no damage if another command has changed the dataset since its index was read.
    """
    is_sidecar = _is_sidecar(file)
    path = file.parents[2] if is_sidecar else file.parent
    with suppress(PlayshardError):
        now = Dataset.open(path)
        name = "/".join(file.parts[-3:]) if is_sidecar else file.name
        if _is_committing(path) or name not in now.manifest.file_names:
            return dataset_changed(path)
        # A later shard can have the name of one that was deleted.
        if row and not is_sidecar:
            place = {column: row[column] for column in ("key", "offset", "crc32")}
            rows = now.table(INDEX, list(place)).filter(pc.field("key") == row["key"])
            if rows.to_pylist() != [place]:
                return dataset_changed(path)
    return PlayshardError(file, cause, remedy_for(file))


def _is_committing(path: Path) -> bool:
    return (path / BUILD_WORK / COMMIT).exists()


def dataset_changed(path: Path) -> DatasetChangedError:
    remedy = "Open it again. If a command that was writing to it was interrupted, run that again."
    return DatasetChangedError(path, "the dataset changed while it was being read", remedy)


def _is_sidecar(shard: Path) -> bool:
    return bool(re.search(SIDECAR_NAME, "/".join(shard.parts[-3:])))


def remedy_for(shard: Path) -> str:
    """Return the advice for a damaged shard, which differs for one of annotations."""
    return "Copy the file again, or delete it and annotate again." if _is_sidecar(shard) else REMEDY


def checked_clip(data: bytes, file: Path, row: Mapping[str, Any]) -> bytes:
    """Return a clip's bytes if their checksum is that of its index row, and else raise."""
    if zlib.crc32(data) != row["crc32"]:
        fault = "cut short" if len(data) < row["size"] else "damaged"
        raise shard_fault(file, f"the shard is {fault} at clip {row['key']}", row)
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
