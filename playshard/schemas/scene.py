"""What the camera did from frame to frame, and where text stood."""

from dataclasses import dataclass

import numpy as np

from playshard.arrays import Flags, Floats, Pixels, Times
from playshard.schemas.frame_stats import rows_at
from playshard.schemas.geometry import Size

TEXT_GRID = Size(32, 24)
# A panel has this many rows of unusual text, with as many cells each, in the middle of the grid.
MIDDLE, PANEL_ROWS, ROW_CELLS = np.s_[..., 4:20, 5:27], 4, 3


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
        return unpacked_cells(self.text[self.looked])


def unpacked_cells(bits: Pixels) -> Flags:
    return np.unpackbits(bits).view(bool).reshape(-1, TEXT_GRID.height, TEXT_GRID.width)


def panels(cells: Flags, usual: Flags) -> Flags:
    """For each look: whether a panel of text stands where the game has none as a rule."""
    # The scene's own lettering and name tags move on, and a panel stays.
    stays = np.zeros_like(cells)
    stays[1:] = cells[1:] & cells[:-1]
    stays[:-1] |= stays[1:].copy()
    rows = (stays & ~usual)[MIDDLE].sum(axis=2) >= ROW_CELLS
    return np.asarray(rows.sum(axis=1) >= PANEL_ROWS)
