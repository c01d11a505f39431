"""Frames from all over a view, and the sides of a box in them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from playshard.arrays import Pixels, Times
from playshard.media.reader import Video
from playshard.schemas.geometry import Box

SAMPLES = 24


def sampled(video: Video, times: Times) -> Iterator[Pixels]:
    """The brightness of each, at full size."""
    rows = np.unique(np.linspace(0, len(times) - 1, SAMPLES).astype(int))
    return (picture.brightness(video.size) for picture in video.at(times[rows]))


def open_sides(plane: NDArray[Any], box: Box) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """For each side that is not the picture's: the lines inside and outside, nearest first."""
    rows, columns = box.slices
    for lines, start, stop in (
        (plane[:, columns], box.y, box.bottom),
        (plane[rows].T, box.x, box.right),
    ):
        if start:
            yield lines[start:stop], lines[:start][::-1]
        if stop < len(lines):
            yield lines[start:stop][::-1], lines[stop:]
