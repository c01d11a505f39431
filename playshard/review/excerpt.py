"""What both readers give the report and the viewer: consecutive frames with their labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from playshard.arrays import Floats
from playshard.media.picture import Picture
from playshard.schemas.channels import POINTER, Channel


class PictureReader(Protocol):
    """A function that decodes an excerpt's pictures."""

    def __call__(self, view: int, first: int = 0) -> Iterator[Picture]:
        """Decode one view's pictures from frame `first` of the excerpt on.

        Where the excerpt is only a part of a stored clip, they go on to the end of that clip.
        """


@dataclass(frozen=True)
class Excerpt:
    """Consecutive frames of one recording with their labels. Pictures are decoded on demand."""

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
    pictures: PictureReader
    recording: str = ""  # the same for all excerpts of one recording
    frame_pixels: int = 0  # the number of pixels in one frame, over all views
    boxes: NDArray[np.int16] | None = None  # what was painted over: [frames, views, boxes, 4]

    def __len__(self) -> int:
        return len(self.actions)

    def values_of(self, channel: Channel) -> Floats:
        """Return all players' values of a channel in order. A position counts only while shown."""
        values = self.actions[..., self.channels.index(channel)]
        if channel.kind.is_place and POINTER[2] in self.channels:
            return np.asarray(values[self.actions[..., self.channels.index(POINTER[2])] == 1])
        return values.ravel()
