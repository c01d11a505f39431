"""Deciding about whole recordings: which are kept, and their splits, spans, rates and delays."""

from dataclasses import dataclass, replace

from playshard.curate.examine import examine
from playshard.curate.traces import lacking_fingerprints, take_fingerprints, trace_of
from playshard.errors import PlayshardError
from playshard.executors import Workers
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.recordings.entry import Entry
from playshard.schemas.lineage import Trace
from playshard.schemas.reasons import Reason
from playshard.schemas.recipe import Recipe
from playshard.shards.builder.gather import Given
from playshard.shards.memory import Memory


@dataclass(frozen=True)
class Decided:
    """The given recordings with their rates, areas and delays, and every trace settled."""

    entries: dict[str, Entry]  # by pseudonym
    chosen: list[Entry]  # those that are not left out whole
    memory: Memory
    failures: list[PlayshardError]


def decide(
    given: Given, old: Memory, is_new: bool, recipe: Recipe, key: Pseudonyms, workers: Workers
) -> Decided:
    """Settle the given recordings among those that the dataset remembers, unless it `is_new`."""
    entries = dict(given.entries)
    prints = take_fingerprints(given.lacking_fingerprints, old.prints, key, workers)
    changed = any(_differs(given.traces[name], old.traces.get(name)) for name in entries)
    memory = old
    if prints or changed or is_new or any(one.in_shards for one in old.withdrawn.excluded):
        memory = Memory(given.traces, old.prints | prints, old.withdrawn).settled(
            recipe, key, workers
        )
    # What a correction has replaced is deleted by it, and is not waited for.
    replaced = {name for name, trace in memory.traces.items() if trace.reason == Reason.REPLACED}
    corrected = {name for trace in memory.traces.values() for name in trace.replaces}
    memory = memory.without((replaced & corrected) - entries.keys())

    kept = [name for name in entries if not memory.traces[name].reason]
    chosen = examine([entries[name] for name in kept], workers)
    retagged = {}
    for name, entry in zip(kept, chosen, strict=True):
        if entry is not entries[name]:
            trace = trace_of(entry, recipe, key, memory.traces, given.with_actions)
            if _tags(entry) != _tags(entries[name]):
                retagged[name] = trace
            entries[name] = entry
            memory.traces[name] = replace(memory.traces[name], labels=trace.labels)
    if retagged:  # Another command has tagged them since they were read.
        traces = given.traces | retagged
        lacking = lacking_fingerprints(entries, traces.values(), memory.prints, key)
        again = replace(given, entries=entries, traces=traces, lacking_fingerprints=lacking)
        return decide(again, memory, True, recipe, key, workers)
    by_pseudonym = {str(given.traces[name].recording): entry for name, entry in entries.items()}
    return Decided(by_pseudonym, chosen, memory, _two_logs(entries, memory))


def _tags(entry: Entry) -> tuple[str | None, ...]:
    return entry.game, entry.map, *(player.name for player in entry.players)


def _differs(trace: Trace, before: Trace | None) -> bool:
    return trace != before and not (before and before.forgotten)


def _two_logs(entries: dict[str, Entry], memory: Memory) -> list[PlayshardError]:
    cause = "another recording has the same video with another log, and neither is the later one"
    remedy = "Import the right log into the folder that has the wrong one, which it then replaces."
    return [
        PlayshardError(entry.path, cause, remedy)
        for name, entry in entries.items()
        if memory.traces[name].reason == Reason.TWO_LOGS
    ]
