"""What one reading of a line shows by itself: whether it is text, and what its words are."""

from dataclasses import dataclass
from functools import cached_property

from playshard.privacy.quantities import NUMBERS, WordKind, kinds_of
from playshard.vision.reading import LEGIBLE, Reading, Word

# With this score of the small detector a line is text, whatever is read in it.
CERTAIN = 0.9
# This score will do if the published detector agrees, or if the line moves as a name tag does. Rows
# of icons get as much, but they are longer than the first, in heights, or higher than the second.
PLAUSIBLE, LONGEST_NAME, TALLEST_NAME = 0.6, 6, 60
# In heights: the widths of a name of two letters, and of a tag that is no figure of the game.
NARROWEST, NARROWEST_TAG = 1.3, 2.5
# Below this confidence a word counts as not read, and is taken for these letters.
DOUBTFUL, UNREAD = 0.75, "unread"
# In line heights: a word may stand unread where the reader passes over this much of a line.
UNREAD_END, UNREAD_MIDDLE = 1.6, 3.0


@dataclass(frozen=True, eq=False)
class Wording:
    """The words of a reading, each with its kind."""

    reading: Reading

    @cached_property
    def words(self) -> list[Word]:
        """The words that were read, and a word of no confidence for each stretch that was not."""
        words, height = list(self.reading.words), 1 / self.reading.outline.aspect
        ends = [0.0, *(end for word in words for end in (word.start, word.stop)), 1.0]
        for start, stop in zip(ends[::2], ends[1::2], strict=True):
            if stop - start > height * (UNREAD_END if start == 0 or stop == 1 else UNREAD_MIDDLE):
                words.append(Word(UNREAD, 0.0, start + height / 2, stop - height / 2))
        return sorted(words, key=lambda word: word.start) or [Word(UNREAD, 0.0, 0.0, 1.0)]

    @cached_property
    def kinds(self) -> list[WordKind]:
        """The kind of each word. A doubtful reading clears nothing, except a mark among others."""
        has_signs = any(map(str.isalnum, self.reading.text))

        def is_trusted(word: Word) -> bool:
            is_mark = not any(map(str.isalnum, word.text))
            return has_signs and (word.confidence >= DOUBTFUL or (is_mark and len(word.text) == 1))

        return kinds_of([word.text if is_trusted(word) else UNREAD for word in self.words])

    @cached_property
    def legible_letters(self) -> int:
        """How many letters were surely read in words that are no quantities."""
        return sum(
            sum(map(str.isalpha, word.text))
            for word, kind in zip(self.words, self.kinds, strict=True)
            if kind in (WordKind.OTHER, WordKind.LABEL) and word.confidence >= LEGIBLE
        )

    @cached_property
    def is_number(self) -> bool:
        """Whether it has a number, and no word but the number's own."""
        return WordKind.OTHER not in self.kinds and any(kind in NUMBERS for kind in self.kinds)

    @cached_property
    def is_text(self) -> bool:
        """Whether it was read, or else looks enough like text."""
        reading, outline = self.reading, self.reading.outline
        if self.legible_letters >= 2 or (self.is_number and reading.confidence >= LEGIBLE):
            return True
        signs = [sign if sign.isalnum() else "?" for sign in reading.text.replace(" ", "")]
        # A row of hearts or of blocks reads as the same few signs again and again.
        if outline.aspect < NARROWEST or len(signs) > 2 * len(set(signs)):
            return False
        is_tag = reading.floats and outline.aspect >= NARROWEST_TAG
        is_name_sized = outline.aspect <= LONGEST_NAME and outline.height <= TALLEST_NAME
        is_backed = is_tag or (reading.is_confirmed and is_name_sized)
        return reading.score >= (PLAUSIBLE if is_backed else CERTAIN)

    @cached_property
    def digits(self) -> str:
        return "".join(filter(str.isdigit, self.reading.text))
