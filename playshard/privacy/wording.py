"""What one reading of a line shows by itself: whether it is text, and what its words are."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from unicodedata import east_asian_width, normalize

from playshard.privacy.quantities import NUMBERS, WordKind, kinds_of
from playshard.vision.reading import LEGIBLE, Reading, Word

# With this score of the small detector an unread line is text, unless it looks like a row of icons.
CERTAIN = 0.9
# With this one it is text if it moves as a name tag does, or was read in part.
PLAUSIBLE = 0.6
# With this one it is text if the published detector found it too, and it has the size of a name.
POSSIBLE = 0.3
# A larger line needs this one.
SENTENCE = 0.85
# A toolbar is read as a long row of signs with less than this confidence.
NONSENSE = 0.62
# Such a row needs this score, which sentences have and toolbars do not reach.
NO_TOOLBAR = 0.94
# A name is at most this many times as wide as high, and this many pixels high. Toolbars are larger.
LONGEST_NAME, TALLEST_NAME = 6, 60
# A line that is no more pixels high than this is no toolbar, however long, and is often misread.
SMALLEST_ICON = 14
# A row of hearts or of blocks is read as no more than this many different signs, again and again.
PATTERN_SIGNS = 3
# In heights: the widths of a name of two letters, and of a tag that is no figure of the game.
NARROWEST, NARROWEST_TAG = 1.3, 2.5
# In radians: a line that is steeper than this is a sword or a rope, unless it can be read.
STEEPEST = 0.7
# Below this confidence a word counts as not read, and is taken for these letters.
DOUBTFUL, UNREAD = 0.75, "unread"
# In line heights: a word may stand unread where the reader passes over this much of a line.
UNREAD_END, UNREAD_MIDDLE = 1.6, 1.8
# A reading this much like a name is that name. OCR gets one small letter in five wrong.
LIKE_A_NAME = 0.8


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
    def is_legible(self) -> bool:
        """Whether a word or a number was surely read. One Chinese sign is a word."""
        is_sure = self.reading.confidence >= LEGIBLE
        is_wide = any(east_asian_width(sign) == "W" for sign in self.reading.text)
        is_one_sign = is_wide and self.legible_letters and self.reading.score >= CERTAIN
        return self.legible_letters >= 2 or bool(is_one_sign) or (self.is_number and is_sure)

    @cached_property
    def is_text(self) -> bool:
        """Whether it was read, or else looks enough like text."""
        reading, outline = self.reading, self.reading.outline
        if self.is_legible:
            return True
        if outline.aspect < NARROWEST or abs(outline.angle) > STEEPEST or self._is_pattern:
            return False
        is_small = outline.height <= SMALLEST_ICON
        is_filled = len(reading.text) > outline.aspect / 2 > LONGEST_NAME / 2
        if is_filled and reading.confidence < NONSENSE and not is_small:
            return reading.score >= NO_TOOLBAR
        if reading.is_confirmed:
            is_name_sized = outline.aspect <= LONGEST_NAME and outline.height <= TALLEST_NAME
            return reading.score >= (POSSIBLE if is_name_sized or is_small else SENTENCE)
        is_tag = reading.floats and outline.aspect >= NARROWEST_TAG
        # Small letters are beyond the reader, so one of them is as much as it can be asked for.
        is_nearly_read = reading.confidence >= DOUBTFUL or (is_small and self.letters > 0)
        return reading.score >= (PLAUSIBLE if is_tag or is_nearly_read else CERTAIN)

    @property
    def may_be_name(self) -> bool:
        """Whether it is surely text, and has words that are no quantities."""
        is_unread = self.reading.is_confirmed and self.reading.score >= CERTAIN and not self.digits
        is_sure = self.legible_letters > 2 or (self.is_text and is_unread)
        return is_sure and WordKind.OTHER in self.kinds

    @property
    def _is_pattern(self) -> bool:
        """Whether a few signs repeat from end to end. All marks count as one sign."""
        signs = [sign if sign.isalnum() else "?" for sign in self.reading.text.replace(" ", "")]
        if self.reading.confidence >= DOUBTFUL and len(set(filter(str.isalpha, signs))) > 1:
            return False  # It is a name such as xXxXx.
        repeats = len(set(signs)) <= PATTERN_SIGNS and len(signs) >= len(set(signs)) + PATTERN_SIGNS
        return repeats and 2 * len(signs) > self.reading.outline.aspect

    @cached_property
    def letters(self) -> int:
        """How many letters were read, however unsurely."""
        return sum(map(str.isalpha, self.reading.text))

    @cached_property
    def digits(self) -> str:
        return "".join(filter(str.isdigit, self.reading.text))


def plain(text: str) -> str:
    """Reduce text to letters and digits without accents or case, and with rn read as m."""
    return "".join(filter(str.isalnum, normalize("NFKD", text).casefold())).replace("rn", "m")


def shows_name(text: str, name: str) -> bool:
    """Tell whether a reading has this name in it, or nearly so."""
    line, wanted = plain(text), plain(name)
    if len(wanted) <= 4 or wanted.isdigit():  # It is within one letter of too much else.
        return wanted in map(plain, [text, *text.split()])
    pieces = (line[at : at + len(wanted)] for at in range(max(len(line) - len(wanted), 0) + 1))
    return any(SequenceMatcher(None, wanted, piece).ratio() >= LIKE_A_NAME for piece in pieces)
