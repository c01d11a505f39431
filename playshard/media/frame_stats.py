"""A few numbers on each frame, cheap enough to take while a video is decoded for something else."""

from array import array

import cv2
import numpy as np

from playshard.arrays import Pixels
from playshard.media.picture import Picture
from playshard.schemas.frame_stats import THUMBNAIL, FrameStats
from playshard.schemas.geometry import Size
from playshard.schemas.time import Nanos

# The pixels that are looked at: every fifth of 640, which a clock's digits do not slip through.
GRID = Size(128, 96)
# Compression changes a still pixel by less than this.
CHANGED = 12


class FrameStatsMeter:
    def __init__(self) -> None:
        self._times, self._changes, self._thumbnails = array("q"), array("f"), bytearray()
        self._before: Pixels | None = None

    def add(self, time: Nanos, picture: Picture) -> None:
        grid = picture.brightness(GRID)
        changed = grid.size
        if self._before is not None:
            changed = int(np.count_nonzero(cv2.absdiff(grid, self._before) > CHANGED))
        self._before = grid
        self._times.append(time)
        self._changes.append(changed / grid.size)
        self._thumbnails += cv2.resize(grid, THUMBNAIL, interpolation=cv2.INTER_AREA).tobytes()

    def stats(self) -> FrameStats:
        pictures = np.frombuffer(self._thumbnails, np.uint8).reshape(len(self._times), -1)
        return FrameStats(np.array(self._times), np.array(self._changes, np.float32), pictures)
