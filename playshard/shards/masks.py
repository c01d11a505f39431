"""A clip's painted boxes as they are stored, and as masks."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from playshard.arrays import Doubles, Flags
from playshard.schemas.geometry import Box, Size


def box_array(views: Sequence[Sequence[Sequence[Box]]]) -> NDArray[np.int16]:
    """From each view's boxes on each frame: `[T, views, boxes, 4]`, filled up with empty ones."""
    most = max(len(boxes) for frames in views for boxes in frames)
    array = np.zeros((len(views[0]), len(views), max(most, 1), 4), np.int16)
    for view, frames in enumerate(views):
        for frame, boxes in enumerate(frames):
            array[frame, view, : len(boxes)] = np.reshape(boxes, (-1, 4))
    return array


def as_masks(boxes: NDArray[np.int16], size: Size) -> Flags:
    """`[T, views, H, W]`"""
    masks = np.zeros((*boxes.shape[:2], size.height, size.width), bool)
    for frame, view, index in zip(*np.nonzero(boxes[..., 2]), strict=True):
        masks[frame, view][Box(*boxes[frame, view, index].tolist()).slices] = True
    return masks


def painted_shares(boxes: NDArray[np.int16], size: Size) -> Doubles:
    """Of each frame, over all views."""
    counts = [
        np.count_nonzero(as_masks(frame[None], size)) if frame.any() else 0 for frame in boxes
    ]
    return np.asarray(np.array(counts) / (boxes.shape[1] * size.width * size.height))
