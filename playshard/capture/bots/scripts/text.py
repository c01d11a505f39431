"""Read the text on a screen, and find a phrase in it.

A BGRA screen goes in, and lines with their boxes in its pixels come out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from math import ceil, inf, sqrt

import cv2
import numpy as np

from playshard.arrays import Pixels
from playshard.capture.bots.scripts import spelling
from playshard.capture.bots.scripts.spelling import Phrase, Progress, Slice
from playshard.schemas.geometry import Box, Placement, Size
from playshard.vision.ocr import RapidOcr

# OCR misses text that touches a picture's edge, as in an area that was chosen tightly.
MARGIN = 16

# An enlarged picture has at most this many pixels, so that one look takes a few seconds at most.
MOST_PIXELS = 2_500_000

# The widest gaps between the words of one sentence and between its lines, in heights of a line.
WORD_GAP = 1.0
LINE_GAP = 1.0

# A line with this many words is taken for running text. An entry of a menu has fewer.
SENTENCE_WORDS = 5


@dataclass(frozen=True)
class Line:
    """One line of text on the screen, with every character that OCR thought possible in it."""

    box: Box
    text: str  # OCR's best guess
    slices: Sequence[Slice]


def read_lines(screen: Pixels, scale: float = 1.0) -> list[Line]:
    """Return the lines of text on a BGRA screen, from the top.

    They are located in a copy that is resized by `scale`, and read from the screen itself.
    """
    rgb = np.ascontiguousarray(screen[..., 2::-1])
    lines = []
    for box in sorted(_find_boxes(rgb, scale), key=lambda box: (box.y, box.x)):
        weighed = _ocr().weigh(rgb[box.slices], spelling.LEAST_PROBABILITY)
        best = (max(one, key=one.__getitem__) for one in weighed)
        if text := "".join(character for character, _ in groupby(best)).strip():
            lines.append(Line(box, text, [spelling.slice_of(one) for one in weighed]))
    return lines


def find_phrase(phrase: Phrase, lines: Sequence[Line]) -> Box | None:
    """Return the box around the line or lines that spell a phrase, or None if none do.

    The phrase may start and end anywhere in running text. Other lines are joined only whole, so
    that a menu with "New game" above "Options" does not show "Game options".
    """
    rows = _rows([line for line in lines if set(line.text) - {" ", *spelling.SMALL_MARKS}])
    found = [(phrase.anywhere({}, line.slices)[1], line.box) for line in lines]
    for row in rows:
        found += _follow(phrase, {}, row, rows, whole=False)
        found += _follow(phrase, {}, row, rows, whole=True)
    doubt, box = min(found, key=lambda one: one[0], default=(inf, None))
    return box if doubt < inf else None


@cache
def _ocr() -> RapidOcr:
    return RapidOcr(threads=1)  # so that the game keeps a core


def _find_boxes(rgb: Pixels, scale: float) -> list[Box]:
    """Return the boxes of text in a picture, found in a copy that is resized by `scale`."""
    size = Size(rgb.shape[1], rgb.shape[0])
    if scale > 1:
        scale = min(scale, sqrt(MOST_PIXELS / size.width / size.height))
    scaled_size = ceil(size.width * scale), ceil(size.height * scale)
    how = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
    scaled = cv2.resize(rgb, scaled_size, interpolation=how)
    ground = np.median(np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]]), axis=0)
    framed = np.full((len(scaled) + 2 * MARGIN, scaled_size[0] + 2 * MARGIN, 3), ground, np.uint8)
    framed[MARGIN:-MARGIN, MARGIN:-MARGIN] = scaled
    back = Placement(x=-MARGIN / scale, y=-MARGIN / scale, scale_x=1 / scale, scale_y=1 / scale)
    boxes = (back.cover(box).within(size) for box in _ocr().find(framed))
    return [box for box in boxes if box.area]


def _rows(lines: Sequence[Line]) -> list[Line]:
    """Join the neighbouring words of one line, where OCR gave each a box of its own."""
    rows: list[Line] = []
    for line in sorted(lines, key=lambda line: line.box.x):
        for index, row in enumerate(rows):
            near = line.box.x - row.box.right <= WORD_GAP * max(row.box.height, line.box.height)
            if near and _is_beside(row.box, line.box):
                slices = [*row.slices, spelling.SPACE, *line.slices]
                rows[index] = Line(row.box.joined(line.box), f"{row.text} {line.text}", slices)
                break
        else:
            rows.append(line)
    return rows


def _follow(
    phrase: Phrase, progress: Progress, row: Line, rows: Sequence[Line], whole: bool
) -> Iterator[tuple[float, Box]]:
    """Yield the doubt and the box of each way to match a phrase from this row on, over later rows.

    With `whole`, the rows may hold no other words. The doubt is infinite where the phrase does not
    end.
    """
    if whole:
        progress, doubt = phrase.throughout(progress, row.slices)
    else:
        progress, doubt = phrase.anywhere(progress, row.slices)
    yield doubt, row.box
    if progress:
        for following in _following(row, rows, whole):
            for doubt, box in _follow(phrase, progress, following, rows, whole):
                yield doubt, row.box.joined(box)


def _following(row: Line, rows: Sequence[Line], whole: bool) -> Iterator[Line]:
    """Yield the rows in which a phrase may continue: the next one down and the next to the right.

    The one to the right, such as a setting's value, counts only with `whole`.
    """
    below = [other for other in rows if _is_below(row.box, other.box)]
    if below:
        nearest = min(below, key=lambda other: other.box.y)
        if whole or _runs_on(row.text, nearest.text):
            yield nearest
    beside = [other for other in rows if _is_beside(row.box, other.box)]
    if beside and whole:
        yield min(beside, key=lambda other: other.box.x)


def _runs_on(above: str, below: str) -> bool:
    """Return whether two lines look like one sentence that was wrapped."""
    return len(above.split()) >= SENTENCE_WORDS or (below[0].islower() and not above[0].islower())


def _is_beside(left: Box, right: Box) -> bool:
    level = abs(left.y + left.bottom - right.y - right.bottom) < min(left.height, right.height)
    return level and right.x > left.x and right.right > left.right


def _is_below(upper: Box, lower: Box) -> bool:
    height = min(upper.height, lower.height)
    in_column = lower.x < upper.right and upper.x < lower.right
    return in_column and upper.y + height / 2 < lower.y <= upper.bottom + LINE_GAP * height
