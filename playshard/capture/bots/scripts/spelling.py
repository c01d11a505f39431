"""Decide whether the characters that OCR thought possible can spell a phrase.

OCR's best guess is often wrong by a letter, but to forgive any one letter would take "You won" for
"You win". So a phrase is matched against all that OCR thought possible. Each departure from its
best guess adds *doubt*: the powers of ten by which that departure is less probable.
"""

import unicodedata
from collections.abc import Iterable, Mapping
from itertools import pairwise
from math import inf, log10
from typing import NamedTuple

from playshard.errors import UsageError

# What may be in one thin slice of a line, with the doubt of each. "" parts two characters.
Slice = dict[str, float]

# The least doubt with which each part of a phrase has been reached, by the part's index.
Progress = dict[int, float]

SPACE: Slice = {" ": 0.0}

# The most doubt allowed for one character. On 850 lines in all manner of fonts, a higher limit
# found few more phrases that were there, and many that were not.
MOST_DOUBT = 1.3

# The most doubt allowed for a whole phrase is PHRASE_DOUBT plus DOUBT_PER_CHARACTER for each
# character.
PHRASE_DOUBT = 0.8
DOUBT_PER_CHARACTER = 0.1

# A character or a space that comes or goes makes another word more often than a changed one does.
OMISSION_WEIGHT = 3.0

# A digit or a lone letter is often all that tells two screens apart.
LABEL_WEIGHT = 4.0

# One changed letter seldom makes another word of a long one.
LONG_WORD = 6
LONG_WORD_WEIGHT = 0.6

# Some fonts draw these so alike that OCR is nearly sure of the wrong one. Each row has what is
# read, what it may be, and the doubt which that stays below; in a clear font it is above.
LOOK_ALIKES = [("h", "n", 4.7), ("il1|", "il1|", 3.0), ("o0", "o0", 3.0), ("s5", "s5", 3.0)]
LOOK_ALIKE_DOUBT = 0.15

# A character that OCR finds less probable than this can never match, and is not asked for.
LEAST_PROBABILITY = 1e-6

# These are a few pixels each, which OCR drops or makes up. They count as a space.
SMALL_MARKS = frozenset(".,:;'\"`-_\u00b7\u2013\u2014\u2018\u2019\u201c\u201d\u2026")


def slice_of(probabilities: Mapping[str, float]) -> Slice:
    """Convert OCR's probabilities for one thin slice of a line to the doubt of each character.

    Characters that are too doubtful to ever match are left out.
    """
    best = max(probabilities, key=probabilities.__getitem__)
    read, found = _plain(best), Slice()
    for character, probability in probabilities.items():
        other, doubt = _plain(character), log10(probabilities[best] / probability)
        if not (read.strip() and other.strip()):
            doubt *= OMISSION_WEIGHT
        elif any(read in one and other in two and doubt < most for one, two, most in LOOK_ALIKES):
            doubt = min(doubt, LOOK_ALIKE_DOUBT)
        if doubt * LONG_WORD_WEIGHT <= MOST_DOUBT:
            found[other] = min(doubt, found.get(other, inf))
    return found


class _Character(NamedTuple):
    """A part of a phrase that is one character, with the factor by which its doubt counts."""

    character: str
    weight: float

    def doubt(self, seen: Slice) -> float:
        return self.weight * seen.get(self.character, inf)


class _Gap(NamedTuple):
    """A part of a phrase that lies between two characters.

    It may be a space, except within a number.
    """

    in_number: bool = False

    def doubt(self, seen: Slice) -> float:
        return min(seen.get("", inf), inf if self.in_number else seen.get(" ", inf))


class _Edge(NamedTuple):
    """A part of a phrase that is its start or end, beyond which the word must not go on."""

    character: str

    def doubt(self, seen: Slice) -> float:
        kind = _kind(self.character)
        if not kind:
            return 0.0
        # The 1 that an l might be is no end of a word, nor is the O that a 0 might be of a number.
        if any(_kind(other) == kind and seen[other] <= MOST_DOUBT for other in seen):
            return seen.get(" ", inf)
        return min((doubt for other, doubt in seen.items() if other), default=inf)


class Phrase:
    """A phrase to look for. It matches whole words, whatever their case, accents or small marks.

    Spacing does not matter either.
    """

    def __init__(self, text: str) -> None:
        words = "".join(map(_plain, unicodedata.normalize("NFC", text))).split()
        if not words:
            raise UsageError(repr(text), "there is nothing to read in it", "Give a word or more.")
        self._parts: list[_Character | _Gap | _Edge] = [_Edge(words[0][0]), _Gap()]
        for word in words:
            for one, following in pairwise(f"{word} "):
                in_number = (one + following).isdigit()
                self._parts += [_Character(one, _weight(one, word)), _Gap(in_number)]
        self._parts.append(_Edge(words[-1][-1]))
        self._most = PHRASE_DOUBT + DOUBT_PER_CHARACTER * sum(map(len, words))

    def anywhere(self, progress: Progress, slices: Iterable[Slice]) -> tuple[Progress, float]:
        """Continue matching through a line in which the phrase may start or end at any word.

        Returns the progress to carry to the next line, and the doubt of the best complete match,
        which is infinite if there is none.
        """
        ended = inf
        for seen in (SPACE, *slices, SPACE):
            progress = self._advance({**progress, -1: 0.0}, seen)
            ended = min(ended, progress.pop(len(self._parts) - 1, inf))
        return _begun(progress), ended

    def throughout(self, progress: Progress, slices: Iterable[Slice]) -> tuple[Progress, float]:
        """Continue matching through a line that may hold no words but the phrase's.

        With empty `progress`, this is the phrase's first line. Returns the same as `anywhere`.
        """
        may_start, ended = not progress, inf
        for seen in (SPACE, *slices, SPACE):
            progress = self._advance({**progress, -1: 0.0} if may_start else progress, seen)
            ended = min(ended, progress.pop(len(self._parts) - 1, inf))
            if min(seen, key=seen.__getitem__).isalnum():
                may_start, ended = False, inf
        return _begun(progress), ended

    def _advance(self, progress: Progress, seen: Slice) -> Progress:
        """Return how far the phrase can be matched after one more slice of the line.

        A part of the phrase can span several slices. A gap can span none, except between equal
        characters.
        """
        parts, reached = self._parts, Progress()
        for index, before in progress.items():
            steps = [index, index + 1] if index >= 0 else [0]
            if index % 2 == 0 and not self._is_doubled(index):
                steps.append(index + 2)
            for step in steps:
                doubt = parts[step].doubt(seen)
                if doubt <= MOST_DOUBT and before + doubt <= reached.get(step, self._most):
                    reached[step] = before + doubt
        return reached

    def _is_doubled(self, index: int) -> bool:
        """Return whether the character at this index is followed by the same one, as in `ll`."""
        one, following = self._parts[index], self._parts[index + 2]
        return type(one) is type(following) is _Character and one[0] == following[0]


def _weight(character: str, word: str) -> float:
    if character.isdigit() or len(word) == 1:
        return LABEL_WEIGHT
    return LONG_WORD_WEIGHT if len(word) >= LONG_WORD else 1.0


def _begun(progress: Progress) -> Progress:
    """Keep only the partial matches that have reached the phrase's first character."""
    return {index: doubt for index, doubt in progress.items() if index > 1}


def _plain(character: str) -> str:
    """Return a character in lower case and without an accent. Small punctuation becomes a space."""
    if character in SMALL_MARKS or character.isspace():
        return " "
    base = unicodedata.normalize("NFKD", character)[:1]
    return (base if base.isascii() else character).casefold()[:1]


def _kind(character: str) -> str:
    """Return "digit" or "letter", or "" for a sign or a script that is written without spaces."""
    if character.isdigit():
        return "digit"
    return "letter" if character.upper() != character else ""
