"""Carrying out a list of changes on a dataset's contents."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from playshard.curate.reasons import Reason
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.files import names_in
from playshard.progress import progress
from playshard.schemas.lineage import Trace
from playshard.schemas.manifest import TableRow
from playshard.shards.builder.changes import Action, Built, Change
from playshard.shards.builder.contents import Contents, among
from playshard.shards.builder.encode import Done, count_unit, run_unit
from playshard.shards.builder.examples import with_examples
from playshard.shards.builder.plan import Plan, Unit, drops_digest, units_of
from playshard.shards.builder.share import path_of, prepare
from playshard.shards.builder.workspace import Workspace

# In place of a digest of drops: the recording has lost whole clips where it should be cut anew.
TRIMMED = "trimmed"


def built_in(contents: Contents, damaged: Collection[str] = ()) -> dict[str, Built]:
    """By pseudonym. `damaged` names shards."""
    pairs = contents.clips.group_by(["recording", "split"]).aggregate([]).to_pydict()
    splits = dict(zip(pairs["recording"], pairs["split"], strict=True))
    hit = set(contents.clips.filter(among("shard", damaged))["recording"].unique().to_pylist())
    return {
        name: Built(
            row["fingerprint"],
            row["method"],
            row["drops"],
            row["excluded"] or (),
            bool(row["people"]),
            splits.get(name),
            name in hit,
        )
        for name, row in contents.sources.items()
    }


def apply_changes(
    changes: Sequence[Change],
    contents: Contents,
    plan: Plan,
    space: Workspace,
    workers: Workers,
    dry_run: bool = False,
) -> dict[str, PlayshardError]:
    """Returns the recordings that failed, by pseudonym. They are left with no clips."""

    def having(*actions: Action) -> list[Change]:
        return [change for change in changes if change.action in actions]

    contents.remove_recordings({change.recording for change in having(Action.REMOVE, Action.REDO)})
    fresh = having(Action.ADD, Action.REDO)
    outcomes = (
        _counted(fresh, plan, space, workers) if dry_run else _encoded(fresh, plan, space, workers)
    )
    failed, firsts = dict[str, PlayshardError](), []
    with progress(
        "Counting" if dry_run else "Encoding", sum(c.entry.frames for c in fresh if c.entry)
    ) as advance:
        for unit, done in outcomes:
            advance(unit.entry.frames / (1 if dry_run else unit.parts))
            if isinstance(done, PlayshardError):
                failed.setdefault(plan.pseudonyms.recording(unit.entry.id), done)
                continue
            contents.add(done.clips, f"{unit.piece.parent.name}/{unit.piece.name}")
            if not unit.part:
                firsts.append((unit.entry, done.source, done.examples))
    contents.remove_recordings(failed)
    sound = [first for first in firsts if first[1]["recording"] not in failed]
    rows = with_examples(sound, list(contents.sources.values()), plan, workers)
    contents.sources |= {row["recording"]: row for row in rows}

    trimmed = [
        c.trace
        for c in having(Action.TRIM) + fresh
        if c.trace and (c.action is Action.TRIM or c.trace.excluded)
    ]
    _trim(
        [trace for trace in trimmed if trace.recording in contents.sources],
        contents,
        plan.shape.fps,
    )
    contents.move({c.recording: c.trace.split for c in having(Action.MOVE) if c.trace})
    return failed


def units(changes: Iterable[Change], plan: Plan, space: Workspace) -> Iterator[Unit]:
    for change in changes:
        assert change.entry and change.trace
        yield from units_of(plan, change.entry, change.trace, space.work)


def _counted(
    fresh: Sequence[Change], plan: Plan, space: Workspace, workers: Workers
) -> Iterator[tuple[Unit, Done | PlayshardError]]:
    return run_jobs(
        count_unit, (unit for unit in units(fresh, plan, space) if not unit.part), workers
    )


def _encoded(
    fresh: Sequence[Change], plan: Plan, space: Workspace, workers: Workers
) -> Iterator[tuple[Unit, Done | PlayshardError]]:
    left_over, finished = names_in(space.work), set()
    for unit in units(fresh, plan, space) if any(n.endswith(".clips") for n in left_over) else ():
        if unit.piece.name in left_over and (done := Done.find(unit)):
            finished.add(unit.piece.name)
            yield unit, done
    long = (unit for unit in units(fresh, plan, space) if unit.parts > 1 and not unit.part)
    failed = set()
    for unit, fault in run_jobs(
        prepare, (u for u in long if path_of(u, 0).name not in left_over), workers
    ):
        if fault:
            failed.add(unit.stem)
            yield unit, fault
    to_do = (
        u
        for u in units(fresh, plan, space)
        if u.piece.name not in finished and u.stem not in failed
    )
    yield from run_jobs(run_unit, to_do, workers)


def _trim(traces: Sequence[Trace], contents: Contents, fps: float) -> None:
    """Remove the clips that touch an excluded stretch, or a drop that they were not cut around."""
    clips = defaultdict(list)
    chosen = contents.clips.filter(among("recording", [str(trace.recording) for trace in traces]))
    for row in chosen.select(["key", "recording", "start", "frames"]).sort_by("key").to_pylist():
        clips[row["recording"]].append(row)
    keys, followers = [], []
    for trace in traces:
        source, rows = contents.sources[str(trace.recording)], clips[trace.recording]
        spans = [(Reason.EXCLUDED.value, *span[1:]) for span in trace.excluded]
        if trace.drops and source["drops"] != drops_digest(trace.drops):
            spans, source["drops"] = [*spans, *trace.drops], TRIMMED
        left_out = Counter(dict(source["left_out"]))
        for place, row in enumerate(rows):
            if reason := next(
                (why for why, *span in spans if _touches(row, trace, fps, *span)), None
            ):
                keys.append(row["key"])
                followers += [after["key"] for after in rows[place + 1 : place + 2]]
                left_out[reason] += row["frames"]
        names = {*(source["excluded"] or ()), *(span.name for span in trace.excluded)}
        source.update(left_out=dict(left_out), excluded=sorted(names), examples={})
    contents.remove_clips(keys, followers)


def clip_span(row: TableRow, trace: Trace, fps: float, view: int) -> tuple[int, int]:
    """The milliseconds of a view's video at which a clip's first and last frame lie."""
    first = row["start"] * 1000 + (trace.starts[view] if trace.starts else 0)
    return round(first), round(first + (row["frames"] - 1) * 1000 / fps)


def _touches(row: TableRow, trace: Trace, fps: float, view: int, first: int, last: int) -> bool:
    begins, ends = clip_span(row, trace, fps, view)
    return begins <= last and ends >= first
