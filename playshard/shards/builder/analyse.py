"""The first pass of a build: filling the analysis tables of the recordings that it is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from playshard.analysis.area import guess_area
from playshard.analysis.meter import Meter
from playshard.analysis.meters import standard_meters
from playshard.analysis.meters.window import WindowMeter
from playshard.analysis.table import Analysis, MeasuringJob, run_measuring_jobs
from playshard.curate.precedence import outranked
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.privacy.redact import PaintRules
from playshard.progress import progress
from playshard.recordings.entry import Entry, ViewArea, needs_measuring
from playshard.schemas.manifest import Shape
from playshard.schemas.recipe import Recipe
from playshard.shards.builder.framing import Framing, check_crop, own_size
from playshard.shards.builder.gather import Given
from playshard.shards.builder.units import UNIT_FRAMES
from playshard.timing.delay import delay_meters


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
class FirstPass:
    """The first pass over one recording."""

    entry: Entry
    recipe: Recipe
    grown: Shape | None  # of the dataset that is there already
    is_kept: bool  # as far as descriptions tell; another is analysed only for its fingerprints
    dry_run: bool

    @property
    def subject(self) -> Path:
        return self.entry.path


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
        FirstPass(entry, recipe, grown, name not in left_out, dry_run)
        for name, entry in given.entries.items()
        if name in lacking or (name in unexamined and name not in left_out)
    ]
    run_first_passes(passes, workers)


def run_first_passes(passes: Sequence[FirstPass], workers: BuildWorkers) -> None:
    shared = list[MeasuringJob]()
    with progress("Analysing", sum(one.entry.frames for one in passes)) as advance:
        for one, outcome in run_jobs(_run_or_divide, passes, workers.main):
            shared += [] if isinstance(outcome, PlayshardError) else outcome
            advance(one.entry.frames)
    run_measuring_jobs(shared, workers.pool, "Analysing")


def _run_or_divide(one: FirstPass) -> list[MeasuringJob]:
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


def _meters_for_names(one: FirstPass, analysis: Analysis) -> list[Meter]:
    """Return the meters that painting will likely need for this view."""
    recipe, grown, view = one.recipe, one.grown, analysis.view
    is_searched = PaintRules.of(analysis.folder, analysis.index, recipe).scan
    if not (one.is_kept and not one.dry_run and is_searched):
        return []
    area = ViewArea.of(view.replace(area=guess_area(view, analysis.video.first_picture)))
    check_crop(area, recipe, one.subject)
    size = recipe.size or own_size(area, recipe, (), grown.size if grown else None)
    return Framing.of(area, recipe, size).name_search.meters


def _meters_for_delay(one: FirstPass, analysis: Analysis) -> list[Meter]:
    recording = analysis.folder.recording
    players = [p for p in range(len(recording.players)) if recording.view_of(p) == analysis.index]
    is_sought = any(needs_measuring(recording, player, one.entry.tables) for player in players)
    return delay_meters(analysis.folder, analysis.index) if is_sought and one.is_kept else []
