"""Finding what may be lines of text in a frame, with our own small and quick detector."""

from dataclasses import dataclass
from math import atan2

import cv2
import numpy as np

from playshard.arrays import Floats, Indices
from playshard.schemas.geometry import Box
from playshard.vision.networks import Planes, run_text_detector, sigmoid
from playshard.vision.outlines import Outline

# The detector marks this share of a line's height, about its middle, in cells of 2x2 pixels.
BAND, CELL = 0.6, 2
# A cell is part of a line from this logit on, which is a chance of one in four.
LEAST_LOGIT = -1.1
# The detector knows letters up to about this high. Larger ones are sought at a third of the size.
TALLEST, SHRINK = 60, 3
# It is unsure of letters up to this high, unless they are enlarged.
TINY = 10
# The tilt of a band is known only if it is this many times as long as its letters are high.
TILTED_ASPECT = 2


@dataclass(frozen=True)
class TextLine:
    outline: Outline
    score: float  # how sure the detector is, from 0 to 1


def find_lines(planes: Planes, scale: float, region: Box | None = None) -> list[TextLine]:
    """Return the lines of text in a picture or a region, which is seen enlarged by `scale`."""
    region = (region or Box(0, 0, *planes.size)).within(planes.size)
    fine = planes.crop(region).scaled(scale)
    lines = _lines(fine, region)
    if min(fine.size) > 2 * TALLEST:
        large = _lines(fine.scaled(1 / SHRINK), region)
        lines += [line for line in large if line.outline.height * scale > TALLEST]
    return lines


def text_logits(planes: Planes) -> Floats:
    """Return, for each cell of a 4:2:0 picture, the logit that it is in the middle of a line."""
    width, height = planes.size
    return _logits(run_text_detector(planes))[: height // CELL, : width // CELL]


def band_score(logits: Floats) -> float:
    """Return how sure the detector is of the line that these cells are the band of."""
    return float(sigmoid(np.sort(logits, axis=None)[logits.size // 2 :]).mean())


def _logits(output: Floats) -> Floats:
    _, rows, columns = output.shape
    return output[:16].reshape(4, 4, rows, columns).transpose(2, 0, 3, 1).reshape(4 * rows, -1)


def _lines(planes: Planes, region: Box) -> list[TextLine]:
    """Return the lines in a scaled `region` of a picture, in that picture's pixels."""
    output = run_text_detector(planes)
    logits, lines = _logits(output), []
    marked = (logits > LEAST_LOGIT).view(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(marked, connectivity=4)
    for label, (x, y, columns, rows, area) in enumerate(stats[1:].tolist(), 1):
        if area >= 3:
            down, across = np.nonzero(labels[y : y + rows, x : x + columns] == label)
            down, across = down + y, across + x
            tall = 16 * float(np.exp(output[16, down // 4, across // 4].mean()))
            outline = _around_band(across, down, tall).scaled(region.width / planes.size.width)
            outline = outline._replace(x=outline.x + region.x, y=outline.y + region.y)
            lines.append(TextLine(outline, band_score(logits[down, across])))
    return lines


def _around_band(across: Indices, down: Indices, tall: float) -> Outline:
    """Return the outline of a line with letters this tall, from the cells of its middle band."""
    x, y = CELL * (across + 0.5), CELL * (down + 0.5)
    middle = Outline(float(x.mean()), float(y.mean()), float(np.ptp(x)), tall)
    x, y = x - middle.x, y - middle.y
    if middle.aspect > TILTED_ASPECT:
        middle = middle._replace(angle=atan2(2 * x @ y, x @ x - y @ y) / 2).levelled()
    right, below = np.cos(middle.angle), np.sin(middle.angle)
    along, aside = x * right + y * below, y * right - x * below
    # The band may be of several lines that ran together, and then says more than the height.
    height = max(tall, float(np.ptp(aside)) + tall * (1 - BAND) - CELL)
    centre = middle.point(float(along.min() + along.max()) / 2, 0)
    return Outline(*centre, float(np.ptp(along)) + CELL, height, middle.angle)
