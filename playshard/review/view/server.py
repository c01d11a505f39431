"""Start the viewer's server on this machine, and stop it again."""

import atexit
import errno
import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from flask import Flask
from waitress import create_server, wasyncore

from playshard.errors import UsageError
from playshard.folders import Holds, holds
from playshard.locations import is_remote
from playshard.results import Result
from playshard.review.view.app import viewer_app
from playshard.review.view.dataset_clips import DatasetClips
from playshard.review.view.frames import OpenClips
from playshard.review.view.guard import HOST
from playshard.review.view.recording_clips import RecordingClips
from playshard.review.view.sections import Sections
from playshard.review.view.study_app import study_app
from playshard.review.view.study_review import StudyReview
from playshard.studies.run import Study

# A browser makes six requests at a time.
THREADS = 8
# The largest request ticks every phrase of a study.
MAX_BODY_BYTES = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Viewer(Result):
    """A running viewer. It serves until `close`, or the end of its `with` block or the program."""

    url: str
    private: bool  # it shows recordings, with any names on screen
    _running: ExitStack = field(repr=False)

    def __post_init__(self) -> None:
        # This also keeps it serving when the caller holds on to nothing but its address.
        atexit.register(self._running.close)

    def close(self) -> None:
        atexit.unregister(self._running.close)
        self._running.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _repr_html_(self) -> str:
        """Return the link that a notebook shows."""
        return f'<a href="{self.url}" target="_blank">{self.url}</a>'


def view(path: Path, port: int) -> Viewer:
    """Start serving the viewer for a dataset or recordings. With port 0, a free one is chosen."""
    path = path if is_remote(path) else path.absolute()  # A notebook may change its folder.
    with ExitStack() as running:
        source = DatasetClips(path) if holds(path, Holds.DATASET) else RecordingClips(path)
        running.callback(source.close)
        listener = running.enter_context(_listen(port))
        clips = running.enter_context(closing(OpenClips(source)))
        sections = running.enter_context(closing(Sections(path, source)))
        running.enter_context(_serving(viewer_app(path, source, clips, sections), listener))
        return Viewer(
            url=_url_of(listener),
            private=isinstance(source, RecordingClips),
            _running=running.pop_all(),
        )


def review_study(study: Study, port: int) -> Viewer:
    """Start serving the page on which a study's screens and words are chosen."""
    with ExitStack() as running:
        listener = running.enter_context(_listen(port))
        running.enter_context(_serving(study_app(StudyReview(study)), listener))
        return Viewer(url=_url_of(listener), private=True, _running=running.pop_all())


def _url_of(listener: socket.socket) -> str:
    return f"http://{HOST}:{listener.getsockname()[1]}/"


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        is_busy = error.errno == errno.EADDRINUSE
        cause = "another program is using it" if is_busy else os.strerror(error.errno or 0).lower()
        remedy = "Give another, or leave --port out to get a free one."
        raise UsageError(f"--port {port}", cause, remedy) from None


@contextmanager
def _serving(app: Flask, listener: socket.socket) -> Iterator[None]:
    """Serve the app in a background thread for the length of the `with` block.

    Waitress's own loop ends only with Ctrl-C, so the thread runs the loop step by step.
    """
    channels: dict[int, Any] = {}
    stop = threading.Event()
    # It warns whenever a request waits for a thread, which a busy machine makes usual.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        app, channels, sockets=[listener], threads=THREADS, max_request_body_size=MAX_BODY_BYTES
    )

    def serve() -> None:
        while not stop.is_set():
            wasyncore.loop(timeout=1, use_poll=True, map=channels, count=1)

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown()
        stop.set()
        server.pull_trigger()
        thread.join()
        wasyncore.close_all(channels)
