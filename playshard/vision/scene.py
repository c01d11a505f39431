"""Measuring the camera's motion and the places of text, while a video is decoded."""

from array import array

import cv2
import numpy as np

from playshard.arrays import Pixels
from playshard.media.picture import Picture
from playshard.schemas.geometry import Size
from playshard.schemas.scene import TEXT_GRID, Scene
from playshard.schemas.time import MILLISECOND, Nanos
from playshard.vision.networks import Planes
from playshard.vision.text_lines import text_logits

# Optical flow is taken at this size, and its median at every eighth pixel.
FLOW_SIZE, FLOW_STEP = Size(128, 96), 8
# Text is sought this often, in a picture with this shorter side, and counts from this logit on.
LOOK_EVERY: Nanos = 190 * MILLISECOND
LOOK_SIDE, TEXT_LOGIT = 320, 0.5
# A smaller picture is enlarged by up to this factor, since its scoreboards have tiny letters.
MAX_ENLARGEMENT = 1.5
# With this likeness, the motion that was found is the true one.
FOLLOWED = 0.6
# Pictures with less variance than this have nothing to tell them apart.
BLANK = 16.0


class CameraMeter:
    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._flow.setPatchStride(8)
        self._before: Pixels | None = None
        self._points = np.s_[FLOW_STEP // 2 :: FLOW_STEP, FLOW_STEP // 2 :: FLOW_STEP]
        self._across = (np.arange(FLOW_SIZE.width) - FLOW_SIZE.width / 2 + 0.5)[self._points[1]]

    def next(self, picture: Picture) -> tuple[float, float, float, float]:
        """The motion since the last picture, as in `Scene`, and the likeness with it."""
        fine = picture.brightness(Size(2 * FLOW_SIZE.width, 2 * FLOW_SIZE.height))
        after = np.asarray(cv2.resize(fine, FLOW_SIZE, interpolation=cv2.INTER_AREA), np.uint8)
        before, self._before = self._before, after
        if before is None:
            return 0, 0, 0, 1
        flow = self._flow.calc(before, after, None)[self._points]  # type: ignore[call-overload]
        right, down = np.median(flow.reshape(-1, 2), axis=0).tolist()
        growth = float(np.median((flow[..., 0] - right) / self._across))
        likeness = _likeness(before, after, round(right), round(down))
        if likeness < FOLLOWED:  # The flow has failed, as in a fast turn, or the pictures differ.
            for shift in ((0, 0), _far_shift(before, after)):
                if (better := _likeness(before, after, *shift)) > max(likeness, FOLLOWED):
                    likeness, (right, down) = better, shift
        return right / FLOW_SIZE.width, down / FLOW_SIZE.width, growth, likeness


class SceneMeter:
    def __init__(self) -> None:
        self._camera = CameraMeter()
        self._times, self._numbers, self._looked = array("q"), array("f"), array("b")
        self._texts, self._text = bytearray(), b""
        self._next_look: Nanos | None = None

    def add(self, time: Nanos, picture: Picture) -> None:
        looks = self._next_look is None or time >= self._next_look
        if looks:
            self._next_look, self._text = time + LOOK_EVERY, text_bits(picture)
        self._times.append(time)
        self._numbers.extend(self._camera.next(picture))
        self._looked.append(looks)
        self._texts += self._text

    def scene(self) -> Scene:
        numbers = np.array(self._numbers, np.float32).reshape(-1, 4)
        text = np.frombuffer(self._texts, np.uint8).reshape(len(numbers), -1)
        looked = np.array(self._looked, bool)
        return Scene(np.array(self._times), numbers[:, :3], numbers[:, 3], looked, text)


def _far_shift(before: Pixels, after: Pixels) -> tuple[int, int]:
    """Where the middle of the first picture has gone."""
    left, top = FLOW_SIZE.width // 3, FLOW_SIZE.height // 5
    fit = cv2.matchTemplate(after, before[top:-top, left:-left], cv2.TM_CCOEFF_NORMED)
    x, y = cv2.minMaxLoc(fit)[3]
    return x - left, y - top


def _likeness(before: Pixels, after: Pixels, right: int, down: int) -> float:
    """The correlation of the parts that both pictures show. A HUD along the edges is left out."""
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


def text_bits(picture: Picture) -> bytes:
    planes = Planes.of(picture).scaled(min(LOOK_SIDE / min(picture.size), MAX_ENLARGEMENT))
    marked = (text_logits(planes) > TEXT_LOGIT).astype(np.float32)
    return np.packbits(cv2.resize(marked, TEXT_GRID, interpolation=cv2.INTER_AREA) > 0.08).tobytes()
