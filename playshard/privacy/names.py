"""Deciding which words of the lines that were seen are painted.

Text is painted unless it reads as a quantity, or as a profile's words. What cannot be read is
painted if the small detector is sure that it is text, or if names have stood in its place. A line
has one verdict for all of its frames.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from playshard.analysis.meters.text import StoredLine
from playshard.arrays import Doubles, Flags
from playshard.privacy.phrases import Phrases, phrases_in
from playshard.privacy.quantities import SCORE_DIGITS, WordKind
from playshard.privacy.redact import Spared
from playshard.privacy.wording import NARROWEST, Wording, plain, shows_name
from playshard.runs import runs_of
from playshard.schemas.geometry import Box
from playshard.schemas.time import SECOND, Nanos
from playshard.vision.outlines import Outline
from playshard.vision.reading import SUSPECT

# A line with more words than this, apart from quantities, is a sentence. Its numbers are private.
MOST_WORDS = 2
# A place is one of names if they stand there for this share of the time that numbers do, and
# for longer than a line that is too faint to count as text.
NAMES_SHARE = 0.25
# A name takes up to this long to fade in or out.
NAME_FADE: Nanos = 2 * SECOND
# A counter can be read as letters, or as nothing, for this long.
MISREAD: Nanos = SECOND // 2
# A score shows at least this many values. An id is misread now and then, and so shows two.
SCORE_VALUES = 3
# From one reading to the next, no more than this many of a score's last digits change.
SCORE_STEP_DIGITS = 4
# A line that cannot be read is the same as a legible one that covers this share of it.
SAME_LINE = 0.7
# In line heights: how far a label may be from its quantity, beside it and above or below it.
LABEL_BESIDE, LABEL_ABOVE = 6, 2

BARE = (WordKind.NUMBER, WordKind.LONG_NUMBER, WordKind.MARKS)


@dataclass(frozen=True, eq=False)
class _Line(Wording):
    stored: StoredLine

    @property
    def outline(self) -> Outline:
        return self.reading.outline

    @cached_property
    def reach(self) -> Box:
        """The box around all the places that it passes."""
        x, y = self.stored.x, self.stored.y
        first, last = ((float(end(x)), float(end(y))) for end in (np.min, np.max))
        corners = (self.outline._replace(x=x, y=y).box for x, y in (first, last))
        return Box.joined(*corners)

    @cached_property
    def longest_number(self) -> str:
        """The digits of the word that has most."""
        return max(("".join(filter(str.isdigit, word.text)) for word in self.words), key=len)


class _Places:
    """All the lines, to be looked up by where they were read."""

    def __init__(self, lines: Sequence[_Line]) -> None:
        self._lines = lines
        self._outlines = np.reshape([line.outline for line in lines], (-1, len(Outline._fields)))
        self._x, self._y, self._width, self._height, _ = self._outlines.T
        self._first, self._last = np.reshape(
            [one.stored.times[[0, -1]] for one in lines], (-1, 2)
        ).T
        # On how many frames each stands where it was read.
        self._stays = np.array([np.count_nonzero(_stands(line.stored)) for line in lines])
        self._is_name = np.array([line.may_be_name for line in lines])
        self._is_legible = np.array([line.is_legible for line in lines])
        _, self._phrase = np.unique(
            [plain(line.reading.text) for line in lines], return_inverse=True
        )
        self._is_number = np.array([line.is_number and line.is_text for line in lines])

    def frames_of_names(self, line: _Line) -> int:
        """Count the frames on which names stand in a line's place.

        One phrase that stood there long before or after, as on a menu, does not count, unless the
        line is as wide and so may be that phrase.
        """
        rows = np.flatnonzero(self._sharing_place(line) & self._is_name)
        first, last = line.stored.times[[0, -1]]
        is_near = (self._first[rows] < last + NAME_FADE) & (self._last[rows] > first - NAME_FADE)
        is_as_wide = np.abs(self._width[rows] - line.outline.width) < line.outline.height
        takes_turns = len(np.unique(self._phrase[rows])) > 1
        return int(self._stays[rows if takes_turns else rows[is_near | is_as_wide]].sum())

    def frames_of_numbers(self, line: _Line) -> int:
        return int(self._stays[self._sharing_place(line) & self._is_number].sum())

    def is_read_elsewhere(self, line: _Line) -> bool:
        """Tell whether, on all of this line's frames, a legible one lies over it."""
        x, y, width, height, _ = line.outline
        across = np.minimum((self._width + width) / 2 - np.abs(self._x - x), self._width)
        down = np.minimum((self._height + height) / 2 - np.abs(self._y - y), self._height)
        covers = across.clip(0, width) * down.clip(0, height) >= SAME_LINE * width * height
        rows = np.flatnonzero(covers & self._is_legible & self._is_then(line)).tolist()
        times = [one.times[_stands(one)] for one in (self._lines[row].stored for row in rows)]
        return bool(times) and bool(np.isin(line.stored.times, np.concatenate(times)).all())

    def is_counters(self, line: _Line) -> bool:
        """Tell whether a line is a misreading of the counter that stands in its place for longer.

        It must be as wide. One that looks more like a word than a number must also be soon gone.
        """
        first, last = line.stored.times[[0, -1]]
        digits = len(line.digits)
        is_like_word = line.letters > max(digits, 2) or (line.reading.is_confirmed and not digits)
        if is_like_word and last - first > MISREAD:
            return False
        is_as_wide = np.abs(self._width - line.outline.width) < line.outline.height
        rows = self._sharing_place(line) & self._is_number & is_as_wide
        return bool(self._stays[rows].sum() > len(line.stored.times))

    def is_changing(self, line: _Line) -> bool:
        """Tell whether the number in this line's place changes by small steps, as no id does."""
        rows = np.flatnonzero(self._sharing_place(line) & self._is_number).tolist()
        values = set[str]()
        for one, other in pairwise(self._lines[row].longest_number for row in rows):
            leading = max(len(one) - SCORE_STEP_DIGITS, 1)
            if one != other and len(one) == len(other) and one[:leading] == other[:leading]:
                values |= {one, other}
        own = len(line.longest_number)
        # A score can have gained or lost a digit.
        alike = [value for value in values if abs(len(value) - own) <= 1]
        return len(alike) >= SCORE_VALUES and own <= SCORE_DIGITS

    def has_number_beside(self, line: _Line) -> bool:
        x, y, width, height, _ = line.outline
        apart, above = np.abs(self._x - x) - (self._width + width) / 2, np.abs(self._y - y)
        is_beside = (above < height / 2) & (apart < LABEL_BESIDE * height)
        is_near = is_beside | ((apart < 0) & (above < LABEL_ABOVE * height))
        return bool((is_near & self._is_then(line) & self._is_number).any())

    def _is_then(self, line: _Line) -> Flags:
        """Flag the lines that show at some time while this one does."""
        first, last = line.stored.times[[0, -1]]
        return np.asarray((self._first <= last) & (self._last >= first))

    def _sharing_place(self, line: _Line) -> Flags:
        return sharing_place(line.outline, self._outlines)


def sharing_place(outline: Outline, others: Doubles) -> Flags:
    """Flag the outlines with this one's row and size, and its left end, right end or middle."""
    x, y, width, height, _ = outline
    other_x, other_y, other_width, other_height, _ = others.T
    right, wider, slack = other_x - x, (other_width - width) / 2, height / 2
    is_level = (np.abs(other_y - y) < slack / 1.5) & (np.abs(np.log(other_height / height)) < 0.5)
    anchor = np.min(np.abs([right, right - wider, right + wider]), axis=0)
    return np.asarray(is_level & (anchor < slack))


def words_to_paint(
    lines: Sequence[StoredLine], spared: Spared, players: Collection[str]
) -> Iterator[tuple[StoredLine, list[Outline]]]:
    """Yield each line that needs paint, with the outlines of those words where it was read.

    The names of `players` are painted whatever they read as, except in a box that is spared.
    """
    judged = [_Line(line.reading, line) for line in lines]
    places, names = _Places(judged), set(filter(None, map(plain, players)))
    phrases = phrases_in(spared.words)
    for line in judged:
        if any(kept.grown(line.outline.box.height // 2).holds(line.reach) for kept in spared.boxes):
            continue
        if parts := _outlines_of(line, _private_words(line, places, names, phrases)):
            yield line.stored, parts


def _private_words(
    line: _Line, places: _Places, players: Collection[str], phrases: Phrases
) -> Flags:
    """Flag the words of a line that are to be painted."""
    kinds, everything = np.array(line.kinds), np.ones(len(line.words), bool)
    texts = {plain(text) for text in (line.reading.text, *(word.text for word in line.words))}
    if not texts.isdisjoint(players):
        return everything
    if not line.is_legible and places.is_read_elsewhere(line):
        return ~everything
    is_among_names = _is_in_place_of_names(line, places)
    is_misread_counter = not line.is_legible and places.is_counters(line)
    if not is_among_names and (is_misread_counter or not line.is_text):
        return ~everything
    is_id = (kinds == WordKind.LONG_NUMBER) & (
        WordKind.LONG_NUMBER in line.kinds and not places.is_changing(line)
    )
    if phrases.cover(line) and not any(shows_name(line.reading.text, name) for name in players):
        return np.asarray(is_id | [not word.confidence for word in line.words])
    private = kinds == WordKind.OTHER
    if is_among_names and not (private.any() or ":" in line.reading.text):
        return everything  # It may be a name such as 007 or Dex99.
    if np.count_nonzero(kinds == WordKind.OTHER) > MOST_WORDS:
        return everything
    if WordKind.LABEL in line.kinds and not places.has_number_beside(line):
        private |= kinds == WordKind.LABEL
    private |= is_id
    # A bare number is part of a name that it touches.
    for start, stop in runs_of(private | [kind in BARE for kind in line.kinds]).tolist():
        private[start:stop] = private[start:stop].any()
    return np.asarray(private)


def _is_in_place_of_names(line: _Line, places: _Places) -> bool:
    """Tell whether a line stands where names do, and so is one however it reads."""
    least = NAMES_SHARE * places.frames_of_numbers(line)
    if not line.is_text:
        # Scenery passes through such a place too, and an icon outlasts the names.
        stands = 2 * np.count_nonzero(_stands(line.stored)) > len(line.stored.times)
        if not (stands and line.outline.aspect >= NARROWEST and line.reading.score > SUSPECT):
            return False
        least = max(least, len(line.stored.times))
    return places.frames_of_names(line) > least


def _outlines_of(line: _Line, private: Flags) -> list[Outline]:
    """Return an outline for each run of private words, reaching halfway to those that stay."""
    middles = ((one.stop + other.start) / 2 for one, other in pairwise(line.words))
    ends = [line.outline.width * share for share in (0.0, *middles, 1.0)]
    return [line.outline.part(ends[start], ends[stop]) for start, stop in runs_of(private).tolist()]


def _stands(line: StoredLine) -> Flags:
    x, y, _, height, _ = line.reading.outline
    return np.asarray(np.hypot(line.x - x, line.y - y) < height / 4)
