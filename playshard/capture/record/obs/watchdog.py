"""A small process that restores OBS if the recorder is killed.

It also shares the recorder's sockets. If OBS found them closed, it would show an error and wait
for a click.
"""

import base64
import json
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from playshard.capture.record.obs.client import PASSWORD_VARIABLE, Client
from playshard.capture.record.obs.restore import restore, sole_user
from playshard.errors import PlayshardError

# What the recorder asked of OBS last may take this long to show.
SETTLE_SECONDS = 1


class Watchdog:
    """The recorder's handle on the watchdog process."""

    def __init__(self, process: "subprocess.Popen[bytes]", channel: socket.socket) -> None:
        assert process.stdin and process.stdout
        self._orders, self._channel = process.stdin, channel
        # On Windows, the process that was started may be only the launcher of the interpreter.
        if not (pid := process.stdout.readline()):
            raise PlayshardError("OBS", "its watchdog does not start", "Install playshard again.")
        self._pid = int(pid)

    def tell(self, order: object) -> None:
        """Send the watchdog one value as a line of JSON. None dismisses it."""
        with suppress(OSError):  # Somebody has ended it. The note is still there.
            os.write(self._orders.fileno(), json.dumps(order).encode() + b"\n")

    def share(self, link: socket.socket) -> None:
        """Give the watchdog a copy of a socket, so that it stays open if the recorder is killed."""
        with suppress(OSError):
            if sys.platform == "win32":
                self.tell(base64.b64encode(link.share(self._pid)).decode())
            else:
                socket.send_fds(self._channel, [b"."], [link.fileno()])
                self.tell("")


@contextmanager
def watching(client: Client) -> Iterator[Watchdog]:
    """Run a watchdog process that restores OBS if this process dies within the block."""
    ours, theirs = socket.socketpair()
    # It finds its modules where this process does, and the password goes by the pipe alone.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), PASSWORD_VARIABLE: ""}
    command = [sys.executable, "-P", "-m", __name__, str(client.port), str(theirs.fileno())]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    if sys.platform == "win32":
        flags, inherited = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP, []
    else:
        flags, inherited = 0, [theirs.fileno()]
    with (
        ours,
        theirs,
        subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=nowhere,
            env=environment,
            pass_fds=inherited,
            creationflags=flags,
            start_new_session=True,
        ) as process,
    ):
        watchdog = Watchdog(process, ours)
        watchdog.tell(client.password)
        try:
            yield watchdog
        finally:
            watchdog.tell(None)


def drain(link: socket.socket) -> None:
    """Read and discard what OBS still sends, on a thread.

    OBS cannot stop while it waits to write.
    """

    def read() -> None:
        with suppress(OSError):
            while link.recv(1 << 20):
                pass

    threading.Thread(target=read, daemon=True).start()


def _accept(listener: socket.socket) -> None:
    with suppress(OSError):
        drain(listener.accept()[0])


def _receive(order: str, channel: int) -> socket.socket:
    """Return the socket that the recorder has shared through `Watchdog.share`."""
    if sys.platform == "win32":
        return socket.fromshare(base64.b64decode(order))
    with socket.socket(fileno=os.dup(channel)) as source:
        return socket.socket(fileno=socket.recv_fds(source, 1, 1)[1][0])


def _watch(port: int, channel: int) -> None:
    """Wait in the watchdog process for the recorder to end, and restore OBS unless it dismissed us.

    Standard input brings the password, the listening socket and the connection, and then None to
    dismiss.
    """
    print(os.getpid(), flush=True)
    orders = map(json.loads, sys.stdin)
    password, links = next(orders), []
    for order in orders:
        if order is None:
            return
        links.append(_receive(order, channel))
    if links:
        links[-1].setblocking(True)
        reader = _accept if len(links) == 1 else drain
        threading.Thread(target=reader, args=[links[-1]], daemon=True).start()
    with sole_user(port):
        time.sleep(SETTLE_SECONDS)
        restore(port, password)


if __name__ == "__main__":
    _watch(*map(int, sys.argv[1:]))
