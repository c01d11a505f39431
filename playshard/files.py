"""File operations that work alike on a disk and in a bucket, and that survive a kill.

A file appears under its final name only when it is whole and synced.

A bucket has no rename and needs none: an object appears whole or not at all.
"""

import errno
import hashlib
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, cast

from playshard.locations import file_system, is_remote

# On Windows, a virus scanner or an indexer keeps a new file from being renamed while it reads it.
# These waits add up to 3 s, for which a live recording can hold its frames.
RENAME_WAITS = (0.01, 0.02, 0.04, 0.08, 0.15, *[0.3] * 9)

# A folder of this name is shown to no reader until it is renamed as a whole.
DRAFT_PREFIX = ".draft-"

ZERO_BLOCK = 1 << 16


class RenameRefusedError(PermissionError):
    """The system kept refusing a rename for some seconds. Both names are as they were."""


def rename(source: Path, target: Path) -> None:
    """Rename a file or folder within one disk, and retry for a while if that is refused.

    A file replaces one that has the target's name.
    """
    for wait in (0, *RENAME_WAITS):
        time.sleep(wait)
        try:
            source.replace(target)
            return
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EPERM, errno.EBUSY):
                raise
    cause = "renaming is refused, perhaps by a virus scanner; running the command again finishes it"
    raise RenameRefusedError(errno.EACCES, cause, str(target))


@contextmanager
def atomic_file(path: Path, scratch: Path | None = None) -> Iterator[BinaryIO]:
    """Yield a file to write, which becomes `path` only if the block ends without an error.

    The temporary file lies in `scratch`, by default the folder of `path`.
    """
    if is_remote(path):
        with tempfile.TemporaryDirectory() as folder:
            with (local := Path(folder) / "file").open("wb") as file:
                yield file
            copy_file(local, path)
        return
    partial = (scratch or path.parent) / f".{path.name}.{threading.get_native_id()}.partial"
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _give_name(partial, path)
        sync(path.parent)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        with suppress(PermissionError):  # What refused the rename refuses this too.
            partial.unlink(missing_ok=True)


def _give_name(partial: Path, path: Path) -> None:
    """Rename a finished temporary file, or within a draft copy it if renaming is refused."""
    try:
        rename(partial, path)
    except RenameRefusedError:
        if not any(part.startswith(DRAFT_PREFIX) for part in path.parts):
            raise
        # Failing here would cost the whole recording, and in a draft nobody sees half a file.
        shutil.copyfile(partial, path)
        sync(path)


def write_atomically(path: Path, data: bytes, scratch: Path | None = None) -> None:
    with atomic_file(path, scratch) as file:
        file.write(data)


def remove_partials(scratch: Path) -> None:
    """Delete the temporary files that killed runs of `atomic_file` left in a folder."""
    for name in names_in(scratch):
        if name.endswith(".partial"):
            (scratch / name).unlink(missing_ok=True)


def copy_file(source: Path, target: Path) -> None:
    """Copy a file on a disk, or to or from a bucket. At most one of the two may be remote."""
    if is_remote(target):
        file_system(target).put_file(str(source), cast(Any, target).path)
    elif is_remote(source):
        file_system(source).get_file(cast(Any, source).path, str(target))
    else:
        shutil.copyfile(source, target)


def move_file(source: Path, target: Path) -> None:
    """Move a file within one disk or one bucket."""
    if is_remote(source):
        write_atomically(target, source.read_bytes())
        source.unlink()
    else:
        rename(source, target)


def make_folder(path: Path) -> None:
    if not is_remote(path):
        path.mkdir(parents=True, exist_ok=True)


def remove_folder(path: Path) -> None:
    if is_remote(path):
        with suppress(FileNotFoundError):
            file_system(path).rm(cast(Any, path).path, recursive=True)
    else:
        shutil.rmtree(path, ignore_errors=True)


def remove_files(folder: Path, names: Sequence[str]) -> None:
    if names and is_remote(folder):
        file_system(folder).rm([cast(Any, folder / name).path for name in names])
        return
    for name in names:
        (folder / name).unlink(missing_ok=True)


def names_in(folder: Path) -> set[str]:
    """Return the names of a folder's entries, or an empty set if there is no such folder."""
    return {entry.name for entry in folder.iterdir()} if folder.is_dir() else set()


def sizes_in(folder: Path) -> dict[str, int]:
    """Return the size in bytes of each file in a folder. In a bucket that takes one request."""
    if is_remote(folder):
        listed = file_system(folder).ls(cast(Any, folder).path, detail=True)
        return {one["name"].rpartition("/")[2]: one["size"] for one in listed}
    return {entry.name: entry.stat().st_size for entry in folder.iterdir() if entry.is_file()}


def sync(path: Path) -> None:
    """Push a file, or a folder's list of names, to the disk."""
    # Windows cannot open a folder; NTFS journals names itself.
    if is_remote(path) or (os.name == "nt" and path.is_dir()):
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def open_seekable(path: Path) -> BinaryIO:
    """Open a file for reading at random positions. From a bucket it is fetched in blocks."""
    if is_remote(path):
        options = {
            "block_size": 4 << 20,
            "cache_type": "blockcache",
            "cache_options": {"maxblocks": 8},
        }
        return cast(BinaryIO, file_system(path).open(cast(Any, path).path, "rb", **options))
    return path.open("rb")


def size_without_zeros(path: Path) -> int:
    """Return a file's size less the zeros at its end, of which a crash can leave gigabytes."""
    facts = path.stat()
    with path.open("rb") as file:
        start = file.seek(max(facts.st_size - ZERO_BLOCK, 0))
        last = file.read(ZERO_BLOCK).rstrip(b"\0")
    return start + len(last) if last else _last_data_before(path, start, facts.st_mtime)


@lru_cache(16)
def _last_data_before(path: Path, end: int, modified: float) -> int:
    """Search back from `end` for the end of the data. A log is opened many times, so it is kept."""
    zeros = bytes(ZERO_BLOCK)
    with path.open("rb") as file:
        while end:
            start = file.seek(max(end - ZERO_BLOCK, 0))
            if not zeros.startswith(block := file.read(end - start)):
                return start + len(block.rstrip(b"\0"))
            end = start
    return 0


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
