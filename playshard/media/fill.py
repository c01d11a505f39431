"""Filling boxes of a picture from their surroundings, so that nothing of their content is left."""

from collections.abc import Sequence

import cv2
import numpy as np

from playshard.media.picture import PLANAR_FORMATS, Picture
from playshard.schemas.geometry import Box

# The surroundings are sampled on a grid of about this many rows, whatever the picture's size.
GRID_ROWS = 120
# What a picture becomes that has no surroundings left. It is mid grey in every plane.
GREY = 128


def fill_boxes(picture: Picture, boxes: Sequence[Box]) -> None:
    """In place. The boxes must lie within a picture as `Video` gives it."""
    # The decoder may still predict from these pixels; this gives us our own.
    picture.frame.make_writable()
    planes, step = picture.planes(), PLANAR_FORMATS[picture.frame.format.name]
    cell = step * max(round(picture.size.height / GRID_ROWS / step), 1)
    known = np.ones(planes[0][::cell, ::cell].shape, np.float32)
    for box in boxes:
        known[_shrunk(box, cell).slices] = 0
    sides = [cell, cell // step, cell // step]
    samples = [plane[::side, ::side] * known for plane, side in zip(planes, sides, strict=True)]
    smooth = cv2.split(_spread(cv2.merge([*samples, known])))
    for box in boxes:
        for plane, grid, side in zip(planes, smooth, sides, strict=False):
            part = _shrunk(box, cell // side)
            to_grid = np.array([[1, 0, part.x], [0, 1, part.y]]) / side
            inverse = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            plane[part.slices] = 0.5 + cv2.warpAffine(
                grid, to_grid, part[2:], flags=inverse, borderMode=cv2.BORDER_REPLICATE
            )


def _shrunk(box: Box, factor: int) -> Box:
    return Box.around(box.x / factor, box.y / factor, box.right / factor, box.bottom / factor)


def _spread(weighted: cv2.typing.MatLike) -> cv2.typing.MatLike:
    """From three planes times a weight, and that weight: the planes, with their holes filled.

    Each ever coarser copy fills what the finer one lacks.
    """
    height, width, _ = weighted.shape
    if max(height, width) == 1:
        weight = weighted[0, 0, 3]
        return weighted / weight if weight else np.full_like(weighted, GREY)
    coarse = cv2.pyrUp(_spread(cv2.pyrDown(weighted)), dstsize=(width, height))
    # A third of known neighbours is as good as all, or a fill would take its colour from afar.
    weight = cv2.extractChannel(weighted, 3)
    gain = 1 / np.maximum(weight, 0.3)
    lacking = 1 - weight * gain
    return cv2.add(weighted * cv2.merge([gain] * 4), coarse * cv2.merge([lacking] * 4))
