"""How a picture changes from frame to frame, as a few numbers."""

from collections.abc import Iterable
from itertools import pairwise

import cv2
import numpy as np

from playshard.arrays import Floats, Pixels
from playshard.media.picture import Converter, Picture
from playshard.schemas.geometry import Size

# Small enough for thousands of frames in seconds, large enough to see a walk begin.
SEEN = Size(128, 96)
# Motion is measured in strips, so that a weapon or a HUD that stays put spoils only some.
STRIPS = 6
# The amount of change is averaged in these cells.
CHANGE_CELLS = Size(4, 3)
# Colour is averaged in these, which are about as wide as a gauge.
COLOUR_CELLS = Size(48, 36)
# Motion counts in proportion up to this many pixels and by its logarithm beyond, so that a slow
# walk is not lost beside a fast turn.
SLOW = 0.25
# In grey levels: less change than this is the noise of compression.
NOISE = 0.3


def changes(pictures: Iterable[Picture]) -> tuple[Floats, Floats]:
    """Motion and change of colour, each `[frames - 1, numbers]`. Row t leads to frame t + 1."""
    convert, greys, colours = Converter(SEEN, "rgb24"), [], []
    for picture in pictures:
        luma, *chroma = cv2.split(cv2.cvtColor(convert.pixels(picture), cv2.COLOR_RGB2YCrCb))
        greys.append(np.asarray(luma, np.uint8))
        colours.append(_averaged(np.dstack(chroma), COLOUR_CELLS))
    tracker = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    tracker.setFinestScale(1)
    # Flow sees a slow drift and loses a fast turn; phase correlation is the other way round.
    # The amount of change needs no tracking at all.
    motion = [
        np.concatenate([_flow(tracker, *pair), _slide(*pair), _amount(*pair)])
        for pair in pairwise(greys)
    ]
    return np.array(motion, np.float32), np.diff(colours, axis=0)


def _flow(tracker: cv2.DISOpticalFlow, before: Pixels, after: Pixels) -> Floats:
    """The median in each strip, and in its two halves, which part when the player walks ahead."""
    flow = tracker.calc(before, after, None)[::2, ::2]  # type: ignore[call-overload]
    rows = len(flow) // STRIPS
    medians = [np.median(flow.reshape(STRIPS, rows, n, -1, 2), axis=(1, 3)) for n in (1, 2)]
    return np.asarray(np.arcsinh(np.concatenate(medians, axis=None) / SLOW))


def _slide(before: Pixels, after: Pixels) -> Floats:
    """How far each pair of neighbouring strips moved as a whole."""
    rows = SEEN.height // STRIPS
    window = cv2.createHanningWindow((SEEN.width, 2 * rows), cv2.CV_32F)
    shifts: list[float] = []
    for top in range(0, SEEN.height - rows, rows):
        first, second = (grey[top : top + 2 * rows].astype(np.float32) for grey in (before, after))
        shifts += cv2.phaseCorrelate(first, second, window)[0]
    return np.asarray(np.arcsinh(np.array(shifts) / SLOW))


def _amount(before: Pixels, after: Pixels) -> Floats:
    difference = np.asarray(cv2.absdiff(before, after), np.uint8)
    return np.asarray(np.log(_averaged(difference, CHANGE_CELLS) + NOISE))


def _averaged(values: Pixels, cells: Size) -> Floats:
    means = cv2.resize(values.astype(np.float32), cells, interpolation=cv2.INTER_AREA)
    return np.asarray(means, np.float32).ravel()
