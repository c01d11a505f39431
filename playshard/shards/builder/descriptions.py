"""Reading the descriptions of all recordings."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.executors.interface import attempt
from playshard.locations import is_remote
from playshard.progress import progress
from playshard.recordings.entry import Entry
from playshard.recordings.search import find_recordings

# Descriptions to a job: about a second's work from a disk, and from a bucket.
BATCH, REMOTE_BATCH = 2000, 25


def read_descriptions(
    sources: Sequence[Path], workers: Workers
) -> tuple[list[Entry], list[PlayshardError]]:
    """Each recording once, in the order of the ids, so that no folder's name changes a build."""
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
