"""The sample and the totals that a report is made from, the same for a dataset and recordings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa

from playshard.arrays import Doubles
from playshard.errors import PlayshardError
from playshard.review.excerpt import Excerpt
from playshard.schemas.time import Nanos

# A long recording is seen in this many stretches from all over it, so that a drift shows.
STRETCHES = 5

# Clips whose actions are read. With 128 frames each, a histogram's bars are good to a few percent.
SAMPLE_CLIPS = 200
# Frames taken from the start of one clip, so that one very long clip is not the whole sample.
EXCERPT_FRAMES = 512

# The columns by which hours are listed.
GROUPS = ("game", "map", "source", "labels", "split")


@dataclass(frozen=True)
class Remedy:
    """Advice on how to mend a misaligned recording, and the commands that do it."""

    advice: str = ""
    commands: tuple[str, ...] = ()
    # The same commands without any path, for a page that may be shared.
    shareable: tuple[str, ...] | None = None


class RecordingToCheck(Protocol):
    """One recording, in a folder or a dataset, as the check of alignment needs it.

    It is sent to a worker process and back.
    """

    @property
    def name(self) -> str: ...

    @property
    def labels(self) -> str | None:
        """Return where its labels come from, as a `LabelSource`."""

    @property
    def repeats_frames(self) -> bool:
        """Tell whether many of its steps show a frame again, as when its rate was raised."""

    def excerpts(self, frames: int) -> list[Excerpt]:
        """Return its busiest stretches, about `frames` frames in all, aligned as in a dataset."""

    def pending_delay(self, player: int) -> Nanos:
        """Return what a build would add to a player's stored delay.

        The excerpts already have it.
        """

    def remedy(self, player: int, shift: int | None) -> Remedy:
        """Say how to mend a player's actions that are `shift` frames early.

        `shift` is None where no single shift would mend them.
        """


@dataclass(frozen=True)
class Roster:
    """The recordings whose alignment can be checked. Each is opened only when it is chosen."""

    frames: Sequence[int]  # the length of each recording
    unmeasured: Sequence[bool]  # whether its delay is unknown
    footage: Callable[[int], RecordingToCheck]  # opens the recording of this number


def busiest_stretches(
    lengths: Sequence[int], activity: Doubles, frames: int
) -> Iterator[tuple[int, slice]]:
    """Choose about `frames` frames of high activity from all over a series of clips.

    Yield each choice as a clip's index and a slice of its frames. `activity` has a value from 0 to
    1 for each frame of all clips.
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


@dataclass(frozen=True)
class Painting:
    """How much of a dataset's pictures was painted over, and the clip with the most."""

    mean_share: float  # of the picture, over all frames
    # Format 1 looked only at each clip's middle frame, and so missed paint.
    complete: bool
    # The clip in which most was painted over, its share, and its most painted frame.
    name: str | None = None
    share: float = 0.0
    jpeg: bytes | None = None
    boxes: Sequence[Sequence[float]] = ()  # what is painted on that frame, in the JPEG's pixels


@dataclass(frozen=True)
class Summary:
    """The totals of a dataset or a folder of recordings, and a sample of its clips."""

    private: bool
    name: str  # of the folder, or what tells one dataset from another
    facts: Mapping[str, int | str]  # the headline figures, by their captions
    # One row per clip or recording: `seconds`, `redaction` and those of `GROUPS` that apply.
    contents: pa.Table
    excerpts: Sequence[Excerpt]
    roster: Roster
    clips: int  # the number of clips from which the excerpts were drawn
    kept: int  # frames
    repeated: int  # of the frames kept and left out, those that show a picture again
    left_out: Mapping[str, int]
    examples: Mapping[str, bytes]  # a JPEG for each reason that has one
    painting: Painting | None = None
    set_aside: int = 0  # clips that are excluded, and still count in every figure
    left_out_notes: Sequence[str] = ()
    failures: Sequence[PlayshardError] = ()


def spread(count: int, wanted: int) -> list[int]:
    """Return up to `wanted` indices from all over `range(count)`, the same ones every time."""
    edges = np.linspace(0, count, min(count, wanted) + 1).astype(int)
    # Even steps could keep beat with the data, and find only the first clip of every recording.
    picks: list[int] = np.random.default_rng(0).integers(edges[:-1], edges[1:]).tolist()
    return picks
