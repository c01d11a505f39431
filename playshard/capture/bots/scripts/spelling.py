"""Whether what OCR saw can spell a phrase.

OCR's best guess is often wrong by a letter, but to forgive any one letter would take "You won" for
"You win". So a phrase is held against all that OCR thought possible. Each departure from its best
guess adds *doubt*: the powers of ten by which that departure is less probable.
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

# For one character. Of 850 lines in all manner of fonts, more found few that were there and many
# that were not.
MOST_DOUBT = 1.3

# For a whole phrase: this much, and more for each character.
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

# Below all that can count.
LEAST_PROBABILITY = 1e-6

# These are a few pixels each, which OCR drops or makes up. They count as a space.
SMALL_MARKS = frozenset(".,:;'\"`-_\u00b7\u2013\u2014\u2018\u2019\u201c\u201d\u2026")


def slice_of(probabilities: Mapping[str, float]) -> Slice:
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
    character: str
    weight: float

    def doubt(self, seen: Slice) -> float:
        return self.weight * seen.get(self.character, inf)


class _Gap(NamedTuple):
    """What lies between two characters. Only in a number does a space make a difference."""

    in_number: bool = False

    def doubt(self, seen: Slice) -> float:
        return min(seen.get("", inf), inf if self.in_number else seen.get(" ", inf))


class _Edge(NamedTuple):
    """What shows that the word or number with this first or last character goes no further."""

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
    """Whole words, whatever their case, accents, spacing and small punctuation."""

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
        """Read on in a line where the phrase may start or end at any word.

        The second value is the doubt that it ended there; infinite if it did not.
        """
        ended = inf
        for seen in (SPACE, *slices, SPACE):
            progress = self._advance({**progress, -1: 0.0}, seen)
            ended = min(ended, progress.pop(len(self._parts) - 1, inf))
        return _begun(progress), ended

    def throughout(self, progress: Progress, slices: Iterable[Slice]) -> tuple[Progress, float]:
        """The same for a line that may hold no other word. With no progress, it is the first."""
        may_start, ended = not progress, inf
        for seen in (SPACE, *slices, SPACE):
            progress = self._advance({**progress, -1: 0.0} if may_start else progress, seen)
            ended = min(ended, progress.pop(len(self._parts) - 1, inf))
            if min(seen, key=seen.__getitem__).isalnum():
                may_start, ended = False, inf
        return _begun(progress), ended

    def _advance(self, progress: Progress, seen: Slice) -> Progress:
        """A part can take several slices. A gap can take none, but between equal characters."""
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
        one, following = self._parts[index], self._parts[index + 2]
        return type(one) is type(following) is _Character and one[0] == following[0]


def _weight(character: str, word: str) -> float:
    if character.isdigit() or len(word) == 1:
        return LABEL_WEIGHT
    return LONG_WORD_WEIGHT if len(word) >= LONG_WORD else 1.0


def _begun(progress: Progress) -> Progress:
    """That which is past the first edge and gap."""
    return {index: doubt for index, doubt in progress.items() if index > 1}


def _plain(character: str) -> str:
    """In lower case and without an accent."""
    if character in SMALL_MARKS or character.isspace():
        return " "
    base = unicodedata.normalize("NFKD", character)[:1]
    return (base if base.isascii() else character).casefold()[:1]


def _kind(character: str) -> str:
    """Empty for a sign, and for a script that is written without spaces."""
    if character.isdigit():
        return "digit"
    return "letter" if character.upper() != character else ""
