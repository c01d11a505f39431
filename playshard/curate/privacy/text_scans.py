"""Making the text scans that are missing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from playshard.curate.privacy.text_scan import scan_text
from playshard.curate.privacy.words import may_be_personal
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.extract.ocr import open_ocr
from playshard.media.reader import Video
from playshard.progress import progress
from playshard.recordings.entry import Entry
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.scans import (
    TextLine,
    is_made,
    read_text_lines,
    text_lines_path,
    write_text_lines,
)
from playshard.schemas.time import SECOND, Nanos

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
        return text_lines_path(self.folder.path, self.view, *self.span)


def text_scans(folder: RecordingFolder, view: int) -> Iterator[Scan]:
    first, last = folder.frames(view).video_time[[0, -1]].tolist()
    edges = np.linspace(first, last, (last - first) // PIECE + 2).round().astype(int).tolist()
    return (Scan(folder, view, span) for span in pairwise(edges))


def text_lines_of(folder: RecordingFolder, view: int) -> list[TextLine]:
    return [find for scan in text_scans(folder, view) for find in read_text_lines(scan.path)]


def scan_missing_text(entries: Sequence[Entry], workers: Workers) -> dict[str, PlayshardError]:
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
                if is_made(scan.path):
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
    write_text_lines(scan.path, scan_text(video, times, *scan.span, ocr, may_be_personal))
