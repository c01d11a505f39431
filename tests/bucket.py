"""A real S3 server on loopback, which can be stopped for a while."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

from tests.support import need_module, wait_for

CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_DEFAULT_REGION": "us-east-1",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Gate:
    """Stands before the server, which keeps its objects only in memory. Shut, it is a stopped one:
    open connections break and new ones are refused."""

    def __init__(self, target):
        self._target, self.port, self._sockets = target, free_port(), []

    def open(self):
        self._sockets = [socket.create_server(("127.0.0.1", self.port))]
        threading.Thread(target=self._accept, args=(self._sockets,), daemon=True).start()

    def shut(self):
        for one in list(self._sockets):
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
            one.close()

    def _accept(self, sockets):
        with suppress(OSError):
            while True:
                pair = sockets[0].accept()[0], socket.create_connection(("127.0.0.1", self._target))
                sockets += pair
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    @staticmethod
    def _carry(source, target):
        with suppress(OSError), source:
            while data := source.recv(1 << 16):
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)


@contextmanager
def s3_server():
    """Yields its gate, and a file system that goes around the gate. The bucket is `s3://bucket`."""
    s3fs, _ = need_module("s3fs"), need_module("moto")
    port, quiet = free_port(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    gate, before = Gate(port), dict(os.environ)
    with subprocess.Popen(
        [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)], **quiet
    ) as server:
        try:
            wait_for(lambda: _listens(port))
            gate.open()
            os.environ.update(CREDENTIALS, AWS_ENDPOINT_URL=f"http://127.0.0.1:{gate.port}")
            direct = s3fs.S3FileSystem(
                endpoint_url=f"http://127.0.0.1:{port}", use_listings_cache=False
            )
            direct.mkdir("bucket")
            yield gate, direct
        finally:
            gate.shut()
            server.kill()
            os.environ.clear()
            os.environ.update(before)


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def objects(direct, prefix):
    return {key.removeprefix(f"{prefix}/"): direct.cat_file(key) for key in direct.find(prefix)}
