"""Letting the commands on one machine take turns at a recording or a dataset."""

import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from playshard.locations import is_remote

# Each purpose has so many lock files. They are never deleted, so nobody can lock one that is gone.
LOCKS = 4096


@contextmanager
def turn_at(path: Path, purpose: str) -> Iterator[None]:
    """Wait until no other command is at this path for the same purpose, and keep them waiting.

    The lock lies in the user's cache folder. Where that cannot be written, nobody waits.
    """
    number = zlib.crc32(ascii(path if is_remote(path) else path.resolve()).encode()) % LOCKS
    folder = user_cache_path("playshard", appauthor=False) / "locks"
    with ExitStack() as held:
        with suppress(OSError):
            held.enter_context(FileLock(folder / f"{purpose}-{number}"))
        yield
