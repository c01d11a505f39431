"""Borrowing the user's OBS for one recording."""

import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from playshard.capture.record.obs.client import (
    DEFAULT_PORT,
    LOOPBACK,
    PATIENCE_SECONDS,
    Client,
    connect,
    password_from_environment,
)
from playshard.capture.record.obs.feed import ObsFeed
from playshard.capture.record.obs.restore import (
    require_idle,
    restore,
    restore_running,
    sole_user,
    write_note,
)
from playshard.capture.record.obs.scene import make_profile, make_scene, place_items
from playshard.capture.record.obs.sources import ObsSource
from playshard.capture.record.obs.watchdog import watching
from playshard.errors import PlayshardError
from playshard.schemas.geometry import Box
from playshard.schemas.time import exact_rate


def try_obs(port: int = DEFAULT_PORT) -> str:
    """The version of a usable OBS, or else an error. It changes nothing and never prompts."""
    with connect(port, password_from_environment) as client:
        return client.version


@contextmanager
def open_obs(port: int) -> Iterator[Client]:
    """An OBS that is idle, in the user's own set-up, and used by no other playshard."""
    with connect(port) as client, sole_user(port):
        restore_running(client)
        require_idle(client)
        yield client


@contextmanager
def open_feed(
    client: Client,
    sources: Sequence[ObsSource],
    box: Box,
    fps: float,
    look: Callable[[], Box | None],
    stopped: Callable[[], bool],
) -> Iterator[ObsFeed]:
    """OBS records the game at `box` within the block, and is as it was afterwards."""
    require_idle(client)  # The game may have taken long to come to the front.
    with ExitStack() as sockets, watching(client) as watchdog:
        listener = sockets.enter_context(socket.create_server((LOOPBACK, 0)))
        watchdog.share(listener)
        write_note(client)
        try:
            scene = make_scene(client, sources, box, stopped)
            require_idle(client)  # And so may its picture, to reach OBS.
            make_profile(client, scene.canvas, exact_rate(fps), listener.getsockname()[1])
            place_items(client, scene)
            client.call("StartRecord")
            link = sockets.enter_context(_accept(listener))
            watchdog.share(link)
            with closing(ObsFeed(client, scene, exact_rate(fps), link, look)) as feed:
                yield feed
        finally:
            restore(client.port, client.password)


def _accept(listener: socket.socket) -> socket.socket:
    listener.settimeout(PATIENCE_SECONDS)
    try:
        return listener.accept()[0]
    except TimeoutError:
        remedy = "Look for its message in its window or its log."
        raise PlayshardError("OBS", "it does not start to record", remedy) from None
