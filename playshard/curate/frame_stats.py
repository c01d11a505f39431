"""The frame statistics of recordings, and measuring those that are missing."""

from collections.abc import Sequence

from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.media.frame_stats import FrameStatsMeter
from playshard.media.reader import Video
from playshard.progress import progress
from playshard.recordings.entry import Entry
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.scans import (
    frame_stats_path,
    is_made,
    read_frame_stats,
    write_frame_stats,
)
from playshard.schemas.frame_stats import FrameStats
from playshard.schemas.time import MILLISECOND


def frame_stats_of(folder: RecordingFolder, view: int) -> FrameStats:
    """One row for each frame in the view's table."""
    times, path = folder.frames(view).video_time, frame_stats_path(folder.path, view)
    stats = read_frame_stats(path) if is_made(path) else None
    # A recording that was measured while it was still being made has grown since.
    if stats is None or stats.video_time[-1] < times[-1] - MILLISECOND:
        stats = _measure(folder, view)
    return stats.at(times)


def measure_missing_stats(entries: Sequence[Entry], workers: Workers) -> dict[str, PlayshardError]:
    """Returns the recordings that could not be looked at, by id."""
    missing = [
        entry
        for entry in entries
        if not all(is_made(frame_stats_path(entry.path, view)) for view in range(entry.form.views))
    ]
    failed = {}
    with progress("Looking at frames", sum(entry.frames for entry in missing)) as advance:
        for entry, fault in run_jobs(_measure_all, missing, workers):
            if fault:
                failed[entry.id] = fault
            advance(entry.frames)
    return failed


def _measure_all(entry: Entry) -> None:
    folder = entry.open()
    for view in range(entry.form.views):
        _measure(folder, view)


def _measure(folder: RecordingFolder, view: int) -> FrameStats:
    meter, times = FrameStatsMeter(), folder.frames(view).video_time
    for time, picture in zip(times.tolist(), Video(folder.video(view)).at(times), strict=True):
        meter.add(time, picture)
    write_frame_stats(frame_stats_path(folder.path, view), stats := meter.stats())
    return stats
