"""Recordings in, dataset out: gather, plan the changes, apply them and commit."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from playshard.curate.filters.custom import check_custom_filters
from playshard.curate.filters.interface import Filter
from playshard.curate.reasons import Reason
from playshard.errors import PlayshardError
from playshard.executors import Workers, open_executor
from playshard.files import sizes_in
from playshard.locations import is_remote
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.results import Result
from playshard.schemas.manifest import Manifest, frames_of_unknown_delay
from playshard.schemas.recipe import Recipe
from playshard.shards.builder.apply import apply_changes, built_in
from playshard.shards.builder.changes import Action, Change, plan_changes
from playshard.shards.builder.commit import commit
from playshard.shards.builder.contents import Contents
from playshard.shards.builder.gather import Gathered, gather
from playshard.shards.builder.plan import Plan, check_same_plan, grown_shape, settle_shape
from playshard.shards.builder.workspace import Workspace, check_ours, workspace
from playshard.shards.dataset import Dataset
from playshard.shards.memory import Memory
from playshard.usercode import digest_of

logger = logging.getLogger(__name__)

SPLITS = ("train", "val", "test")
# A message names this many recordings. The result has them all.
NAMED = 10


@dataclass(frozen=True, kw_only=True)
class BuildResult(Result):
    manifest: Manifest | None  # None where nothing was written
    changes: list[Change]
    kept: int  # frames
    left_out: dict[str, int]  # frames, by reason
    unknown_delay: int  # frames that were kept though their delay could not be measured
    painted: float | None  # the share of all pixels; None where nothing was encoded


def build(
    sources: Sequence[Path],
    output: Path,
    recipe: Recipe,
    workers: Workers = None,
    anew: bool = False,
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
    key = Pseudonyms.of_user()
    with (
        open_executor(workers) as pool,
        nullcontext(Workspace(output)) if dry_run else workspace(output) as space,
    ):
        existing = space.dataset()
        old, memory = _recall(existing, anew, key)
        if old:
            check_same_plan(old, Plan(recipe, old.manifest.shape, key))
        elif existing:
            _mention_resets(existing, recipe)
        given = gather(sources, recipe, memory, key, pool, old.manifest.shape if old else None)
        plan = _plan(given, recipe, old, key, custom_filters)
        # A build anew that gives nothing leaves the dataset alone, unless all of it was withdrawn.
        emptied = existing is not None and not plan and _is_all_withdrawn(given)
        if existing and emptied:
            plan = Plan(recipe, existing.manifest.shape, key)
        contents, changes, failed = Contents(old, plan.scores if plan else ()), [], {}
        if plan:
            built = built_in(contents, _damaged_shards(old) if old else ())
            changes = plan_changes(plan, list(given.memory.traces.values()), given.entries, built)
            if lost := [
                c.recording
                for c in changes
                if c.action is Action.LACK and built.get(c.recording) and built[c.recording].damaged
            ]:
                raise _cannot_mend(old, lost)
            failed = apply_changes(changes, contents, plan, space, pool, dry_run)
        rejected = given.memory.rejected_frames() + given.left_out
        rejected[Reason.FAILED.value] += sum(given.entries[name].frames for name in failed)
        manifest = None
        # A dataset that exists must lose its outdated clips, even if none are left.
        if plan and not dry_run and (old or emptied or contents.frames):
            manifest = commit(
                space,
                plan,
                contents,
                given.memory.without(set(map(key.trace, failed))),
                rejected,
                pool,
            )
    _mention(changes, contents, recipe, output)
    _mention_crops(changes, recipe, output)
    if plan and not plan.shape.channels:
        logger.warning(f"{output}: no recording has actions, so the dataset has no channels.")
    failures = [
        *given.failures,
        *(_failure(c, failed[c.recording]) for c in changes if c.recording in failed),
    ]
    if not contents.frames:
        remedy = "The count of frames that were left out says why."
        failures.append(PlayshardError(output, "no clip came out", remedy))
    return BuildResult(
        made=[output] if manifest else [],
        failures=failures,
        manifest=manifest,
        changes=changes,
        kept=contents.frames,
        left_out=contents.left_out(rejected),
        unknown_delay=frames_of_unknown_delay(contents.clips),
        painted=contents.painted,
    )


def _recall(dataset: Dataset | None, anew: bool, key: Pseudonyms) -> tuple[Dataset | None, Memory]:
    """The dataset to grow, and what it remembers."""
    if dataset is None:
        return None, Memory()
    if not anew or dataset.manifest.forgotten or dataset.manifest.excluded:
        dataset.manifest.check_key(key.key_id, dataset.path)
    return (None, Memory.of_withdrawn(dataset, key)) if anew else (dataset, Memory.of(dataset, key))


def _plan(
    given: Gathered, recipe: Recipe, old: Dataset | None, key: Pseudonyms, own: Sequence[Filter]
) -> Plan | None:
    """None where there is neither a dataset nor a recording to make one of."""
    fps, size = (old.manifest.fps, old.manifest.size) if old else (None, None)
    shape = settle_shape(given.chosen, recipe, fps, size) if given.chosen else None
    if old:
        shape = grown_shape(old.manifest.shape, shape or old.manifest.shape, recipe.union)
    plan = Plan(recipe, shape, key, own, "".join(map(digest_of, own))) if shape else None
    if old and plan:
        check_same_plan(old, plan)
    return plan


def _is_all_withdrawn(given: Gathered) -> bool:
    traces = given.memory.traces.values()
    reasons = {t.reason for t in traces if not t.unwanted and t.id in given.ids}
    return bool(reasons) and reasons <= {Reason.FORGOTTEN, Reason.EXCLUDED} and not given.failures


def _damaged_shards(dataset: Dataset) -> list[str]:
    sizes = sizes_in(dataset.path)
    return [shard.name for shard in dataset.manifest.shards if sizes.get(shard.name) != shard.size]


def _cannot_mend(dataset: Dataset | None, lost: Sequence[str]) -> PlayshardError:
    assert dataset
    cause = f"it is missing or cut short, and held recordings that were not given: {_some(lost)}"
    remedy = "Copy the shard again, or give those recordings too. playshard info --find finds them."
    return PlayshardError(dataset.path / _damaged_shards(dataset)[0], cause, remedy)


def _failure(change: Change, error: PlayshardError) -> PlayshardError:
    note = (
        " Its earlier clips were out of date, and are gone." if change.action is Action.REDO else ""
    )
    return PlayshardError(error.subject, error.cause, error.remedy + note)


def _mention(changes: Sequence[Change], contents: Contents, recipe: Recipe, output: Path) -> None:
    if lacking := [f"{c.recording} ({c.why})" for c in changes if c.action is Action.LACK]:
        logger.warning(
            f"{output}: out of date, and not given: {_some(lacking)}. "
            "Build again with them; playshard info RECORDINGS --find NAME finds one."
        )
    present = set(contents.clips["split"].unique().to_pylist())
    for split, share in zip(SPLITS, recipe.split, strict=True):
        if share and present and split not in present:
            logger.warning(
                f"{output}: the split {split} is empty. A match goes into one split whole."
            )


def _mention_resets(old: Dataset, recipe: Recipe) -> None:
    before, default = old.manifest.recipe, Recipe()
    reset = [n for n, value in recipe if getattr(before, n) != value == getattr(default, n)]
    if reset:
        logger.warning(
            f"{old.path}: --replace puts these back to their defaults: {', '.join(reset)}."
        )


def _mention_crops(changes: Sequence[Change], recipe: Recipe, output: Path) -> None:
    fresh = (c.entry for c in changes if c.entry and c.action in (Action.ADD, Action.REDO))
    names = [e.name for e in fresh if any(a.game.size != a.size for a in e.form.areas)]
    if names and recipe.crop == "auto":
        logger.info(
            f"{output}: the game is only part of the picture in {_some(names)}. "
            "--crop off keeps all of it."
        )


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
    return ", ".join(names[:NAMED]) + more
