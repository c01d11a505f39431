"""Whether a line of text is made of the phrases that a profile lists as the game's own.

A line counts whole or not at all, so that a message with a name in it stays painted.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from playshard.privacy.quantities import WordKind
from playshard.privacy.wording import Wording, plain

BLANK = "#"
# Digits that follow a letter, as in Speed99, are part of a word.
_NUMBER = re.compile(r"(?<!\w)\d+([.,:']\d+)*")
# A quantity with no colon after its label could be a name such as Dex99.
_LABEL = re.compile(r"[^\W\d]:")
# A doubtful reading of fewer letters than this could be that of any name.
FEWEST_DOUBTFUL = 4
# This many letters in a row count as a piece of a phrase that something half covers.
FEWEST_OF_PIECE = 10
# One letter in this many may be misread, but none in a word that has the second confidence.
LETTERS_PER_MISTAKE, SURELY_READ = 12, 0.97


def with_blanks(text: str) -> str:
    """Return the text with a blank in place of each number."""
    return _NUMBER.sub(BLANK, text)


def letters_of(text: str) -> str:
    """Reduce a text to what readings of it share: its letters, and a blank for its numbers."""
    parts = (plain(part).replace("i", "l") for part in with_blanks(text).split(BLANK))
    return re.sub(f"{BLANK}+", BLANK, BLANK.join(parts))


def phrase_of(line: Wording) -> str | None:
    """Return a line's text with blanks, or None if too little was read to know it again."""
    is_enough = line.letters >= (1 if line.is_legible else FEWEST_DOUBTFUL)
    return with_blanks(line.reading.text) if is_enough else None


class Phrases:
    """A set of phrases, in which a text can be looked up although it was read badly or in part."""

    def __init__(self, phrases: Iterable[str] = ()) -> None:
        self._whole = {letters_of(phrase): phrase for phrase in phrases}
        self._joined = "".join(letters + "\n" for letters in self._whole)

    def add(self, phrase: str) -> None:
        self._whole[letters_of(phrase)] = phrase
        self._joined += letters_of(phrase) + "\n"

    def holder(self, text: str) -> str | None:
        """Return a phrase that the text is, or is a long piece of."""
        letters = letters_of(text)
        if letters in self._whole or len(letters) < FEWEST_OF_PIECE:
            return self._whole.get(letters)
        return next((self._whole[one] for one in self._holding(letters)), None)

    def nearly_holds(self, text: str, sure_words: Sequence[str] = ()) -> bool:
        """Tell whether the text has a `holder`, but for stray wrong letters in its other words."""
        letters, sure = letters_of(text), list(map(letters_of, sure_words))
        if len(letters) < LETTERS_PER_MISTAKE:
            return bool(self.holder(text))
        # Of more pieces than it has mistakes, one is right.
        size = len(letters) // (len(letters) // LETTERS_PER_MISTAKE + 1)
        pieces = (letters[at : at + size] for at in range(0, len(letters) - size + 1, size))
        phrases = {one for piece in pieces for one in self._holding(piece)}
        return any(all(word in one for word in sure) and _is_piece(letters, one) for one in phrases)

    def has_letters_of(self, text: str) -> bool:
        """Tell whether some phrase has the text's letters in a row, however few they are."""
        return letters_of(text) in self._joined

    def cover(self, line: Wording) -> bool:
        """Tell whether all that was read of a line is phrases, or quantities after a colon."""
        if not (self._whole and phrase_of(line)):
            return False
        sure = [word.text for word in line.words if word.confidence >= SURELY_READ]
        if self.holder(line.reading.text) or self.nearly_holds(line.reading.text, sure):
            return True
        texts = [word.text for word in line.words if word.confidence]
        kinds = [kind for word, kind in zip(line.words, line.kinds, strict=True) if word.confidence]
        ends = {0}  # The words up to each of these are covered.
        for start, kind in enumerate(kinds):
            if start in ends:
                ends.update(self._ends_of_phrases(texts, start))
                is_labelled = any(map(_LABEL.search, texts[max(start - 1, 0) : start + 1]))
                if kind is WordKind.MARKS or (kind is WordKind.QUANTITY and is_labelled):
                    ends.add(start + 1)
        return len(texts) in ends and not line.is_number

    def _ends_of_phrases(self, words: Sequence[str], start: int) -> Iterator[int]:
        for stop in range(start + 1, len(words) + 1):
            letters = letters_of(" ".join(words[start:stop]))
            if letters not in self._joined:
                return
            if letters in self._whole or len(letters) >= FEWEST_OF_PIECE:
                yield stop

    def _holding(self, piece: str) -> Iterator[str]:
        """Yield the letters of each phrase that has these letters in a row."""
        at = self._joined.find(piece)
        while at >= 0:
            end = self._joined.index("\n", at)
            yield self._joined[self._joined.rfind("\n", 0, at) + 1 : end]
            at = self._joined.find(piece, end)


@lru_cache(8)
def phrases_in(words: tuple[str, ...]) -> Phrases:
    return Phrases(words)


def _is_piece(letters: str, phrase: str) -> bool:
    """Tell whether the letters occur in the phrase, but for a few single ones that are wrong."""
    allowed = len(letters) // LETTERS_PER_MISTAKE
    # This is quick, and a mistake spoils no more than three such triples.
    if sum(letters[at : at + 3] not in phrase for at in range(len(letters) - 2)) > 3 * allowed:
        return False
    steps = SequenceMatcher(None, letters, phrase, autojunk=False).get_opcodes()
    mistakes = [
        # What the phrase has before and after the letters is no mistake.
        max(stop - start, end - first if start > 0 and stop < len(letters) else 0)
        for kind, start, stop, first, end in steps
        if kind != "equal"
    ]
    return max(mistakes, default=0) <= 1 and sum(mistakes) <= allowed
