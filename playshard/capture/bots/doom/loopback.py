"""Give a match's engines a network of their own, since ViZDoom listens on every interface."""

import logging
import shlex
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from playshard.capture.bots.program_folder import ProgramFolder

logger = logging.getLogger(__name__)

# Runs in a new network namespace: switches its loopback on (SIOCSIFFLAGS), and keeps it alive.
KEEPER = """
import fcntl, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
print("up", flush=True)
sys.stdin.read()
"""


def free_port() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def confined(program: Path, programs: ProgramFolder) -> Iterator[Path]:
    """Yield a launcher for `program`, all of whose runs share a network that has only a loopback.

    If the system gives no network namespace, warn and yield `program` itself.
    """
    command = ["unshare", "--map-root-user", "--net", sys.executable, "-IS", "-c", KEEPER]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    try:
        keeper = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=nowhere, env=programs.environment
        )
    except OSError:
        _warn()
        yield program
        return
    with keeper:
        assert keeper.stdout
        if not keeper.stdout.readline():
            _warn()
            yield program
            return
        enter = f"nsenter --target {keeper.pid} --user --net --preserve-credentials"
        launcher = programs.folder / program.name
        launcher.write_text(f'#!/bin/sh\nexec {enter} {shlex.quote(str(program))} "$@"\n')
        launcher.chmod(0o700)
        yield launcher


@cache
def _warn() -> None:
    logger.warning(
        "this system gives no private network namespace. The match's traffic stays on "
        "127.0.0.1, but ViZDoom opens its UDP ports on every interface; keep a firewall on."
    )
