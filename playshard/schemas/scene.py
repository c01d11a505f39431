"""What the camera did from frame to frame, and where text stood."""

from dataclasses import dataclass

import numpy as np

from playshard.arrays import Flags, Floats, Pixels, Times
from playshard.schemas.frame_stats import rows_at
from playshard.schemas.geometry import Size

TEXT_GRID = Size(32, 24)


@dataclass(frozen=True)
class Scene:
    """One row per frame. Motion is since the frame before."""

    video_time: Times
    # [frames, 3]: how far the picture went right and down, in its widths, and how much it grew
    motion: Floats
    likeness: Floats  # with the frame before once the motion is undone, from -1 to 1
    looked: Flags  # text was sought in this frame
    text: Pixels  # [frames, bytes]: a bit for each cell of the grid in which the last look saw text

    def at(self, video_times: Times) -> "Scene":
        rows = rows_at(self.video_time, video_times)
        return Scene(
            self.video_time[rows],
            self.motion[rows],
            self.likeness[rows],
            self.looked[rows],
            self.text[rows],
        )

    def text_cells(self) -> Flags:
        """`[looks, rows, columns]`"""
        bits = np.unpackbits(self.text[self.looked], axis=1).view(bool)
        return bits.reshape(-1, TEXT_GRID.height, TEXT_GRID.width)
