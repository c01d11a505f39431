"""Recognizing a map by what it is made of: which colours and textures are seen, and how high up.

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
WORDS = int(np.prod([count for *_, count in BINS]))
# The histogram is folded to this width with random signs, which keeps products to within 0.02.
WIDTH = 2048
# A pixel whose log brightness varies less than this over a recording is HUD.
LIVE = 0.1
# The recording is judged by the frames that fit best, since it may go where no example went.
BEST_FRAMES = 0.8
# A map's likeness plus its lead over the next must reach this. On Freedoom, maps without an
# example stay below 0.89. Any two maps of one game are about as alike as ANY_MAP.
SURE, ANY_MAP = 0.93, 0.62
# Two maps of the same materials cannot be told apart.
MIN_LEAD = 0.05


def sights_of(pictures: Iterable[Picture]) -> Halves:
    """`[frames, WIDTH]`. A row has about length 1, so a product is a likeness from 0 to 1."""
    convert = Converter(SIZE, "rgb24")
    frames = np.array([convert.pixels(picture) for picture in pictures]) @ RGB_TO_YCC.T.astype(
        np.float32
    )
    live = np.log(frames[..., 0] + 12).std(axis=0) > LIVE
    rng = np.random.default_rng(0)
    columns, signs = rng.integers(WIDTH, size=WORDS), rng.choice([-1, 1], WORDS)
    shares = (
        np.bincount(_words(frame)[live], minlength=WORDS) / max(live.sum(), 1) for frame in frames
    )
    return np.array(
        [np.bincount(columns, signs * np.sqrt(share), WIDTH) for share in shares], np.float16
    )


def _words(ycc: Floats) -> Indices:
    """Each pixel's bin. Logarithms and ratios make a wall the same in light and in shade."""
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
    words = np.zeros(luma.shape, np.intp)
    for trait, (low, high, count) in zip(traits, BINS, strict=True):
        words = words * count + np.clip((trait - low) / (high - low) * count, 0, count - 1).astype(
            np.intp
        )
    return words


def recognize(sights: Halves, maps: Mapping[Name, Halves]) -> Name | None:
    frames = sights.astype(np.float32)
    likeness = {
        name: float(np.quantile((frames @ known.astype(np.float32).T).max(axis=1), BEST_FRAMES))
        for name, known in maps.items()
    }
    name = max(likeness, key=likeness.__getitem__)
    best, second = likeness.pop(name), max([ANY_MAP, *likeness.values()])
    return name if best + (best - second) >= SURE and best - second > MIN_LEAD else None
