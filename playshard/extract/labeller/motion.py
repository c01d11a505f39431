"""What the network sees of a step: how each cell of a grid changed, and how the camera moved."""

import math

import cv2
import numpy as np

from playshard.arrays import Flags, Floats, Halves, Pixels
from playshard.extract.labeller import camera
from playshard.extract.labeller.tracks import MIDDLE, Points, Tracker, Tracks, find_points
from playshard.schemas.geometry import Size

# Pictures of any size and shape are stretched to this, and their motion is pooled on this grid.
WORKING_SIZE, GRID = Size(160, 120), Size(16, 12)
CELL = WORKING_SIZE.width // GRID.width
# For each cell. Motion is in pixels of the working size. A cell is unseen, from 0 to 1, as far as
# no point near it was followed. The last three are logarithms.
MEASURES = ("right", "down", "unseen", "difference", "texture", "brightness")
CELLS = (GRID.height, GRID.width, len(MEASURES))
# A step's motion is one row: the cells' measures, and then the camera's.
CAMERA_START = math.prod(CELLS)
WIDTH = CAMERA_START + len(camera.MEASURES)
# The network sees this many steps before and after the one that it labels.
CONTEXT = 16
# Once exported, it takes this many steps at a time.
CHUNK = 256
# Stands where no frame follows.
BLANK = np.zeros(WIDTH, np.float16)
# The columns that add up over several steps.
DISTANCES = np.append(np.resize(np.arange(len(MEASURES)) < 2, CAMERA_START), [1, 1, 1, 1, 0, 0]) > 0

# A point this many pixels from a cell's middle counts a quarter towards its flow.
REACH = 6
# While the world changes by the first share of its texture, a weapon or a HUD changes by less than
# the second share of that. It is remembered for this many such steps.
WORLD_MOVES, ATTACHED, MEMORY = 0.7, 0.7, 100
# Compression changes a still cell by fewer levels than this. A pointer or a blinking mark changes
# no more than this share of the cells.
NOISE, STILL_CELLS = 1.5, 0.03

_MIDDLES = [np.arange(side, dtype=np.float32) * CELL + (CELL - 1) / 2 for side in GRID]


class MotionMeter:
    """Takes a video's grey pictures of the working size in turn."""

    def __init__(self) -> None:
        self._tracker = Tracker()
        self._before: tuple[Pixels, Points] | None = None
        self._liveliness, self._moves = np.ones(CELLS[:2], np.float32), 1

    def next(self, grey: Pixels, follows: bool) -> Halves:
        """The motion since the picture before, if this one follows from it."""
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
        """Learn which cells are carried along with the camera."""
        contrast = _pooled(cv2.absdiff(before, np.full_like(before, MIDDLE))) + 4
        change = _pooled(cv2.absdiff(before, after)) / contrast
        if (usual := np.sort(change, axis=None)[change.size * 7 // 10]) > WORLD_MOVES:
            self._moves = min(self._moves + 1, MEMORY)
            self._liveliness += ((change / usual).clip(max=1) - self._liveliness) / self._moves


def is_still(motion: Halves) -> Flags:
    difference = motion[:CAMERA_START].reshape(CELLS)[..., MEASURES.index("difference")]
    return np.asarray((difference > np.log1p(NOISE)).mean() <= STILL_CELLS)


def _evened(grey: Pixels) -> Pixels:
    """With the same contrast everywhere, so that a dark wall counts beside a bright weapon."""
    detail = grey.astype(np.float32)
    detail -= cv2.blur(detail, (15, 15))
    detail /= cv2.blur(np.abs(detail), (15, 15)) + 2
    return np.asarray(cv2.convertScaleAbs(detail.clip(-3, 3), alpha=40, beta=MIDDLE), np.uint8)


def _cell_flow(tracks: Tracks) -> tuple[Floats, Floats, Floats]:
    """The first three of `MEASURES`, from the points around each cell."""
    across, down = (
        1 / (1 + ((middles[:, None] - places) / REACH) ** 2) ** 2
        for middles, places in zip(_MIDDLES, tracks.start.T, strict=True)
    )
    weighted = np.vstack([(tracks.end - tracks.start).T * tracks.trust**2, tracks.trust**2])
    right, below, weight = (down * weighted[:, None]) @ across.T
    return right / (weight + 1e-3), below / (weight + 1e-3), 1 / (1 + 3 * weight)


def _pooled(plane: cv2.typing.MatLike) -> Floats:
    """The mean of each cell."""
    corners = cv2.integral(plane)[::CELL, ::CELL].astype(np.float32)
    rows = corners[1:] - corners[:-1]
    return np.asarray((rows[:, 1:] - rows[:, :-1]) / CELL**2, np.float32)
