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
from playshard.review.view.verdict_marks import Mark, Marks


class Sections:
    """The report's sections, made in a process that slows no frame and can be ended at once."""

    def __init__(self, path: Path, source: ClipSource) -> None:
        self._path, self._source, self._lock = path, source, threading.Lock()
        self._executor = LocalExecutor(1)
        self._job: tuple[str, Future[Any]] | None = None  # with the edition that it is of
        self.marks = Marks()  # from the sections that were made last

    def get(self) -> dict[str, Any] | None:
        """Return the sections' data, or None while they are being made.

        This starts making them if they are missing or out of date.
        """
        if (edition := self._source.edition()) is None:
            return None
        with self._lock:
            if not self._job or self._job[0] != edition:
                self._source.check_inside()
                self.close()
                self._executor = LocalExecutor(1)
                self._job = edition, self._executor.submit(sections, self._path)
            if not (future := self._job[1]).done():
                return None
            self.close()
            self._source.use_new_scans()
            if isinstance(made := future.result(), PlayshardError):
                self._job = None  # What failed may be mended by the time the page is reloaded.
                raise made
            verdicts = made["alignment"]["recordings"]
            for one in verdicts:
                one["listedAs"] = self._source.listed_as(one["name"])
            self.marks = Marks(edition, _marks(verdicts))
        return dict(made)

    def close(self) -> None:
        self._executor.close()


def _marks(verdicts: list[dict[str, Any]]) -> dict[str, Mark]:
    """Return a mark for each recording whose log is wrong or doubtful."""
    return {
        one["listedAs"]: Mark(one["verdict"], wrong=one["aligned"] is False)
        for one in verdicts
        if one["aligned"] is False or one["doubtful"]
    }
