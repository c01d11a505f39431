"""Recordings in, dataset out: analyse, decide, plan, render and commit."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from playshard.curate.filters.custom import check_custom_filters
from playshard.curate.filters.interface import Filter
from playshard.errors import PlayshardError
from playshard.executors import Workers, open_executor
from playshard.files import sizes_in
from playshard.locations import is_remote
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.results import Result
from playshard.schemas.manifest import Manifest, Shape, frames_of_unknown_delay
from playshard.schemas.reasons import Reason
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import DelaySource, seat
from playshard.schemas.time import MILLISECOND
from playshard.shards.annotations.carry import AnnotatedClips
from playshard.shards.builder.analyse import BuildWorkers, analyse
from playshard.shards.builder.commit import commit
from playshard.shards.builder.contents import Contents, among
from playshard.shards.builder.decide import Decided, decide
from playshard.shards.builder.gather import Given, gather
from playshard.shards.builder.losses import Losses, count_lost_results, count_not_given
from playshard.shards.builder.plan import Action, Change, Plan, plan_changes
from playshard.shards.builder.render import render
from playshard.shards.builder.shape import check_same_settings, grown_shape, settle_shape
from playshard.shards.builder.workspace import Workspace, check_ours, workspace
from playshard.shards.dataset import Dataset
from playshard.shards.memory import Memory
from playshard.shards.profiles import choose_profiles, read_profiles, shipped_profile
from playshard.usercode import digest_of

logger = logging.getLogger(__name__)

SPLITS = ("train", "val", "test")
# A message names this many recordings. The result has them all.
NAMED = 10


@dataclass(frozen=True, kw_only=True)
class BuildResult(Result):
    """What a build did, or in a dry run would do."""

    manifest: Manifest | None  # None where nothing was written
    changes: list[Change]
    kept: int  # frames
    left_out: dict[str, int]  # frames, by reason
    inserted: int  # frames among those, which repeat the one before to fill a step
    unknown_delay: int  # frames that were kept though their delay could not be measured
    painted: float | None  # the share of all pixels; None where nothing was encoded
    unseen: int  # frames, kept or not, of screens that their game's profile lacks
    discarded: Losses


def build(
    sources: Sequence[Path],
    output: Path,
    recipe: Recipe,
    workers: Workers = None,
    anew: bool = False,
    dry_run: bool = False,
    custom_filters: Sequence[Filter] = (),
    profile_files: Sequence[Path] = (),
    discard: bool = False,
) -> BuildResult:
    """Bring the dataset at `output` up to date with the recordings in or below `sources`.

    Only new and changed recordings are encoded. One that fails is listed and the rest is built.
    Without `discard`, a build that would delete annotations or drop recordings is refused.
    """
    check_ours(output)
    check_custom_filters(custom_filters)
    given_profiles = read_profiles(profile_files)
    reasons = tuple(own.reason for own in custom_filters)
    recipe = recipe.replace(filters=recipe.filters.replace(custom=reasons))
    output = output if is_remote(output) else output.absolute()  # Ray's workers start elsewhere.
    key = Pseudonyms.of_user()
    with (
        open_executor(workers) as pool,
        _scratch() if dry_run else workspace(output) as space,
    ):
        existing = Workspace(output).dataset()
        old, memory = _recall(existing, anew, key)
        grown = old.manifest.shape if old else None
        if old:
            check_same_settings(old, recipe, old.manifest.shape)
        elif existing:
            _mention_resets(existing, recipe)
        given = gather(sources, recipe, memory, grown, key, pool)
        runners = BuildWorkers.of(pool, workers, list(given.entries.values()))

        analyse(given, recipe, grown, dry_run, runners)

        decided = decide(given, memory, not old, recipe, key, runners.main)
        shape = _shape(decided, recipe, old)
        # A build anew that gives nothing leaves the dataset alone, unless all of it was withdrawn.
        emptied = existing is not None and not shape and _is_all_withdrawn(given, decided)
        if existing and emptied:
            shape = existing.manifest.shape
        rejected = decided.memory.rejected_frames() + given.left_out
        failures = [*given.failures, *decided.failures]
        if not shape:
            return _result(output, None, [], Contents(None), rejected, failures, Losses())

        games = {entry.game for entry in decided.chosen}
        stored = existing.manifest.profiles if existing else ()
        profiles = choose_profiles(given_profiles, stored, games)
        custom_digest = "".join(map(digest_of, custom_filters))
        plan = Plan(recipe, shape, key, custom_filters, custom_digest, profiles)
        contents, damaged = Contents(old, plan.scores), _damaged_shards(old) if old else []
        changes = _changes(plan, decided, contents, output, damaged)

        traces, may_lose = decided.memory.traces, discard or dry_run
        annotated, losses = _at_stake(existing, old, decided, plan)
        # Where results may be lost too, the refusal waits until it can name all that would go.
        if not (may_lose or annotated):
            losses.refuse(output)

        earlier = contents.remove_outdated(changes, damaged)
        # Only its frames tell whether a clip keeps its annotations, so a dry run encodes it too.
        compared = set(annotated.clips["recording"].unique().to_pylist()) if annotated else set()
        encoded = compared if dry_run else {change.recording for change in changes}
        if dry_run and encoded and not isinstance(workers, int | None):
            runners = BuildWorkers(None, None)  # A cluster does not see this machine's scratch.
        failed = render(changes, encoded, contents, earlier, plan, space, runners)
        contents.trim_and_move(changes, shape)
        if annotated:
            alike = annotated.alike(contents.clips, space)
            gone = annotated.changed(contents.clips).filter(~among("key", alike))
            losses = replace(losses, annotations=count_lost_results(annotated, gone, traces, key))
            if not may_lose:
                losses.refuse(output)
            if not dry_run:
                annotated.carry_over(alike, contents.clips, space)
        rejected[Reason.FAILED.value] += sum(decided.entries[name].frames for name in failed)
        failures += [_failure(c, failed[c.recording]) for c in changes if c.recording in failed]

        manifest = None
        # A dataset that exists must lose its outdated clips, even if none are left.
        if not dry_run and (old or emptied or contents.frames):
            memory = decided.memory.without(set(map(key.trace, failed)))
            manifest = commit(space, plan, contents, memory, rejected, runners.main)
    if losses and (dry_run or manifest):
        done = "with --discard, this build would delete" if dry_run else "deleted"
        logger.warning(f"{output}: {done} {losses}.")
    _mention(changes, contents, recipe, output)
    _mention_shipped(plan, games)
    _mention_crops(changes, recipe, output)
    _mention_delays(changes, failed)
    _mention_channels(changes, plan, output)
    if not shape.channels:
        logger.warning(f"{output}: no recording has actions, so the dataset has no channels.")
    return _result(output, manifest, changes, contents, rejected, failures, losses)


@contextmanager
def _scratch() -> Iterator[Workspace]:
    """Yield a temporary place for what a dry run has to encode."""
    with TemporaryDirectory(prefix="playshard-") as folder:
        space = Workspace(Path(folder))
        space.work.mkdir()
        yield space


def _result(
    output: Path,
    manifest: Manifest | None,
    changes: list[Change],
    contents: Contents,
    rejected: Counter[str],
    failures: list[PlayshardError],
    losses: Losses,
) -> BuildResult:
    if not contents.frames:
        remedy = "The count of frames that were left out says why."
        failures = [*failures, PlayshardError(output, "no clip came out", remedy)]
    return BuildResult(
        made=[output] if manifest else [],
        failures=failures,
        manifest=manifest,
        changes=changes,
        kept=contents.frames,
        left_out=contents.left_out(rejected),
        inserted=contents.inserted,
        unknown_delay=frames_of_unknown_delay(contents.clips),
        painted=contents.painted,
        unseen=contents.unseen,
        discarded=losses,
    )


def _recall(dataset: Dataset | None, anew: bool, key: Pseudonyms) -> tuple[Dataset | None, Memory]:
    """Return the dataset that is to grow, if any, and what has to be remembered of it."""
    if dataset is None:
        return None, Memory()
    if not anew or dataset.manifest.forgotten or dataset.manifest.excluded:
        dataset.manifest.check_key(key.key_id, dataset.path)
    return (None, Memory.of_withdrawn(dataset, key)) if anew else (dataset, Memory.of(dataset, key))


def _at_stake(
    existing: Dataset | None, old: Dataset | None, decided: Decided, plan: Plan
) -> tuple[AnnotatedClips | None, Losses]:
    """Return the annotated clips that may keep their results, and what is certain to be lost."""
    if not existing:
        return None, Losses()
    key, traces = plan.pseudonyms, decided.memory.traces
    given = [traces[key.trace(name)] for name in decided.entries]
    dropped = 0 if old else count_not_given(existing, given, key)
    annotated = AnnotatedClips.of(existing)
    if annotated and existing.manifest.size != plan.shape.size:
        return None, Losses(dropped, count_lost_results(annotated, annotated.clips, traces, key))
    return annotated, Losses(dropped)


def _mention_channels(changes: list[Change], plan: Plan, output: Path) -> None:
    """Name the channels of new clips' recordings that the dataset lacks, though nobody said so."""
    stored = {(c.entry.game, c.entry.form.channels) for c in changes if c.entry}
    own = [plan.recipe.renamed(game, channels) for game, channels in stored]
    lacking = {c.name for channels in own for c in channels if c not in plan.shape.channels}
    if lacking and not plan.recipe.channels:
        logger.warning(
            f"{output}: not all its recordings have {', '.join(sorted(lacking))}, so it has none "
            "of them. To keep them, build those that do apart, or all anew with --union."
        )


def _shape(decided: Decided, recipe: Recipe, old: Dataset | None) -> Shape | None:
    """Return the dataset's shape, or None if there is neither a dataset nor a recording for one."""
    if not decided.chosen:
        return old.manifest.shape if old else None
    if not old:
        return settle_shape(decided.chosen, recipe)
    wanted = settle_shape(decided.chosen, recipe, old.manifest.fps, old.manifest.size)
    shape = grown_shape(old.manifest.shape, wanted, recipe.union)
    check_same_settings(old, recipe, shape)
    if wanted.camera and not shape.camera:
        logger.warning(f"{old.path}: it was built without cameras. To add them, give --change.")
    return shape


def _is_all_withdrawn(given: Given, decided: Decided) -> bool:
    """Tell whether every given recording that the recipe takes was forgotten or excluded."""
    traces = decided.memory.traces.values()
    reasons = {t.reason for t in traces if not t.unwanted and t.id in given.entries}
    has_failures = bool(given.failures or decided.failures)
    return bool(reasons) and reasons <= {Reason.FORGOTTEN, Reason.EXCLUDED} and not has_failures


def _changes(
    plan: Plan, decided: Decided, contents: Contents, output: Path, damaged: Sequence[str]
) -> list[Change]:
    """Plan the changes, and refuse if a damaged shard held recordings that were not given."""
    built = contents.built(damaged)
    changes = plan_changes(plan, list(decided.memory.traces.values()), decided.entries, built)
    lacking = (change.recording for change in changes if change.action is Action.LACK)
    if lost := [name for name in lacking if name in built and built[name].damaged]:
        cause = (
            f"it is missing or cut short, and held recordings that were not given: {_some(lost)}"
        )
        remedy = (
            "Copy the shard again, or give those recordings too. playshard info --find finds them."
        )
        raise PlayshardError(output / damaged[0], cause, remedy)
    return changes


def _damaged_shards(dataset: Dataset) -> list[str]:
    sizes = sizes_in(dataset.path)
    return [shard.name for shard in dataset.manifest.shards if sizes.get(shard.name) != shard.size]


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
            f"{old.path}: --replace puts these back to their defaults: {', '.join(reset)}. "
            "--change in its place keeps them."
        )


def _mention_shipped(plan: Plan, games: Collection[str | None]) -> None:
    for game in sorted(game for game in games if game):
        if (profile := plan.profile(game)) and profile == shipped_profile(game):
            logger.info(f"{game}: its shipped profile applies. --profile none turns that off.")


def _mention_crops(changes: Sequence[Change], recipe: Recipe, output: Path) -> None:
    fresh = (c.entry for c in changes if c.entry and c.needs_encoding)
    names = [e.name for e in fresh if any(a.game.size != a.size for a in e.form.areas)]
    if names and recipe.crop == "auto":
        logger.info(
            f"{output}: the game is only part of the picture in {_some(names)}. "
            "--crop off keeps all of it."
        )


def _mention_delays(changes: Sequence[Change], failed: Collection[str]) -> None:
    """List each delay by which the labels of a newly encoded recording were moved."""
    for change in changes:
        entry = change.entry if change.needs_encoding and change.recording not in failed else None
        for index, player in enumerate(entry.players if entry else ()):
            if entry and player.delay:
                delay, source = player.delay / MILLISECOND, player.delay_source or DelaySource.GIVEN
                logger.info(
                    f"{entry.name} {seat(index)}: labels moved by {delay:+.0f} ms ({source})."
                )


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
    return ", ".join(names[:NAMED]) + more
