"""Recordings in, dataset out: plan, work, commit."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from playshard.curate import scans, surplus
from playshard.curate.pseudonyms import Pseudonyms
from playshard.curate.reasons import Drop, Reason
from playshard.curate.redact import needs_scan
from playshard.curate.select import Selection, select
from playshard.errors import PlayshardError
from playshard.progress import progress
from playshard.schemas.manifest import Manifest
from playshard.schemas.recipe import Recipe
from playshard.schemas.store import MANIFEST, RecordingFolder, find_recordings
from playshard.shards.commit import Contents, commit
from playshard.shards.dataset import Dataset
from playshard.shards.examples import add_examples
from playshard.shards.growth import Growth, compare
from playshard.shards.plan import Plan, Unit, settle_shape, units_of
from playshard.shards.work import Done, count_unit, run_unit
from playshard.shards.workspace import WORK, check_ours, workspace
from playshard.workers import core_count, run_jobs


@dataclass(frozen=True)
class Built:
    manifest: Manifest | None  # None where nothing was written
    kept: int  # frames
    left_out: dict[str, int]
    failures: list[PlayshardError]


def build(
    sources: Sequence[Path],
    output: Path,
    recipe: Recipe,
    workers: int | None = None,
    replace: bool = False,
    dry_run: bool = False,
) -> Built:
    """Bring the dataset at `output` up to date with the recordings in or below `sources`.

    Only new and changed recordings are encoded. One that fails is listed and the rest is built.
    """
    check_ours(output)
    run = _Run(workers or core_count())
    folders = run.open_all(find_recordings(sources))
    if dry_run:
        old = Dataset.open(output) if (output / MANIFEST).exists() else None
        run.prepare(folders, recipe, old, replace)
        run.work(
            "Counting", count_unit, [unit for unit in run.units(output / WORK) if not unit.part]
        )
        return run.result(None)
    with workspace(output) as space:
        run.prepare(folders, recipe, space.dataset(), replace)
        run.scan_text()
        run.work("Encoding", run_unit, run.units(space.work))
        if run.plan and run.contents.frames:
            return run.result(commit(space, run.plan, run.contents, run.rejected))
    return run.result(None)


class _Run:
    """One build's way from descriptions to clips. A recording that fails drops out on the way."""

    def __init__(self, workers: int) -> None:
        self.plan: Plan | None = None
        self.contents, self.rejected = Contents(), Counter[str]()
        self._workers, self._failures = workers, list[PlayshardError]()
        self._fresh: list[RecordingFolder] = []
        self._drops: dict[Path, list[Drop]] = {}

    def open_all(self, paths: Iterable[Path]) -> list[RecordingFolder]:
        folders = []
        for path in {path.resolve(): path for path in paths}.values():
            try:
                folders.append(RecordingFolder.open(path))
            except PlayshardError as error:
                self._failures.append(error)
        return folders

    def prepare(
        self, folders: list[RecordingFolder], recipe: Recipe, old: Dataset | None, replace: bool
    ) -> None:
        pseudonyms, forgotten = Pseudonyms.of_user(), old.manifest.forgotten if old else ()
        if old and (forgotten or not replace):
            old.manifest.check_key(pseudonyms.key_id, old.path)
        selection = select(folders, recipe, pseudonyms, forgotten) if folders else Selection([], [])
        self.rejected = selection.left_out
        if not selection.chosen:
            return
        self.plan = Plan(recipe, settle_shape(selection.chosen, recipe), pseudonyms, forgotten)
        growth = Growth(Contents(), [], selection.chosen)
        if old and not replace:
            growth = compare(old, self.plan, selection)
        self.contents, self._fresh = growth.contents, growth.fresh
        if self._fresh:
            self._find_surplus(self.plan, growth.built)

    def _find_surplus(self, plan: Plan, built: list[RecordingFolder]) -> None:
        def filtered(folders: list[RecordingFolder]) -> list[RecordingFolder]:
            return [folder for folder in folders if plan.recipe.filters.apply_to(folder.recording)]

        wanted = [scan for folder in filtered(self._fresh) for scan in scans.look_scans(folder)]
        self._fail(scans.make_missing("Looking at frames", wanted, self._workers))
        if plan.recipe.filters.duplicates:
            self._drops = surplus.copies(filtered(built), filtered(self._fresh))
        if hours := plan.recipe.max_hours_per_map:
            used = {
                name: frames / plan.shape.fps for name, frames in self.contents.by_map().items()
            }
            for path, drops in surplus.beyond_cap(self._fresh, used, hours).items():
                self._drops.setdefault(path, []).extend(drops)

    def scan_text(self) -> None:
        wanted, failed = [], {}
        for folder in self._fresh:
            try:
                for view in range(len(folder.recording.views)):
                    if self.plan and needs_scan(folder.recording, view, self.plan.recipe):
                        wanted += scans.text_scans(folder, view)
            except PlayshardError as error:
                failed[folder.path] = error
        self._fail(failed | scans.make_missing("Scanning for names", wanted, self._workers))

    def units(self, work: Path) -> list[Unit]:
        return [
            unit
            for folder in self._fresh
            if self.plan
            for unit in units_of(self.plan, folder, self._drops.get(folder.path, ()), work)
        ]

    def work(self, task: str, do: Callable[[Unit], Done], units: list[Unit]) -> None:
        found = [(unit, do is run_unit and Done.find(unit)) for unit in units]
        results = [(unit, done) for unit, done in found if done]
        to_do, failed = [unit for unit, done in found if not done], dict[Path, PlayshardError]()
        with progress(task, sum(unit.frames for unit in to_do)) as advance:
            for unit, outcome in run_jobs(do, to_do, max(1, min(self._workers, len(to_do)))):
                if isinstance(outcome, PlayshardError):
                    failed.setdefault(unit.folder.path, outcome)
                else:
                    results.append((unit, outcome))
                advance(unit.frames)
        self._fail(failed)
        results = [(unit, done) for unit, done in results if unit.folder.path not in failed]
        for unit, done in results:
            self.contents.loose += [(row, unit.piece) for row in done.clips]
        firsts = [(unit, done) for unit, done in results if not unit.part]
        self.contents.sources += add_examples(firsts, self.contents.sources)

    def _fail(self, failed: dict[Path, PlayshardError]) -> None:
        self._failures += failed.values()
        for folder in self._fresh:
            if folder.path in failed:
                self.rejected[Reason.FAILED.value] += folder.recording.views[0].frames
        self._fresh = [folder for folder in self._fresh if folder.path not in failed]

    def result(self, manifest: Manifest | None) -> Built:
        left_out = self.contents.left_out(self.rejected)
        return Built(manifest, self.contents.frames, left_out, self._failures)
