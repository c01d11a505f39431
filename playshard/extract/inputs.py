"""The steps that extracting by HUD and by labeller share: finding inputs and running the jobs.

The user's paths go in. Out come the videos to work on, and then each one's recording or error.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from playshard.errors import PlayshardError, UsageError, reading
from playshard.executors import Workers, run_jobs
from playshard.executors.interface import attempt
from playshard.folders import Holds, holds
from playshard.progress import progress
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.intake import IncomingVideo, identify_videos
from playshard.recordings.search import find_recordings
from playshard.schemas.tables import Log

Job = TypeVar("Job")


class Input(NamedTuple):
    """One video to extract actions from."""

    path: Path
    source: RecordingFolder | None  # where a recording was given in place of a video
    video: IncomingVideo


@dataclass(frozen=True)
class Made:
    """The recording that one job wrote, with an error if its video was damaged."""

    path: Path
    damage: PlayshardError | None = None

    @classmethod
    def of(cls, folder: RecordingFolder, video: Path, damage: str | None) -> "Made":
        frames = folder.recording.views[0].frames
        remedy = f"Its {frames:,} readable frames are in {folder.path}; copy it again for the rest."
        return cls(folder.path, PlayshardError(video, damage, remedy) if damage else None)


def find_inputs(paths: Sequence[Path]) -> tuple[list[Input], list[PlayshardError]]:
    """Resolve paths of videos and recordings, and return the inputs and the failures."""
    sources: dict[Path, RecordingFolder | None] = {}
    inputs, failures = [], []
    for path in (found.absolute() for given in paths for found in _expanded(given)):
        if isinstance(source := attempt(_recording_at, path), PlayshardError):
            failures.append(source)
        else:
            sources[path] = source

    def video_of(path: Path) -> Path:
        recording = sources[path]
        return recording.video(0) if recording else path

    for path, video in identify_videos(list(sources), video_of):
        if isinstance(video, PlayshardError):
            failures.append(video)
        else:
            inputs.append(Input(path, sources[path], video))
    return inputs, failures


def run_extractions(
    work: Callable[[Job], Made], jobs: list[Job], root: Path, workers: Workers
) -> Iterator[Path | PlayshardError]:
    """Run the jobs, and yield the path of each recording made and the error of each failure.

    A damaged video yields both.
    """
    with progress("Extracting", len(jobs), "videos", show=len(jobs) > 1) as advance:
        for _, outcome in run_jobs(work, jobs, workers):
            advance(1)
            if isinstance(outcome, PlayshardError):
                yield outcome
                continue
            yield root / outcome.path.name
            if outcome.damage:
                yield outcome.damage


def with_series(windows: Iterable[Log], kept: Collection[str], added: Log) -> Iterator[Log]:
    """Yield the series named in `kept` from a log's windows, and then the `added` ones."""
    for window in windows:
        yield {name: series for name, series in window.items() if name in kept}
    yield added


def _expanded(path: Path) -> list[Path]:
    """Expand a folder of recordings to those that were not extracted or synced.

    Any other path is returned as it is.
    """
    try:
        if not path.is_dir() or holds(path, Holds.RECORDING):
            return [path]
        found = list(find_recordings([path]))
    except (UsageError, OSError):
        return [path]
    return [path for path in found if attempt(_is_derived, path) is not True]


def _is_derived(path: Path) -> bool:
    return RecordingFolder.open(path).recording.source in ("extract", "sync")


def _recording_at(path: Path) -> RecordingFolder | None:
    """Open the recording at `path`, or return None if it is none. It must have one view."""
    with reading(path):
        if not holds(path, Holds.RECORDING):
            return None
    source = RecordingFolder.open(path)
    if len(source.recording.views) > 1:
        remedy = "Extract each view's own recording, then sync them."
        raise PlayshardError(path, "it has several views", remedy)
    return source
