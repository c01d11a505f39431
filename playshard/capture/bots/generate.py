"""Run `playshard generate`: play episodes on the workers until the budget is spent.

Episodes that are already stored count towards the budget, so a stopped run can be resumed.
"""

import logging
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

from playshard.capture.bots.episodes import Budget, Episode, EpisodeSource, GameStoppedError
from playshard.errors import PlayshardError, UsageError, explain
from playshard.executors import Workers, open_executor, run_jobs
from playshard.folders import DESCRIPTION
from playshard.progress import progress
from playshard.recordings.drafts import prepare_root
from playshard.recordings.folder import ID_DIGITS, RecordingFolder
from playshard.schemas.recording import Tags

logger = logging.getLogger(__name__)

# A game that fails this often on one episode will not get better by itself.
TRIES = 3

# After this many failed episodes in a row the fault is in the settings, and no more are started.
FAILURES_IN_A_ROW = 3


def generate(
    source: EpisodeSource,
    root: Path,
    budget: Budget,
    seed: int = 0,
    workers: Workers = None,
    tags: Tags | None = None,
) -> Iterator[Path | PlayshardError]:
    """Play the episodes that `root` lacks, and yield each new recording or distinct failure."""
    prepare_root(root)
    # Listed once: a search for each episode would take hours in a folder of 100,000.
    stored = {f.parent.name[-ID_DIGITS:]: f.parent for f in root.glob(f"[!.]*/{DESCRIPTION}")}
    lengths: dict[int, int] = {}
    told: set[str] = set()
    failures = found = 0

    def count(episode: Episode, folders: list[RecordingFolder]) -> None:
        lengths[episode.index] = sum(folder.recording.views[0].frames for folder in folders)
        advance(lengths[episode.index] if budget.frames else 1)

    def missing() -> Iterator[Episode | None]:
        """Yield each episode that is not stored yet, or None while the budget must wait."""
        nonlocal found
        for allowance in budget.allowances(source.longest, lengths):
            if failures >= FAILURES_IN_A_ROW:
                return
            if allowance is None:
                yield None
                continue
            episode = Episode(source, root.absolute(), tags or Tags(), seed, *allowance)
            if folders := _recordings_of(episode, stored):
                found += 1
                count(episode, folders)
            else:
                yield episode

    unit = "frames" if budget.frames else "episodes"
    if workers is None and source.real_time:
        workers = 1
    with (
        open_executor(workers, budget.episodes) as executor,
        progress(source.name, budget.frames or budget.episodes, unit) as advance,
    ):
        for episode, outcome in run_jobs(play, missing(), executor):
            if isinstance(outcome, UsageError):
                raise outcome
            if isinstance(outcome, PlayshardError):
                failures += 1
                # A failed episode keeps its share of the budget, for a later run to make up.
                lengths[episode.index] = episode.frames or 0
                if str(outcome) not in told:
                    told.add(str(outcome))
                    yield outcome
            else:
                failures = 0
                count(episode, outcome)
                yield from (root / folder.path.name for folder in outcome)
    if found:
        logger.info(
            f"{root} already held {found:,} of these episodes. Another --seed gives other ones."
        )


def play(episode: Episode) -> list[RecordingFolder]:
    """Play and store one episode.

    If the game dies or hangs, try again up to `TRIES` times in all.
    """
    # Standard output is the list of recordings, whatever a policy or a script prints.
    with redirect_stdout(sys.stderr):
        try:
            for _ in range(TRIES - 1):
                try:
                    return episode.source.play(episode)
                except GameStoppedError as error:
                    logger.warning(
                        f"{error.subject}: {error.cause}. Starting episode {episode.index} again."
                    )
            return episode.source.play(episode)
        except OSError as error:
            raise explain(error, episode.root) from None


def _recordings_of(episode: Episode, stored: dict[str, Path]) -> list[RecordingFolder]:
    """Return the recordings that are already stored of an episode, after updating their tags.

    `stored` gives each existing folder by the start of its id.
    """
    folders: list[RecordingFolder] = []
    while path := stored.get(episode.id(len(folders))[:ID_DIGITS]):
        folder = RecordingFolder.open(path)
        folders.append(folder.update(episode.tags.apply(folder.recording)))
    return folders
