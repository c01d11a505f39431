"""What a report is made from, whether it comes from a dataset or from recordings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from playshard.arrays import Floats
from playshard.errors import PlayshardError
from playshard.media.picture import Picture
from playshard.review.footage import Roster
from playshard.schemas.channels import Channel

# Clips whose actions are read. With 128 frames each, a histogram's bars are good to a few percent.
SAMPLE_CLIPS = 200
# Frames taken from the start of one clip, so that one very long clip is not the whole sample.
EXCERPT_FRAMES = 512

# The columns by which hours are listed.
GROUPS = ("game", "map", "source", "labels", "split")


@dataclass(frozen=True)
class Excerpt:
    """The first frames of one clip. Pictures are decoded only when they are asked for."""

    name: str
    game: str | None
    map: str | None
    start: float  # seconds from the recording's first frame
    fps: float
    views: int
    channels: tuple[Channel, ...]
    state_names: tuple[str, ...]
    actions: Floats  # [frames, players, channels]
    confidence: Floats  # [frames, players, channels]
    state: Floats  # [frames, players, values]
    pictures: Callable[[int], Iterator[Picture]]  # of one view, from the first frame on
    recording: str = ""  # the same for all clips of one

    def __len__(self) -> int:
        return len(self.actions)


@dataclass(frozen=True)
class Painting:
    mean_share: float  # of the picture, over all frames
    # Format 1 looked only at each clip's middle frame, and so missed paint.
    complete: bool
    # The clip in which most was painted over, its share, and its most painted frame.
    name: str | None = None
    share: float = 0.0
    jpeg: bytes | None = None


@dataclass(frozen=True)
class Summary:
    private: bool
    name: str  # of the folder, or what tells one dataset from another
    facts: Mapping[str, int | str]  # the headline figures, by their captions
    # One row per clip or recording: `seconds`, `redaction` and those of `GROUPS` that apply.
    contents: pa.Table
    excerpts: Sequence[Excerpt]
    roster: Roster
    clips: int  # from which the excerpts were drawn
    kept: int  # frames
    repeated: int  # of the frames kept and left out, those that show a picture again
    left_out: Mapping[str, int]
    examples: Mapping[str, bytes]  # a JPEG for each reason that has one
    painting: Painting | None = None
    set_aside: int = 0  # clips that are excluded, and still count in every figure
    left_out_notes: Sequence[str] = ()
    failures: Sequence[PlayshardError] = ()


def spread(count: int, wanted: int) -> list[int]:
    """Up to `wanted` indices from all over `range(count)`, the same ones every time."""
    edges = np.linspace(0, count, min(count, wanted) + 1).astype(int)
    # Even steps could keep beat with the data, and find only the first clip of every recording.
    picks: list[int] = np.random.default_rng(0).integers(edges[:-1], edges[1:]).tolist()
    return picks
