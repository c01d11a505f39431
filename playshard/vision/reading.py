"""Looking closely at what may be text, with the published detector and reader."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from math import ceil, cos, sin
from typing import NamedTuple

import cv2
import numpy as np

from playshard.arrays import Pixels
from playshard.schemas.geometry import Size
from playshard.vision.networks import Planes
from playshard.vision.ocr import RapidOcr
from playshard.vision.outlines import Outline
from playshard.vision.text_lines import TINY, TextLine, band_score, text_logits

# The published detector takes sides that are multiples of this.
SIDE_STEP = 32
# The rows of the strip in which a detector is shown a line, and those of the line itself.
GLANCE, CLOSE_LOOK = (32, 14), (64, 20)
# Below this score a find may have run together with scenery, as a car's name does with its lamps.
# Only a close look tells them apart.
CLEAN = 0.93
# The reader takes lines this high.
READ_HEIGHT = 48
# In line heights: how far beyond its ends a line is sought, and again if it reaches that far.
REACHES = (2, 12)
# Signs belong to two words if they are a line's height apart, and this many times as far as most.
WORD_GAP = 1.7
# A reading with this confidence is right.
LEGIBLE = 0.85
# In line heights: how much of a word's end the published detector can miss.
MISSED_END = 1.2
# A line that is this many times as wide as high is squeezed to this share, since reading costs by
# width. A short line must be told from numbers exactly.
LONG_ASPECT, SQUEEZE = 6, 0.75
# A find of the small detector is followed from this score on.
SUSPECT = 0.5
# With this score a find is read even if the published detector sees nothing there, as happens with
# faint or widely spaced letters.
LIKELY = 0.8
# In line heights: the margins that the published detector leaves at the ends, and above and below.
MARGINS = 0.25, 0.15


class Word(NamedTuple):
    """Signs with no space between them. The ends are shares of the line's width, from the left."""

    text: str
    confidence: float  # the mean of its signs', from 0 to 1
    start: float
    stop: float


@dataclass(frozen=True)
class Reading:
    """All that is known of one line from one frame."""

    outline: Outline
    score: float  # how sure our small detector is that it is text
    was_read: bool = False  # the published models have looked at it
    is_confirmed: bool = False  # their detector found it in the whole picture, where it seldom errs
    words: tuple[Word, ...] = ()
    floats: bool = False  # it moved over the scene as a name tag does

    @property
    def may_be_text(self) -> bool:
        """Whether any model speaks for it. Whether it is painted is decided later."""
        return self.is_confirmed or self.confidence >= LEGIBLE or self.score >= LIKELY

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def has_letters(self) -> bool:
        """Whether at least two letters were read."""
        return sum(map(str.isalpha, self.text)) > 1

    @property
    def has_legible_word(self) -> bool:
        return self.has_letters and self.confidence >= LEGIBLE

    @property
    def has_legible_signs(self) -> bool:
        """Whether at least two letters or digits were surely read."""
        return sum(map(str.isalnum, self.text)) > 1 and self.confidence >= LEGIBLE

    def part(self, start: float, stop: float) -> "Reading":
        """Return the same words in an outline between other distances from the left end."""

        def moved(share: float) -> float:
            return (share * self.outline.width - start) / (stop - start)

        words = (
            word._replace(start=moved(word.start), stop=moved(word.stop)) for word in self.words
        )
        return replace(self, outline=self.outline.part(start, stop), words=tuple(words))

    @property
    def confidence(self) -> float:
        signs = sum(len(word.text) for word in self.words)
        return sum(len(word.text) * word.confidence for word in self.words) / max(signs, 1)


def outlines_in(planes: Planes, scale: float) -> list[Outline]:
    """Return the lines that the published detector finds in a whole picture, seen at `scale`."""
    size = Size(*(max(round(side * scale / SIDE_STEP), 1) * SIDE_STEP for side in planes.size))
    back = np.divide(planes.size, size)
    found = _ocr().find_corners(planes.resized(size).rgb())
    return [Outline.of_corners(corners * back) for corners in found]


def read_outline(planes: Planes, outline: Outline) -> Reading:
    """Read one of the lines that `outlines_in` gives."""
    score = _score_of(planes, without_margins(outline))
    return Reading(outline, score, True, True, _words_in(planes, outline))


def read_suspect(planes: Planes, suspect: TextLine, known: Sequence[Reading]) -> list[Reading]:
    """Return a reading of each line in a find of the small detector, and of what is left of it.

    A line that is `known` is not read again, even if it has grown. A suspect with no score is only
    a place in which a line stood.
    """
    place, score = suspect.outline, suspect.score
    readings = _read_lines(planes, suspect, known, GLANCE)
    if score < CLEAN and any(one.has_legible_word for one in readings):
        readings = _read_lines(planes, suspect, [*known, *readings], CLOSE_LOOK) or readings
    covered = [one.outline for one in (*readings, *known)]
    for rest in place.gaps_between(covered) if score or not readings else ():
        if rest == place and any(one.confidence >= LEGIBLE for one in readings):
            # The find is higher than its line, and so has run together with something else.
            readings.append(Reading(with_margins(rest), min(score, SUSPECT), was_read=True))
            continue
        own = score if score and rest == place else _score_of(planes, rest)
        words = _words_in(planes, with_margins(rest)) if own >= LIKELY else ()
        readings.append(Reading(with_margins(rest), own, was_read=True, words=words))
    return [one for one in readings if score or one.may_be_text or one.score >= SUSPECT]


def _read_lines(
    planes: Planes, suspect: TextLine, known: Sequence[Reading], look: tuple[int, int]
) -> list[Reading]:
    """Read the lines that the published detector finds in a suspect's row."""
    place, score, readings = suspect.outline, suspect.score, []
    for line in _outlines_at(planes, place, *look):
        same = next((one for one in known if one.words and one.outline.is_like(line)), None)
        words = same.words if same else _words_in(planes, line)
        own = score if score and place.height > TINY else _score_of(planes, without_margins(line))
        find = place if score else without_margins(line)
        reading = Reading(line.heightened(find), max(own, score), was_read=True, words=words)
        readings.append(_completed(reading, find))
    return readings


def _completed(reading: Reading, find: Outline) -> Reading:
    """Add to a word the letter or two at its ends that only the small detector found."""
    outline = reading.outline
    if not (reading.has_letters and (span := outline.span_of(find))):
        return reading
    before, after = (
        more if 0 < more < MISSED_END * outline.height else 0.0
        for more in (-span[0], span[1] - outline.width)
    )
    return reading.part(-before, outline.width + after)


def with_margins(outline: Outline) -> Outline:
    """Return an outline of the small detector with the margins that the published one leaves."""
    return outline.grown(MARGINS[0] * outline.height, MARGINS[1] * outline.height)


def without_margins(outline: Outline) -> Outline:
    height = outline.height / (1 + 2 * MARGINS[1])
    return outline._replace(
        width=max(outline.width - 2 * MARGINS[0] * height, height), height=height
    )


def _outlines_at(planes: Planes, place: Outline, rows: int, line_rows: int) -> list[Outline]:
    """Return the lines that the published detector finds in the row of a suspected one.

    It is shown a strip of that many `rows`, of which the line takes `line_rows`.
    """
    scale = line_rows / place.height
    for reach in REACHES:
        width = ceil((place.aspect + 2 * reach) * line_rows / SIDE_STEP) * SIDE_STEP
        strip = place._replace(width=width / scale, height=rows / scale)
        lines, is_cut = [], False
        for corners in _ocr().find_corners(straightened(planes, strip, rows).rgb()):
            offsets = (corners - (width / 2, rows / 2)) / scale
            line = Outline.of_corners(np.array([strip.point(*offset) for offset in offsets]))
            if place.span_of(line):
                lines.append(line)
                is_cut |= corners[:, 0].min() < 1 or corners[:, 0].max() > width - 2
        if not is_cut:
            break
    return lines


def _words_in(planes: Planes, outline: Outline) -> tuple[Word, ...]:
    """Return the words that the published reader makes of a line."""
    level = straightened(planes, outline, READ_HEIGHT)
    if outline.aspect > LONG_ASPECT:
        level = level.resized(Size(2 * round(SQUEEZE * level.size.width / 2), READ_HEIGHT))
    slices = _ocr().weigh(level.rgb(), 0.05)
    best = [
        max(chances.items(), key=lambda item: item[1], default=("?", 0.0)) for chances in slices
    ]
    # The reader pads a line that is narrower than high.
    step = max(1 / outline.aspect, 1) / len(slices)
    signs = []  # each with its chance and its place
    for sign, run in groupby(enumerate(best), key=lambda item: item[1][0]):
        places, chances = zip(*((place, chance) for place, (_, chance) in run), strict=True)
        if sign:
            signs.append((sign, max(chances), step * (float(np.mean(places)) + 0.5)))
    steps = np.diff([place for *_, place in signs], prepend=np.nan)
    pitch = float(np.median(steps[1:])) if len(signs) > 1 else 0.0
    words: list[list[tuple[str, float, float]]] = [[]]
    for sign, before in zip(signs, steps, strict=True):
        if sign[0].isspace() or before > max(WORD_GAP * pitch, 1 / outline.aspect):
            words.append([])
        if not sign[0].isspace():
            words[-1].append(sign)
    return tuple(
        Word("".join(signs), float(np.mean(chances)), places[0], places[-1])
        for signs, chances, places in (zip(*word, strict=True) for word in words if word)
    )


def _score_of(planes: Planes, outline: Outline) -> float:
    """Return how sure our small detector is that there is a line in an outline without margins."""
    strip = outline.grown(outline.height, (GLANCE[0] / GLANCE[1] - 1) * outline.height / 2)
    logits = text_logits(straightened(planes, strip, GLANCE[0]))
    margin = round(logits.shape[1] * outline.height / strip.width)
    band = logits[len(logits) // 3 : -len(logits) // 3, margin:-margin].max(axis=0, initial=-30)
    return band_score(band) if band.size else 0.0


def straightened(planes: Planes, outline: Outline, height: int) -> Planes:
    """Return what lies in an outline as a level picture of this height."""
    width = max(2 * round(outline.aspect * height / 2), 2)
    # Where it shrinks, several samples are taken for each pixel, so that no stroke is skipped.
    size = Size(*(side * ceil(outline.height / height / 1.5) for side in (width, height)))

    def sampled(plane: Pixels, size: Size) -> Pixels:
        own = outline.scaled(plane.shape[1] / planes.size.width)
        along, across = own.width / size.width, own.height / size.height
        right, down = cos(own.angle), sin(own.angle)
        x, y = own.point((along - own.width) / 2, (across - own.height) / 2)
        back = [[along * right, -across * down, x - 0.5], [along * down, across * right, y - 0.5]]
        flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        warped = cv2.warpAffine(plane, np.array(back), size, flags=flags, borderMode=border)
        return np.asarray(warped, np.uint8)

    blue, red = (sampled(plane, Size(size.width // 2, size.height // 2)) for plane in planes.chroma)
    return Planes(sampled(planes.luma, size), (blue, red)).resized(Size(width, height))


@cache
def _ocr() -> RapidOcr:
    return RapidOcr(threads=1)
