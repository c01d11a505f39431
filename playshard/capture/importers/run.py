"""Run `playshard import`: find the sources, group them by video, and give them to workers.

Paths and options go in. The folder of each recording, or an error, comes out.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from playshard.capture.importers.built_in import IMPORTERS
from playshard.capture.importers.find import Finder, one_session
from playshard.capture.importers.import_one import (
    VIDEO_DIGITS,
    ImportOutcome,
    import_one,
    put_first,
)
from playshard.capture.importers.interface import Importer, InputFiles
from playshard.capture.importers.pieces import PiecedVideo
from playshard.capture.importers.tagging import Tagger
from playshard.errors import MissingPathError, PlayshardError, UsageError
from playshard.executors import Workers, run_jobs, threads_for_each
from playshard.executors.interface import attempt
from playshard.logs.account import Account
from playshard.logs.options import LogOptions, flags
from playshard.progress import progress
from playshard.recordings.drafts import prepare_root
from playshard.recordings.intake import IncomingVideo, identify_videos
from playshard.recordings.search import folders_by_id
from playshard.usercode import failure_of

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImportJob:
    """One worker's task: all sources with the same video, so only one worker stores it."""

    sources: list[tuple[InputFiles, IncomingVideo]]
    root: Path
    options: LogOptions
    threads: int
    known: list[Path]  # the folders in `root` whose names begin as this video's would

    @property
    def subject(self) -> Path:
        return self.sources[0][0].video


def import_paths(
    paths: Sequence[Path],
    root: Path,
    actions: Path | None,
    options: LogOptions,
    tagger: Tagger,
    workers: Workers = None,
    importers: Sequence[Importer] = (),
) -> Iterator[Path | PlayshardError]:
    """Import everything at `paths` into `root`, and yield each recording's folder and each failure.

    The user's `importers` are tried before those that ship.
    """
    if actions and not actions.exists():
        raise MissingPathError(actions)
    sources, failures = _gather(paths, Finder(actions, [*importers, *IMPORTERS], options), tagger)
    if actions and len(sources) > 1:
        if actions.is_dir() or any(source.pieces for source in sources):
            remedy = "Import one at a time, or put each log beside its video."
            raise UsageError("--actions", f"it cannot belong to {len(sources)} videos", remedy)
        # If one file of a split video failed, all after it would be at the wrong time.
        sources = [] if failures else [one_session(sources)]
    sources, refusals = _with_options(sources, options)
    yield from (*failures, *refusals)
    if not sources:
        return
    prepare_root(root)

    by_video = defaultdict(list)
    for source, video in _identify(sources):
        if isinstance(video, PlayshardError):
            yield video
        else:
            by_video[video.checksum].append((source, video))
    threads = threads_for_each(len(by_video))
    known: dict[str, list[Path]] = defaultdict(list)
    for digits, folders in folders_by_id(root).items():
        known[digits[:VIDEO_DIGITS]] += folders
    jobs = [
        ImportJob(same, root, options, threads, known[checksum[:VIDEO_DIGITS]])
        for checksum, same in by_video.items()
    ]
    yield from _run(jobs, workers)


def _gather(
    paths: Sequence[Path], finder: Finder, tagger: Tagger
) -> tuple[list[InputFiles], list[PlayshardError]]:
    """Find and tag the sources at these paths. Returns the distinct sources and failures."""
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


def _with_options(
    sources: list[InputFiles], options: LogOptions
) -> tuple[list[InputFiles], list[PlayshardError]]:
    """Return the sources whose importers honour every given option, and an error for each other."""
    given, kept, refusals = options.given(), [], []
    if given and sources and not any(source.log for source in sources):
        cause = "no log was found, and so none is read"
        raise UsageError(flags(given), cause, "Give one with --actions, or leave that out.")
    for source in sources:
        if source.log and (unheeded := [n for n in given if n not in source.log[0].honours]):
            cause = f"{flags(unheeded)} cannot be honoured for this kind of log"
            remedy = f"Import it apart. It takes {flags(source.log[0].honours) or 'no option'}."
            refusals.append(PlayshardError(source.log[1], cause, remedy))
        else:
            kept.append(source)
    return kept, refusals


def _identify(
    sources: list[InputFiles],
) -> Iterator[tuple[InputFiles, IncomingVideo | PlayshardError]]:
    """Yield each source with its checksummed video, or with the error from reading it."""
    yield from identify_videos([one for one in sources if not one.pieces], lambda one: one.video)
    for source in sources:
        if source.pieces:
            yield source, attempt(partial(PiecedVideo.of_pieces, source.video), source.pieces)


def _run(jobs: list[ImportJob], workers: Workers) -> Iterator[Path | PlayshardError]:
    """Run the jobs, log what they say, and yield each recording's folder and each failure."""
    unlabelled, account = 0, Account()
    with progress("Importing", len(jobs), "videos") as advance:
        for job, result in run_jobs(_import, jobs, workers):
            outcomes = [result] if isinstance(result, PlayshardError) else result
            kept = [outcome for outcome in outcomes if isinstance(outcome, ImportOutcome)]
            for note in dict.fromkeys(note for one in kept for note in one.notes):
                logger.warning(note)
            yield from dict.fromkeys(one.path for one in kept)
            yield from (outcome for outcome in outcomes if isinstance(outcome, PlayshardError))
            unlabelled += bool(kept) and not any(source.log for source, _ in job.sources)
            account = sum((outcome.account for outcome in kept), account)
            advance(1)
    for sentence in account.sentences():
        logger.info(sentence)
    if unlabelled:
        logger.info(
            f"Videos without a log: {unlabelled:,}. `playshard extract` can read their actions."
        )


def _import(job: ImportJob) -> list[ImportOutcome | PlayshardError]:
    """Import the sources of one video, and return the outcome or the error of each."""
    outcomes: list[ImportOutcome | PlayshardError] = []
    made: list[Path] = []
    # A stray copy of a video that has a log is no second recording.
    for source, video in [pair for pair in job.sources if pair[0].log] or job.sources:
        try:
            outcome = import_one(
                source, video, job.root, job.options, job.threads, job.known + made
            )
            outcomes.append(outcome)
            made.append(outcome.path)
        except Exception as error:
            outcomes.append(failure_of(source.video, error))
    if made and (notes := tuple(put_first(made, video.checksum, job.known + made))):
        outcomes.append(ImportOutcome(made[-1], notes))
    return outcomes
