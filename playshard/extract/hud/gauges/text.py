"""The text gauge: patches of a number, clock or word go in, and its value comes out.

OCR reads a few frames, and the glyphs learned from those read the rest. Patches are YCC `[3,
frames, height, width]`. Ink is `[frames, height, width]`, from 0 on the background to 1 on a
stroke.
"""

import re

import cv2
import numpy as np

from playshard.arrays import Flags, Floats, Pixels
from playshard.extract.hud.colours import distance, dot, ycc
from playshard.extract.hud.gauges.interface import Gauge, Reading
from playshard.extract.hud.glyphs import Font, GlyphMatches
from playshard.schemas.gauges import Text, kind_of
from playshard.vision.ocr import Ocr

# Up to this share of the way to the ink's colour is shading or noise in the background.
PAPER = 0.25
# Ink fades out from this squared distance off the line from paper to ink, in its lengths.
FOREIGN = 0.3
# Shading and compression take a stroke up to this far from its colour.
SHADED = 70.0
# The ink of a crisp stroke.
STROKE = 0.85
# The ink of the faintest stroke that is still taken for one.
FAINTEST = 0.35
# Fewer pixels' worth of ink than this is an empty field.
BLANK = 3.0
# With a misfit up to this, a shape is surely a known glyph.
SURE = 0.16
# With a misfit up to this it is taken for one, if no rival comes close.
LEGIBLE = 0.35
# The lead over the next best character must be this share of the misfit: noise could undo less.
MIN_LEAD = 0.6
# Where the usual misfit is this, strokes of earlier digits linger, and the lead must equal it.
NOISY = 0.09

# A font is learned in up to this many rounds.
ROUNDS = 3
# In each round, OCR reads this many of the frames that the font does not fit yet.
READS = 40
MIN_OCR_CONFIDENCE = 0.85
# New glyphs that contradict OCR more often than OCR errs were cut from the wrong places.
MIN_AGREEMENT = 0.8
OCR_HEIGHT = 32
# What OCR takes a digit for when it has no word around it.
LOOKALIKES = str.maketrans("OoDQIil|!]/Ss;", "0000111111155:")


class TextGauge(Gauge):
    """Reads a number, a clock or a word by matching the glyphs of the HUD's font."""

    names = ("number", "clock", "word")
    spec: Text

    def __init__(self, spec: Text) -> None:
        super().__init__(spec)
        self._words = {word.replace(" ", "").upper(): value for word, value in spec.words.items()}
        self.colours = (spec.colour,) if isinstance(spec.colour, str) else spec.colour
        self.font = Font.load(spec.glyphs, spec.box.height) if spec.glyphs else None

    def read(self, patches: Floats) -> Reading:
        return self.read_ink(self.ink(patches))[0]

    def ink(self, patches: Floats) -> Floats:
        """Separate the text from its background, and return it as ink from 0 to 1.

        The background's colour is taken from the border of each patch.
        """
        border = [patches[:, :, 0, ::3], patches[:, :, -1, ::3], patches[..., 0], patches[..., -1]]
        paper = np.median(np.concatenate(border, axis=2), axis=2)[:, :, None, None]
        seen = patches - paper
        ink = np.zeros(patches.shape[1:], np.float32)
        for colour, in_use in zip(self.colours, self._in_use(patches), strict=True):
            step = ycc(colour)[:, None, None, None] - paper
            contrast = dot(step, step) + 1
            along = dot(seen, step) / contrast
            # A frame or an icon of some other colour is no ink, however bright.
            foreign = (dot(seen, seen) / contrast - along**2) / FOREIGN
            np.maximum(ink, along * np.clip(2 - foreign, 0, 1) * in_use, out=ink)
        ink = np.clip((ink - PAPER) / (1 - PAPER), 0, 1)
        # Blur and a darker picture fade thin strokes; this brings them back to one strength.
        squares = ink * ink
        level = (squares * ink).sum(axis=(1, 2)) / (squares.sum(axis=(1, 2)) + 1e-6)
        boost = np.where(level > FAINTEST, np.maximum(STROKE / (level + 1e-6), 1), 1)
        return np.minimum(ink * boost[:, None, None].astype(np.float32), 1)

    def only_text(self, patches: Floats) -> Floats:
        """Return ink from 0 to 1 by closeness to the text's colour, ignoring the background."""
        near = (self._coloured(patches) * self._in_use(patches)).max(axis=0)
        return np.asarray(np.minimum(2 * near, 1), np.float32)

    def _coloured(self, patches: Floats) -> Floats:
        """Return how close each pixel is to each of the text's colours, from 0 to 1.

        The result is `[colours, frames, height, width]`.
        """
        return np.array([np.maximum(1 - distance(patches, c) / SHADED, 0) for c in self.colours])

    def _in_use(self, patches: Floats) -> Flags:
        """Return which of its colours the text has on each frame, as `[colours, frames, 1, 1]`.

        A colour that reaches the edge of the box is taken for scenery.
        """
        if len(self.colours) == 1:
            return np.ones((1, 1, 1, 1), bool)
        near = self._coloured(patches)
        edge = np.concatenate([near[..., 0, :], near[..., -1, :], near[..., 0], near[..., -1]], 2)
        inner = near.mean(axis=(2, 3)) - 2 * edge.mean(axis=2)
        best = inner.max(axis=0)
        return np.asarray(inner >= np.minimum(best, best / 2))[..., None, None]

    def read_ink(self, ink: Floats) -> tuple[Reading, Flags]:
        """Read lines of ink with the font, and return the reading and the frames it fits badly."""
        written = ink.sum(axis=(1, 2)) > BLANK
        if not (self.font and self.font.glyphs):
            nothing = np.zeros(len(ink), np.float32)
            return Reading.where(False, nothing, nothing), written
        found = self.font.match(ink)
        values = {text: self.parse(text) for text in set(found.text)}
        value = np.array([values[text] for text in found.text], np.float32)
        legible = ~np.isnan(value) & is_legible(found)
        confidence = (LEGIBLE - found.misfit) / (LEGIBLE - SURE)
        unsure = written & ((found.misfit > SURE) | ~legible)
        return Reading.where(written & legible, value, confidence), unsure

    def learn(self, ink: Floats, ocr: Ocr) -> None:
        """Extend the font by running OCR on some of the lines that it does not fit yet."""
        self.font = self.font or Font.blank_for(ink)
        # A stored character that fits badly is blurred, and OCR on blur would teach it wrongly.
        settled = self.spec.glyphs.characters if self.spec.glyphs else ""
        unread = np.ones(len(ink), bool)
        transcripts: list[tuple[int, str]] = []
        for _ in range(ROUNDS):
            candidates = np.flatnonzero(self.read_ink(ink)[1] & unread)
            if not len(candidates):
                break
            chosen = candidates[np.unique(np.linspace(0, len(candidates) - 1, READS).astype(int))]
            unread[chosen] = False
            texts = [self.ask(ocr, line) for line in ink[chosen]]
            if not any(texts):
                break
            transcripts += [
                (index, text) for index, text in zip(chosen, texts, strict=True) if text
            ]
            taught = self.font.taught(ink[chosen], texts, settled)
            if taught.glyphs and _agreement(taught, ink, transcripts) >= MIN_AGREEMENT:
                self.font = taught

    def ask(self, ocr: Ocr, line: Floats) -> str:
        """Read one line of ink with OCR, and return its text, or "" if that cannot be trusted."""
        (words,) = ocr.read([for_ocr(line, copies=1)])
        if text := self._trusted(*words):
            return text
        # To hit one of the profile's few words by chance is unlikely, however unsure OCR is.
        if len(letters := re.sub(r"\W", "", words.text).upper()) > 1:
            return letters if letters in self._words else ""
        # Engines miss a lone character, and read it well in a row of its own kind. Three reads
        # that agree vouch for each other, however unsure each is.
        (row,) = ocr.read([for_ocr(line, copies=3)])
        thrice = re.fullmatch(r"(\w)\1\1", re.sub(r"\W", "", row.text))
        return self._trusted(thrice[1], 1) if thrice else ""

    def _trusted(self, text: str, confidence: float) -> str:
        return self.spelling(text) if confidence >= MIN_OCR_CONFIDENCE else ""

    def spelling(self, text: str) -> str:
        """Correct OCR's text to something that this gauge can parse, or return ""."""
        text = text.replace(" ", "")
        spellings = (text.upper(), text.translate(LOOKALIKES))
        return next((one for one in spellings if not np.isnan(self.parse(one))), "")

    def parse(self, text: str) -> float:
        """Return the value that a number, clock or word stands for, or NaN if it is none."""
        spec = self.spec
        if text in self._words:
            return self._words[text]
        if spec.gauge == "clock":
            return _seconds(text, spec.fraction)
        if spec.gauge == "word" or not re.fullmatch(r"[-+]?\d+(\.\d+)?%?", text, re.ASCII):
            return np.nan
        number = float(text.rstrip("%"))
        if spec.shows:
            share = (number - spec.shows[0]) / (spec.shows[1] - spec.shows[0])
            return float(np.interp(share, (0, 1), kind_of(spec).limits))
        return number


def is_legible(found: GlyphMatches) -> Flags:
    """Return which lines fit their glyphs well, and clearly better than any other glyphs."""
    # In heavily compressed video a line can fit well by luck, so the neighbours' noise counts too.
    usual = min(float(np.quantile(found.misfit, 0.75)), SURE)
    needed = max(MIN_LEAD, usual / NOISY) * np.maximum(found.misfit, usual)
    return np.asarray((found.misfit < LEGIBLE) & (found.lead > needed))


def _agreement(font: Font, ink: Floats, transcripts: list[tuple[int, str]]) -> float:
    """Return the share of OCR's transcripts that the font reads the same, of those it can read.

    Each transcript is a line's index in `ink`, and its text.
    """
    found = font.match(ink[[index for index, _ in transcripts]])
    same = np.array([ours == text for ours, (_, text) in zip(found.text, transcripts, strict=True)])
    legible = is_legible(found)
    return float(same[legible].sum() / max(legible.sum(), 1))


def _seconds(text: str, fraction: bool) -> float:
    """Parse a clock's text into seconds, or return NaN.

    It accepts 1:02:03, 02:03.45 and 2'03"45. With `fraction`, 03:45 means 3.45 s.
    """
    parts = re.fullmatch(
        r"""([-+]?)(\d+(?:[:'][0-5]\d){0,2})(?:([.,":])(\d{1,3}))?""", text, re.ASCII
    )
    if not parts:
        return np.nan
    sign, whole, separator, part = parts.groups()
    groups = re.split("[:']", whole)
    if fraction and not part:
        if len(groups) == 1:
            return np.nan
        part = groups.pop()
    elif separator == ":" and not fraction:
        return np.nan
    seconds = sum(int(group) * 60**power for power, group in enumerate(reversed(groups)))
    return float((-1 if sign == "-" else 1) * (seconds + float(f"0.{part or 0}")))


def for_ocr(line: Floats, copies: int) -> Pixels:
    """Render a line of ink as an RGB picture for OCR, repeated `copies` times side by side.

    It is black on white, large and with a margin, as the engines were trained.
    """
    columns = np.flatnonzero(line.max(axis=0) > 0.3)
    if len(columns):
        line = line[:, max(columns[0] - 1, 0) : columns[-1] + 2]
    line = np.tile(np.pad(line, ((0, 0), (0, 1))), copies)
    scale = OCR_HEIGHT / len(line)
    large = cv2.resize(line, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    grey = 255 - np.pad(large.clip(0, 1), ((8, 8), (12, 12))) * 255
    return np.repeat(grey.astype(np.uint8)[..., None], 3, axis=2)
