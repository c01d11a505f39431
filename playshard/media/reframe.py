"""Cutting a part out of a picture, and putting one between black bars."""

import av
import numpy as np

from playshard.media.picture import PLANAR_FORMATS, Converter, Picture
from playshard.schemas.geometry import Box, Size


def cropped(picture: Picture, box: Box) -> Picture:
    """Return the part of a decoded picture that is in the box, which must lie within it."""
    if box == Box(0, 0, *picture.size):
        return picture
    source, (luma, *chroma) = picture.frame, picture.planes()
    layout, step = source.format.name, PLANAR_FORMATS[source.format.name]
    if step == 2 and (box.x % 2 or box.y % 2):
        # The box begins in the middle of a colour sample.
        chroma = [plane.repeat(2, axis=0).repeat(2, axis=1) for plane in chroma]
        layout, step = layout.replace("420", "444"), 1
    frame = av.VideoFrame(box.width, box.height, layout)
    frame.colorspace, frame.color_range = source.colorspace, source.color_range
    part = Picture(frame)
    for plane, target, by in zip([luma, *chroma], part.planes(), (1, step, step), strict=True):
        height, width = target.shape
        target[:] = plane[Box(box.x // by, box.y // by, width, height).slices]
    return part


class Padder:
    """Scales pictures into one box of a black picture. One serves one thread."""

    def __init__(self, box: Box, size: Size) -> None:
        self._box, self._size = box, size
        self._convert = Converter(box.size, "rgb24")

    def __call__(self, picture: Picture) -> Picture:
        pixels = np.zeros((self._size.height, self._size.width, 3), np.uint8)
        pixels[self._box.slices] = self._convert.pixels(picture)
        return Picture.from_array(pixels)
