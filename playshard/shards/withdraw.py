"""Taking a player, a recording or a clip out of a dataset for good. No recording is needed.

A clip can first be set aside, which changes only the manifest. So it is quick and can be undone.
"""

import logging
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow.compute as pc

from playshard.curate.settle import Withdrawn
from playshard.curate.traces import take_fingerprints
from playshard.errors import PlayshardError, UsageError
from playshard.folders import INDEX, LINEAGE, MANIFEST
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.recordings.entry import Entry
from playshard.results import Result
from playshard.schemas.lineage import Trace, traces_in
from playshard.schemas.manifest import AGAIN, Exclusion, Manifest, TableRow
from playshard.schemas.reasons import Reason
from playshard.shards.annotations.carry import AnnotatedClips
from playshard.shards.builder.commit import commit
from playshard.shards.builder.contents import Contents, among, clip_span
from playshard.shards.builder.plan import Action, Plan, plan_changes
from playshard.shards.builder.workspace import Workspace, workspace
from playshard.shards.dataset import Dataset
from playshard.shards.memory import Memory

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class WithdrawResult(Result):
    removed: int  # clips
    by_player: dict[str, int] = field(default_factory=dict)  # those clips, by pseudonym
    annotations: dict[str, int] = field(default_factory=dict)  # their results, by name
    restored: bool = False  # an undone clip was still in the shards, and is back already


def forget(player: str, path: Path, dry_run: bool = False) -> WithdrawResult:
    """Remove the footage of every match with this player, given by name or pseudonym.

    In the result's `by_player`, that player is called as they were given.
    """
    if not player.strip():
        raise UsageError("PLAYER", "the name is empty", "Give a name or a pseudonym.")
    key, failures = Pseudonyms.of_user(), []
    Dataset.open(path)  # A folder that is no dataset is refused before anything is made in it.
    with nullcontext() if dry_run else workspace(path) as space:
        dataset, memory, contents = _open(path, key)
        # A player without a name is known only by the pseudonym in their clips.
        seats = {key.trace(name): row["players"] for name, row in contents.sources.items()}
        known = {
            key.tombstone(p)
            for t in memory.traces.values()
            for p in (*t.players, *seats.get(t.id, ()))
        }
        known |= set(memory.withdrawn.forgotten)
        pseudonym = player if key.tombstone(player) in known else key.player(player)
        for name, players in seats.items():
            if pseudonym in players:
                memory.traces[name] = replace(memory.traces[name], forgotten=True)
        if key.tombstone(pseudonym) not in known:
            later = "" if dry_run else " Later builds of this dataset will leave this name out."
            remedy = f"Check the spelling.{later}"
            failures.append(PlayshardError(path, f"no clip has the player {player}", remedy))
        failures += _untraced_copies(dataset, memory, contents, key)
        forgotten = tuple(sorted({*memory.withdrawn.forgotten, key.tombstone(pseudonym)}))
        done = _withdraw(
            space, dataset, memory, contents, replace(memory.withdrawn, forgotten=forgotten), key
        )
    by_player = {player if name == pseudonym else name: n for name, n in done.by_player.items()}
    return replace(done, failures=failures, by_player=by_player)


def exclude(what: str | Path, path: Path, undo: bool = False) -> WithdrawResult:
    """Remove a clip by its key, or a recording by its pseudonym or folder, from all builds."""
    key, entry = Pseudonyms.of_user(), Entry.read(what) if isinstance(what, Path) else None
    name = key.recording(entry.id) if entry else str(what).strip().lower()
    if name in Dataset.open(path).manifest.set_aside and undo:
        take_back(name, path)
        return WithdrawResult(made=[path], removed=0, restored=True)
    if undo:
        return readmit(name, path)
    with workspace(path) as space:
        dataset, memory, contents = _open(path, key)
        excluded = {one.name: one for one in memory.withdrawn.excluded}
        rows = contents.clips.filter(among("key", [name])).to_pylist()
        if (rows or name not in excluded) and name not in dataset.manifest.set_aside:
            trace = memory.traces.get(key.trace(rows[0]["recording"] if rows else name))
            if entry and not trace:
                remedy = "Give a recording that one of its builds was given."
                raise PlayshardError(entry.path, f"{path} does not know this recording", remedy)
            new = _exclusion(name, rows, trace, dataset)
            if entry and (new.trace, 0) not in memory.prints:
                memory.prints.update(take_fingerprints({new.trace: entry}, memory.prints, key, 0))
            excluded[new.name] = new
        withdrawn = replace(memory.withdrawn, excluded=_by_name(excluded.values()))
        return _withdraw(space, dataset, memory, contents, withdrawn, key)


def set_aside(row: TableRow, seen: Dataset) -> None:
    """Exclude the clip in this row of the index, and leave its bytes where they are."""
    key, path = Pseudonyms.of_user(), seen.path
    with workspace(path, keep_work=True) as space:
        dataset = Dataset.open(path)
        manifest = dataset.manifest
        manifest.check_key(key.key_id, path)
        if manifest.files[INDEX] != seen.manifest.files[INDEX]:
            raise PlayshardError(path, "its clips have just changed", "Look at the clip again.")
        if row["key"] not in manifest.set_aside:
            new = _exclusion(row["key"], [row], _trace(dataset, row["recording"], key), dataset)
            _store(space, manifest, [*manifest.excluded, new.replace(in_shards=True)])


def take_back(clip: str, path: Path) -> None:
    """Let readers have a clip again that was set aside and is still in the shards."""
    with workspace(path, keep_work=True) as space:
        manifest = Dataset.open(path).manifest
        others = [one for one in manifest.excluded if not (one.in_shards and one.key == clip)]
        if clip in manifest.set_aside:
            _store(space, manifest, others)
        elif any(one.key == clip for one in others):
            remedy = f"After playshard exclude --undo {clip} DATASET, a build brings it back."
            raise PlayshardError(clip, "it has been removed from the shards", remedy)


def readmit(name: str, path: Path) -> WithdrawResult:
    """Let the next build bring back what the exclusion of this name has taken from the shards.

    Like every commit, this removes the clips that are set aside.
    """
    key = Pseudonyms.of_user()
    with workspace(path) as space:
        dataset, memory, contents = _open(path, key)
        others = tuple(one for one in memory.withdrawn.excluded if one.name != name)
        if others == memory.withdrawn.excluded:
            raise UsageError(name, "it is not excluded", f"playshard info {path} lists what is.")
        withdrawn = replace(memory.withdrawn, excluded=others)
        return _withdraw(space, dataset, memory, contents, withdrawn, key)


def remove_set_aside(path: Path) -> int:
    """Remove from the shards all clips that were set aside, and return how many went."""
    key = Pseudonyms.of_user()
    with workspace(path) as space:
        dataset, memory, contents = _open(path, key)
        return _withdraw(space, dataset, memory, contents, memory.withdrawn, key).removed


def _open(path: Path, key: Pseudonyms) -> tuple[Dataset, Memory, Contents]:
    dataset = Dataset.open(path)
    dataset.manifest.check_key(key.key_id, path)
    return dataset, Memory.of(dataset, key), Contents(dataset)


def _trace(dataset: Dataset, recording: str, key: Pseudonyms) -> Trace | None:
    """Return one recording's trace without making all the others, which can take seconds."""
    if LINEAGE not in dataset.manifest.files:
        return Memory.of(dataset, key).traces.get(key.trace(recording))
    found = traces_in(dataset.table(LINEAGE).filter(among("id", [key.trace(recording)])))
    return found[0] if found else None


def _exclusion(name: str, rows: list[TableRow], trace: Trace | None, dataset: Dataset) -> Exclusion:
    """Describe the exclusion of the clip in `rows`, or of the whole recording if that is empty."""
    if not trace:
        remedy = "Give a key or a recording as index.parquet has them."
        raise PlayshardError(dataset.path, f"it has no clip or recording {name[:80]!r}", remedy)
    while any(one.name == name for one in dataset.manifest.excluded):
        name += AGAIN
    views = range(len(trace.footage) or 1)
    spans = [clip_span(row, trace, dataset.manifest, view) for row in rows for view in views]
    return Exclusion(
        name=name,
        trace=trace.id,
        footage=trace.footage,
        spans=tuple(span.milliseconds for span in spans),
    )


def _by_name(exclusions: Iterable[Exclusion]) -> tuple[Exclusion, ...]:
    return tuple(sorted(exclusions, key=lambda one: one.name))


def _store(space: Workspace, manifest: Manifest, exclusions: Iterable[Exclusion]) -> None:
    # It is written with today's fields. Under an earlier number, a reader of that format would
    # take them for damage, and advise a copy of the manifest that has no exclusions.
    newest = Manifest.model_fields["format"].default
    changed = manifest.replace(excluded=_by_name(exclusions), format=newest)
    space.commit({MANIFEST: changed.to_json()}, [])


def _untraced_copies(
    dataset: Dataset, memory: Memory, contents: Contents, key: Pseudonyms
) -> list[PlayshardError]:
    """Return an error if a copy of forgotten footage may remain, which format 1 cannot tell."""
    doubtful = False
    for name, row in contents.sources.items():
        trace = memory.traces[key.trace(name)]
        if not trace.footage and Reason.COPY in dict(row["left_out"]):
            row["examples"], doubtful = {}, doubtful or trace.forgotten
    cause = "their clips are gone, but a copy of that footage may remain under another name"
    remedy = "Build again with all its recordings, which finds the copy."
    return [PlayshardError(dataset.path, cause, remedy)] if doubtful else []


def _withdraw(
    space: Workspace | None,
    dataset: Dataset,
    memory: Memory,
    contents: Contents,
    withdrawn: Withdrawn,
    key: Pseudonyms,
) -> WithdrawResult:
    """Take out what is `withdrawn`. Without a workspace, only tell what would go."""
    manifest, clips = dataset.manifest, contents.clips
    plan = Plan(manifest.recipe, manifest.shape, key, profiles=manifest.profiles)
    before = memory.rejected_frames()
    # What no trace accounts for keeps its count: further folders, failures, and format 1's.
    untraced = Counter(manifest.left_out) - Counter(contents.left_out(before))
    memory = replace(memory, withdrawn=withdrawn).settled(plan.recipe, key, 0)
    changes = plan_changes(plan, list(memory.traces.values()), {}, contents.built())
    contents.remove_outdated(changes)
    contents.trim_and_move(changes, manifest)
    trimmed = {change.recording for change in changes if change.action is Action.TRIM}
    if any(c.action is Action.LACK and c.recording in trimmed for c in changes):
        logger.info("Clips with some of that footage were removed whole. A build cuts them anew.")
    gone = clips.filter(~pc.field("key").isin(contents.clips["key"].combine_chunks()))
    annotated = AnnotatedClips.of(dataset)
    if space:
        commit(space, plan, contents, memory, memory.rejected_frames() + untraced, 0)
    return WithdrawResult(
        made=[dataset.path] if space else [],
        removed=len(gone),
        by_player=dict(Counter(pc.list_flatten(gone["players"]).to_pylist()).most_common()),
        annotations=annotated.count(gone) if annotated else {},
    )
