"""Recordings in, dataset out: plan, work, commit."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from playshard.curate.duplicates import find_duplicates
from playshard.curate.examine import examine, make_missing_scans, share_delays
from playshard.curate.filters.custom import check_custom_filters
from playshard.curate.filters.interface import Filter
from playshard.curate.map_hours import beyond_cap
from playshard.curate.privacy.pseudonyms import Pseudonyms
from playshard.curate.reasons import Drop, Reason
from playshard.curate.selection import Selection, select
from playshard.errors import PlayshardError
from playshard.executors import Workers, open_executor, run_jobs
from playshard.executors.interface import Executor
from playshard.files import names_in
from playshard.folders import SOURCES
from playshard.places import is_remote
from playshard.progress import progress
from playshard.recordings.entry import Entry
from playshard.results import Result
from playshard.schemas.manifest import Manifest
from playshard.schemas.recipe import Recipe
from playshard.shards.build.commit import Contents, commit
from playshard.shards.build.descriptions import read_descriptions
from playshard.shards.build.encode import Done, count_unit, run_unit
from playshard.shards.build.examples import with_examples
from playshard.shards.build.growth import Growth, compare, grown_shape
from playshard.shards.build.plan import Plan, Unit, settle_shape, units_of
from playshard.shards.build.workspace import Workspace, check_ours, workspace
from playshard.shards.dataset import Dataset
from playshard.usercode import digest_of


@dataclass(frozen=True, kw_only=True)
class BuildResult(Result):
    manifest: Manifest | None  # None where nothing was written
    kept: int  # frames
    left_out: dict[str, int]  # frames, by reason
    unknown_delay: int  # frames that were kept though their delay could not be measured
    painted: float | None  # the share of all pixels; None where nothing was encoded


def build(
    sources: Sequence[Path],
    output: Path,
    recipe: Recipe,
    workers: Workers = None,
    replace: bool = False,
    dry_run: bool = False,
    custom_filters: Sequence[Filter] = (),
) -> BuildResult:
    """Bring the dataset at `output` up to date with the recordings in or below `sources`.

    Only new and changed recordings are encoded. One that fails is listed and the rest is built.
    """
    check_ours(output)
    check_custom_filters(custom_filters)
    reasons = tuple(own.reason for own in custom_filters)
    recipe = recipe.replace(filters=recipe.filters.replace(custom=reasons))
    output = output if is_remote(output) else output.absolute()  # Ray's workers start elsewhere.
    with open_executor(workers) as executor:
        run = Run(executor, output, custom_filters, *read_descriptions(sources, executor))
        if dry_run:
            run.make_plan(recipe, Workspace(output).dataset(), replace)
            run.find_duplicates()
            run.count(Workspace(output))
            return run.result(None)
        with workspace(output) as space:
            run.make_plan(recipe, space.dataset(), replace)
            run.find_duplicates()
            run.encode(space)
            # A dataset that exists must lose its outdated clips, even if none are left.
            if run.plan and (run.grows or run.growth.contents.frames):
                return run.result(
                    commit(space, run.plan, run.growth.contents, run.rejected, executor)
                )
    return run.result(None)


class Run:
    """One build's way from descriptions to clips. A recording that fails drops out on the way."""

    def __init__(
        self,
        executor: Executor,
        output: Path,
        custom_filters: Sequence[Filter],
        entries: list[Entry],
        failures: list[PlayshardError],
    ) -> None:
        self._executor, self._entries, self._failures = executor, entries, failures
        self._output, self._custom = (
            output,
            (custom_filters, "".join(map(digest_of, custom_filters))),
        )
        self.plan: Plan | None = None
        self.grows = False
        self.growth, self.rejected = Growth(Contents.empty(), [], []), Counter[str]()
        self._drops: dict[str, list[Drop]] = {}

    def make_plan(self, recipe: Recipe, old: Dataset | None, replace: bool) -> None:
        if not self._entries:
            return
        pseudonyms, forgotten = Pseudonyms.of_user(), old.manifest.forgotten if old else ()
        if old and (forgotten or not replace):
            old.manifest.check_key(pseudonyms.key_id, old.path)
        selection = select(self._entries, recipe, pseudonyms, forgotten)
        self.rejected = selection.left_out
        chosen = examine(selection.chosen, self._executor)
        built = set(old.table(SOURCES, ["recording"])["recording"].to_pylist()) if old else set()
        chosen = share_delays(chosen, lambda entry: pseudonyms.recording(entry.id) not in built)
        selection = Selection(chosen, selection.rejected)
        rate = old.manifest.fps if old and not replace else None
        shape = settle_shape(chosen, recipe, rate) if chosen else None
        if old and not replace:
            shape = grown_shape(old.manifest.shape, shape or old.manifest.shape)
            self.plan = Plan(recipe, shape, pseudonyms, forgotten, *self._custom)
            self.growth, self.grows = compare(old, self.plan, selection), True
        elif shape:
            self.plan = Plan(recipe, shape, pseudonyms, forgotten, *self._custom)
            self.growth = Growth(Contents.empty(self.plan.scores), [], selection.chosen)

    def find_duplicates(self) -> None:
        if not (self.plan and self.growth.fresh):
            return
        recipe, fps = self.plan.recipe, self.plan.shape.fps

        def filtered(entries: list[Entry]) -> list[Entry]:
            return [entry for entry in entries if recipe.filters.apply_to(entry.form.people)]

        self._fail(make_missing_scans(filtered(self.growth.fresh), self._executor))
        if recipe.filters.duplicates:
            self._drops = find_duplicates(filtered(self.growth.built), filtered(self.growth.fresh))
        if hours := recipe.max_hours_per_map:
            used = {name: frames / fps for name, frames in self.growth.contents.by_map().items()}
            for name, drop in beyond_cap(self.growth.fresh, used, hours):
                self._drops.setdefault(name, []).append(drop)

    def units(self, space: Workspace) -> Iterator[Unit]:
        for entry in self.growth.fresh if self.plan else ():
            assert self.plan
            yield from units_of(self.plan, entry, self._drops.get(entry.id, ()), space.work)

    def count(self, space: Workspace) -> None:
        firsts = (unit for unit in self.units(space) if not unit.part)
        self._collect("Counting", run_jobs(count_unit, firsts, self._executor), whole=True)

    def encode(self, space: Workspace) -> None:
        left_over = names_in(space.work)

        def outcomes() -> Iterator[tuple[Unit, Done | PlayshardError]]:
            finished = set()
            for unit in self.units(space) if any(n.endswith(".clips") for n in left_over) else ():
                if unit.piece.name in left_over and (done := Done.find(unit)):
                    finished.add(unit.piece.name)
                    yield unit, done
            to_do = (unit for unit in self.units(space) if unit.piece.name not in finished)
            yield from run_jobs(run_unit, to_do, self._executor)

        self._collect("Encoding", outcomes(), whole=False)

    def _collect(
        self, task: str, outcomes: Iterable[tuple[Unit, Done | PlayshardError]], whole: bool
    ) -> None:
        contents, failed, firsts = self.growth.contents, dict[str, PlayshardError](), []
        with progress(task, sum(entry.frames for entry in self.growth.fresh)) as advance:
            for unit, done in outcomes:
                advance(unit.entry.frames / (1 if whole else unit.parts))
                if isinstance(done, PlayshardError):
                    failed.setdefault(unit.entry.id, done)
                    continue
                contents.add(done.clips, f"{unit.piece.parent.name}/{unit.piece.name}")
                if not unit.part:
                    firsts.append((unit.entry, done.source, done.examples))
        if self.plan:
            pseudonym = self.plan.pseudonyms.recording
            contents.drop_loose({pseudonym(e.id) for e in self.growth.fresh if e.id in failed})
            sound = [first for first in firsts if first[0].id not in failed]
            contents.sources += with_examples(
                sound, contents.sources, self.plan.recipe, self._executor
            )
        self._fail(failed)

    def _fail(self, failed: dict[str, PlayshardError]) -> None:
        """`failed` goes by the recordings' ids."""
        fresh = self.growth.fresh
        for name, error in failed.items():
            note = ""
            if name in self.growth.changed:
                note = " Its earlier clips were out of date, and are gone."
            self._failures.append(PlayshardError(error.subject, error.cause, error.remedy + note))
        self.rejected += Counter(
            {Reason.FAILED.value: sum(e.frames for e in fresh if e.id in failed)}
        )
        fresh[:] = [entry for entry in fresh if entry.id not in failed]

    def result(self, manifest: Manifest | None) -> BuildResult:
        contents, failures = self.growth.contents, list(self._failures)
        if not contents.frames:
            remedy = "The count of frames that were left out says why."
            failures.append(PlayshardError(self._output, "no clip came out", remedy))
        return BuildResult(
            made=[self._output] if manifest else [],
            failures=failures,
            manifest=manifest,
            kept=contents.frames,
            unknown_delay=contents.unknown_delay,
            painted=contents.painted,
            left_out=contents.left_out(self.rejected),
        )
