"""Learning a HUD's font from a few lines whose text is known, and reading other lines with it.

Ink is `[frames, height, width]`, from 0 on the background to 1 on a stroke.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import cv2
import numpy as np

from playshard.arrays import Floats, Indices
from playshard.extract.hud.colours import from_png, to_png
from playshard.schemas.gauges import Glyphs

# Lines are matched at most this many pixels high.
MAX_HEIGHT = 18
# They are stretched to this many times their width, to place glyphs by half pixels.
WIDEN = 2
# Text is italic if straightening it gathers this much more ink into columns.
ITALIC_GAIN = 1.03
# One misread line must not become a glyph.
MIN_EXAMPLES = 2
# Examples that differ by less than this share of their ink are one shape of a character.
SAME = 0.08
# Shapes of two characters that differ by less than this are one shape, once misread.
TWIN = 0.015
MAX_SHAPES = 6


@dataclass(frozen=True)
class GlyphMatches:
    """The text that a font read in each line, and how well its glyphs fitted."""

    text: list[str]
    # How much ink each line's worst glyph fails to explain, as a share of that glyph's own.
    misfit: Floats
    # The least by which any glyph of the line beats every other character, in the same unit.
    lead: Floats


@dataclass(frozen=True)
class Font:
    """The pictures of a HUD's characters.

    A character may have several glyphs, since small text differs from place to place.
    """

    slant: float
    characters: str = ""
    glyphs: tuple[Floats, ...] = ()

    @classmethod
    def load(cls, stored: Glyphs, box_height: int) -> "Font":
        """Decode the font that a profile stores for a box of this height."""
        shape = min(box_height, MAX_HEIGHT), sum(stored.widths)
        strip = (from_png(stored.picture, "glyphs", shape) / 255).astype(np.float32)
        glyphs = np.split(strip, list(accumulate(stored.widths))[:-1], axis=1)
        return cls(stored.slant, stored.characters, tuple(glyphs))

    @classmethod
    def blank_for(cls, ink: Floats) -> "Font":
        """Return a font with no glyphs yet, and with the slant of the text in `ink`."""

        def uprightness(slant: float) -> float:
            lines = cls(slant).upright(ink[:: len(ink) // 100 + 1])
            return float((lines.sum(axis=0) ** 2).sum() / (lines**2).sum())

        slant = max((step / 20 for step in range(9)), key=uprightness)
        return cls(slant if uprightness(slant) > ITALIC_GAIN * uprightness(0) else 0)

    def stored(self) -> Glyphs:
        """Encode the font for a profile."""
        widths = tuple(glyph.shape[1] for glyph in self.glyphs)
        picture = to_png(np.rint(np.hstack(self.glyphs) * 15) * 17)
        return Glyphs(characters=self.characters, widths=widths, slant=self.slant, picture=picture)

    def upright(self, ink: Floats) -> Floats:
        """Straighten and rescale lines of ink for matching, as `[height, width, frames]`."""
        _, height, width = ink.shape
        rows = ink.transpose(1, 2, 0)
        shrink = min(1.0, MAX_HEIGHT / height)
        if shrink < 1:
            weights = cv2.resize(
                np.eye(height, dtype=np.float32), (height, MAX_HEIGHT), interpolation=cv2.INTER_AREA
            )
            rows = np.tensordot(weights, rows, 1).astype(np.float32)
        lean = self.slant * ((len(rows) - 1) / 2 - np.arange(len(rows))) / shrink
        source = (np.arange(round(width * shrink * WIDEN)) + 0.5) / (shrink * WIDEN) - 0.5
        away = np.abs(source[None, :, None] + lean[:, None, None] - np.arange(width))
        tent = (np.maximum(1 - away * shrink, 0) * shrink).astype(np.float32)
        return np.asarray(tent @ np.ascontiguousarray(rows))

    def taught(self, ink: Floats, texts: Sequence[str], settled: str) -> "Font":
        """Return the font with a glyph added for each new shape in lines whose text is known.

        Several lines must agree on a shape. The characters in `settled` get no new glyphs.
        """
        groups: list[tuple[str, list[Floats]]] = []
        for line, text in zip(self.upright(ink).transpose(2, 0, 1), texts, strict=True):
            for character, piece in zip(text, _split(line, len(text)), strict=False):
                alike = (g for c, g in groups if c == character and _differ(g[0], piece) < SAME)
                if group := next(alike, None):
                    group.append(piece)
                else:
                    groups.append((character, [piece]))
        characters, glyphs = self.characters, list(self.glyphs)
        # The best attested come first, so that a shape that was misread finds its place taken.
        for character, group in sorted(groups, key=lambda group: -len(group[1])):
            glyph = np.median([_aligned(group[0], piece) for piece in group], axis=0)
            attested = len(group) >= min(MIN_EXAMPLES, len(ink))
            room = character not in settled and characters.count(character) < MAX_SHAPES
            new = all(
                _differ(glyph, known) > (SAME / 2 if other == character else TWIN)
                for other, known in zip(characters, glyphs, strict=True)
            )
            if attested and room and new:
                characters += character
                glyphs.append(glyph)
        return Font(self.slant, characters, tuple(glyphs))

    def match(self, ink: Floats) -> GlyphMatches:
        """Read each line of ink, by finding the row of glyphs that differs least from it."""
        lines = self.upright(ink)
        _, width, count = lines.shape
        widths = np.array([glyph.shape[1] for glyph in self.glyphs])
        energy = np.array([(glyph**2).sum() for glyph in self.glyphs])
        gain = self._gains(lines, energy)

        best = np.zeros((width + 1, count), np.float32)
        last = np.full((width + 1, count), -1)
        for end in range(1, width + 1):
            options = best[np.maximum(end - widths, 0)] + gain[:, end]
            top = options.max(axis=0)
            last[end] = np.where(top > best[end - 1], options.argmax(axis=0), -1)
            best[end] = np.maximum(top, best[end - 1])

        frames, glyphs, ends = _trace(last, widths)
        columns = (lines**2).sum(axis=0)
        inked = np.vstack([np.zeros((1, count)), np.cumsum(columns, axis=0)])
        own = gain[glyphs, ends, frames]
        under = inked[ends, frames] - inked[ends - widths[glyphs], frames]
        # A clump of ink outside all glyphs may be a character that the font lacks.
        borders = np.zeros((width + 1, count), np.int8)
        borders[ends, frames] -= 1
        borders[ends - widths[glyphs], frames] += 1
        stray = columns * (borders[:-1].cumsum(axis=0) == 0)
        clumps = cv2.boxFilter(stray, -1, (1, int(np.median(widths))), normalize=False)
        misfit = clumps.max(axis=0) / np.median(energy)
        np.maximum.at(misfit, frames, (under - own) / np.maximum(energy, np.median(energy))[glyphs])

        codes = np.array(list(self.characters))
        nearby = np.clip(ends[:, None] + np.arange(-WIDEN, WIDEN + 1), 0, width)
        rivals = gain[:, nearby, frames[:, None]].max(axis=2, initial=0)
        # A much wider glyph would score with the ink of the neighbours.
        rivals[(codes[:, None] == codes[glyphs]) | (widths[:, None] > widths[glyphs] + WIDEN)] = 0
        lead = np.ones(count, np.float32)
        np.minimum.at(lead, frames, (own - rivals.max(axis=0)) / energy[glyphs])

        text = [""] * count
        for frame, character in zip(frames.tolist(), codes[glyphs].tolist(), strict=True):
            text[frame] = character + text[frame]
        return GlyphMatches(text, misfit.astype(np.float32), lead)

    def _gains(self, lines: Floats, energy: Floats) -> Floats:
        """Return how much of a line's squared error each glyph removes at each place.

        The result is `[glyphs, column after the glyph's last, frames]`.
        """
        height, width, count = lines.shape
        gain = np.full((len(self.glyphs), width + 1, count), -np.inf, np.float32)
        columns = np.ascontiguousarray(lines.transpose(1, 0, 2)).reshape(width * height, count)
        for index, glyph in enumerate(self.glyphs):
            span = glyph.size
            if span <= len(columns):
                windows = np.lib.stride_tricks.sliding_window_view(columns, (span, count))
                gain[index, glyph.shape[1] :] = (
                    2 * glyph.T.ravel() @ windows[::height, 0] - energy[index]
                )
        return gain


def _trace(last: Indices, widths: Indices) -> tuple[Indices, Indices, Indices]:
    """Follow each line's best row of glyphs back from its right end.

    `last` is `[columns + 1, frames]`: the glyph that ends at each column, or -1. Returns the frame,
    the glyph and the end column of every glyph found.
    """
    at = np.full(last.shape[1], len(last) - 1)
    found = []
    for end in range(len(last) - 1, 0, -1):
        here = np.flatnonzero(at == end)
        glyph = last[end, here]
        at[here] -= np.where(glyph < 0, 1, widths[glyph])
        found.append(np.stack([here, glyph, np.full(len(here), end)])[:, glyph >= 0])
    frames, glyphs, ends = np.hstack(found)
    return frames, glyphs, ends


def _split(line: Floats, count: int) -> list[Floats]:
    """Cut a line into `count` characters at its gaps, or return [] if it has not that many."""
    strongest = line.max(axis=0)
    for level in (0.2, 0.3, 0.4, 0.5, 0.6):
        edges = np.flatnonzero(np.diff(strongest > level, prepend=False, append=False))
        if len(edges) == 2 * count:
            return [line[:, a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)]
    return []


def _aligned(glyph: Floats, other: Floats) -> Floats:
    """Return the window of `other`, as wide as `glyph`, that is most like `glyph`."""
    width = glyph.shape[1]
    padded = np.pad(other, ((0, 0), (width, width)))
    start = int(cv2.matchTemplate(padded, np.ascontiguousarray(glyph), cv2.TM_CCORR).argmax())
    return padded[:, start : start + width]


def _differ(glyph: Floats, other: Floats) -> float:
    """Return the squared difference of two glyphs where they fit best, as a share of their ink."""
    energy = (glyph**2).sum() + (other**2).sum()
    return float(2 - 4 * (glyph * _aligned(glyph, other)).sum() / energy)
