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
from playshard.schemas.scans import Find, Looks
from playshard.schemas.store import RecordingFolder
from playshard.schemas.time import SECOND, Nanos
from playshard.workers import run_jobs

# A piece of the text scan. Each reads the whole HUD anew, and each can go to another worker.
PIECE: Nanos = 25 * SECOND


@dataclass(frozen=True)
class Scan:
    folder: RecordingFolder
    view: int
    span: tuple[Nanos, Nanos] | None  # of a piece of the text scan; None for the looks

    @property
    def path(self) -> Path:
        if self.span:
            return scans.finds_path(self.folder.path, self.view, *self.span)
        return scans.looks_path(self.folder.path, self.view)

    @property
    def seconds(self) -> float:
        view = self.folder.recording.views[self.view]
        return (self.span[1] - self.span[0]) / SECOND if self.span else view.frames / view.fps


def look_scans(folder: RecordingFolder) -> Iterator[Scan]:
    return (Scan(folder, view, None) for view in range(len(folder.recording.views)))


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


def make_missing(task: str, wanted: Sequence[Scan], workers: int) -> dict[Path, PlayshardError]:
    """Returns the recordings that could not be scanned."""
    missing, failed = [scan for scan in wanted if not scan.path.exists()], {}
    with progress(task, round(sum(scan.seconds for scan in missing)), "s") as advance:
        for scan, fault in run_jobs(_make, missing, max(1, min(workers, len(missing)))):
            if fault:
                failed[scan.folder.path] = fault
            advance(scan.seconds)
    return failed


def _make(scan: Scan) -> None:
    if scan.span is None:
        _look(scan.folder, scan.view)
        return
    video, times = Video(scan.folder.video(scan.view)), scan.folder.frames(scan.view).video_time
    ocr = open_ocr("rapidocr", threads=1)
    scans.write_finds(scan.path, scan_text(video, times, *scan.span, ocr, may_be_personal))


def _look(folder: RecordingFolder, view: int) -> Looks:
    taker, times = LookTaker(), folder.frames(view).video_time
    for time, picture in zip(times.tolist(), Video(folder.video(view)).at(times), strict=True):
        taker.add(time, picture)
    scans.write_looks(scans.looks_path(folder.path, view), looks := taker.looks())
    return looks
