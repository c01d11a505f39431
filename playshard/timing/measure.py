"""Measuring one player's delay from a recording, by the cheapest evidence that tells."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from playshard.arrays import Doubles, Indices, Times
from playshard.errors import PlayshardError
from playshard.extract.scans import frame_stats_of, scene_of
from playshard.media.reader import Video
from playshard.recordings.controls import Control, controls_in
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.scans import is_made, scene_path
from playshard.schemas.recording import View
from playshard.schemas.tables import Frames
from playshard.schemas.time import LONGEST_BRIDGE, SECOND, Nanos
from playshard.timing.reactions import Camera, Places, watch_gauges, watch_picture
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
class Finding:
    delay: Nanos | None
    why: str  # what showed the delay, or what was lacking
    # Where it is None: how well each delay fits, for recordings that share their evidence.
    scores: Doubles


def measure(folder: RecordingFolder, player: int) -> Finding:
    index = folder.recording.view_of(player)
    lack, scores = "", np.zeros(len(DELAYS))
    period = round(SECOND / folder.recording.views[index].rate)
    try:
        for source, search, fit, sharp in _fits(folder, player):
            try:
                delay = search.on_frames(np.array(fit.delay(period, sharp)))
                return Finding(int(delay), source, scores)
            except WeakEvidence as weak:
                if not lack or fit.whole.max() > scores.max():
                    lack, scores = str(weak), fit.whole
    except WeakEvidence as weak:
        lack = str(weak)
    return Finding(None, lack, scores)


def _fits(folder: RecordingFolder, player: int) -> Iterator[tuple[str, Search, Fit, bool]]:
    """Each with its source, and whether its peak must be sharp."""
    index, channels = folder.recording.view_of(player), folder.recording.channels
    view, table = folder.recording.views[index], folder.frames(index)
    stretch = _busiest(table.time, controls_in(folder.thin_log(player), channels))
    frames, video = table.take(stretch), Video(folder.video(index), threads=0)
    fine = np.arange(frames.time[0] + DELAYS[0], frames.time[-1] + DELAYS[-1], SPACING)
    controls = controls_in(folder.log_around(player, fine), channels)
    searching = partial(_search, view, controls, offset_from_frames(frames.time, controls))
    search = searching(frames)
    if view.hud and view.hud.profile.channels:
        with suppress(PlayshardError):  # The HUD is not there, or has a gauge of the user's own.
            gauges = watch_gauges(video, frames, view.hud.profile)
            yield "the gauges", search, search.fit(gauges.pairs), False

    # A scan that is there spares decoding. Without one, only the stretch is decoded.
    watched = None
    if is_made(scene_path(folder.path, index)) and (scene := scene_of(folder, index)):
        change, motion = frame_stats_of(folder, index).change[stretch], scene.motion[stretch]
    else:
        watched = watch_picture(video.at(frames.video_time), len(frames))
        change, motion = watched.difference, watched.camera
    new = np.flatnonzero(~briefly_repeated(change, frames.time, view))
    search, camera = searching(frames.take(new)), Camera(motion[new[1:]])
    yield "the camera", search, search.fit(camera.aimed), False
    yield "the camera", search, search.fit(camera.pushed), True
    places = (watched or watch_picture(video.at(frames.video_time), len(frames))).places
    places = Places(places.change[new[1:]], places.motion[new[1:]])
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
