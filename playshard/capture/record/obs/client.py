"""Send requests to the OBS on this machine, by version 5 of the obs-websocket protocol."""

import base64
import getpass
import hashlib
import json
import logging
import os
import socket
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from enum import IntEnum
from typing import Any, TypeAlias

from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync import client as websocket

from playshard.errors import PlayshardError, UsageError

LOOPBACK, DEFAULT_PORT = "127.0.0.1", 4455
PASSWORD_VARIABLE = "PLAYSHARD_OBS_PASSWORD"
# The first version with obs-websocket 5 built in.
OLDEST_VERSION = 28

# OBS greets at once. obs-websocket 4 waits for the client to speak.
GREETING_SECONDS = 5
# A large scene collection takes OBS this long to load.
PATIENCE_SECONDS = 30
POLL_SECONDS = 0.05

SERVER_SETTINGS = "Tools > WebSocket Server Settings"
SET_PASSWORD = f"Set {PASSWORD_VARIABLE} to the one under {SERVER_SETTINGS} > Show Connect Info."
UPDATE = f"Install OBS {OLDEST_VERSION} or later from obsproject.com."

WRONG_PASSWORD = 4009  # the code with which OBS closes the connection
SERIAL_FRAME = 1  # a batch that runs on the graphics thread, just before a frame is captured

Fields: TypeAlias = dict[str, Any]

# At its debug level, the library would log the answer to the password's challenge.
_SILENT = logging.Logger(__name__, logging.CRITICAL)


class Op(IntEnum):
    """The protocol's codes for the kinds of message that we use."""

    HELLO = 0
    IDENTIFY = 1
    REQUEST = 6
    BATCH = 8


class Code(IntEnum):
    """The statuses of a refused request that we act on."""

    NOT_READY = 207
    OUTPUT_RUNNING = 500


class GoneError(PlayshardError):
    """No OBS answers at the port, or it has ended."""


class NoPasswordError(UsageError):
    """OBS asks for a password, and none was given."""

    def __init__(self) -> None:
        super().__init__("OBS", "it asks for a password", SET_PASSWORD)


class RefusedError(PlayshardError):
    """OBS refused a request. `code` is the protocol's status."""

    def __init__(self, answer: Fields) -> None:
        status = answer["requestStatus"]
        self.code: int = status["code"]
        cause = f"it refused {answer['requestType']} ({status.get('comment', self.code)})"
        super().__init__("OBS", cause, "Start the command again, and leave OBS alone meanwhile.")


class Client:
    """A connection to OBS, for one thread at a time."""

    def __init__(self, connection: websocket.ClientConnection, port: int) -> None:
        self._connection, self.port = connection, port
        self.password = self.version = ""

    def call(self, request: str, **fields: Any) -> Fields:
        """Send a request and return its answer's fields, retrying while OBS is not ready."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        message = {"requestType": request, "requestId": request, "requestData": fields}
        while True:
            answer = self._exchange(Op.REQUEST, message)
            if answer["requestStatus"]["result"]:
                return answer.get("responseData") or {}
            if answer["requestStatus"]["code"] != Code.NOT_READY or time.monotonic() > deadline:
                raise RefusedError(answer)
            time.sleep(POLL_SECONDS)

    def update_at_next_frame(self, settings: Mapping[str, Fields]) -> None:
        """Change the named inputs' settings, and wait until OBS begins a frame with them."""
        each = ({"inputName": name, "inputSettings": fields} for name, fields in settings.items())
        requests = [{"requestType": "SetInputSettings", "requestData": fields} for fields in each]
        batch = {"requestId": "update", "executionType": SERIAL_FRAME, "requests": requests}
        for answer in self._exchange(Op.BATCH, batch)["results"]:
            if not answer["requestStatus"]["result"]:
                raise RefusedError(answer)

    def parameter(self, section: str, name: str) -> object:
        """Return one setting of OBS's current profile."""
        where = {"parameterCategory": section, "parameterName": name}
        return self.call("GetProfileParameter", **where)["parameterValue"]

    def set_parameters(self, section: str, values: Fields) -> None:
        for name, value in values.items():
            where = {"parameterCategory": section, "parameterName": name}
            self.call("SetProfileParameter", **where, parameterValue=str(value))

    def identify(self, password: Callable[[], str]) -> None:
        """Answer OBS's greeting, with the password if it asks for one, and check its version."""
        try:
            greeting = json.loads(self._connection.recv(GREETING_SECONDS))
            hello = greeting["d"] if greeting["op"] == Op.HELLO else None
        except (TimeoutError, WebSocketException, ValueError, LookupError, TypeError):
            hello = None
        if hello is None:
            raise _stranger(self.port)
        identity: Fields = {"rpcVersion": 1, "eventSubscriptions": 0}
        if lock := hello.get("authentication"):
            self.password = password()
            secret = _digest(self.password + lock["salt"])
            identity["authentication"] = _digest(secret + lock["challenge"])
        self._exchange(Op.IDENTIFY, identity)
        self.version = self.call("GetVersion")["obsVersion"]
        if int(self.version.partition(".")[0]) < OLDEST_VERSION:
            raise UsageError("OBS", f"version {self.version} is too old", UPDATE)

    def _exchange(self, op: Op, data: Fields) -> Fields:
        """Send a message and return the next one, which is its answer: we get no events."""
        try:
            self._connection.send(json.dumps({"op": op, "d": data}))
            answer: Fields = json.loads(self._connection.recv(PATIENCE_SECONDS))["d"]
        except TimeoutError:
            raise _not_responding() from None
        except ConnectionClosed as closed:
            if closed.rcvd and closed.rcvd.code == WRONG_PASSWORD:
                raise UsageError("OBS", "it refused the password", SET_PASSWORD) from None
            raise GoneError("OBS", "it has ended", "Start it, and then the command.") from None
        return answer


def password_from_environment() -> str:
    if password := os.environ.get(PASSWORD_VARIABLE):
        return password
    raise NoPasswordError


def users_password() -> str:
    """Return OBS's password from the environment, or else prompt for it on a terminal."""
    if os.environ.get(PASSWORD_VARIABLE) or not (sys.stdin and sys.stdin.isatty()):
        return password_from_environment()
    return getpass.getpass(f"The password of OBS ({SERVER_SETTINGS} > Show Connect Info): ")


@contextmanager
def connect(port: int, password: Callable[[], str] = users_password) -> Iterator[Client]:
    """Connect and log in to the OBS at a local port.

    `password` is called only if OBS asks for one.
    """
    with ExitStack() as stack:
        try:
            # With a socket of our own, no proxy and no redirect can lead off this machine.
            link = stack.enter_context(socket.create_connection((LOOPBACK, port), GREETING_SECONDS))
        except OSError:
            remedy = (
                f"Start OBS ({OLDEST_VERSION} or later, from obsproject.com) and enable the server "
                f"under {SERVER_SETTINGS}. If it has another port, give --obs-port."
            )
            raise GoneError("OBS", f"nothing answers on port {port}", remedy) from None
        try:
            connection = stack.enter_context(
                websocket.connect(
                    f"ws://{LOOPBACK}:{port}",
                    sock=link,
                    proxy=None,
                    compression=None,
                    open_timeout=GREETING_SECONDS,
                    ping_interval=None,
                    close_timeout=1,
                    logger=_SILENT,
                )
            )
        except (OSError, ValueError, WebSocketException):
            raise _stranger(port) from None
        client = Client(connection, port)
        client.identify(password)
        yield client


def comes_true(condition: Callable[[], object], seconds: float) -> bool:
    """Poll `condition`, and return whether it became true within `seconds`."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True


def wait_until(done: Callable[[], object]) -> None:
    """Poll until `done` is true, and raise if OBS takes too long.

    OBS answers many requests before it has carried them out.
    """
    if not comes_true(done, PATIENCE_SECONDS):
        raise _not_responding()


def _not_responding() -> PlayshardError:
    return PlayshardError("OBS", "it does not respond", "Close any dialog in it, or restart it.")


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _stranger(port: int) -> GoneError:
    """Return the error for a port on which something other than a usable OBS answers."""
    cause = f"what answers on port {port} is another program, or an OBS that is too old"
    return GoneError("OBS", cause, f"{UPDATE} Give --obs-port the port under {SERVER_SETTINGS}.")
