"""Make the report's sections for the viewer in the background.

They take seconds, so the page asks for them after the list.
"""

import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from playshard.errors import PlayshardError
from playshard.executors.local import LocalExecutor
from playshard.review.report.run import sections
from playshard.review.view.source import ClipSource


class Sections:
    """The report's sections, made in a process that slows no frame and can be ended at once."""

    def __init__(self, path: Path, source: ClipSource) -> None:
        self._path, self._source, self._lock = path, source, threading.Lock()
        self._executor = LocalExecutor(1)
        self._job: tuple[str, Future[Any]] | None = None  # with the edition that it is of

    def get(self) -> dict[str, Any] | None:
        """Return the sections' data, or None while they are being made.

        This starts making them if they are missing or out of date.
        """
        edition = self._source.edition()
        with self._lock:
            if not self._job or self._job[0] != edition:
                self._source.check_inside()
                self.close()
                self._executor = LocalExecutor(1)
                self._job = edition, self._executor.submit(sections, self._path)
            if not (future := self._job[1]).done():
                return None
            self.close()
            self._source.look_again()
            if isinstance(made := future.result(), PlayshardError):
                self._job = None  # What failed may be mended by the time the page is reloaded.
                raise made
        return dict(made)

    def close(self) -> None:
        self._executor.close()
