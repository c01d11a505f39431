"""Reading what views are synced by: a recording goes in, and its signals on each frame come out.

The signals are what all players see alike: a clock, a patch of pixels, and the dots on a minimap.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from playshard.arrays import Flags, Floats, Halves, Times
from playshard.extract.hud.colours import dot
from playshard.extract.maps.minimap import Minimap
from playshard.media.patches import Cutter, in_batches
from playshard.media.reader import Video
from playshard.progress import progress
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.geometry import Box
from playshard.schemas.profile import Hud
from playshard.schemas.tables import NO_ROWS
from playshard.schemas.time import SECOND

BATCH = 64
# Pixels are compared in blocks of two, at which a coloured clock is as sharp as a white one,
# or of more where that would give more numbers a frame than this.
MAX_TRAITS = 256
# What stays the same for this many seconds tells nothing about the moment.
STILL_SECONDS = 10
# A clock that falls this far behind the video has begun again.
RESTART_SECONDS = 5


@dataclass(frozen=True)
class SyncSignals:
    """One view's clock, sync pixels and minimap dots, with a row for each frame.

    Rows of `pixels` and `dots` have length 1, so that the product of two is a correlation.
    """

    times: Times
    clock: Floats  # seconds, NaN where unknown
    pixels: Halves  # of the sync box; no columns without one
    dots: Halves  # of the minimap; no columns without one
    # The frames before the clock restarts.
    # After it begins again, as a lap clock does at the line, each player has their own.
    shared: Flags


def gather(folder: RecordingFolder, minimap: Minimap | None, outline: Flags | None) -> SyncSignals:
    """Read a recording's sync signals from its log and its video."""
    view, frames = folder.recording.views[0], folder.frames(0)
    assert view.hud
    profile = view.hud.profile
    sync = profile.sync
    clock = np.full(len(frames), np.nan, np.float32)
    if sync and sync.clock:
        for window in folder.log_windows(0):
            if len(series := window.get(sync.clock, NO_ROWS)):
                first = np.searchsorted(frames.time, series.time[0])
                clock[first:] = series.at(frames.time[first:])

    readers: dict[str, tuple[Box, Callable[[Floats], Floats]]] = {}
    if sync and sync.box and sync.box != profile.minimap:
        readers["pixels"] = sync.box, _ink
    if minimap and outline is not None and profile.minimap:
        readers["dots"] = profile.minimap, lambda patches: _unit(minimap.dots(patches, outline))
    traits = _read(folder, view.hud, readers)
    if "pixels" in traits:
        pixels = traits["pixels"].astype(np.float32)
        usual = cv2.blur(pixels, (1, round(STILL_SECONDS * view.fps) | 1))
        traits["pixels"] = _unit(pixels - usual).astype(np.float16)
    none = np.zeros((len(frames), 0), np.float16)
    shared = frames.time < _restart(frames.time, clock)
    return SyncSignals(
        frames.time, clock, traits.get("pixels", none), traits.get("dots", none), shared
    )


def _read(
    folder: RecordingFolder, hud: Hud, readers: dict[str, tuple[Box, Callable[[Floats], Floats]]]
) -> dict[str, Halves]:
    """Decode the video once, and return what each reader makes of its box on every frame."""
    if not readers:
        return {}
    times = folder.frames(0).video_time
    rows: dict[str, list[Halves]] = {name: [] for name in readers}
    with progress(f"Reading {folder.path.name}", len(times)) as advance:
        pictures = Video(folder.video(0), threads=0).at(times)
        for like, batch in in_batches(pictures, BATCH):
            cutters = {
                n: Cutter(like, box, hud.placement, BATCH) for n, (box, _) in readers.items()
            }
            for picture in batch:
                for cutter in cutters.values():
                    cutter.add(picture.planes())
                advance(1)
            for name, (_, read) in readers.items():
                rows[name].append(read(cutters[name].take()).astype(np.float16))
    return {name: np.concatenate(parts) for name, parts in rows.items()}


def _ink(patches: Floats) -> Floats:
    """Reduce each YCC patch to a unit vector of its blocks' distances from the background."""
    _, count, height, width = patches.shape
    away = patches - np.median(patches, axis=(2, 3), keepdims=True)
    block = max(2.0, (height * width / MAX_TRAITS) ** 0.5)
    size = max(round(width / block), 1), max(round(height / block), 1)
    small = [cv2.resize(f, size, interpolation=cv2.INTER_AREA) for f in np.sqrt(dot(away, away))]
    return _unit(np.reshape(small, (count, -1)))


def _unit(rows: Floats) -> Floats:
    # The constant leaves a row of mere noise short.
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 0.01), np.float32)


def _restart(times: Times, clock: Floats) -> float:
    """Return the time in nanoseconds at which a rising clock began again, or infinity.

    One misread frame is no restart.
    """
    known = np.flatnonzero(~np.isnan(clock))
    if len(known) > 5:
        zero = np.median(
            np.lib.stride_tricks.sliding_window_view(times[known] / SECOND - clock[known], 5),
            axis=1,
        )
        falls = np.diff(zero) > RESTART_SECONDS
        if falls.any():
            last_before = int(falls.argmax())
            return float(max(zero[last_before + 1] * SECOND, times[known[last_before]]))
    return np.inf
