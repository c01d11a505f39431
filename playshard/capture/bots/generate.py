"""Run `playshard generate`: play episodes on the workers until the budget is spent.

Episodes that are already stored count towards the budget, so a stopped run can be resumed.
"""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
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


class _Schedule:
    """The episodes that one source still has to play into a folder."""

    def __init__(
        self,
        budget: Budget,
        first: Episode,
        stored: dict[str, Path],
        advance: Callable[[float], None],
    ) -> None:
        self._budget, self._first, self._stored, self._advance = budget, first, stored, advance
        self._lengths: dict[int, int] = {}
        self._failures = 0
        self.found = 0  # episodes that were stored before

    def missing(self) -> Iterator[Episode | None]:
        """Yield each episode that is not stored yet, or None while the budget must wait."""
        for allowance in self._budget.allowances(self._first.source.longest, self._lengths):
            if self._failures >= FAILURES_IN_A_ROW:
                return
            if allowance is None:
                yield None
                continue
            episode = replace(self._first, index=allowance[0], frames=allowance[1])
            if folders := _recordings_of(episode, self._stored):
                self.found += 1
                self._count(episode, folders)
            else:
                yield episode

    def played(self, episode: Episode, folders: list[RecordingFolder]) -> None:
        self._failures = 0
        self._count(episode, folders)

    def failed(self, episode: Episode) -> None:
        """Note a failed episode. It keeps its share of the budget, for a later run to make up."""
        self._failures += 1
        self._lengths[episode.index] = episode.frames or 0

    def _count(self, episode: Episode, folders: list[RecordingFolder]) -> None:
        steps = 0
        for recording in (folder.recording for folder in folders):
            view = recording.views[0]
            scale = episode.source.fps / view.fps if self._budget.by_time else 1
            steps += round((view.frames - recording.has_episodes) * scale)
        self._lengths[episode.index] = steps
        self._advance(steps if self._budget.frames else 1)


def generate(
    sources: Sequence[tuple[EpisodeSource, Budget]],
    root: Path,
    seed: int = 0,
    workers: Workers = None,
    tags: Tags | None = None,
) -> Iterator[Path | PlayshardError]:
    """Play the episodes that `root` lacks, and yield each new recording or distinct failure.

    Each source has a budget of its own, and all share the workers.
    """
    prepare_root(root)
    # Listed once: a search for each episode would take hours in a folder of 100,000.
    stored = {f.parent.name[-ID_DIGITS:]: f.parent for f in root.glob(f"[!.]*/{DESCRIPTION}")}
    told: set[str] = set()
    episodes = sum(budget.episodes or 0 for _, budget in sources) or None
    frames = sum(budget.frames or 0 for _, budget in sources)
    title = sources[0][0].name if len(sources) == 1 else f"{len(sources)} sources"
    if workers is None and any(source.real_time for source, _ in sources):
        workers = 1
    with (
        open_executor(workers, episodes) as executor,
        progress(title, frames or episodes, "frames" if frames else "episodes") as advance,
    ):
        # Sources can share a name, as do two scenarios' files in different folders.
        schedules = {
            id(source): _Schedule(
                budget,
                Episode(source, root.absolute(), tags or Tags(), seed, 0, None),
                stored,
                advance,
            )
            for source, budget in sources
        }
        due = _in_turn([schedule.missing() for schedule in schedules.values()])
        for episode, outcome in run_jobs(play, due, executor):
            if isinstance(outcome, UsageError):
                raise outcome
            if isinstance(outcome, PlayshardError):
                schedules[id(episode.source)].failed(episode)
                if str(outcome) not in told:
                    told.add(str(outcome))
                    yield outcome
            else:
                schedules[id(episode.source)].played(episode, outcome)
                yield from (root / folder.path.name for folder in outcome)
    if found := sum(schedule.found for schedule in schedules.values()):
        logger.info(
            f"{root} already held {found:,} of these episodes. Another --seed gives other ones."
        )


def _in_turn(streams: list[Iterator[Episode | None]]) -> Iterator[Episode | None]:
    """Yield an episode of each stream in turn, and None only while all that are left must wait."""
    while streams:
        is_waiting = True
        for stream in list(streams):
            try:
                episode = next(stream)
            except StopIteration:
                streams.remove(stream)
                continue
            if episode:
                is_waiting = False
                yield episode
        if streams and is_waiting:
            yield None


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
