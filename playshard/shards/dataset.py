"""Reading a finished dataset: its manifest, its tables and the bytes of a clip."""

import hashlib
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from playshard.errors import PlayshardError
from playshard.schemas.manifest import Manifest
from playshard.shards.members import unpack

REMEDY = "Copy the file again, or run the build again with --replace."


@dataclass(frozen=True)
class Dataset:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: Path) -> "Dataset":
        return cls(path, Manifest.read(path))

    def table(self, name: str) -> pa.Table:
        """`INDEX` or `SOURCES`, checked against the manifest."""
        file = self.path / name
        if not file.is_file():
            raise PlayshardError(file, "the file is missing", REMEDY)
        data = file.read_bytes()
        if hashlib.sha256(data).hexdigest() != self.manifest.files[name].sha256:
            remedy = f"If a command was interrupted, run it again. Else: {REMEDY}"
            raise PlayshardError(file, "its checksum is not the manifest's", remedy)
        return pq.read_table(pa.BufferReader(data))

    def clip(self, row: Mapping[str, Any]) -> dict[str, bytes]:
        """The members of the clip in an index row, by their names after the key."""
        data = clip_bytes(self.path / row["shard"], row)
        return {name.removeprefix(f"{row['key']}."): body for name, body in unpack(data).items()}


def clip_bytes(file: Path, row: Mapping[str, Any]) -> bytes:
    try:
        with file.open("rb") as shard:
            shard.seek(row["offset"])
            data = shard.read(row["size"])
    except FileNotFoundError:
        raise PlayshardError(file, "the shard is missing", REMEDY) from None
    if zlib.crc32(data) != row["crc32"]:
        fault = "cut short" if len(data) < row["size"] else "damaged"
        raise PlayshardError(file, f"the shard is {fault} at clip {row['key']}", REMEDY)
    return data
