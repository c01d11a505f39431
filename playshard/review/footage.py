"""One recording as the check of its alignment sees it, be it in a folder or in a dataset."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from playshard.arrays import Doubles
from playshard.schemas.time import Nanos

if TYPE_CHECKING:
    from playshard.review.summary import Excerpt

# A long recording is seen in this many stretches from all over it, so that a drift shows.
STRETCHES = 5


@dataclass(frozen=True)
class Remedy:
    advice: str = ""
    commands: tuple[str, ...] = ()
    # The same without any path, where the page may be shared.
    shareable: tuple[str, ...] | None = None


class Footage(Protocol):
    """It is sent to a worker process and back."""

    @property
    def name(self) -> str: ...

    @property
    def labels(self) -> str | None:
        """A `LabelSource`."""

    def excerpts(self, frames: int) -> list["Excerpt"]:
        """About this many frames, with their actions as a dataset has or would have them."""

    def pending_delay(self, player: int) -> Nanos:
        """What is not stored yet, but a build will measure and the excerpts have. Else 0."""

    def remedy(self, player: int, shift: int | None) -> Remedy:
        """For actions that are early by `shift` frames, or that no one shift would mend."""


@dataclass(frozen=True)
class Roster:
    """The recordings of a dataset or a folder."""

    frames: Sequence[int]  # of each
    unmeasured: Sequence[bool]  # its delay is unknown
    footage: Callable[[int], Footage]


def busiest_stretches(
    lengths: Sequence[int], activity: Doubles, frames: int
) -> Iterator[tuple[int, slice]]:
    """Of clips with these lengths, each as a clip's index and its frames.

    `activity` has a value from 0 to 1 for each frame of all clips.
    """
    total, size, starts = sum(lengths), frames // STRETCHES, np.cumsum([0, *lengths])
    spans = [(0, total)]
    if total > frames:
        spans, edges = [], np.linspace(0, total, STRETCHES + 1).astype(int)
        for index in range(STRETCHES):
            so_far = np.append(0, np.cumsum(activity[edges[index] : edges[index + 1]]))
            busy = so_far[size:] - so_far[:-size]
            # Of those that are nearly as busy as any, the ones that lie furthest apart.
            good = np.flatnonzero(busy >= 0.8 * busy.max())
            first = int(edges[index] + good[(len(good) - 1) * index // (STRETCHES - 1)])
            spans.append((first, first + size))
    for first, end in spans:
        for clip in np.flatnonzero((starts[:-1] < end) & (starts[1:] > first)).tolist():
            start = int(starts[clip])
            yield clip, slice(max(first - start, 0), min(end - start, lengths[clip]))
