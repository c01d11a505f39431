"""Importing many files: find them, tell copies apart, and share the rest among the cores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from playshard.capture.importers.find import Finder
from playshard.capture.importers.import_one import ImportOutcome, import_one
from playshard.capture.importers.interface import InputFiles
from playshard.capture.importers.tagging import Tagger
from playshard.errors import PlayshardError, UsageError, explain
from playshard.executors.local import core_count, run_jobs
from playshard.files import sha256_of
from playshard.logs.options import LogOptions
from playshard.progress import progress, say
from playshard.recordings.drafts import prepare_root


@dataclass(frozen=True)
class Job:
    """All sources with the same video, which therefore no two workers store at once."""

    sources: list[InputFiles]
    checksum: str
    root: Path
    options: LogOptions
    threads: int


def import_paths(
    paths: Sequence[Path],
    root: Path,
    actions: Path | None,
    options: LogOptions,
    tagger: Tagger,
    workers: int | None = None,
) -> Iterator[Path | PlayshardError]:
    """Yield each recording's folder once, and each input's failure."""
    if actions and not actions.is_file():
        raise UsageError(actions, "no such log", "Check the path after --actions.")
    sources, failures = _gather(paths, Finder(actions), tagger)
    if actions and len(sources) > 1:
        remedy = "Import one at a time, or give each log its video's name and put it beside it."
        raise UsageError("--actions", f"one log cannot belong to {len(sources)} videos", remedy)
    yield from failures
    if not sources:
        return
    prepare_root(root)

    by_video: defaultdict[str, list[InputFiles]] = defaultdict(list)
    for source, checksum in _checksums(sources):
        if isinstance(checksum, PlayshardError):
            yield checksum
        else:
            by_video[checksum].append(source)
    workers = max(min(workers or core_count(), len(by_video)), 1)
    threads = max(core_count() // workers, 1)
    jobs = [Job(same, checksum, root, options, threads) for checksum, same in by_video.items()]
    yield from _run(jobs, workers)


def _gather(
    paths: Sequence[Path], finder: Finder, tagger: Tagger
) -> tuple[list[InputFiles], list[PlayshardError]]:
    sources: dict[Path, InputFiles] = {}
    failures: dict[str, PlayshardError] = {}
    for path in paths:
        for found in finder.find(path):
            try:
                if isinstance(found, PlayshardError):
                    raise found
                if found.video.absolute() not in sources:
                    sources[found.video.absolute()] = replace(found, tags=tagger.tags(found, path))
            except PlayshardError as error:
                failures[str(error)] = error  # A faulty table fails each of its videos alike.
    return list(sources.values()), list(failures.values())


def _checksums(sources: list[InputFiles]) -> Iterator[tuple[InputFiles, str | PlayshardError]]:
    def checksum(source: InputFiles) -> str | PlayshardError:
        try:
            return sha256_of(source.video)
        except OSError as error:
            return explain(error, source.video)

    pool = ThreadPoolExecutor(core_count())
    try:
        with progress("Looking for copies", len(sources), "videos") as advance:
            for source, result in zip(sources, pool.map(checksum, sources), strict=True):
                advance(1)
                yield source, result
    finally:
        pool.shutdown(cancel_futures=True)


def _run(jobs: list[Job], workers: int) -> Iterator[Path | PlayshardError]:
    unlabelled = 0
    with progress("Importing", len(jobs), "videos") as advance:
        for job, result in run_jobs(_import, jobs, workers):
            outcomes = [result] if isinstance(result, PlayshardError) else result
            kept = [outcome for outcome in outcomes if isinstance(outcome, ImportOutcome)]
            for note in dict.fromkeys(note for one in kept for note in one.notes):
                say(note)
            yield from dict.fromkeys(one.path for one in kept)
            yield from (outcome for outcome in outcomes if isinstance(outcome, PlayshardError))
            unlabelled += bool(kept) and not any(source.log for source in job.sources)
            advance(1)
    if unlabelled:
        say(f"Videos without a log: {unlabelled:,}. `playshard extract` can read their actions.")


def _import(job: Job) -> list[ImportOutcome | PlayshardError]:
    outcomes: list[ImportOutcome | PlayshardError] = []
    # A stray copy of a video that has a log is no second recording.
    for source in [source for source in job.sources if source.log] or job.sources:
        try:
            outcomes.append(import_one(source, job.checksum, job.root, job.options, job.threads))
        except (PlayshardError, OSError) as error:
            outcomes.append(explain(error, source.video))
    return outcomes
