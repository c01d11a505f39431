"""From a video of any size and rate to the pictures that a labeller looks at."""

from collections.abc import Callable
from math import ceil

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from playshard.analysis.meters.borders import BLACK, between_bars_in
from playshard.arrays import Pixels, Times
from playshard.media.picture import Converter, Picture
from playshard.media.reader import Video
from playshard.schemas.geometry import Box, Size
from playshard.schemas.recording import View
from playshard.vision.networks import Planes

# A step may last from the first to the second of these many periods of the labeller's own rate.
SHORTEST_SPAN, LONGEST_SPAN = 0.9, 4.0
# Black bars are sought in this many frames from all over a video.
BAR_SAMPLES = 24


def stride_for(fps: float, labeller_fps: float) -> int:
    """Return how many frames of faster footage make one step."""
    return ceil(SHORTEST_SPAN * fps / labeller_fps)


def game_area(video: Video, view: View | None, times: Callable[[], Times]) -> Box:
    """Return the view's stored area, or else the part of the picture that is between black bars.

    Bars are judged by a sample of the frames. `times` is called only if the first may have any.
    """
    if view and view.current_area:
        return view.current_area.box
    luma, whole = video.first_picture.brightness(video.size), Box(0, 0, *video.size)
    sides = (*luma[[0, -1]], *luma.T[[0, -1]])
    if not any((side <= BLACK).mean() > 0.9 for side in sides) or not len(frames := times()):
        return whole
    rows = np.unique(np.linspace(0, len(frames) - 1, BAR_SAMPLES).astype(int))
    return between_bars_in(video.at(frames[rows]), video.size) or whole


class Shrinker:
    """Converts pictures to RGB of one size. One serves one thread."""

    def __init__(self, size: Size) -> None:
        self._size, self._double = size, Size(2 * size.width, 2 * size.height)
        self._fourfold = Size(4 * size.width, 4 * size.height)
        self._scale, self._convert = Converter(size, "rgb24"), Converter(self._double, "rgb24")

    def __call__(self, picture: Picture) -> Pixels:
        # Halving by OpenCV is many times as fast as FFmpeg's scaling.
        if picture.size == self._fourfold and not picture.frame.format.is_rgb:
            picture = _reduced(picture, self._double)
        if picture.size == self._double:
            return resized(self._convert.pixels(picture), self._size)
        return self._scale.pixels(picture)


def _reduced(picture: Picture, size: Size) -> Picture:
    planes, result = Planes.of(picture).resized(size), Picture(av.VideoFrame(*size, "yuv420p"))
    result.frame.colorspace = picture.frame.colorspace
    result.frame.color_range = ColorRange.JPEG if picture.full_range else ColorRange.MPEG
    for target, plane in zip(result.planes(), (planes.luma, *planes.chroma), strict=True):
        target[:] = plane
    return result


def resized(pixels: Pixels, size: Size) -> Pixels:
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)


def grey(rgb: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)
