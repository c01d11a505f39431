"""The scans that a build needs of each recording, and making those that are missing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from playshard.curate.words import may_be_personal
from playshard.errors import PlayshardError
from playshard.extract.ocr import open_ocr
from playshard.extract.text_scan import scan_text
from playshard.media.looks import LookTaker
from playshard.media.reader import Video
from playshard.progress import progress
from playshard.schemas import scans
from playshard.schemas.entry import Entry
from playshard.schemas.scans import Find, Looks
from playshard.schemas.store import RecordingFolder
from playshard.schemas.time import SECOND, Nanos
from playshard.workers import Workers, run_jobs

# A piece of the text scan. Each reads the whole HUD anew, and each can go to another worker.
PIECE: Nanos = 25 * SECOND


@dataclass(frozen=True)
class Scan:
    """A piece of one view's text scan."""

    folder: RecordingFolder
    view: int
    span: tuple[Nanos, Nanos]

    @property
    def subject(self) -> Path:
        return self.folder.path

    @property
    def path(self) -> Path:
        return scans.finds_path(self.folder.path, self.view, *self.span)


def text_scans(folder: RecordingFolder, view: int) -> Iterator[Scan]:
    first, last = folder.frames(view).video_time[[0, -1]].tolist()
    edges = np.linspace(first, last, (last - first) // PIECE + 2).round().astype(int).tolist()
    return (Scan(folder, view, span) for span in pairwise(edges))


def looks_of(folder: RecordingFolder, view: int) -> Looks:
    """One row for each frame in the view's table."""
    times = folder.frames(view).video_time
    looks = scans.read_looks(scans.looks_path(folder.path, view))
    # A recording that was scanned while it was still being made has grown since.
    return (
        looks if looks.video_time[-1] >= times[-1] - SECOND // 1000 else _look(folder, view)
    ).at(times)


def finds_of(folder: RecordingFolder, view: int) -> list[Find]:
    return [find for scan in text_scans(folder, view) for find in scans.read_finds(scan.path)]


def make_looks(entries: Sequence[Entry], workers: Workers) -> dict[str, PlayshardError]:
    """Returns the recordings that could not be looked at, by id."""
    missing = [
        entry
        for entry in entries
        if not all(
            scans.is_made(scans.looks_path(entry.path, view)) for view in range(entry.form.views)
        )
    ]
    failed = {}
    with progress("Looking at frames", sum(entry.frames for entry in missing)) as advance:
        for entry, fault in run_jobs(_look_at_all, missing, workers):
            if fault:
                failed[entry.id] = fault
            advance(entry.frames)
    return failed


def make_finds(entries: Sequence[Entry], workers: Workers) -> dict[str, PlayshardError]:
    """Scan the views that no profile covers. Returns the recordings that failed, by id."""
    entries, failed = [entry for entry in entries if entry.form.unprofiled], {}

    def missing() -> Iterator[Scan]:
        for entry in entries:
            try:
                folder = entry.open()
                pieces = [s for view in entry.form.unprofiled for s in text_scans(folder, view)]
            except PlayshardError as error:
                failed[entry.id] = error
                continue
            for scan in pieces:
                shares[scan.path] = entry.frames / len(pieces)
                if scans.is_made(scan.path):
                    advance(shares.pop(scan.path))
                else:
                    yield scan

    shares: dict[Path, float] = {}
    with progress("Scanning for names", sum(entry.frames for entry in entries)) as advance:
        for scan, fault in run_jobs(_find, missing(), workers):
            if fault:
                failed[scan.folder.recording.id] = fault
            advance(shares.pop(scan.path))
    return failed


def _find(scan: Scan) -> None:
    video, times = Video(scan.folder.video(scan.view)), scan.folder.frames(scan.view).video_time
    ocr = open_ocr("rapidocr", threads=1)
    scans.write_finds(scan.path, scan_text(video, times, *scan.span, ocr, may_be_personal))


def _look_at_all(entry: Entry) -> None:
    for view in range(entry.form.views):
        _look(entry.open(), view)


def _look(folder: RecordingFolder, view: int) -> Looks:
    taker, times = LookTaker(), folder.frames(view).video_time
    for time, picture in zip(times.tolist(), Video(folder.video(view)).at(times), strict=True):
        taker.add(time, picture)
    scans.write_looks(scans.looks_path(folder.path, view), looks := taker.looks())
    return looks
