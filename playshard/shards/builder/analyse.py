"""The first pass of a build: filling the analysis tables of the recordings that it is given."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from playshard.analysis.area import guess_area
from playshard.analysis.meter import Meter
from playshard.analysis.meters import standard_meters
from playshard.analysis.meters.picture import PictureMeter
from playshard.analysis.meters.text import TextMeter
from playshard.analysis.meters.window import WindowMeter
from playshard.analysis.table import Analysis, MeasuringJob, run_measuring_jobs
from playshard.curate.precedence import outranked
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.media.picture import Picture
from playshard.privacy.redact import PaintRules
from playshard.progress import progress
from playshard.recordings.entry import Entry, ViewArea, needs_measuring
from playshard.schemas.manifest import Shape
from playshard.schemas.recipe import Recipe
from playshard.schemas.time import SECOND, Nanos
from playshard.shards.builder.framing import Framing, check_crop, own_size
from playshard.shards.builder.gather import Given
from playshard.shards.builder.units import UNIT_FRAMES
from playshard.timing.delay import delay_meters
from playshard.timing.repeats import MOVING, SLOWEST_GAME

# A dataset with this share of a view's rate shows so many of its frames that the first pass
# searches all of them for names. Otherwise the search waits until the frames are chosen.
MOST_FRAMES = 0.75


@dataclass(frozen=True)
class BuildWorkers:
    """Where a build's jobs run."""

    pool: Workers  # for the parts of analysis tables, which are slow where names are sought
    main: Workers  # for all other jobs

    @classmethod
    def of(cls, pool: Workers, asked: Workers, entries: Sequence[Entry]) -> "BuildWorkers":
        """By default one short recording is built in this process, since it makes single jobs."""
        is_short = len(entries) == 1 and entries[0].frames * entries[0].form.views <= UNIT_FRAMES
        return cls(pool, 0 if asked is None and is_short else pool)


@dataclass(frozen=True)
class _FirstPass:
    """The first pass over one recording."""

    entry: Entry
    recipe: Recipe
    grown: Shape | None  # of the dataset that is there already
    is_kept: bool  # as far as descriptions tell; another is analysed only for its fingerprints
    dry_run: bool

    @property
    def subject(self) -> Path:
        return self.entry.path


@dataclass
class _TextMeterSkippingRepeats(TextMeter):
    """Skips the repeats of a game that draws slower than it was captured, since none is kept."""

    def __post_init__(self) -> None:
        self._pictures = PictureMeter()
        self._moved: deque[tuple[Nanos, bool]] = deque()  # for each frame of the last second

    def measure(self, time: Nanos, picture: Picture) -> tuple[list[tuple[Any, ...]], float] | None:
        change, *_ = self._pictures.measure(time, picture)
        self._moved.append((time, change > MOVING))
        while self._moved[0][0] < time - SECOND:
            self._moved.popleft()
        # In a slow game, new pictures keep coming and each is followed by a repeat.
        following = [after for (_, before), (_, after) in pairwise(self._moved) if before]
        is_slow_game = len(following) >= SLOWEST_GAME and np.mean(following) < 0.25
        return None if is_slow_game and change <= MOVING else super().measure(time, picture)


def analyse(
    given: Given, recipe: Recipe, grown: Shape | None, dry_run: bool, workers: BuildWorkers
) -> None:
    """Measure what the recordings' tables lack. A failure is met again when one is rendered."""
    lacking = given.lacking_fingerprints
    unexamined = {name for name, entry in given.entries.items() if not entry.form.examined}
    if not (lacking or unexamined):
        return
    left_out = set(outranked(list(given.traces.values())))
    left_out |= {name for name, trace in given.traces.items() if trace.forgotten}
    passes = [
        _FirstPass(entry, recipe, grown, name not in left_out, dry_run)
        for name, entry in given.entries.items()
        if name in lacking or (name in unexamined and name not in left_out)
    ]
    shared = list[MeasuringJob]()
    with progress("Analysing", sum(one.entry.frames for one in passes)) as advance:
        for one, outcome in run_jobs(_run_or_divide, passes, workers.main):
            shared += [] if isinstance(outcome, PlayshardError) else outcome
            advance(one.entry.frames)
    run_measuring_jobs(shared, workers.pool, "Analysing")


def _run_or_divide(one: _FirstPass) -> list[MeasuringJob]:
    """Run a recording's first pass if it is quick, and else return its jobs for the workers."""
    folder, jobs, is_slow = one.entry.open(), list[MeasuringJob](), False
    for view in range(one.entry.form.views):
        analysis = Analysis(folder, view)
        meters = list(standard_meters(folder.recording, view))
        if not analysis.view.current_area and (window := WindowMeter.of(analysis.view)):
            meters.append(window)
        if own := analysis.jobs(meters):
            for_names = _meters_for_names(one, analysis)
            jobs += [job.with_meters(for_names + _meters_for_delay(one, analysis)) for job in own]
            is_slow |= bool(for_names)
    if len(jobs) > 1 and (is_slow or sum(len(job.part.times) for job in jobs) > UNIT_FRAMES):
        return jobs
    for job in jobs:
        job.run()
    return []


def _meters_for_names(one: _FirstPass, analysis: Analysis) -> list[Meter]:
    """Return the meters that painting will likely need on every frame of this view."""
    recipe, grown, view = one.recipe, one.grown, analysis.view
    fps = recipe.fps or (grown.fps if grown else view.rate)
    is_searched = PaintRules.of(analysis.folder.recording, analysis.index, recipe).scan
    if not (one.is_kept and not one.dry_run and is_searched and fps >= MOST_FRAMES * view.fps):
        return []
    area = ViewArea.of(view.replace(area=guess_area(view, analysis.video.first_picture)))
    check_crop(area, recipe, one.subject)
    size = recipe.size or own_size(area, recipe, (), grown.size if grown else None)
    search = Framing.of(area, recipe, size).name_search
    others = [meter for meter in search.meters if meter.name != TextMeter.name]
    return [_TextMeterSkippingRepeats(search.area, search.scale), *others]


def _meters_for_delay(one: _FirstPass, analysis: Analysis) -> list[Meter]:
    recording = analysis.folder.recording
    players = [p for p in range(len(recording.players)) if recording.view_of(p) == analysis.index]
    is_sought = any(needs_measuring(recording, player, one.entry.tables) for player in players)
    return delay_meters(analysis.folder, analysis.index) if is_sought and one.is_kept else []
