"""How the camera moved from each frame to the next, by optical flow on a small picture."""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
import pyarrow as pa

from playshard.analysis.meter import Meter
from playshard.arrays import Floats, Pixels
from playshard.media.picture import Picture
from playshard.schemas.geometry import Size
from playshard.schemas.time import Nanos

# Optical flow is taken at this size.
FLOW_SIZE = Size(128, 96)
# Its median is taken over pixels that lie this far apart.
FLOW_STEP = 8
_POINTS = np.s_[FLOW_STEP // 2 :: FLOW_STEP, FLOW_STEP // 2 :: FLOW_STEP]
_FROM_MIDDLE = (np.arange(FLOW_SIZE.width) - FLOW_SIZE.width / 2 + 0.5)[_POINTS[1]]
# With this likeness, the motion that was found is the true one.
FOLLOWED = 0.6
# Pictures with less variance than this have nothing to tell them apart.
BLANK = 16.0


@dataclass
class CameraMeter(Meter):
    """Measures the columns that `CameraMotion` describes."""

    name = "camera"
    columns: ClassVar = dict.fromkeys(("right", "down", "growth", "likeness"), pa.float32())
    compares_frames = True

    def __post_init__(self) -> None:
        self._flow: cv2.DISOpticalFlow | None = None  # Made late, since it cannot be pickled.
        self._before: Pixels | None = None

    def measure(self, time: Nanos, picture: Picture) -> tuple[float, float, float, float]:
        fine = picture.brightness(Size(2 * FLOW_SIZE.width, 2 * FLOW_SIZE.height))
        after = np.asarray(cv2.resize(fine, FLOW_SIZE, interpolation=cv2.INTER_AREA), np.uint8)
        before, self._before = self._before, after
        if before is None:
            return 0, 0, 0, 1
        self._flow = self._flow or _new_flow()
        flow = self._flow.calc(before, after, None)[_POINTS]  # type: ignore[call-overload]
        right, down = np.median(flow.reshape(-1, 2), axis=0).tolist()
        growth = float(np.median((flow[..., 0] - right) / _FROM_MIDDLE))
        likeness = _likeness(before, after, round(right), round(down))
        if likeness < FOLLOWED:  # The flow has failed, as in a fast turn, or the pictures differ.
            for shift in ((0, 0), _far_shift(before, after)):
                if (better := _likeness(before, after, *shift)) > max(likeness, FOLLOWED):
                    likeness, (right, down) = better, shift
        return right / FLOW_SIZE.width, down / FLOW_SIZE.width, growth, likeness


@dataclass(frozen=True)
class CameraMotion:
    """What the camera did since the frame before, with a row for each frame."""

    # [frames, 3]: how far the picture went right and down, in its widths, and how much it grew
    motion: Floats
    likeness: Floats  # with the frame before once the motion is undone, from -1 to 1

    @classmethod
    def of(cls, table: pa.Table) -> "CameraMotion":
        *motion, likeness = (table[name].to_numpy() for name in CameraMeter.columns)
        return cls(np.column_stack(motion), likeness)


def _new_flow() -> cv2.DISOpticalFlow:
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    flow.setFinestScale(1)
    flow.setPatchStride(8)
    return flow


def _far_shift(before: Pixels, after: Pixels) -> tuple[int, int]:
    """Return how far right and down the middle of the first picture has gone in the second."""
    left, top = FLOW_SIZE.width // 3, FLOW_SIZE.height // 5
    fit = cv2.matchTemplate(after, before[top:-top, left:-left], cv2.TM_CCOEFF_NORMED)
    x, y = cv2.minMaxLoc(fit)[3]
    return x - left, y - top


def _likeness(before: Pixels, after: Pixels, right: int, down: int) -> float:
    """Correlate the parts that both pictures show after this shift, without a HUD at the edges."""
    width, height = FLOW_SIZE
    right, down = (
        max(min(right, width // 2), -width // 2),
        max(min(down, height // 3), -height // 3),
    )
    rows, columns = height * 3 // 4 - abs(down), width - abs(right)
    one, other = (
        image[height // 12 + max(y, 0) :, max(x, 0) :][:rows, :columns].astype(np.float32).ravel()
        for image, x, y in ((before, -right, -down), (after, right, down))
    )
    one, other, blank = one - one.mean(), other - other.mean(), BLANK * len(one)
    return float((one @ other + blank) / np.sqrt((one @ one + blank) * (other @ other + blank)))
