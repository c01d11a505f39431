"""Measuring the network's input: successive grey frames go in, and a row for each step comes out.

The row says how each cell of a grid changed, and how the camera moved.
"""

import math

import cv2
import numpy as np

from playshard.arrays import Flags, Floats, Halves, Pixels
from playshard.extract.labeller import camera
from playshard.extract.labeller.tracks import MIDDLE, Points, Tracker, Tracks, find_points
from playshard.schemas.geometry import Size

# Pictures of any size and shape are stretched to this.
WORKING_SIZE = Size(160, 120)
# Their motion is pooled on this grid.
GRID = Size(16, 12)
CELL = WORKING_SIZE.width // GRID.width
# What each cell has. Motion is in pixels of the working size. A cell is unseen, from 0 to 1, as far
# as no point near it was followed. The last three are logarithms.
MEASURES = ("right", "down", "unseen", "difference", "texture", "brightness")
CELLS = (GRID.height, GRID.width, len(MEASURES))
# A step's motion is one row: the cells' measures, and then the camera's.
CAMERA_START = math.prod(CELLS)
WIDTH = CAMERA_START + len(camera.MEASURES)
# The network sees this many steps before and after the one that it labels.
CONTEXT = 16
# Once exported, it takes this many steps at a time.
CHUNK = 256
# The row of a step in which no frame follows.
BLANK = np.zeros(WIDTH, np.float16)
# The columns that add up over several steps.
DISTANCES = np.append(np.resize(np.arange(len(MEASURES)) < 2, CAMERA_START), [1, 1, 1, 1, 0, 0]) > 0

# A point this many pixels from a cell's middle counts a quarter towards its flow.
REACH = 6
# The world moves in a step in which it changes by this share of its texture.
WORLD_MOVES = 0.7
# A weapon or a HUD then changes by less than this share of what the world does.
ATTACHED = 0.7
# Which cells do so is remembered for this many such steps.
MEMORY = 100
# Compression changes a still cell by fewer levels than this.
NOISE = 1.5
# A pointer or a blinking mark changes no more than this share of the cells.
STILL_CELLS = 0.03

_MIDDLES = [np.arange(side, dtype=np.float32) * CELL + (CELL - 1) / 2 for side in GRID]


class MotionMeter:
    """Measures the motion between successive grey pictures of the working size."""

    def __init__(self) -> None:
        self._tracker = Tracker()
        self._before: tuple[Pixels, Points] | None = None
        self._liveliness, self._moves = np.ones(CELLS[:2], np.float32), 1

    def next(self, grey: Pixels, follows: bool) -> Halves:
        """Take the next picture, and return the row of motion since the one before.

        The row is `BLANK` for the first picture, and for one that does not follow on from the last.
        """
        after = find_points(_evened(grey), self._liveliness > ATTACHED)
        earlier, self._before = self._before, (grey, after)
        if earlier is None or not follows:
            self._tracker = Tracker()
            return BLANK
        grey_before, before = earlier
        self._note_change(before.picture, after.picture)
        tracks = self._tracker(before, after)
        amounts = cv2.absdiff(grey_before, grey), cv2.absdiff(grey, cv2.blur(grey, (5, 5))), grey
        cells = np.dstack([*_cell_flow(tracks), *(np.log1p(_pooled(one)) for one in amounts)])
        return np.append(cells, camera.camera_motion(tracks, WORKING_SIZE)).astype(np.float16)

    def _note_change(self, before: Pixels, after: Pixels) -> None:
        """Update which cells move with the world, and which are fixed to the camera as a HUD is."""
        contrast = _pooled(cv2.absdiff(before, np.full_like(before, MIDDLE))) + 4
        change = _pooled(cv2.absdiff(before, after)) / contrast
        if (usual := np.sort(change, axis=None)[change.size * 7 // 10]) > WORLD_MOVES:
            self._moves = min(self._moves + 1, MEMORY)
            self._liveliness += ((change / usual).clip(max=1) - self._liveliness) / self._moves


def is_still(motion: Halves) -> Flags:
    """Return whether a step's row of motion shows a picture that stood still."""
    difference = motion[:CAMERA_START].reshape(CELLS)[..., MEASURES.index("difference")]
    return np.asarray((difference > np.log1p(NOISE)).mean() <= STILL_CELLS)


def _evened(grey: Pixels) -> Pixels:
    """Normalize local contrast, so that a dark wall counts as much as a bright weapon."""
    detail = grey.astype(np.float32)
    detail -= cv2.blur(detail, (15, 15))
    detail /= cv2.blur(np.abs(detail), (15, 15)) + 2
    return np.asarray(cv2.convertScaleAbs(detail.clip(-3, 3), alpha=40, beta=MIDDLE), np.uint8)


def _cell_flow(tracks: Tracks) -> tuple[Floats, Floats, Floats]:
    """Return each cell's motion right and down, and how unseen it is, from the points nearby."""
    across, down = (
        1 / (1 + ((middles[:, None] - places) / REACH) ** 2) ** 2
        for middles, places in zip(_MIDDLES, tracks.start.T, strict=True)
    )
    weighted = np.vstack([(tracks.end - tracks.start).T * tracks.trust**2, tracks.trust**2])
    right, below, weight = (down * weighted[:, None]) @ across.T
    return right / (weight + 1e-3), below / (weight + 1e-3), 1 / (1 + 3 * weight)


def _pooled(plane: cv2.typing.MatLike) -> Floats:
    """Return the mean of a plane over each cell of `GRID`."""
    corners = cv2.integral(plane)[::CELL, ::CELL].astype(np.float32)
    rows = corners[1:] - corners[:-1]
    return np.asarray((rows[:, 1:] - rows[:, :-1]) / CELL**2, np.float32)
