"""Checking text gauges with OCR: a video and readings go in, and the readings are corrected.

OCR reads the text that glyphs cannot, and confirms what they can.

Glyphs need ink that stands out from its background. Digits on scenery of their own colour have
none, and a font that was learned from those may take one digit for another.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from playshard.arrays import Flags, Floats, Times
from playshard.extract.hud.colours import to_rgb
from playshard.extract.hud.gauges.interface import Reading
from playshard.extract.hud.gauges.text import TextGauge, for_ocr
from playshard.extract.hud.glyphs import SAME
from playshard.media.patches import cut
from playshard.media.reader import Video
from playshard.progress import progress
from playshard.schemas.geometry import Placement
from playshard.vision.ocr import Ocr, Words

# Below this confidence, a reading needs another that agrees. OCR takes a streak in the scenery for
# a digit with a confidence of up to 0.98.
SURE = 0.99
# Below this confidence, a reading has no vote.
VOTING = 0.7
# A box with less of the text's colour than this is empty.
LEAST_COLOUR = 0.004
# Where no pixel of the box has changed by more levels than this, it shows the same.
UNCHANGED = 16
# A font with every digit needs no more vouching once OCR has agreed so often, and always.
PROVEN = 30


def reread(
    video: Video,
    times: Times,
    shown: Flags,
    placement: Placement,
    gauges: Mapping[TextGauge, Reading],
    ocr: Ocr,
) -> None:
    """Go through the frames that show the HUD, and correct each gauge's reading in place by OCR."""
    readers = [Rereader(gauge, reading, ocr) for gauge, reading in gauges.items()]
    rows = np.flatnonzero(shown[: len(times)])
    with progress("Reading text by OCR", len(rows)) as advance:
        for row, picture in zip(rows.tolist(), video.at(times[rows]), strict=True):
            for reader in readers:
                if reader.wants(row):
                    reader.correct(row, cut(picture, reader.gauge.box, placement))
            advance(1)


@dataclass(frozen=True)
class _OcrResult:
    """What OCR read in one patch, kept so that an unchanged patch is not read again."""

    patch: Floats
    ink: Floats
    value: float
    confidence: float


class Rereader:
    """Corrects one text gauge's reading by OCR, frame by frame."""

    def __init__(self, gauge: TextGauge, reading: Reading, ocr: Ocr) -> None:
        self.gauge, self._reading, self._ocr = gauge, reading, ocr
        self._complete = bool(gauge.font and set(gauge.font.characters) >= set("0123456789"))
        self._agreed = self._differed = 0
        self._last: _OcrResult | None = None  # the last frame that OCR was asked about

    def wants(self, row: int) -> bool:
        """Return whether this frame needs OCR, which a sure reading by a proven font does not."""
        proven = self._complete and self._agreed >= PROVEN and not self._differed
        return not (proven and self._reading.confidence[row] == 1)

    def correct(self, row: int, patch: Floats) -> None:
        """Replace the reading on frame `row` by what OCR finds in its YCC patch."""
        by_glyphs, ink = float(self._reading.value[row]), self.gauge.ink(patch[:, None])[0]
        last = self._last
        if not last or not (
            np.abs(patch - last.patch).max() < UNCHANGED
            or (by_glyphs == last.value and _same_ink(ink, last.ink))
        ):
            last = self._last = _OcrResult(patch, ink, *self._ask(patch, by_glyphs))
            if self._reading.confidence[row] == 1 and not np.isnan(last.value):
                self._agreed += last.value == by_glyphs
                self._differed += last.value != by_glyphs
        self._reading.value[row], self._reading.confidence[row] = last.value, last.confidence

    def _ask(self, patch: Floats, by_glyphs: float) -> tuple[float, float]:
        """Read a patch by OCR, and return its value and confidence, or (NaN, 0).

        OCR sees the box as it is, then the text's colour alone. The glyphs' reading has a vote too.
        """
        coloured = self.gauge.only_text(patch[:, None])[0]
        if np.isnan(by_glyphs) and coloured.mean() < LEAST_COLOUR:
            return np.nan, 0
        votes = Counter([by_glyphs])
        for picture in (to_rgb(patch), for_ocr(coloured, copies=1)):
            (words,) = self._ocr.read([picture])
            value = self._value(words)
            votes[value] += 1
            if not np.isnan(value) and (words.confidence >= SURE or votes[value] > 1):
                return value, words.confidence
        # OCR often misses a lone character that glyphs read well.
        if not np.isnan(by_glyphs) and by_glyphs == self._value(
            Words(self.gauge.ask(self._ocr, coloured), 1)
        ):
            return by_glyphs, VOTING
        return np.nan, 0

    def _value(self, words: Words) -> float:
        text = self.gauge.spelling(words.text) if words.confidence >= VOTING else ""
        return float(np.float32(self.gauge.parse(text)))


def _same_ink(ink: Floats, other: Floats) -> bool:
    """Return whether two lines of ink agree in every stretch about one character wide."""
    columns = np.array([((ink - other) ** 2).sum(axis=0), (ink**2).sum(axis=0)])
    differing, inked = cv2.blur(columns, (len(ink) // 2 + 1, 1))
    return bool(differing.max() < SAME * inked.max())
