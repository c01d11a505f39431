"""Finding the lines of text in one frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from playshard.arrays import Floats
from playshard.schemas.geometry import Box, Placement, Size
from playshard.vision.networks import Planes, run_detector, sigmoid

# The detector marks this share of a line's height, about its middle, in cells of 2x2 pixels.
BAND, CELL = 0.6, 2
# A cell is part of a line from this logit on, which is a chance of one in four.
LEAST_LOGIT = -1.1
# A line below this score may have a core above this logit.
CORE_SCORE, CORE_LOGIT = 0.9, 1.2
# Pieces this many line heights apart are one line, as the words of a name are.
WORD_GAP = 0.9
# The detector knows letters up to about this high. Larger ones are sought at a third of the size.
TALLEST, SHRINK = 60, 3
# It can miss lines up to this high.
TINY = 11


@dataclass(frozen=True)
class TextLine:
    box: Box
    score: float  # how sure the detector is, from 0 to 1


def find_lines(planes: Planes, scale: float, cores: bool = False) -> list[TextLine]:
    """Return the lines of text in a picture, which the detector sees enlarged by `scale`.

    `cores` adds the sure parts of unsure lines, as where a name has run together with scenery.
    """
    fine = planes.scaled(scale)
    lines = _lines(fine, planes.size, cores)
    large = _lines(fine.scaled(1 / SHRINK), planes.size)
    return lines + [line for line in large if line.box.height * scale > TALLEST]


def find_tiny_lines(planes: Planes, scale: float) -> list[TextLine]:
    """Return the lines that are so small that the detector needs them enlarged by `scale`."""
    return [line for line in _lines(planes.scaled(scale), planes.size) if line.box.height <= TINY]


def text_logits(planes: Planes) -> Floats:
    """Return, for each cell of a 4:2:0 picture, the logit that it is in the middle of a line."""
    width, height = planes.size
    return _logits(run_detector("text_detector", planes))[: height // CELL, : width // CELL]


def _logits(output: Floats) -> Floats:
    _, rows, columns = output.shape
    return output[:16].reshape(4, 4, rows, columns).transpose(2, 0, 3, 1).reshape(4 * rows, -1)


def _lines(planes: Planes, size: Size, cores: bool = False) -> list[TextLine]:
    output = run_detector("text_detector", planes)
    logits = _logits(output)
    found = _joined(_pieces(logits, output[16], LEAST_LOGIT))
    if cores and (
        unsure := [line.box for line in found if line.score < CORE_SCORE and line.box.height > 16]
    ):
        inner = _joined(_pieces(logits, output[16], CORE_LOGIT))
        found += [
            line
            for line in inner
            if any(
                2 * line.box.area < box.area and 2 * box.shared_area(line.box) > line.box.area
                for box in unsure
            )
        ]
    back = Placement.scaling(planes.size, size)
    lines = (TextLine(back.cover(line.box).within(size), line.score) for line in found)
    return [line for line in lines if line.box.area]


def _pieces(logits: Floats, heights: Floats, least: float) -> list[TextLine]:
    marked = (logits > least).view(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(marked, connectivity=4)
    pieces = []
    for label, (x, y, width, height, area) in enumerate(stats[1:].tolist(), 1):
        if area < 3:
            continue
        down, across = np.nonzero(labels[y : y + height, x : x + width] == label)
        down, across = down + y, across + x
        chances = sigmoid(logits[down, across])
        tall = 16 * float(np.exp(chances @ heights[down // 4, across // 4] / chances.sum()))
        middle = CELL * (float(chances @ down / chances.sum()) + 0.5)
        # The band may be of several lines that ran together, and then says more than the height.
        rim = tall * (1 - BAND) / 2 - CELL
        top, bottom = (
            min(middle - tall / 2, CELL * y - rim),
            max(middle + tall / 2, CELL * (y + height) + rim),
        )
        score = float(np.sort(chances)[area // 2 :].mean())
        pieces.append(TextLine(Box.around(CELL * x, top, CELL * (x + width), bottom), score))
    return pieces


def _joined(pieces: list[TextLine]) -> list[TextLine]:
    lines: list[TextLine] = []
    for piece in sorted(pieces, key=lambda piece: piece.box):
        box = piece.box
        for index, line in enumerate(lines):
            other = line.box
            shared = min(box.bottom, other.bottom) - max(box.y, other.y)
            near = box.x - other.right < WORD_GAP * min(box.height, other.height)
            if near and shared > 0.6 * max(box.height, other.height):
                lines[index] = TextLine(box.joined(other), max(piece.score, line.score))
                break
        else:
            lines.append(piece)
    return lines
