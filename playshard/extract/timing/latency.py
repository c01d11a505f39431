"""The delay from an input to the screen: the one at which the inputs best explain the picture.

Inputs fall anywhere between frames, so many of them fix the delay far more finely than a frame.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from playshard.arrays import Doubles, Flags, Floats, Times
from playshard.errors import PlayshardError, UsageError
from playshard.extract.hud.locate import find_hud
from playshard.extract.hud.read import read_hud
from playshard.media.picture import Converter
from playshard.media.reader import Video
from playshard.progress import progress
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.channels import Kind
from playshard.schemas.geometry import Size
from playshard.schemas.profile import Hud, Profile
from playshard.schemas.recording import Timing, seat
from playshard.schemas.tables import NO_ROWS, Frames, Series
from playshard.schemas.time import LONGEST_BRIDGE, MILLISECOND, SECOND, Nanos

# Up to streamed play; and below zero, for an imported log whose clock runs late.
DELAYS: Times = np.arange(-100, 401) * MILLISECOND

# The busiest stretch of this many frames is examined: enough inputs, and bounded time and memory.
MAX_FRAMES = 4000

# The picture is watched in cells of 4x4 of these pixels, small enough for a lamp to fill one.
THUMBNAIL, CELL = Size(128, 72), 4

# Each third of the inputs must give the delay on its own, and needs this many frames with a change.
PARTS, MIN_CHANGES = 3, 5

# The peak's height as a likelihood ratio. Chance alone reaches about 25 over this many trials.
MIN_EVIDENCE = 50.0

# No control explains more of a picture than this, so one exact match cannot outvote the others.
MAX_EXPLAINED = 0.995

# The delay is the middle of this top share of the peak, which is flat if inputs come on a beat.
SUMMIT = 0.1

# Added to a product of variances, so that what never moves explains nothing.
STILL = 1e-9

REMEDY = (
    "Nothing was stored. Record a minute with many sharp presses at uneven times, "
    "or give --hud a profile whose gauges show the controls."
)


@dataclass(frozen=True)
class Measured:
    path: Path
    player: int
    delay: Nanos
    fps: float
    source: str

    def __str__(self) -> str:
        frames = self.delay * self.fps / SECOND
        return (
            f"{self.path} {seat(self.player)}: {self.delay / MILLISECOND:.0f} ms "
            f"({frames:.1f} frames), from {self.source}"
        )


@dataclass(frozen=True)
class Reaction:
    """What the screen did from each frame to the next: `[steps, places]`, 0 where unknown."""

    change: Floats  # signed
    motion: Floats  # how much moved, in whichever direction


class WeakEvidence(Exception):
    """Its message says what is lacking."""


def attach_hud(path: Path, profile: Profile) -> None:
    """Store where the profile's boxes lie in a recording, for `build` and `latency`."""
    folder = RecordingFolder.open(path)
    for view in range(len(folder.recording.views)):
        folder = _with_hud(folder, view, find_hud(Video(folder.video(view), threads=0), profile))


def _with_hud(folder: RecordingFolder, view: int, hud: Hud) -> RecordingFolder:
    views = list(folder.recording.views)
    views[view] = views[view].replace(hud=hud)
    return folder.update(folder.recording.replace(views=views))


def store_delays(path: Path, profile: Profile | None) -> Iterator[Measured | PlayshardError]:
    """Measure and store each player's delay. One that is not clear keeps what it had."""
    try:
        if profile:
            attach_hud(path, profile)
        folder = RecordingFolder.open(path)
        for index, player in enumerate(folder.recording.players):
            subject = f"{path} {seat(index)}"
            if player.timing is Timing.SHOWN:
                cause = "its actions were read off the screen, so they have no delay"
                yield PlayshardError(subject, cause, "Build it as it is.")
                continue
            try:
                measured = measure(folder, index)
            except WeakEvidence as lack:
                yield PlayshardError(subject, f"the delay is not clear: {lack}", REMEDY)
                continue
            players = list(folder.recording.players)
            players[index] = player.replace(delay=measured.delay)
            folder = folder.update(folder.recording.replace(players=players))
            yield measured
    except PlayshardError as error:
        yield error


def measure(folder: RecordingFolder, player: int) -> Measured:
    """From the gauges of the view's profile if they tell, and else from the whole picture."""
    recording, log = folder.recording, folder.log(player)
    index = recording.view_of(player)
    view, video = recording.views[index], Video(folder.video(index), threads=0)
    controls = [_Control(log.get(c.name, NO_ROWS), c.kind) for c in recording.channels]
    frames = _busiest(folder.frames(index), controls)
    period = round(SECOND / view.fps)
    whole = ~frames.cut[1:] & (view.held | (np.diff(frames.time) <= period + LONGEST_BRIDGE))
    search = _Search(frames.time, whole, controls, period)
    if view.hud and view.hud.profile.channels:
        try:
            delay = search.best(_gauge_reaction(video, frames, view.hud.profile))
            return Measured(folder.path, player, delay, view.fps, "the gauges")
        except (WeakEvidence, UsageError):  # The latter is for a gauge of the user's own.
            pass
    delay = search.best(_picture_reaction(video, frames))
    return Measured(folder.path, player, delay, view.fps, "the picture")


def _gauge_reaction(video: Video, frames: Frames, profile: Profile) -> Reaction:
    readings = read_hud(video, profile.replace(state={}, sync=None))
    rows = readings.rows_at(frames.video_time)
    values = np.stack([readings.log[name].value[rows] for name in profile.channels], axis=1)
    change = np.nan_to_num(np.diff(values, axis=0)).astype(np.float32)
    return Reaction(change, np.abs(change))


def _picture_reaction(video: Video, frames: Frames) -> Reaction:
    shrink, (width, height) = Converter(THUMBNAIL, "gray"), THUMBNAIL
    cells = (height // CELL, CELL, width // CELL, CELL)
    change, motion = np.empty((2, len(frames) - 1, width * height // CELL**2), np.float32)
    pictures = (shrink.pixels(one).astype(np.float32) for one in video.at(frames.video_time))
    before = next(pictures)
    with progress("Watching the picture", len(change)) as advance:
        for step, after in enumerate(pictures):
            difference, before = (after - before).reshape(cells), after
            change[step] = difference.mean(axis=(1, 3)).ravel()
            motion[step] = np.abs(difference).mean(axis=(1, 3)).ravel()
            advance(1)
    return Reaction(change, motion)


class _Control:
    """One channel as three running totals, one for each way in which a screen can follow it."""

    def __init__(self, series: Series, kind: Kind) -> None:
        known = ~np.isnan(series.value)
        self._time, value = series.time[known], series.value[known]
        self._relative = kind is Kind.DELTA
        self._level = np.cumsum(value) if self._relative else value
        jumps = np.abs(np.diff(self._level, prepend=self._level[:1]))
        self._travel = np.cumsum(jumps)
        self.changes: Times = self._time[jumps > 0]

    def signals(self, times: Times) -> tuple[Floats, Floats, Floats]:
        """For each step between `times` along the last axis: change, travel and mean push."""
        row = (np.searchsorted(self._time, times) - 1).clip(0)
        change, travel = (np.diff(total[row]) for total in (self._level, self._travel))
        push = travel
        if not self._relative:
            strength = np.abs(self._level)
            effort = np.append(0, np.cumsum(strength[:-1] * np.diff(self._time)))
            push = np.diff(effort[row] + strength[row] * (times - self._time[row])) / np.diff(times)
        return change.astype(np.float32), travel.astype(np.float32), push.astype(np.float32)


def _busiest(frames: Frames, controls: list[_Control]) -> Frames:
    busy = np.cumsum(_changed(frames.time, controls))
    gained: Times = busy[MAX_FRAMES:] - busy[:-MAX_FRAMES]
    start = int(gained.argmax()) if len(gained) else 0
    rows = slice(start, start + MAX_FRAMES)
    return Frames(frames.time[rows], frames.video_time[rows], frames.cut[rows])


def _changed(times: Times, controls: list[_Control]) -> Flags:
    """The steps in which any control changed."""
    changed = np.zeros(max(len(times) - 1, 0), bool)
    for control in controls:
        changed |= np.diff(np.searchsorted(control.changes, times)) > 0
    return changed


class _Search:
    def __init__(self, times: Times, whole: Flags, controls: list[_Control], period: Nanos) -> None:
        """`whole` marks the steps that span no pause."""
        self._times, self._period = times, period
        self._controls = [c for c in controls if _changed(times, [c]).sum() >= MIN_CHANGES]
        # A step counts if the one before it is whole too, because some signals are differences.
        self._steps = np.flatnonzero(whole[1:] & whole[:-1]) + 1
        busy = np.flatnonzero(_changed(times, self._controls)[self._steps])
        if len(busy) < PARTS * MIN_CHANGES:
            raise WeakEvidence(f"the controls change on fewer than {PARTS * MIN_CHANGES} frames")
        self._splits = busy[np.arange(1, PARTS) * len(busy) // PARTS]

    def best(self, reaction: Reaction) -> Nanos:
        overall, *parts = self._scores(reaction)
        height = overall - np.median(overall)
        if height.max() * len(self._steps) < MIN_EVIDENCE:
            raise WeakEvidence("the screen does not follow the controls")
        upper = np.flatnonzero(height > height.max() / 2)
        if np.diff(DELAYS[upper]).max(initial=0) > self._period / 2:
            raise WeakEvidence("several delays fit about as well")
        delay = _summit(overall)
        if min(delay - DELAYS[0], DELAYS[-1] - delay) < self._period / 2:
            raise WeakEvidence("the best fit lies at the end of the range, -100 to 400 ms")
        if any(abs(_summit(part) - delay) > self._period for part in parts):
            raise WeakEvidence("parts of the recording disagree by more than a frame")
        return delay

    def _scores(self, reaction: Reaction) -> Doubles:
        """How well each delay fits: one row for all steps, then one for each part of them."""
        steps = self._steps
        seen = (
            reaction.change[steps],  # a gauge or lamp shows the control's position
            reaction.motion[steps],  # something jumps whenever the control does
            reaction.motion[steps] - reaction.motion[steps - 1],  # it moves while pushed
        )
        scores = np.zeros((1 + PARTS, len(DELAYS)))
        for control in self._controls:
            change, travel, push = control.signals(self._times - DELAYS[:, None])
            done = (change[:, steps], travel[:, steps], push[:, steps] - push[:, steps - 1])
            explained = np.max([self._explained(*pair) for pair in zip(done, seen, strict=True)], 0)
            scores -= np.log1p(-np.minimum(explained, MAX_EXPLAINED))
        return scores

    def _explained(self, done: Floats, seen: Floats) -> Floats:
        """The squared correlation of `[delays, steps]` with the best of `[steps, places]`."""
        done, seen = done - done.mean(axis=1, keepdims=True), seen - seen.mean(axis=0)
        parts = zip(np.split(done, self._splits, 1), np.split(seen, self._splits), strict=True)
        sums = [(a @ b, (a * a).sum(axis=1), (b * b).sum(axis=0)) for a, b in parts]
        overall = [np.sum(terms, axis=0) for terms in zip(*sums, strict=True)]
        return np.array(
            [
                (shared**2 / (np.outer(one, other) + STILL)).max(axis=1)
                for shared, one, other in (overall, *sums)
            ]
        )


def _summit(scores: Doubles) -> Nanos:
    top = scores >= scores.max() - SUMMIT * (scores.max() - np.median(scores))
    return int(round(np.median(DELAYS[top]), -5))
