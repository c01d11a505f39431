"""Reading the descriptions of the recordings that a build is given, and making their traces."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from playshard.curate.selection import check_recipe, needs_actions
from playshard.curate.synced import refresh_synced
from playshard.curate.traces import lacking_fingerprints, one_of_each, trace_of
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.executors.interface import attempt
from playshard.locations import is_remote
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.progress import progress
from playshard.recordings.entry import Entry
from playshard.recordings.search import find_recordings
from playshard.schemas.lineage import Trace
from playshard.schemas.manifest import Shape
from playshard.schemas.reasons import Reason
from playshard.schemas.recipe import Recipe
from playshard.shards.memory import Memory

# Descriptions to a job: about a second's work from a disk, and from a bucket.
BATCH, REMOTE_BATCH = 2000, 25


@dataclass(frozen=True)
class Given:
    """The recordings that a build was given. All dictionaries go by the ids of their traces."""

    entries: dict[str, Entry]
    traces: dict[str, Trace]  # with those of earlier builds, and not yet settled
    lacking_fingerprints: dict[str, Entry]
    with_actions: bool  # recordings without actions are left out
    left_out: Counter[str]  # the frames of further folders that hold one of these recordings
    failures: list[PlayshardError]


def gather(
    sources: Sequence[Path],
    recipe: Recipe,
    memory: Memory,
    grown: Shape | None,
    key: Pseudonyms,
    workers: Workers,
) -> Given:
    """Find the recordings in or below `sources`. `grown` is the shape of an existing dataset."""
    found, failures = read_descriptions(sources, workers)
    found, unrefreshed = refresh_synced(
        found, lambda root: read_descriptions([root], workers)[0], workers
    )
    entries, spare, rivals = one_of_each(found)
    # A later batch need not have every map that the recipe names.
    if entries and not grown:
        check_recipe(entries, recipe)
    with_actions = needs_actions(entries, recipe, bool(grown.channels) if grown else None)

    traces, by_id = dict(memory.traces), {}
    for entry in entries:
        trace = trace_of(entry, recipe, key, memory.traces, with_actions)
        traces[trace.id], by_id[trace.id] = trace, entry
    for entry in spare:
        other = trace_of(entry, recipe, key, None, with_actions)
        players = tuple(dict.fromkeys((*traces[other.id].players, *other.players)))
        traces[other.id] = replace(traces[other.id], players=players, named=bool(players))
    return Given(
        by_id,
        traces,
        lacking_fingerprints(by_id, traces.values(), memory.prints, key),
        with_actions,
        Counter({Reason.COPY.value: sum(entry.frames for entry in spare)}),
        [*failures, *unrefreshed, *rivals],
    )


def read_descriptions(
    sources: Sequence[Path], workers: Workers
) -> tuple[list[Entry], list[PlayshardError]]:
    """Return an entry for each recording in or below `sources`, and the errors of unreadable ones.

    They are in the order of their ids, so that no folder's name changes a build.
    """
    size = REMOTE_BATCH if any(map(is_remote, sources)) else BATCH
    paths = find_recordings(
        [source if is_remote(source) else source.absolute() for source in sources]
    )
    first = list(islice(paths, size))

    def batches() -> Iterator[list[Path]]:
        yield first
        yield from iter(lambda: list(islice(paths, size)), [])

    entries, failures = {}, {}
    with progress("Reading descriptions", None, "recordings") as advance:
        for batch, results in run_jobs(_read, batches(), workers if len(first) == size else 0):
            for result in [results] if isinstance(results, PlayshardError) else results:
                if isinstance(result, PlayshardError):
                    failures[result.subject] = result
                else:
                    entries[result.root, result.name] = result
            advance(len(batch))
    return sorted(entries.values(), key=lambda entry: (entry.id, entry.name)), list(
        failures.values()
    )


def _read(paths: list[Path]) -> list[Entry | PlayshardError]:
    return [attempt(Entry.read, path) for path in paths]
