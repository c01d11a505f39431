"""A clip's painted boxes as they are stored, and as masks."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from playshard.arrays import Doubles, Flags
from playshard.schemas.geometry import Box, Size


def box_array(views: Sequence[Sequence[Sequence[Box]]]) -> NDArray[np.int16]:
    """Pack each view's boxes on each frame as `[T, views, boxes, 4]`, padded with empty ones."""
    most = max(len(boxes) for frames in views for boxes in frames)
    array = np.zeros((len(views[0]), len(views), max(most, 1), 4), np.int16)
    for view, frames in enumerate(views):
        for frame, boxes in enumerate(frames):
            array[frame, view].flat[: 4 * len(boxes)] = list(chain.from_iterable(boxes))
    return array


def as_masks(boxes: NDArray[np.int16], size: Size) -> Flags:
    """Return flags for the pixels within the boxes, as `[T, views, H, W]`."""
    masks = np.zeros((*boxes.shape[:2], size.height, size.width), bool)
    for frame, view in np.ndindex(boxes.shape[:2]):
        mask = masks[frame, view]
        for x, y, width, height in boxes[frame, view].tolist():
            if width:
                mask[y : y + height, x : x + width] = True
    return masks


def painted_shares(boxes: NDArray[np.int16], size: Size) -> Doubles:
    """Return the share of each frame that the boxes cover, over all views."""
    counts = [
        np.count_nonzero(as_masks(frame[None], size)) if frame.any() else 0 for frame in boxes
    ]
    return np.asarray(np.array(counts) / (boxes.shape[1] * size.width * size.height))
