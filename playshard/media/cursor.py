"""Drawing a pointer's cursor onto a picture: a white arrow with a black edge."""

from functools import lru_cache

import av
import cv2
import numpy as np

from playshard.arrays import Floats, Pixels
from playshard.media.picture import PLANAR_FORMATS, Picture
from playshard.schemas.geometry import Box, Size

# The arrow's corners from its tip, for a height of 1.
OUTLINE = np.array([(0, 0), (0, 14), (3.4, 11), (6, 16), (8.4, 15), (6, 10), (10.5, 10)]) / 16
# It is this share of a picture's height, but no fewer pixels than a model can make out.
HEIGHT_SHARE, FEWEST_PIXELS = 1 / 24, 8
# Its edge is this share of its height wide.
EDGE = 0.06
# It is drawn this many times as large, and then reduced, so that its sides are smooth.
FINE = 8


def with_cursor(picture: Picture, place: tuple[float, float], final: Size) -> Picture:
    """Return a copy of a picture with an arrow whose tip is at `place`, from 0 to 1 across it.

    The arrow has its usual shape and size once the picture is scaled to `final`.
    """
    source, size = picture.frame, picture.size
    height = max(final.height * HEIGHT_SHARE, FEWEST_PIXELS)
    scale = height * size.width / final.width, height * size.height / final.height
    cover, white = _arrow(scale)
    x, y = (min(round(share * side), side - 1) for share, side in zip(place, size, strict=True))
    if source.format.name not in PLANAR_FORMATS:
        pixels = np.array(source.to_ndarray(), np.uint8)
        _blend(pixels, x, y, cover[..., None], 255 * white[..., None])
        return Picture.from_array(pixels)
    copy = Picture(av.VideoFrame(*size, source.format.name))
    copy.frame.colorspace, copy.frame.color_range = source.colorspace, source.color_range
    is_rgb, step = source.format.is_rgb, PLANAR_FORMATS[source.format.name]
    black, brightest = (0, 255) if is_rgb or picture.full_range else (16, 235)
    for index, (plane, own) in enumerate(zip(copy.planes(), picture.planes(), strict=True)):
        plane[:] = own
        if is_rgb or not index:
            _blend(plane, x, y, cover, black * cover + (brightest - black) * white)
        else:
            part = cover[::step, ::step]
            _blend(plane, x // step, y // step, part, 128 * part)
    return copy


@lru_cache(8)
def _arrow(scale: tuple[float, float]) -> tuple[Floats, Floats]:
    """Return how much of each pixel the arrow covers, and how much of it is white."""
    side = 16 * FINE
    whole = np.zeros((side, side), np.uint8)
    cv2.fillPoly(whole, [np.rint(OUTLINE * (side - 1)).astype(np.int32)], (1,))
    depth = cv2.distanceTransform(np.pad(whole, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    size = [max(round(length), 2) for length in scale]
    cover, white = (
        np.asarray(cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA))
        for mask in (whole, depth > EDGE * side)
    )
    return cover.astype(np.float32), white.astype(np.float32)


def _blend(plane: Pixels, x: int, y: int, cover: Floats, paint: Floats) -> None:
    """Lay `paint`, which is already weighted by `cover`, over a plane from this corner on."""
    box = Box(x, y, cover.shape[1], cover.shape[0]).within(Size(plane.shape[1], plane.shape[0]))
    part = Box(0, 0, *box.size).slices
    plane[box.slices] = np.rint(plane[box.slices] * (1 - cover[part]) + paint[part])
