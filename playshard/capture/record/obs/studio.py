"""Borrow the user's OBS for one recording: connect, set it up, take its frames, and put it back."""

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
    """Return the version of the OBS at this port, or raise if it cannot be used.

    It changes nothing, and never prompts for a password.
    """
    with connect(port, password_from_environment) as client:
        return client.version


@contextmanager
def open_obs(port: int) -> Iterator[Client]:
    """Connect to OBS, lock out other playshard commands, and undo what an earlier run left.

    Raises if OBS is streaming or recording.
    """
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
    """Have OBS capture the game at `box` within the block, and restore its set-up afterwards.

    `look` is passed to the feed. `stopped` says whether the user has given up waiting for a
    picture.
    """
    require_idle(client)  # The game may have taken long to come to the front.
    with ExitStack() as sockets, watching(client) as watchdog:
        listener = sockets.enter_context(socket.create_server((LOOPBACK, 0)))
        watchdog.share(listener)
        write_note(client)
        try:
            scene = make_scene(client, sources, box, stopped)
            require_idle(client)  # Its picture may have taken long to reach OBS.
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
