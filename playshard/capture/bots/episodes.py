"""An episode: one repeatable job that makes a recording, and the budget that counts them."""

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
    """The game died, hung or did not start. The episode is worth another try in a new one."""


class EpisodeSource(Protocol):
    """A game and its bots. It is pickled with each episode, so it holds only settings."""

    @property
    def name(self) -> str:
        """For messages."""

    @property
    def fps(self) -> float: ...

    @property
    def longest(self) -> int | None:
        """The most frames of one episode; None where the source cannot cut one short."""

    @property
    def real_time(self) -> bool:
        """Whether the game runs by the clock, so that several at once would each drop frames."""

    def identity(self, index: int) -> tuple[object, ...]:
        """Every setting that makes this episode differ from another with its seed."""

    def play(self, episode: "Episode") -> list[RecordingFolder]:
        """Store the episode. The recording with `episode.id()` appears last, as a seal."""


@dataclass(frozen=True)
class Episode:
    source: EpisodeSource
    root: Path
    tags: Tags
    run_seed: int
    index: int
    frames: int | None  # the most that it may store

    @property
    def seed(self) -> int:
        """32 bits, unrelated to those of any other index or run."""
        return int(recording_id(self.run_seed, self.index)[:8], 16)

    def id(self, take: int = 0) -> str:
        """Of each of its recordings. Only a script makes more than one."""
        return recording_id(*self.source.identity(self.index), self.run_seed, self.index, take)


@dataclass(frozen=True)
class Budget:
    """A run ends at whichever limit it meets first."""

    episodes: int | None = None
    frames: int | None = None

    def allowances(
        self, longest: int | None, lengths: Mapping[int, int]
    ) -> Iterator[tuple[int, int | None] | None]:
        """Each episode's index and most frames, or None while that depends on a running episode.

        The caller fills `lengths` as episodes end. Frames that an episode did not use go to a later
        one in the order of the indices, so the allowances do not depend on who finishes first.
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
