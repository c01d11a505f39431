"""Measuring one player's delay from a recording, by the cheapest evidence that tells."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from playshard.analysis.meter import Meter, measure_frames
from playshard.analysis.meters.camera import CameraMeter, CameraMotion
from playshard.analysis.meters.cells import CellsMeter, cell_changes
from playshard.analysis.meters.picture import FrameStats, PictureMeter
from playshard.analysis.table import Analysis
from playshard.arrays import Doubles, Indices, Times
from playshard.errors import PlayshardError
from playshard.media.reader import Video
from playshard.recordings.controls import Control, controls_in
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.recording import View
from playshard.schemas.tables import Frames
from playshard.schemas.time import LONGEST_BRIDGE, SECOND, Nanos
from playshard.timing.reactions import Camera, Places, watch_gauges
from playshard.timing.repeats import briefly_repeated
from playshard.timing.search import (
    DELAYS,
    SPACING,
    Fit,
    Search,
    WeakEvidence,
    changed,
    offset_from_frames,
)

# The busiest stretch of this many frames is examined: enough inputs, and bounded time and memory.
MAX_FRAMES = 3000
LONGEST_STRETCH: Nanos = 900 * SECOND
# Cells of a picture change in bursts, so chance scores about three times as high there.
PICTURE_WORTH = 1 / 3


@dataclass(frozen=True)
class DelayEstimate:
    delay: Nanos | None
    why: str  # what showed the delay, or what was lacking
    # Where it is None: how well each delay fits, for recordings that share their evidence.
    scores: Doubles


def delay_meters(folder: RecordingFolder, view: int) -> list[Meter]:
    """Return the further meters that a pass over a view should run if its delay is unknown.

    Only a stretch of a long view is examined, and its cells are measured if they prove necessary.
    """
    return [CellsMeter()] if folder.recording.views[view].frames <= MAX_FRAMES else []


def measure(folder: RecordingFolder, player: int) -> DelayEstimate:
    index = folder.recording.view_of(player)
    lack, scores = "", np.zeros(len(DELAYS))
    period = round(SECOND / folder.recording.views[index].rate)
    try:
        for source, search, fit, sharp in _fits(folder, player):
            try:
                delay = search.on_frames(np.array(fit.delay(period, sharp)))
                return DelayEstimate(int(delay), source, scores)
            except WeakEvidence as weak:
                if not lack or fit.whole.max() > scores.max():
                    lack, scores = str(weak), fit.whole
    except WeakEvidence as weak:
        lack = str(weak)
    finally:
        Analysis(folder, index).discard(CellsMeter())
    return DelayEstimate(None, lack, scores)


def _fits(folder: RecordingFolder, player: int) -> Iterator[tuple[str, Search, Fit, bool]]:
    """Each with its source, and whether its peak must be sharp."""
    index, channels = folder.recording.view_of(player), folder.recording.channels
    view, table = folder.recording.views[index], folder.frames(index)
    stretch = _busiest(table.time, controls_in(folder.thin_log(player), channels))
    frames = table.take(stretch)
    fine = np.arange(frames.time[0] + DELAYS[0], frames.time[-1] + DELAYS[-1], SPACING)
    controls = controls_in(folder.log_around(player, fine), channels)
    searching = partial(_search, view, controls, offset_from_frames(frames.time, controls))
    search = searching(frames)
    if view.hud and view.hud.profile.channels:
        with suppress(PlayshardError):  # The HUD is not there, or has a gauge of the user's own.
            gauges = watch_gauges(Video(folder.video(index), threads=0), frames, view.hud.profile)
            yield "the gauges", search, search.fit(gauges.pairs), False

    analysis, times = Analysis(folder, index), frames.video_time
    analysis.fill([PictureMeter(), CameraMeter()], times, delay_meters(folder, index))
    change = FrameStats.of(analysis.read(PictureMeter(), times)).change
    motion = CameraMotion.of(analysis.read(CameraMeter(), times)).motion
    new = np.flatnonzero(~briefly_repeated(change, frames.time, view))
    search, camera = searching(frames.take(new)), Camera(motion[new[1:]])
    yield "the camera", search, search.fit(camera.aimed), False
    yield "the camera", search, search.fit(camera.pushed), True
    if analysis.has([CellsMeter()]):
        cells = analysis.read(CellsMeter(), times)
    else:
        cells = measure_frames(zip(times, analysis.video.at(times), strict=True), [CellsMeter()])
    places = Places(*cell_changes(cells.take(new[1:])))
    yield "the picture", search, search.fit(places.pairs, PICTURE_WORTH), True


def _search(view: View, controls: list[Control], offset: Nanos | None, frames: Frames) -> Search:
    period = round(SECOND / view.rate)
    whole = ~frames.cut[1:] & (view.held | (np.diff(frames.time) <= period + LONGEST_BRIDGE))
    return Search(frames.time, whole, controls, round(SECOND / view.fps), offset)


def _busiest(times: Times, controls: list[Control]) -> Indices:
    busy = np.cumsum(changed(times, controls))
    gained: Times = busy[MAX_FRAMES:] - busy[:-MAX_FRAMES]
    start = int(gained.argmax()) if len(gained) else 0
    return np.arange(
        start, min(start + MAX_FRAMES, np.searchsorted(times, times[start] + LONGEST_STRETCH))
    )
