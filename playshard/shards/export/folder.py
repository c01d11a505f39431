"""Sole access to a folder that holds one export and nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playshard.errors import UsageError
from playshard.files import make_folder, names_in, remove_partials, write_atomically
from playshard.shards.build.workspace import CLUTTER
from playshard.shards.lease import sole_writer

# Hidden, and with no suffix that a trainer would take for data.
RECEIPT = ".playshard-export"
WORK = ".playshard-export-work"


@contextmanager
def export_folder(path: Path, receipt: bytes) -> Iterator[Path]:
    """Yield a place for unfinished files. `receipt` is all that decides the export's bytes.

    Files get their names only when whole, so under an equal receipt one that exists is done.
    """
    _check_ours(path, receipt)
    work = path / WORK
    make_folder(work)
    with sole_writer(work / "lock", path):
        _check_ours(path, receipt)
        remove_partials(work)
        if not (path / RECEIPT).exists():
            write_atomically(path / RECEIPT, receipt, work)
        yield work


def _check_ours(path: Path, receipt: bytes) -> None:
    remedy = "Give -o a new or empty folder."
    if path.is_file():
        raise UsageError(path, "this is a file", remedy)
    names = names_in(path) - CLUTTER - {WORK}
    if RECEIPT in names:
        if (path / RECEIPT).read_bytes() != receipt:
            cause = "it holds an export of other data or with other options"
            raise UsageError(path, cause, f"Delete it first. Or: {remedy}")
    elif names:
        raise UsageError(path, f"the folder holds something else ({min(names)})", remedy)
