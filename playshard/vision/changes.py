"""Where a frame differs from an earlier one, which is where new text can be."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from playshard.arrays import Flags, Pixels
from playshard.schemas.geometry import Box, Size
from playshard.schemas.time import Nanos

# Frames are compared in square cells with this side.
CELL = 8
# A pixel has changed if it differs by more grey levels than compression explains.
CHANGED = 16
# Letters have appeared where the mean contrast across three cells rises by this many grey levels.
NEW_CONTRAST = 14
# A region reaches this many cells beyond what changed: above and below, and to the sides.
REGION_MARGINS = 2, 4
# Regions that make up this share of the picture cost as much to search as all of it.
MOST = 0.6


@dataclass(frozen=True, eq=False)
class GreyFrame:
    """A frame's luma, at no more than the scale at which it is searched."""

    time: Nanos
    luma: Pixels
    scale: float  # its pixels for each of the video's

    @property
    def size(self) -> Size:
        return Size(self.luma.shape[1], self.luma.shape[0])

    @cached_property
    def halved(self) -> "GreyFrame":
        return GreyFrame(self.time, _averaged(self.luma, 2), self.scale / 2)

    def changed_since(self, earlier: "GreyFrame | None") -> Flags:
        """Flag the cells in which some pixels differ from those of an earlier frame, if any."""
        if not earlier:
            return np.ones(self._contrast.shape, bool)
        differences = cv2.absdiff(self.luma, earlier.luma)
        _, changed = cv2.threshold(differences, CHANGED, 255, cv2.THRESH_BINARY)
        return _averaged(np.asarray(changed, np.uint8), CELL) > 255 * 2 / CELL**2

    def sharpened_since(self, earlier: "GreyFrame") -> Flags:
        """Flag the cells with more upright edges than were there or nearby, as new text has."""
        nearby = cv2.dilate(earlier._contrast, np.ones((3, 3), np.uint8))
        return np.asarray(cv2.subtract(self._contrast, nearby) > NEW_CONTRAST)

    def regions(self, cells: Flags, further: list[Box]) -> list[Box]:
        """Return a few boxes around the cells and the `further` boxes, in the video's pixels."""
        marked, side = cells.astype(np.uint8), CELL / self.scale
        for x, y, width, height in further:
            box = Box.around(x / side, y / side, (x + width) / side, (y + height) / side)
            marked[box.within(Size(*marked.shape[::-1])).slices] = 1
        if not marked.any():
            return []
        reach = np.ones([2 * margin + 1 for margin in REGION_MARGINS], np.uint8)
        stats = cv2.connectedComponentsWithStats(cv2.dilate(marked, reach))[2][1:, :4].tolist()
        if sum(width * height for _, _, width, height in stats) > MOST * marked.size:
            stats = [[0, 0, *marked.shape[::-1]]]
        return [
            Box.around(side * x, side * y, side * (x + width), side * (y + height))
            for x, y, width, height in stats
        ]

    @cached_property
    def _contrast(self) -> Pixels:
        """The mean difference between pixels to the left and to the right, for each cell."""
        padded = cv2.copyMakeBorder(self.luma, 0, 0, 1, 1, cv2.BORDER_REPLICATE)
        edges = np.asarray(cv2.absdiff(padded[:, 2:], padded[:, :-2]), np.uint8)
        return np.asarray(cv2.blur(_averaged(edges, CELL), (3, 1)), np.uint8)


def _averaged(pixels: Pixels, side: int) -> Pixels:
    """Return the mean of each square with this side, which must be a power of two."""
    while side > 1:
        if (odd := np.remainder(pixels.shape, 2)).any():
            pixels = np.pad(pixels, [(0, more) for more in odd], "edge")
        halved = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        pixels, side = np.asarray(halved, np.uint8), side // 2
    return pixels
