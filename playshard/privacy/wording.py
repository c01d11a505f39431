"""What one reading of a line shows by itself: whether it is text, and what its words are."""

from dataclasses import dataclass
from functools import cached_property

from playshard.privacy.quantities import NUMBERS, WordKind, kinds_of
from playshard.vision.reading import Reading, Word

# A reading with this confidence is right.
LEGIBLE = 0.85
# With this score of the small detector a line is text, whatever is read in it. The second will
# do if the published detector agrees.
CERTAIN, CERTAIN_IF_CONFIRMED = 0.9, 0.75
# A name of two letters is this many times as wide as high.
NARROWEST = 1.3
# In line heights: where the reader passes over this much of a line, letters may stand that it lacks.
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
                words.append(Word("unread", 0.0, start + height / 2, stop - height / 2))
        return sorted(words, key=lambda word: word.start) or [Word("unread", 0.0, 0.0, 1.0)]

    @cached_property
    def kinds(self) -> list[WordKind]:
        return kinds_of([word.text for word in self.words])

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
        reading = self.reading
        is_read = self.legible_letters >= 2 or (self.is_number and reading.confidence >= LEGIBLE)
        least = CERTAIN_IF_CONFIRMED if reading.is_confirmed else CERTAIN
        return is_read or (reading.score >= least and reading.outline.aspect >= NARROWEST)

    @cached_property
    def digits(self) -> str:
        return "".join(filter(str.isdigit, self.reading.text))
