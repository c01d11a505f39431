"""Sole access to a folder that holds one export and nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playshard.errors import UsageError
from playshard.files import make_folder, remove_partials, write_atomically
from playshard.folders import EXPORT_RECEIPT, EXPORT_WORK, USE_ANOTHER, Holds, require_ours
from playshard.shards.lease import sole_writer


@contextmanager
def export_folder(path: Path, receipt: bytes) -> Iterator[Path]:
    """Yield a place for unfinished files. `receipt` is all that decides the export's bytes.

    Files get their names only when whole, so under an equal receipt one that exists is done.
    """
    require_ours(path, Holds.EXPORT)
    work = path / EXPORT_WORK
    make_folder(work)
    with sole_writer(work / "lock", path):
        _check_same(path, receipt)
        remove_partials(work)
        if not (path / EXPORT_RECEIPT).exists():
            write_atomically(path / EXPORT_RECEIPT, receipt, work)
        yield work


def _check_same(path: Path, receipt: bytes) -> None:
    if (path / EXPORT_RECEIPT).exists() and (path / EXPORT_RECEIPT).read_bytes() != receipt:
        cause = "it holds an export of other data or with other options"
        raise UsageError(path, cause, f"Delete it first. Or: {USE_ANOTHER}")
