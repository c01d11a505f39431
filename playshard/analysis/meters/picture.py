"""A thumbnail of each frame, and how much it differs from the frame before.

The filters judge these in place of the video.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import cv2
import numpy as np
import pyarrow as pa

from playshard.analysis.meter import Meter, byte_rows
from playshard.arrays import Floats, Indices, Integers, Pixels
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
# Averaged over these blocks its noise stays within this many levels, so fainter changes show.
BLOCKS, BLOCK_NOISE = Size(32, 24), 3
# Up to this share of pixels is the encoder's doing, if no block changes with them.
STRAY_PIXELS = 0.001


@dataclass
class PictureMeter(Meter):
    """Measures the change and the thumbnail of the whole picture."""

    name = "picture"
    version = 2
    columns: ClassVar = {
        "change": pa.float32(),
        "faint_change": pa.float32(),
        "thumbnail": _THUMBNAIL_TYPE,
    }
    compares_frames = True

    def __post_init__(self) -> None:
        self._before: tuple[Pixels, Pixels] | None = None

    def measure(self, time: Nanos, picture: Picture) -> tuple[float, float, bytes]:
        grid = picture.brightness(GRID)
        blocks = np.stack([_shrunk(plane, BLOCKS) for plane in (grid, *picture.colour(GRID))])
        before, self._before = self._before, (grid, blocks)
        if before is None:
            return 1.0, 1.0, _thumbnail(grid)
        change = np.count_nonzero(cv2.absdiff(grid, before[0]) > CHANGED) / grid.size
        faint = np.abs(blocks.astype(np.int16) - before[1]).max(axis=0) > BLOCK_NOISE
        return change, np.count_nonzero(faint) / faint.size, _thumbnail(grid)


@dataclass
class GameThumbnailMeter(Meter):
    """Takes a thumbnail of what lies between black bars, for the fingerprints of format 2."""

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
    # The same of its blocks' brightness and colour. It shows a slow pan, motion in the dark, and a
    # figure that is as bright as its background.
    faint_change: Floats
    thumbnail: Pixels  # [frames, pixels] of full-range luma

    @classmethod
    def of(cls, table: pa.Table) -> "FrameStats":
        change, faint_change = (table[name].to_numpy() for name in ("change", "faint_change"))
        return cls(change, faint_change, byte_rows(table["thumbnail"]))

    @cached_property
    def any_change(self) -> Floats:
        """The share of each frame that differs from the one before, by the keener measure."""
        is_noise = (self.faint_change == 0) & (self.change <= STRAY_PIXELS)
        return np.where(is_noise, np.float32(0), np.maximum(self.change, self.faint_change))

    def difference(self, frames: Indices) -> Integers:
        """Return by how many levels these frames' thumbnails differ from those before them."""
        frames = frames.clip(1, len(self.thumbnail) - 1)
        return np.asarray(np.abs(self.thumbnail[frames].astype(int) - self.thumbnail[frames - 1]))


def _thumbnail(grid: Pixels) -> bytes:
    return _shrunk(grid, THUMBNAIL).tobytes()


def _shrunk(plane: Pixels, size: Size) -> Pixels:
    return np.asarray(cv2.resize(plane, size, interpolation=cv2.INTER_AREA), np.uint8)
