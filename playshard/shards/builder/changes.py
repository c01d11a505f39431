"""What has to be done to a dataset so that it follows from its recordings. Nothing is read here."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from playshard.recordings.entry import Entry
from playshard.schemas.lineage import Trace
from playshard.shards.builder.plan import Plan, drops_digest


class Action(StrEnum):
    ADD = "add"
    REDO = "redo"
    REMOVE = "remove"
    TRIM = "trim"  # remove those of its clips that may no longer stay
    MOVE = "move"  # to another split
    LACK = "out of date"  # it would be added or redone, but was not given


@dataclass(frozen=True, slots=True)
class Change:
    action: Action
    recording: str  # its pseudonym
    why: str
    trace: Trace | None = None
    entry: Entry | None = None

    def __str__(self) -> str:
        place = f" ({self.entry.path})" if self.entry else ""
        return f"{self.action}: {self.recording}{place}: {self.why}"


@dataclass(frozen=True, slots=True)
class Built:
    """What a dataset holds of one recording, and what that was made from."""

    fingerprint: str
    method: str | None
    drops: str | None
    excluded: Collection[str]
    people: bool
    split: str | None  # None where it has no clips
    damaged: bool


def plan_changes(
    plan: Plan, traces: Sequence[Trace], entries: Mapping[str, Entry], built: Mapping[str, Built]
) -> list[Change]:
    """`traces` are settled. `entries`, those at hand, and `built` go by pseudonym."""
    by_id = {trace.id: trace for trace in traces}
    changes = []
    for name in built:
        trace = by_id.get(plan.pseudonyms.trace(name))
        if not trace or trace.reason:
            why = trace.reason if trace and trace.reason else "it has been replaced"
            changes.append(Change(Action.REMOVE, name, why, trace, entries.get(name)))
    labels = {trace.id: trace.labels[0] for trace in traces if trace.recording in entries}
    for trace in traces:
        if trace.recording and not trace.reason:
            name, parts = trace.recording, zip(trace.parts, trace.labels, strict=False)
            behind = any(labels.get(part, digest) != digest for part, digest in parts)
            for action, why in _steps(plan, trace, entries.get(name), built.get(name), behind):
                changes.append(Change(action, name, why, trace, entries.get(name)))
    return sorted(changes, key=lambda change: change.recording)


def _steps(
    plan: Plan, trace: Trace, entry: Entry | None, built: Built | None, behind: bool
) -> Iterator[tuple[Action, str]]:
    excluded = {span.name for span in trace.excluded}
    why = _outdated(plan, trace, entry, built, excluded) if built else "it is new"
    if entry and why:
        yield Action.REDO if built else Action.ADD, why
        return
    if not built:
        if not _is_all_dropped(trace):
            yield Action.LACK, "it is no longer left out"
        return
    if built.split and (
        excluded - set(built.excluded) or (trace.drops and built.drops != drops_digest(trace.drops))
    ):
        yield Action.TRIM, "some of its footage has to go"
    if built.split and built.split != trace.split:
        yield Action.MOVE, f"its match belongs to {trace.split}"
    if (why or (behind and not entry)) and not _is_all_dropped(trace):
        yield Action.LACK, why or "one of its parts has changed"


def _outdated(
    plan: Plan, trace: Trace, entry: Entry | None, built: Built, excluded: set[str]
) -> str | None:
    if built.damaged:
        return "a shard with its clips is missing or cut short"
    if built.method != plan.method(built.people):
        return "an earlier version of playshard built it"
    if entry and built.fingerprint != plan.fingerprint(entry):
        return "it has changed"
    if built.drops != drops_digest(trace.drops):
        return "what it shares with other recordings has changed"
    return "an exclusion was undone" if set(built.excluded) - excluded else None


def _is_all_dropped(trace: Trace) -> bool:
    slack = 100
    return any(
        drop.first <= trace.starts[drop.view] + slack
        and drop.last >= trace.starts[drop.view] + trace.seconds * 1000 - slack
        for drop in trace.drops
    )
