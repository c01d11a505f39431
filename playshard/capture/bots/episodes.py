"""The types of `playshard generate`: a source of episodes, one episode, and the budget of a run."""

import itertools
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from playshard.errors import PlayshardError
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.recording import Tags, recording_id


class GameStoppedError(PlayshardError):
    """The game died, hung or did not start. The episode is worth another try in a new process."""


class EpisodeSource(Protocol):
    """A game and its bots. It is pickled with each episode, so it holds only settings."""

    @property
    def name(self) -> str:
        """The source as it is named in messages, such as `gym:CartPole-v1`."""

    @property
    def fps(self) -> float: ...

    @property
    def longest(self) -> int | None:
        """The most steps that one episode may have, or None if the source cannot cut one short."""

    @property
    def real_time(self) -> bool:
        """Whether the game runs by the clock, so that several at once would each drop frames."""

    def identity(self, index: int) -> tuple[object, ...]:
        """Return every setting that, with the seed, decides episode `index`.

        Its id is made from them.
        """

    def play(self, episode: "Episode") -> list[RecordingFolder]:
        """Play an episode, and return the recordings that were stored of it.

        Store the one with `episode.id()` after all others: its folder marks the episode as done.
        """


@dataclass(frozen=True)
class Episode:
    """One repeatable job: a source played with one seed, and where its recordings go."""

    source: EpisodeSource
    root: Path
    tags: Tags
    run_seed: int
    index: int
    frames: int | None  # the most steps that it may store; its final observation comes on top

    @property
    def seed(self) -> int:
        """The episode's own 32-bit seed, unrelated to that of any other index or run."""
        return int(recording_id(self.run_seed, self.index)[:8], 16)

    def id(self, take: int = 0) -> str:
        """Return the id of the episode's recording number `take`.

        Only a script makes more than one.
        """
        return recording_id(*self.source.identity(self.index), self.run_seed, self.index, take)


@dataclass(frozen=True)
class Budget:
    """The limits on a run's episodes and frames. The run ends at whichever it meets first."""

    episodes: int | None = None
    frames: int | None = None
    by_time: bool = False  # `frames` stands for a time, at the source's rate

    def allowances(
        self, longest: int | None, lengths: Mapping[int, int]
    ) -> Iterator[tuple[int, int | None] | None]:
        """Yield each episode's index and its most frames, until the budget is spent.

        Yields None while the next answer depends on an episode that is still running. The caller
        fills `lengths` with each episode's frames as it ends. Unused frames go to later episodes in
        the order of the indices, so the allowances do not depend on which finishes first.
        """
        indices = itertools.count() if self.episodes is None else range(self.episodes)
        if self.frames is None:
            yield from ((index, longest) for index in indices)
        elif longest is None:
            yield from (
                (index, None)
                for index in itertools.takewhile(
                    lambda _: sum(lengths.values()) < (self.frames or 0), indices
                )
            )
        else:
            free = self.frames
            unsettled: deque[tuple[int, int]] = deque()
            for index in indices:
                # Beside one running episode a short one may start, so that no core idles.
                while unsettled and (free <= 0 or (free < longest and len(unsettled) > 1)):
                    oldest, allowed = unsettled.popleft()
                    while oldest not in lengths:
                        yield None
                    free += allowed - lengths[oldest]
                if free <= 0:
                    return
                unsettled.append((index, allowed := min(longest, free)))
                free -= allowed
                yield index, allowed
