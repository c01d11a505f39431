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
from playshard.places import file_system, is_remote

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
    with held:
        yield lambda: None


@contextmanager
def _lease(lock: Path, taken: PlayshardError) -> Iterator[Callable[[], None]]:
    mine = {"token": uuid.uuid4().hex, "machine": _machine(), "pid": os.getpid()}
    ended = threading.Event()

    def write(mode: str) -> None:
        data = json.dumps(mine | {"until": time.time() + LEASE_SECONDS}).encode()
        file_system(lock).pipe_file(cast(Any, lock).path, data, mode=mode)

    def check() -> None:
        if _holder(lock).get("token") != mine["token"]:
            raise taken

    def renew() -> None:
        while not ended.wait(RENEW_SECONDS):
            with suppress(Exception):  # The next check finds out whether the lease was lost.
                check()
                write("overwrite")

    if holder := _holder(lock):
        dead = holder["machine"] == mine["machine"] and not psutil.pid_exists(holder["pid"])
        if not dead and holder["until"] > time.time():
            raise taken
        lock.unlink(missing_ok=True)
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
        if _holder(lock).get("token") == mine["token"]:
            lock.unlink(missing_ok=True)


def _holder(lock: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(lock.read_bytes()))
    except FileNotFoundError:
        return {}


def _machine() -> int:
    """A number, since no host's name may enter a dataset's folder."""
    return zlib.crc32(f"{socket.gethostname()}{uuid.getnode()}".encode())
