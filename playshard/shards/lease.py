"""One writer at a time: a file lock on a disk, and in a bucket an object that is kept fresh."""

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
    """Yields a check to make before each step that a second writer must not share."""
    remedy = "Wait until that one has ended; if its machine died, for three minutes."
    taken = PlayshardError(subject, "another playshard command is writing to it", remedy)
    if is_remote(lock):
        with _lease(lock, taken) as check:
            yield check
        return
    try:
        held = FileLock(lock).acquire(blocking=False)
    except Timeout:
        raise taken from None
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
    """A stale lease is not deleted but succeeded, under a name that only one writer can create."""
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
    """Each lease with its holder, from the first to the present one, and then the next name."""
    chain = [(lock, _holder(lock))]
    while holder := chain[-1][1]:
        path = lock.with_name(f"{lock.name}-{holder['token']}")
        chain.append((path, _holder(path)))
    return chain


def _holder(lock: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(lock.read_bytes()))
    except FileNotFoundError:
        return {}


def _machine() -> int:
    """A number, since no host's name may enter a dataset's folder."""
    return zlib.crc32(f"{socket.gethostname()}{uuid.getnode()}".encode())
