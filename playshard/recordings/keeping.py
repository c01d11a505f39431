"""The stretches of a recording that its user has told the filters to keep.

A user gives seconds from the recording's first frame. They are stored on the video's clock, which
stays the same when the video is synced or given other labels.
"""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from playshard.arrays import Flags
from playshard.errors import PlayshardError, UsageError
from playshard.recordings.folder import RecordingFolder
from playshard.runs import runs_of
from playshard.schemas.recording import Stretches, View
from playshard.schemas.tables import Frames
from playshard.schemas.time import SECOND

SECONDS = r"\s*(\d+\.?\d*|\.\d+)\s*"
# `info` prints whole milliseconds, and its figures must name the same frames again.
ROUNDING_SECONDS = 0.0005


class Keep(NamedTuple):
    """A request to keep the frames from `start` up to `stop`, in seconds from the first."""

    start: float
    stop: float

    @classmethod
    def parse(cls, text: str) -> "Keep | None":
        """Read START-END or `all`. `none`, which undoes all earlier ones, gives None."""
        word = text.strip().lower()
        if word in ("all", "none"):
            return cls(0, math.inf) if word == "all" else None
        found = re.fullmatch(f"{SECONDS}-{SECONDS}", word)
        if not found or float(found[1]) >= float(found[2]):
            remedy = "Give seconds from the first frame, as in 12.5-20, or all, or none to undo."
            raise UsageError(f"--keep {text}", "not a stretch from a start to a later end", remedy)
        return cls(float(found[1]), float(found[2]))


def kept_frames(view: View, frames: Frames) -> Flags:
    """Flag the frames of a view that the filters must not leave out."""
    kept = np.zeros(len(frames), bool)
    for stretch in view.keep:
        kept[slice(*np.searchsorted(frames.video_time, stretch))] = True
    return kept


def with_requests(folder: RecordingFolder, view: int, requests: Iterable[Keep | None]) -> Stretches:
    """Return what a view keeps after these requests, which are applied in order."""
    frames = folder.frames(view)
    kept = kept_frames(folder.recording.views[view], frames)
    seconds = (frames.time - folder.frames(0).time[:1]) / SECOND + ROUNDING_SECONDS
    for request in requests:
        if request is None:
            kept[:] = False
        elif (inside := (seconds >= request.start) & (seconds < request.stop)).any():
            kept |= inside
        else:
            cause = f"it has no frame from {request.start:g} to {request.stop:g} s"
            remedy = f"Give --keep a stretch of its {seconds.max(initial=0):.1f} s."
            raise PlayshardError(folder.path, cause, remedy)
    times = frames.video_time.tolist()
    return tuple((times[start], times[stop - 1] + 1) for start, stop in runs_of(kept))


def kept_seconds(folder: RecordingFolder, view: int) -> str:
    """Return the stretches that a view keeps, written as `tag --keep` takes them."""
    own, frames = folder.recording.views[view], folder.frames(view)
    kept = kept_frames(own, frames)
    if kept.all():
        return "all"
    seconds = (frames.time - folder.frames(0).time[0]).clip(0) / SECOND
    edges = np.append(seconds, seconds[-1] + 1 / own.fps).round(3)
    return ",".join(f"{start:.10g}-{stop:.10g}" for start, stop in edges[runs_of(kept)])
