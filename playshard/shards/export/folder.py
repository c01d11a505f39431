"""The folder that an export writes, and the receipt by which it is resumed or found stale."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from playshard.errors import PlayshardError, UsageError
from playshard.files import atomic_file, make_folder, remove_partials, write_atomically
from playshard.folders import EXPORT_RECEIPT, EXPORT_WORK, USE_ANOTHER, Holds, require_ours
from playshard.schemas.manifest import Manifest
from playshard.shards.lease import sole_writer

# The fields of a receipt that change with the dataset.
CHECKSUM, WITHDRAWALS = "dataset", "withdrawals"
# Enough rows to compress well, and few enough to hold in memory.
GROUP_ROWS = 8192


@dataclass(frozen=True)
class ExportFolder:
    """The folder of an export, on a disk or in a bucket. A file gets its name once it is whole."""

    path: Path

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        """Yield a binary file to write. `name` may have subfolders, as in `meta/info.json`."""
        # Windows has all the separators and roots that any system has.
        if (parsed := PureWindowsPath(name)).anchor or ".." in parsed.parts:
            raise PlayshardError(name, "it lies outside the export", "Give a name within it.")
        make_folder((self.path / name).parent)
        with atomic_file(self.path / name, self.path / EXPORT_WORK) as file:
            yield file

    def write(self, name: str, data: bytes) -> None:
        with self.open(name) as file:
            file.write(data)

    def write_json(self, name: str, content: object) -> None:
        self.write(name, json.dumps(content, indent=2, allow_nan=False).encode())

    def write_table(self, name: str, tables: Iterable[pa.Table]) -> None:
        """Write one or more tables with the same columns as one Parquet file."""
        groups = _row_groups(tables)
        first = next(groups)
        with self.open(name) as file, pq.ParquetWriter(file, first.schema) as writer:
            for group in chain([first], groups):
                writer.write_table(group)


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Join small tables into those of `GROUP_ROWS` or more, and yield the rest last."""
    waiting, rows = [], 0
    for table in tables:
        waiting.append(table)
        if (rows := rows + len(table)) >= GROUP_ROWS:
            yield pa.concat_tables(waiting)
            waiting, rows = [], 0
    if waiting:
        yield pa.concat_tables(waiting)


def receipt_of(manifest: Manifest, settings: Mapping[str, Any]) -> bytes:
    """Return all that decides an export's bytes, as it is stored in the export's folder."""
    receipt = {CHECKSUM: hashlib.sha256(manifest.to_json()).hexdigest(), **settings}
    if manifest.withdrawals:
        receipt[WITHDRAWALS] = sorted(manifest.withdrawals)
    return json.dumps(receipt, indent=2).encode()


def stale_export(path: Path) -> UsageError:
    cause = "the export is stale: it may hold what forget or exclude has since removed"
    return UsageError(path, cause, "Delete it and its copies, and export again.")


@contextmanager
def export_folder(path: Path, receipt: bytes) -> Iterator[ExportFolder]:
    """Lock a folder for one export. Under an equal receipt, a file that exists in it is done."""
    require_ours(path, Holds.EXPORT)
    work = path / EXPORT_WORK
    make_folder(work)
    with sole_writer(work / "lock", path):
        if (path / EXPORT_RECEIPT).exists():
            _check_same(path, receipt)
        else:
            write_atomically(path / EXPORT_RECEIPT, receipt, work)
        remove_partials(work)
        yield ExportFolder(path)


def _check_same(path: Path, receipt: bytes) -> None:
    """Raise if the folder holds an export with another receipt."""
    if (stored := (path / EXPORT_RECEIPT).read_bytes()) == receipt:
        return
    try:
        then, now = (set(json.loads(one).get(WITHDRAWALS, ())) for one in (stored, receipt))
        is_stale = bool(now - then)
    except (ValueError, AttributeError, TypeError):
        is_stale = False
    if is_stale:
        raise stale_export(path)
    cause = "it holds an export of other data or with other options"
    raise UsageError(path, cause, f"Delete it first. Or: {USE_ANOTHER}")
