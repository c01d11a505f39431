"""A few numbers and a thumbnail for each frame, which filters judge in place of the video."""

from dataclasses import dataclass

import numpy as np

from playshard.arrays import Floats, Indices, Pixels, Times
from playshard.schemas.geometry import Size
from playshard.schemas.time import MILLISECOND

THUMBNAIL = Size(16, 12)


@dataclass(frozen=True)
class FrameStats:
    """One row per frame."""

    video_time: Times
    change: Floats  # the share of the picture that differs from the frame before
    thumbnail: Pixels  # [frames, pixels] of full-range luma

    def at(self, video_times: Times) -> "FrameStats":
        rows = rows_at(self.video_time, video_times)
        return FrameStats(self.video_time[rows], self.change[rows], self.thumbnail[rows])


def rows_at(scanned: Times, wanted: Times) -> Indices:
    """The rows of a scan that hold the frames at these times of the video."""
    return np.searchsorted(scanned, wanted - MILLISECOND // 2).clip(max=len(scanned) - 1)
