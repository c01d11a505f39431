"""Recordings in, dataset out: plan, work, commit."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from playshard.curate.pseudonyms import Pseudonyms
from playshard.curate.reasons import Reason
from playshard.curate.redact import boxes_to_paint
from playshard.curate.select import Selection, select
from playshard.errors import PlayshardError, UsageError
from playshard.progress import progress
from playshard.schemas.manifest import SOURCES, Manifest
from playshard.schemas.recipe import Recipe
from playshard.schemas.store import RecordingFolder, find_recordings
from playshard.shards.commit import Contents, commit
from playshard.shards.dataset import Dataset
from playshard.shards.plan import Plan, Unit, settle_shape, units_of
from playshard.shards.work import Done, run_unit
from playshard.shards.workspace import Workspace, workspace
from playshard.workers import core_count, run_jobs


@dataclass(frozen=True)
class Built:
    manifest: Manifest | None  # None where no clip came out, and so nothing was written
    left_out: dict[str, int]
    failures: list[PlayshardError]


def build(
    sources: Sequence[Path],
    output: Path,
    recipe: Recipe,
    workers: int | None = None,
    replace: bool = False,
) -> Built:
    """Bring the dataset at `output` up to date with the recordings in or below `sources`.

    Only new and changed recordings are encoded. One that fails is listed and the rest is built.
    """
    failures: list[PlayshardError] = []
    folders = _open_all(find_recordings(sources), failures)
    selection = select(folders, recipe) if folders else Selection([], [])
    selection = _without_unsafe(selection, recipe, failures)
    rejected = selection.left_out
    if not selection.chosen:
        return Built(None, dict(rejected), failures)
    plan = Plan(recipe, settle_shape(selection.chosen, recipe), Pseudonyms.of_user())

    with workspace(output) as space:
        old = None if replace else space.dataset()
        contents, fresh = _compare(old, plan, selection) if old else (Contents(), selection.chosen)
        rejected += _encode(space, plan, fresh, workers or core_count(), contents, failures)
        if not (contents.placed or contents.loose):
            return Built(None, contents.left_out(rejected), failures)
        manifest = commit(space, plan, contents, rejected)
    return Built(manifest, manifest.left_out, failures)


def _open_all(paths: Iterable[Path], failures: list[PlayshardError]) -> list[RecordingFolder]:
    folders = []
    for path in {path.resolve(): path for path in paths}.values():
        try:
            folders.append(RecordingFolder.open(path))
        except PlayshardError as error:
            failures.append(error)
    return folders


def _without_unsafe(
    selection: Selection, recipe: Recipe, failures: list[PlayshardError]
) -> Selection:
    safe = Selection([], list(selection.rejected))
    for folder in selection.chosen:
        try:
            for view in range(len(folder.recording.views)):
                boxes_to_paint(folder, view, recipe)
            safe.chosen.append(folder)
        except PlayshardError as error:
            failures.append(error)
            safe.rejected.append((folder, Reason.FAILED))
    return safe


def _compare(
    old: Dataset, plan: Plan, selection: Selection
) -> tuple[Contents, list[RecordingFolder]]:
    """What stays of an existing dataset, and the recordings that it lacks."""
    remedy = "Build into another folder, or pass --replace to build this one anew."
    if old.manifest.key_id != plan.pseudonyms.key_id:
        remedy = f"Set PLAYSHARD_KEY to that key. Or: {remedy}"
        raise UsageError(old.path, "it was built with another pseudonym key", remedy)
    for before, now in ((old.manifest.recipe, plan.recipe), (old.manifest.shape, plan.shape)):
        if changed := [name for name, value in now if getattr(before, name) != value]:
            raise UsageError(old.path, f"it was built with other {', '.join(changed)}", remedy)

    built = {row["recording"]: row["fingerprint"] for row in old.table(SOURCES).to_pylist()}
    current, fresh = set(), []
    for folder in selection.chosen:
        name = plan.pseudonyms.recording(folder.recording)
        if built.get(name) == plan.fingerprint(folder.recording):
            current.add(name)
        else:
            fresh.append(folder)
    given = fresh + [folder for folder, _ in selection.rejected]
    outdated = {plan.pseudonyms.recording(folder.recording) for folder in given} - current
    return Contents.of(old, without=outdated), fresh


def _encode(
    space: Workspace,
    plan: Plan,
    folders: Sequence[RecordingFolder],
    workers: int,
    contents: Contents,
    failures: list[PlayshardError],
) -> Counter[str]:
    """Add the recordings' clips to `contents`. Returns the frames of those that failed."""
    units = [unit for folder in folders for unit in units_of(plan, folder, space.work)]
    results: list[tuple[Unit, Done]] = []
    to_do = []
    for unit in units:
        if done := Done.find(unit):
            results.append((unit, done))
        else:
            to_do.append(unit)

    failed: dict[Path, PlayshardError] = {}
    with progress("Encoding", sum(unit.frames for unit in to_do)) as advance:
        for unit, outcome in run_jobs(run_unit, to_do, max(1, min(workers, len(to_do)))):
            if isinstance(outcome, PlayshardError):
                failed.setdefault(unit.folder.path, outcome)
            else:
                results.append((unit, outcome))
            advance(unit.frames)

    for unit, done in results:
        if unit.folder.path not in failed:
            contents.loose += [(row, unit.piece) for row in done.clips]
            contents.sources += [done.source] if unit.part == 0 else []
    failures += failed.values()
    lost = sum(folder.recording.views[0].frames for folder in folders if folder.path in failed)
    return +Counter({Reason.FAILED.value: lost})
