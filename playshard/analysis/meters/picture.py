"""A thumbnail of each frame, and how much it differs from the frame before.

The filters and the search for copies judge these in place of the video.
"""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
import pyarrow as pa

from playshard.analysis.meter import Meter, byte_rows
from playshard.arrays import Floats, Pixels
from playshard.media.picture import Picture
from playshard.media.reframe import cropped
from playshard.schemas.geometry import Box, Size
from playshard.schemas.time import Nanos

THUMBNAIL = Size(16, 12)
_THUMBNAIL_TYPE = pa.binary(THUMBNAIL.width * THUMBNAIL.height)
# The pixels that are looked at: every fifth of 640, which a clock's digits do not slip through.
GRID = Size(128, 96)
# Compression changes a still pixel by less than this many grey levels.
CHANGED = 12


@dataclass
class PictureMeter(Meter):
    """Measures the change and the thumbnail of the whole picture."""

    name = "picture"
    columns: ClassVar = {"change": pa.float32(), "thumbnail": _THUMBNAIL_TYPE}
    compares_frames = True

    def __post_init__(self) -> None:
        self._before: Pixels | None = None

    def measure(self, time: Nanos, picture: Picture) -> tuple[float, bytes]:
        grid, change = picture.brightness(GRID), 1.0
        if self._before is not None:
            change = np.count_nonzero(cv2.absdiff(grid, self._before) > CHANGED) / grid.size
        self._before = grid
        return change, _thumbnail(grid)


@dataclass
class GameThumbnailMeter(Meter):
    """Takes a thumbnail of what lies between black bars, which a copy of a video may lack."""

    game: Box

    name = "game thumbnail"
    columns: ClassVar = {"game_thumbnail": _THUMBNAIL_TYPE}

    @property
    def stamp(self) -> str:
        return f"{self.version} {self.game}"

    def measure(self, time: Nanos, picture: Picture) -> tuple[bytes]:
        return (_thumbnail(cropped(picture, self.game).brightness(GRID)),)


@dataclass(frozen=True)
class FrameStats:
    """The columns of `PictureMeter`, with a row for each frame."""

    change: Floats  # the share of the picture that differs from the frame before
    thumbnail: Pixels  # [frames, pixels] of full-range luma

    @classmethod
    def of(cls, table: pa.Table) -> "FrameStats":
        return cls(table["change"].to_numpy(), byte_rows(table["thumbnail"]))


def _thumbnail(grid: Pixels) -> bytes:
    return cv2.resize(grid, THUMBNAIL, interpolation=cv2.INTER_AREA).tobytes()
