"""Recognizing a map by its scenery: frames go in, and the best of the known maps comes out.

A frame is reduced to a histogram of its colours and textures, and how high up they are.

Unlike a picture's layout, those change little when the player turns or walks on.
"""

from collections.abc import Iterable, Mapping
from typing import TypeVar

import cv2
import numpy as np

from playshard.arrays import Floats, Halves, Indices
from playshard.media.patches import RGB_TO_YCC
from playshard.media.picture import Converter, Picture
from playshard.schemas.geometry import Size

Name = TypeVar("Name")

SIZE = Size(128, 96)
# The range and the number of bins of a pixel's log brightness, two hues, log roughness, direction
# of grain and height in the picture.
BINS = ((2.5, 5.3, 6), (-1, 1, 11), (-1, 1, 11), (-2.6, -0.2, 3), (0.2, 0.8, 3), (0, 1, 3))
BIN_COUNT = int(np.prod([count for *_, count in BINS]))
# The histogram is folded to this width with random signs, which keeps products to within 0.02.
WIDTH = 2048
# A pixel whose log brightness varies less than this over a recording is HUD.
LIVE = 0.1
# The recording is judged by the frames that fit best, since it may go where no example went.
BEST_FRAMES = 0.8
# A map's likeness plus its lead over the next must reach this. On Freedoom, maps without an example
# stay below 0.89.
SURE = 0.93
# Any two maps of one game are about this alike.
ANY_MAP = 0.62
# Two maps of the same materials cannot be told apart.
MIN_LEAD = 0.05


def scenery_histograms(pictures: Iterable[Picture]) -> Halves:
    """Return a histogram of colours and textures for each picture, as `[frames, WIDTH]`.

    A row has about length 1, so the product of two is a likeness from 0 to 1.
    """
    convert = Converter(SIZE, "rgb24")
    frames = np.array([convert.pixels(picture) for picture in pictures]) @ RGB_TO_YCC.T.astype(
        np.float32
    )
    live = np.log(frames[..., 0] + 12).std(axis=0) > LIVE
    rng = np.random.default_rng(0)
    columns, signs = rng.integers(WIDTH, size=BIN_COUNT), rng.choice([-1, 1], BIN_COUNT)
    shares = (
        np.bincount(_bins(frame)[live], minlength=BIN_COUNT) / max(live.sum(), 1)
        for frame in frames
    )
    return np.array(
        [np.bincount(columns, signs * np.sqrt(share), WIDTH) for share in shares], np.float16
    )


def _bins(ycc: Floats) -> Indices:
    """Return each pixel's histogram bin, for a YCC picture `[height, width, 3]`.

    Logarithms and ratios make a wall the same in light and in shade.
    """
    luma = np.log(ycc[..., 0] + 12)
    across, down = (
        cv2.blur(np.abs(cv2.Sobel(luma, -1, x, 1 - x, ksize=1)), (5, 5)) for x in (1, 0)
    )
    soft = cv2.blur(ycc, (3, 3))
    light = soft[..., 0] + 12
    traits = (
        np.log(light),
        np.tanh(3 * soft[..., 1] / light),
        np.tanh(3 * soft[..., 2] / light),
        np.log(across + down + 0.02),
        across / (across + down + 1e-3),
        np.arange(SIZE.height)[:, None] / SIZE.height,
    )
    bins = np.zeros(luma.shape, np.intp)
    for trait, (low, high, count) in zip(traits, BINS, strict=True):
        bins = bins * count + np.clip((trait - low) / (high - low) * count, 0, count - 1).astype(
            np.intp
        )
    return bins


def recognize(histograms: Halves, maps: Mapping[Name, Halves]) -> Name | None:
    """Return the map whose histograms are clearly most like these, or None."""
    frames = histograms.astype(np.float32)
    likeness = {
        name: float(np.quantile((frames @ known.astype(np.float32).T).max(axis=1), BEST_FRAMES))
        for name, known in maps.items()
    }
    name = max(likeness, key=likeness.__getitem__)
    best, second = likeness.pop(name), max([ANY_MAP, *likeness.values()])
    return name if best + (best - second) >= SURE and best - second > MIN_LEAD else None
