"""The recordings that a build is given, brought up to date and settled among those before them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from playshard.curate.examine import examine, share_delays
from playshard.curate.reasons import Reason
from playshard.curate.selection import check_recipe, needs_actions
from playshard.curate.synced import refresh_synced
from playshard.curate.traces import new_fingerprints, one_of_each, trace_of
from playshard.errors import PlayshardError
from playshard.executors import Workers
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.recordings.entry import Entry
from playshard.schemas.lineage import Trace
from playshard.schemas.manifest import Shape
from playshard.schemas.recipe import Recipe
from playshard.shards.builder.descriptions import read_descriptions
from playshard.shards.memory import Memory


@dataclass(frozen=True)
class Gathered:
    entries: dict[str, Entry]  # by pseudonym
    ids: Collection[str]  # of their traces
    chosen: list[Entry]  # those that are not left out whole
    memory: Memory  # with their traces, settled
    left_out: Counter[str]  # frames of further folders with one of them
    failures: list[PlayshardError]


def gather(
    sources: Sequence[Path],
    recipe: Recipe,
    old: Memory,
    key: Pseudonyms,
    workers: Workers,
    grown: Shape | None,
) -> Gathered:
    """`grown` is the shape of the dataset that is there already."""
    found, failures = read_descriptions(sources, workers)
    found, unrefreshed = refresh_synced(
        found, lambda root: read_descriptions([root], workers)[0], workers
    )
    entries, spare, rivals = one_of_each(found)
    # A later batch need not have every map that the recipe names.
    if entries and not grown:
        check_recipe(entries, recipe)

    with_actions = needs_actions(entries, recipe, bool(grown.channels) if grown else None)

    traces, by_id, by_pseudonym = dict(old.traces), {}, {}
    for entry in entries:
        trace = trace_of(entry, recipe, key, old.traces, with_actions)
        traces[trace.id], by_id[trace.id], by_pseudonym[str(trace.recording)] = trace, entry, entry
    for entry in spare:
        other = trace_of(entry, recipe, key, None, with_actions)
        players = tuple(dict.fromkeys((*traces[other.id].players, *other.players)))
        traces[other.id] = replace(traces[other.id], players=players)
    prints = new_fingerprints(by_id, list(traces.values()), old.prints, key, workers)
    memory = Memory(traces, old.prints | prints, old.withdrawn)
    changed = any(_differs(traces[name], old.traces.get(name)) for name in by_id)
    if prints or changed or not grown or any(one.in_shards for one in old.withdrawn.excluded):
        memory = memory.settled(recipe, key, workers)
    else:
        memory = old
    # What a correction has replaced is deleted by it, and is not waited for.
    replaced = {name for name, trace in memory.traces.items() if trace.reason == Reason.REPLACED}
    corrected = {name for trace in memory.traces.values() for name in trace.replaces}
    memory = memory.without((replaced & corrected) - by_id.keys())

    kept = [name for name in by_id if not memory.traces[name].reason]
    chosen = share_delays(examine([by_id[name] for name in kept], workers))
    for name, entry in zip(kept, chosen, strict=True):
        if entry is not by_id[name]:
            trace = trace_of(entry, recipe, key, None, with_actions)
            by_id[name] = by_pseudonym[str(trace.recording)] = entry
            memory.traces[name] = replace(memory.traces[name], labels=trace.labels)
    return Gathered(
        by_pseudonym,
        by_id.keys(),
        chosen,
        memory,
        Counter({Reason.COPY.value: sum(entry.frames for entry in spare)}),
        [*failures, *unrefreshed, *rivals, *_two_logs(by_id, memory)],
    )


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
