"""Allow one writer at a time: by a file lock on a disk, and by a renewed lease in a bucket."""

import json
import os
import socket
import threading
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import psutil
from filelock import FileLock, Timeout

from playshard.errors import PlayshardError
from playshard.locations import file_system, is_remote

# A lease outlasts the retries of an outage and the usual error of two machines' clocks.
RENEW_SECONDS, LEASE_SECONDS = 20, 180


@contextmanager
def sole_writer(lock: Path, subject: Path) -> Iterator[Callable[[], None]]:
    """Hold the lock on `subject` for the `with` block. Raise if another command has it.

    Yield a function that raises if the lock has been lost since. Call it before each step that a
    second writer must not share.
    """
    cause = "another playshard command is writing to it"
    if is_remote(lock):
        remedy = "Wait until that one has ended; if its machine died, for three minutes."
        with _lease(lock, PlayshardError(subject, cause, remedy)) as check:
            yield check
        return
    try:
        held = FileLock(lock).acquire(blocking=False)
    except Timeout:
        raise PlayshardError(subject, cause, "Wait until that one has ended.") from None
    try:
        with held:
            try:
                yield lambda: None
            finally:
                # While it is held, so that it is nobody else's. Windows refuses that.
                with suppress(PermissionError):
                    lock.unlink(missing_ok=True)
    finally:
        if os.name == "nt":
            with suppress(OSError):  # It fails if another writer has taken it since.
                lock.unlink()


@contextmanager
def _lease(lock: Path, taken: PlayshardError) -> Iterator[Callable[[], None]]:
    """Hold and renew a lease in a bucket, and yield a function that raises if it is lost.

    A stale lease is not deleted. The next one follows it, under a name that only one writer can
    create.
    """
    mine = {"token": uuid.uuid4().hex, "machine": _machine(), "pid": os.getpid()}
    ended = threading.Event()
    *before, (own, _) = _lease_chain(lock)
    if before:
        _, holder = before[-1]
        dead = holder["machine"] == mine["machine"] and not psutil.pid_exists(holder["pid"])
        if not dead and holder["until"] > time.time():
            raise taken

    def write(mode: str) -> None:
        data = json.dumps(mine | {"until": time.time() + LEASE_SECONDS}).encode()
        file_system(own).pipe_file(cast(Any, own).path, data, mode=mode)

    def holds() -> bool:
        return [holder["token"] for _, holder in _lease_chain(lock)[-2:-1]] == [mine["token"]]

    def check() -> None:
        if not holds():
            raise taken

    def renew() -> None:
        while not ended.wait(RENEW_SECONDS):
            with suppress(Exception):  # The next check finds out whether the lease was lost.
                check()
                write("overwrite")

    with suppress(FileExistsError):
        write("create")
    check()
    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield check
    finally:
        ended.set()
        renewer.join()
        if holds():
            for path, _ in _lease_chain(lock)[:-1]:
                path.unlink(missing_ok=True)


def _lease_chain(lock: Path) -> list[tuple[Path, dict[str, Any]]]:
    """Return each lease's file and holder, oldest first, and last the next free name."""
    chain = [(lock, _holder(lock))]
    while holder := chain[-1][1]:
        path = lock.with_name(f"{lock.name}-{holder['token']}")
        chain.append((path, _holder(path)))
    return chain


def _holder(lock: Path) -> dict[str, Any]:
    """Read who holds a lease. Return an empty dictionary if it does not exist."""
    try:
        return dict(json.loads(lock.read_bytes()))
    except FileNotFoundError:
        return {}


def _machine() -> int:
    """Return a number that identifies this machine, since no host name may enter a dataset."""
    return zlib.crc32(f"{socket.gethostname()}{uuid.getnode()}".encode())
