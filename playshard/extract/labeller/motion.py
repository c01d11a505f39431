"""What the network sees of a step: how each cell of a grid changed, and how the camera moved."""

import math
from typing import Any

import cv2
import numpy as np

from playshard.arrays import Flags, Floats, Halves, Pixels
from playshard.extract.labeller import camera
from playshard.schemas.geometry import Size

# Pictures of any size and shape are stretched to this, and their motion is pooled on this grid.
WORKING_SIZE, GRID = Size(160, 120), Size(16, 12)
# For each cell. Motion is in pixels of the working size, and the last three are logarithms.
MEASURES = ("right", "down", "unexplained", "difference", "texture", "brightness")
CELLS = (GRID.height, GRID.width, len(MEASURES))
# A step's motion is one row: the cells' measures, and then the camera's.
CAMERA_START = math.prod(CELLS)
WIDTH = CAMERA_START + len(camera.MEASURES)
# Stands where no frame follows.
BLANK = np.zeros(WIDTH, np.float16)
# The columns that add up over several steps.
DISTANCES = np.append(np.resize(np.arange(len(MEASURES)) < 2, CAMERA_START), [1, 1, 1, 1, 0, 0]) > 0

# The flow starts from that of the step before, and finds what lies within this many pixels of it.
# It also tries a shift of the whole picture, if the two pictures then correlate this well.
REACH, CLEAR_PEAK = 8, 0.15
# That shift is sought at this size, and this far.
COARSE, FARTHEST = Size(40, 30), Size(16, 4)
# A cell's flow is not trusted where it leaves this share of the texture unexplained.
UNEXPLAINED = 0.5
# While the world changes by the first share of its texture, a weapon or a HUD changes by less than
# the second share of that. It is remembered for this many such steps.
WORLD_MOVES, ATTACHED, MEMORY = 0.7, 0.7, 100
# Compression changes a still cell by fewer levels than this. A pointer or a blinking mark changes
# no more than this share of the cells.
NOISE, STILL_CELLS = 1.5, 0.03


class MotionMeter:
    """Takes a video's grey pictures of the working size in turn."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)
        self._flow.setPatchStride(6)
        self._flow.setGradientDescentIterations(8)
        self._places = np.dstack(np.meshgrid(*map(np.arange, WORKING_SIZE))).astype(np.float32)
        self._camera = camera.CameraFit(GRID)
        self._before: tuple[Pixels, Pixels] | None = None
        self._last_flow = np.zeros((*CELLS[:2], 2), np.float32)
        self._liveliness, self._moves = np.ones(CELLS[:2], np.float32), 1

    def next(self, grey: Pixels, follows: bool) -> Halves:
        """The motion since the picture before, if this one follows from it."""
        earlier, self._before = self._before, (grey, after := _evened(grey))
        if earlier is None or not follows:
            self._last_flow[:] = 0
            return BLANK
        before = earlier[1]
        contrast = _pooled(cv2.absdiff(before, np.full_like(before, 128))) + 4
        flow, error = self._cell_flow(before, after)
        unexplained = error / contrast
        trust = np.exp(-((unexplained / UNEXPLAINED) ** 2))
        trust *= self._of_the_world(_pooled(cv2.absdiff(before, after)) / contrast)
        half_width = WORKING_SIZE.width / 2
        moved = self._camera(flow.reshape(-1, 2).T / half_width, trust.ravel())
        moved[DISTANCES[CAMERA_START:]] *= half_width
        amounts = cv2.absdiff(earlier[0], grey), cv2.absdiff(grey, cv2.blur(grey, (5, 5))), grey
        cells = np.dstack([flow, unexplained, np.log1p(_pooled(cv2.merge(amounts)))])
        return np.append(cells, moved).astype(np.float16)

    def _cell_flow(self, before: Pixels, after: Pixels) -> tuple[Floats, Floats]:
        """With each cell's error."""
        flow, error = self._follow(before, after, cv2.resize(self._last_flow, WORKING_SIZE))
        shift = _far_shift(before, after)
        if shift is not None and np.abs(np.median(flow, axis=(0, 1)) - shift).max() >= REACH:
            other, other_error = self._follow(before, after, np.full_like(self._places, shift))
            flow = np.where((other_error < error)[..., None], other, flow)
            error = np.minimum(error, other_error)
        # Where nothing can be seen, an old guess must not live on for ever.
        self._last_flow = np.asarray(0.9 * cv2.medianBlur(flow, 5), np.float32)
        return flow, error

    def _follow(self, before: Pixels, after: Pixels, guess: Any) -> tuple[Floats, Floats]:
        flow = self._flow.calc(before, after, guess)
        places = self._places + flow
        undone = cv2.remap(after, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return _pooled(flow), _pooled(cv2.absdiff(before, undone))

    def _of_the_world(self, change: Floats) -> Floats:
        """From 0 to 1 for each cell: how surely it is not carried along with the camera."""
        if (usual := np.sort(change, axis=None)[change.size * 7 // 10]) > WORLD_MOVES:
            self._moves = min(self._moves + 1, MEMORY)
            self._liveliness += ((change / usual).clip(max=1) - self._liveliness) / self._moves
        lively = ((self._liveliness - ATTACHED) / 0.1 + 0.5).clip(0, 1)
        return np.asarray(lively * (change / 0.3).clip(0.02, 1), np.float32)


def is_still(motion: Halves) -> Flags:
    difference = motion[:CAMERA_START].reshape(CELLS)[..., MEASURES.index("difference")]
    return np.asarray((difference > np.log1p(NOISE)).mean() <= STILL_CELLS)


def _evened(grey: Pixels) -> Pixels:
    """With the same contrast everywhere, so that a dark wall counts beside a bright weapon."""
    detail = grey.astype(np.float32)
    detail -= cv2.blur(detail, (15, 15))
    detail /= cv2.blur(np.abs(detail), (15, 15)) + 2
    return np.asarray(cv2.convertScaleAbs(detail.clip(-3, 3), alpha=40, beta=128), np.uint8)


def _far_shift(before: Pixels, after: Pixels) -> Floats | None:
    """Of the parts that have changed."""
    one, other = (_pooled(picture, COARSE) - 128 for picture in (before, after))
    change, contrast = (
        cv2.blur(sums, (3, 3)) for sums in (abs(one - other), abs(one) + abs(other))
    )
    changed = np.minimum(2 * change / (contrast + 1), 1) ** 2
    one, other, (x, y) = one * changed, other * changed, FARTHEST
    around = cv2.copyMakeBorder(other, y, y, x, x, cv2.BORDER_CONSTANT)
    _, peak, _, place = cv2.minMaxLoc(cv2.matchTemplate(around, one, cv2.TM_CCORR))
    if peak <= CLEAR_PEAK * np.sqrt((one * one).sum() * (other * other).sum() + 1):
        return None
    return np.asarray(np.subtract(place, FARTHEST) * WORKING_SIZE.width / COARSE.width, np.float32)


def _pooled(planes: cv2.typing.MatLike, size: Size = GRID) -> Floats:
    exact = planes.astype(np.float32, copy=False)
    return np.asarray(cv2.resize(exact, size, interpolation=cv2.INTER_AREA), np.float32)
