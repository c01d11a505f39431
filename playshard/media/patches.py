"""Cutting a profile's box from frames: decoded pictures go in, and YCC patches come out.

Only the box's pixels are kept, and many frames are scaled and converted together.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, groupby, islice

import numpy as np

from playshard.arrays import Doubles, Floats, Pixels
from playshard.media.picture import PLANAR_FORMATS, Picture
from playshard.schemas.geometry import Box, Placement

# Red's and blue's shares of luma, by FFmpeg's number for the matrix. All others are BT.601's.
LUMA_SHARES = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
BT601_SHARES = (0.299, 0.114)


def _ycc_matrix(red: float, blue: float) -> Doubles:
    """Return the matrix from RGB to YCC, given red's and blue's shares of luma."""
    luma = np.array([red, 1 - red - blue, blue])
    return np.array(
        [luma, (np.eye(3)[2] - luma) / (2 - 2 * blue), (np.eye(3)[0] - luma) / (2 - 2 * red)]
    )


# "YCC" is full-range BT.709: luma from 0 to 255, and two chromas about 0.
RGB_TO_YCC = _ycc_matrix(*LUMA_SHARES[1])


class Cutter:
    """Collects one box of a profile from successive frames, at the profile's own resolution."""

    def __init__(
        self, like: Picture, box: Box, placement: Placement, capacity: int, luma_only: bool = False
    ) -> None:
        frame, self._count = like.frame, 0
        step = PLANAR_FORMATS[frame.format.name]
        self._mix, zero = _to_ycc(frame.format.is_rgb, frame.colorspace, like.full_range)
        if luma_only:
            planes = 3 if frame.format.is_rgb else 1
            self._mix, zero = self._mix[:1, :planes], zero[:planes]
        self._offset = -self._mix @ zero
        self._planes = []
        left = placement.x + placement.scale_x * box.x
        top = placement.y + placement.scale_y * box.y
        for plane, by in zip(like.planes()[: self._mix.shape[1]], (1, step, step), strict=False):
            rows, down = _averaging(top / by, placement.scale_y / by, box.height, plane.shape[0])
            columns, across = _averaging(
                left / by, placement.scale_x / by, box.width, plane.shape[1]
            )
            store = np.empty((capacity, down.shape[1], across.shape[1]), np.uint8)
            self._planes.append(((rows, columns), store, down, across))
        self._shape = box.height, box.width

    def add(self, planes: list[Pixels]) -> None:
        """Keep the box's pixels from one frame's planes."""
        for plane, (where, store, _, _) in zip(planes, self._planes, strict=False):
            store[self._count] = plane[where]
        self._count += 1

    def take(self) -> Floats:
        """Return the patches of all frames added, as YCC `[3, frames, height, width]`.

        With `luma_only`, the first axis has length 1.
        """
        count = self._count
        planes = np.empty((len(self._planes), count, *self._shape), np.float32)
        for plane, (_, store, down, across) in zip(planes, self._planes, strict=True):
            if _is_identity(down) and _is_identity(across):
                plane[:] = store[:count]
            else:
                rows = store[:count].reshape(-1, store.shape[2]).astype(np.float32) @ across.T
                np.matmul(down, rows.reshape(count, store.shape[1], len(across)), out=plane)
        flat = planes.reshape(len(planes), -1)
        mixed = self._mix * flat if self._mix.size == 1 else self._mix @ flat
        mixed += self._offset
        return np.asarray(mixed.reshape(len(mixed), count, *self._shape))


def in_batches(
    pictures: Iterable[Picture], size: int
) -> Iterator[tuple[Picture, Iterator[Picture]]]:
    """Group pictures into batches of up to `size` that have one pixel layout.

    Yields each batch's first picture, to make a `Cutter` from, and an iterator over the whole
    batch.
    """
    for _, alike in groupby(pictures, lambda picture: picture.layout):
        for first in alike:
            yield first, chain([first], islice(alike, size - 1))  # noqa: B031


def cut(picture: Picture, box: Box, placement: Placement, luma_only: bool = False) -> Floats:
    """Cut a profile's box from one picture, as YCC `[3, height, width]` or luma `[1, ...]`."""
    cutter = Cutter(picture, box, placement, 1, luma_only)
    cutter.add(picture.planes())
    return np.asarray(cutter.take()[:, 0])


def _is_identity(weights: Floats) -> bool:
    return bool(weights.shape[0] == weights.shape[1] and (weights.diagonal() == 1).all())


def _averaging(start: float, scale: float, count: int, limit: int) -> tuple[slice, Floats]:
    """Return the source pixels under `count` target pixels, and weights `[targets, sources]`.

    Averaging by area keeps an edge's place below the pixel. Past the border, the border repeats.
    """
    edges = start + scale * np.arange(count + 1)
    low = np.clip(edges[:-1], 0, limit - min(scale, 1))
    high = np.clip(edges[1:], min(scale, 1), limit)
    source = np.arange(int(low[0]), int(np.ceil(high[-1])))
    shares = (np.minimum(high[:, None], source + 1) - np.maximum(low[:, None], source)).clip(0)
    weights = shares / shares.sum(axis=1, keepdims=True)
    return slice(source[0], source[-1] + 1), weights.astype(np.float32)


@cache
def _to_ycc(rgb: bool, matrix: int, full_range: bool) -> tuple[Floats, Floats]:
    """Return the matrix from a frame's planes to YCC, and the planes' values for black."""
    if rgb:
        mix, zero = RGB_TO_YCC[:, [1, 2, 0]], np.zeros(3)
    else:
        stretch = np.ones(3) if full_range else 255 / np.array([219, 224, 224])
        to_rgb = np.linalg.inv(_ycc_matrix(*LUMA_SHARES.get(matrix, BT601_SHARES)))
        mix, zero = RGB_TO_YCC @ to_rgb * stretch, np.array([0 if full_range else 16, 128, 128])
    return mix.astype(np.float32), zero.astype(np.float32)[:, None]
