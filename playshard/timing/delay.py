"""Measuring a player's delay: the time from a logged input to its first effect on screen.

A delay moves true labels, so it is given only on evidence that neither the game's own slowness nor
the player's reactions explain. Anything weaker is only suggested.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from playshard.analysis.meter import Meter, measure_frames
from playshard.analysis.meters.camera import CameraMeter, CameraMotion
from playshard.analysis.meters.cells import CellsMeter, cell_changes
from playshard.analysis.meters.picture import FrameStats, PictureMeter
from playshard.analysis.table import Analysis
from playshard.arrays import Doubles, Floats, Indices, Times
from playshard.errors import PlayshardError
from playshard.extract.hud.read import read_hud
from playshard.media.reader import Video
from playshard.recordings.controls import Control, controls_in
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.profile import Profile
from playshard.schemas.recording import View
from playshard.schemas.tables import Frames
from playshard.schemas.time import LONGEST_BRIDGE, MILLISECOND, ROUNDING, SECOND, Nanos
from playshard.timing.evidence import Response, first_response
from playshard.timing.lags import GAUGE_CORRELATION, camera_responses, picture_responses
from playshard.timing.pointer import LAGS, OWN_CAPTURE, pointer_delay, with_pointers
from playshard.timing.repeats import briefly_repeated
from playshard.timing.signals import FEWEST_IN_ALL, StepsToSearch, changed

# The busiest stretch of this many frames is examined: enough inputs, and bounded time and memory.
MAX_FRAMES = 3000
LONGEST_STRETCH: Nanos = 900 * SECOND
# Delays are sought this far either way. The margin shows a peak at the limit.
LONGEST_DELAY, MARGIN = SECOND, 200 * MILLISECOND
# Inputs fall anywhere between frames, so many of them fix a delay as finely as this.
SPACING: Nanos = 4 * MILLISECOND
# The delay is the middle of this top share of the peak.
SUMMIT = 0.1
# No control explains more of a picture than this, so one exact match cannot outvote the others.
MAX_EXPLAINED = 0.995
# A log was written once for each frame if this share of its rows is equally far from one.
IN_STEP = 0.95
# With a wall clock's stamps they scatter. Their phases' mean is still this long, of at most 1.
ROUGHLY_IN_STEP = 0.6


@dataclass(frozen=True)
class DelayEstimate:
    """What the search for one player's delay found."""

    delay: Nanos | None  # None unless it is proven
    why: str  # what showed the delay, or what was lacking
    suggestion: Nanos | None = None  # the lag of a response that proves nothing


@dataclass(frozen=True)
class _RowTiming:
    """How a log's rows lie among the frames."""

    in_step: bool  # it was written once for each frame, however exact its stamps are
    offset: Nanos | None  # how long after a frame its rows come, if that is always the same

    @classmethod
    def of(cls, times: Times, controls: Sequence[Control], period: Nanos) -> "_RowTiming":
        rows = np.concatenate([times[:1], *(control.changes for control in controls)])
        rows = rows[(rows >= times[0]) & (rows <= times[-1])]
        offsets = rows - times[np.searchsorted(times, rows + ROUNDING, "right") - 1]
        usual, phases = int(np.median(offsets)), np.exp(2j * np.pi * offsets / period)
        is_exact = (np.abs(offsets - usual) <= ROUNDING).mean() >= IN_STEP
        return cls(bool(abs(phases.mean()) >= ROUGHLY_IN_STEP), usual if is_exact else None)


def delay_meters(folder: RecordingFolder, view: int) -> list[Meter]:
    """Return the further meters that a pass over a view should run if its delay is unknown.

    Only a stretch of a long view is examined, and its cells are measured if they prove necessary.
    """
    return [CellsMeter()] if folder.recording.views[view].frames <= MAX_FRAMES else []


def measure_delay(folder: RecordingFolder, player: int) -> DelayEstimate:
    """Measure how long after one player's logged inputs their first effect shows."""
    recording, index = folder.recording, folder.recording.view_of(player)
    view, table = recording.views[index], folder.frames(index)
    busy = _busiest(table.time, controls_in(folder.thin_log(player), recording.channels))
    frames, reach = table.take(busy), LONGEST_DELAY + MARGIN
    fine = np.arange(frames.time[0] - reach, frames.time[-1] + reach, SPACING)
    controls = controls_in(folder.log_around(player, fine), recording.channels)
    search = DelaySearch(view, frames, controls, recording.source in OWN_CAPTURE)
    if (delay := search.by_pointer(with_pointers(folder), player)) is not None:
        return DelayEstimate(delay, "the pointer's cursor")
    analysis = Analysis(folder, index)
    try:
        return search.estimate(_evidence(search, analysis))
    finally:
        analysis.discard(CellsMeter())


class DelaySearch:
    """Tries delays on some frames of a view, and decides what the responses prove."""

    def __init__(
        self, view: View, frames: Frames, controls: Sequence[Control], own_clock: bool
    ) -> None:
        self.view, self.frames, self._controls, self._own_clock = view, frames, controls, own_clock
        self._period = round(SECOND / view.fps)
        self._rows = _RowTiming.of(frames.time, controls, self._period)
        step = max(round(SECOND / view.rate) // 2, SPACING)
        count = (LONGEST_DELAY + MARGIN) // step
        self.lags = self._possible(np.arange(-count, count + 1) * step)

    def steps(self, rows: Indices | None = None) -> StepsToSearch:
        """Return the steps between its frames, or between only these rows of them."""
        frames = self.frames if rows is None else self.frames.take(rows)
        period = round(SECOND / self.view.rate)
        is_brief = self.view.held | (np.diff(frames.time) <= period + LONGEST_BRIDGE)
        return StepsToSearch.of(frames.time, ~frames.cut[1:] & is_brief, self._controls, period)

    def by_pointer(self, folder: RecordingFolder, player: int) -> Nanos | None:
        """Return the delay of a cursor that the video shows, or None if there is no clear one.

        No game eases its cursor, and no player can follow one to the pixel, so it is proof.
        """
        cursors = folder.recording.players[player].cursors_in_video
        lag = pointer_delay(folder, player, cursors, self._possible(LAGS)) if cursors else None
        if lag is None:
            return None
        if self._rows.offset is not None:
            lag -= ROUNDING
        return max(lag, 0) if self._own_clock else lag

    def estimate(self, evidence: Iterator[Iterator[Response]]) -> DelayEstimate:
        """Take in one kind of evidence after another, until one settles it or all are in."""
        if not self.steps().has_enough_inputs:
            return DelayEstimate(None, f"the controls change on fewer than {FEWEST_IN_ALL} frames")
        responses, first = list[Response](), None
        for found in evidence:
            responses += [r for r in found if not self._own_clock or r.lag > -r.searched.period]
            first = first_response(responses)
            # Nothing can come sooner than what comes at once.
            if first and (first.is_proof or (self._own_clock and first.lag < self._period / 2)):
                break
        if not first:
            fits_well = any(one.correlation > GAUGE_CORRELATION for one in responses)
            why = (
                "several delays fit about as well"
                if fits_well
                else "the screen does not follow the controls"
            )
            return DelayEstimate(None, why)
        delay = self._summit([one for one in responses if _is_alike(one, first)])
        if doubt := self._doubt(first, delay):
            return DelayEstimate(None, doubt, delay)
        is_before_input = delay < 0 and (self._own_clock or not first.is_proof)
        return DelayEstimate(0 if is_before_input else delay, first.evidence.value)

    def _doubt(self, first: Response, delay: Nanos) -> str | None:
        """Return why the first response does not prove a delay, or None if it does."""
        if any(abs(lag - delay) > 1.5 * first.searched.period for _, lag in first.part_lags()):
            return "parts of the recording disagree by more than a frame"
        if abs(delay) > LONGEST_DELAY + self._period:
            return "the best fit lies beyond a second"
        if delay < -self._period / 2 and (self._own_clock or not first.is_proof):
            return "the picture changes before the inputs, which may be the player's reactions"
        if first.is_proof:
            return None
        if not (first.is_sharp and first.is_first):
            return "the response is gradual, so it does not show when it began"
        if self._rows.in_step:
            return "the log has a row for each frame, and the game itself may be this slow"
        return None

    def _summit(self, responses: Sequence[Response]) -> Nanos:
        """Return the delay, finer than a frame if the log allows, at which these fit best."""
        count = 2 * responses[0].searched.period // SPACING
        lags = self._possible(responses[0].lag + np.arange(-count, count + 1) * SPACING)
        fits = np.array([one.acted(lags) @ one.seen for one in responses]).clip(0)
        scores = -np.log1p(-np.minimum(fits**2, MAX_EXPLAINED)).sum(axis=0)
        if self._rows.offset is not None:
            return int(lags[scores.argmax()]) - ROUNDING
        # Smoothing moves a summit toward its gentler flank, so only a jagged peak is smoothed.
        rising = np.diff(scores[scores > scores.max() / 2]) > 0
        if len(rising) < 2 or np.any(rising[1:] > rising[:-1]):
            scores = _smoothed(scores, responses[0].searched.period)
        weights = (scores - (1 - SUMMIT) * scores.max()).clip(0)
        return int(round(np.average(lags, weights=weights), -5))

    def _possible(self, lags: Times) -> Times:
        """Return the lags that are worth trying, which for most logs is all of them.

        A log with one row for each frame gets only the distinct lags that put its rows on frames.
        """
        if self._rows.offset is None:
            return lags
        frames = np.unique(np.rint((lags + self._rows.offset) / self._period).astype(np.int64))
        return frames * self._period - self._rows.offset + ROUNDING


def _evidence(search: DelaySearch, analysis: Analysis) -> Iterator[Iterator[Response]]:
    """Yield the responses of the HUD's gauges, of the camera and of the picture, as needed."""
    view, frames = search.view, search.frames
    times = frames.video_time
    if view.hud and view.hud.profile.channels:
        with suppress(PlayshardError):  # The HUD is not there, or has a gauge of the user's own.
            video = Video(analysis.folder.video(analysis.index), threads=0)
            change = _gauge_changes(video, times, view.hud.profile)
            found = picture_responses(search.steps(), change, None, search.lags)
            yield (replace(one, is_known_gauge=True) for one in found)

    further = delay_meters(analysis.folder, analysis.index)
    analysis.fill([PictureMeter(), CameraMeter()], times, further)
    change = FrameStats.of(analysis.read(PictureMeter(), times)).change
    new = np.flatnonzero(~briefly_repeated(change, frames.time, view))
    if not (steps := search.steps(new)).has_enough_inputs:
        return
    motion = CameraMotion.of(analysis.read(CameraMeter(), times)).motion
    yield camera_responses(steps, motion[new[1:]], search.lags)

    if analysis.has([CellsMeter()]):
        cells = analysis.read(CellsMeter(), times)
    else:
        cells = measure_frames(zip(times, analysis.video.at(times), strict=True), [CellsMeter()])
    yield picture_responses(steps, *cell_changes(cells.take(new)), search.lags)


def _gauge_changes(video: Video, times: Times, profile: Profile) -> Floats:
    """Return how each of a profile's channels changes in each step, and 0 where it is unknown."""
    readings = read_hud(video, profile.replace(state={}, sync=None))
    rows = readings.rows_at(times)
    values = np.stack([readings.log[name].value[rows] for name in profile.channels], axis=1)
    return np.nan_to_num(np.diff(values, axis=0)).astype(np.float32)


def _is_alike(one: Response, first: Response) -> bool:
    """Tell whether a response is the first one, or the same thing seen with another control."""
    is_near = abs(one.lag - first.lag) <= first.searched.period
    is_same_kind = one.signal is first.signal and one.evidence is first.evidence
    return one is first or (is_near and is_same_kind and one.is_clear)


def _smoothed(scores: Doubles, period: Nanos) -> Doubles:
    """Smooth scores over a frame. Few presses make a peak jagged, and chance makes narrow ones."""
    weights = np.hanning(2 * (period // SPACING // 2) + 3)
    return np.convolve(scores, weights / weights.sum(), "same")


def _busiest(times: Times, controls: Sequence[Control]) -> Indices:
    """Return the rows of the stretch of frames in which the controls change most often."""
    busy = np.cumsum(changed(times, controls))
    gained: Times = busy[MAX_FRAMES:] - busy[:-MAX_FRAMES]
    start = int(gained.argmax()) if len(gained) else 0
    stop = min(start + MAX_FRAMES, np.searchsorted(times, times[start] + LONGEST_STRETCH))
    return np.arange(start, stop)
