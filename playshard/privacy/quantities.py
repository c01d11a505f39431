"""Which words of a line are quantities, or the interface's words for them, and so name nobody."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from enum import Enum, auto
from itertools import pairwise

# These stay beside a quantity.
LABELS = frozenset(
    """
    hp mp sp ap xp exp lv lvl ac ev sh xl str int dex def atk fps
    ammo armor armour balance best combo coins cost credits damage day deaths distance floor food
    frags fuel gear goal health hi high hits kills lap laps last length level lines lives mana money
    next oxygen penalty ping points pos position rank round score stage stamina time timer top total
    turn wave world
    """.split()  # noqa: SIM905
)
# Players choose these as names too, as in Speed99, so they stay only before a colon.
LABELS_WITH_COLON = frozenset({"energy", "gold", "magic", "power", "shield", "speed"})
# These stay after a number.
UNITS = frozenset(
    "k m s h x ms km kg ft min sec pt pts st nd rd th am pm".split()  # noqa: SIM905
)
# These also stay before a number, or on a dial among numbers.
DIAL_UNITS = frozenset({"kmh", "kph", "mph", "rpm"})
# A label this short may touch its number, as in HP100.
SHORT_LABEL = 3
# Health, ammo and speed have no more digits than the first. A telephone number has the second.
COUNTER_DIGITS, TELEPHONE_DIGITS = 4, 9
# A score has at most this many.
SCORE_DIGITS = 9

_COUNT = rf"0*\d{{1,{COUNTER_DIGITS}}}([.,]\d{{1,3}})?|\d{{1,3}}((,\d{{3}})+|([.']\d{{3}}){{1,2}})"
_CLOCK = r"\d{1,3}([:']\d\d){1,2}([:.,\"]\d{1,3})?|\d{1,2}\.\d\d\.\d{2,3}"
# A count, kills and deaths, a share of a larger whole, a result such as 2-1, or a clock.
_SHORT = re.compile(rf"({_COUNT})([/:|]({_COUNT})){{0,2}}|\d{{1,7}}/\d{{1,7}}|\d\d?-\d\d?|{_CLOCK}")
# Spaced digits are a telephone number, and no row of counters, if they begin or end as those do.
_TELEPHONE = re.compile(r"[+(0][\d ()-]{8,}|(\d+ )*\d{3} \d{3} \d{4}")
# Runs of letters, and numbers with the marks between their digits.
_PIECES = re.compile(r"[^\W\d]+|\d+(?:[.,:'\"/|-]\d+)*")
# The reader confuses these in small letters.
_LOOKALIKES = str.maketrans("i1|0", "lllo")


class WordKind(Enum):
    MARKS = auto()  # it has no letter and no digit
    NUMBER = auto()  # a few digits alone, which may be part of a name
    LONG_NUMBER = auto()  # or one after a single letter: a score if it changes, and else an id
    QUANTITY = auto()  # a number with a sign, a unit or a label
    LABEL = auto()  # an interface word with no number in the line
    OTHER = auto()


NUMBERS = (WordKind.NUMBER, WordKind.LONG_NUMBER, WordKind.QUANTITY)


def kinds_of(words: Sequence[str]) -> list[WordKind]:
    """Return what each word of a line is, going by the word and its neighbours."""
    plain = [unicodedata.normalize("NFKC", word).casefold() for word in words]
    kinds = [_kind_of(word) for word in plain]
    if _TELEPHONE.fullmatch(line := " ".join(plain)) and _digits(line) >= TELEPHONE_DIGITS:
        return [WordKind.LONG_NUMBER] * len(words)
    spoken = [index for index, kind in enumerate(kinds) if kind is not WordKind.MARKS]
    pairs = list(pairwise(spoken))
    # Backwards, so that a label of two words is reached from its number.
    for one, other in reversed(pairs):
        is_count = kinds[other] in NUMBERS and _digits(plain[other]) <= SCORE_DIGITS
        if kinds[one] is WordKind.LABEL and is_count:
            kinds[one] = kinds[other] = WordKind.QUANTITY
    for one, other in pairs:
        is_unit = kinds[other] is WordKind.LABEL or _letters(plain[other]) in UNITS
        if kinds[one] in NUMBERS and is_unit and not re.search(r"\d", plain[other]):
            kinds[one] = kinds[other] = WordKind.QUANTITY
    return kinds


def is_like_label(word: str) -> bool:
    """Tell whether a word may be an interface word of which one letter was misread."""
    return bool(get_close_matches(_letters(word).casefold(), LABELS, 1, 0.8))


def _kind_of(word: str) -> WordKind:
    pieces = _PIECES.findall(word)
    numbers = [piece for piece in pieces if piece[0].isdigit()]
    if not numbers:
        if not pieces:
            return WordKind.MARKS
        letters = _letters(word)
        is_label = _is_label(letters, ":" in word) or letters in DIAL_UNITS
        return WordKind.LABEL if is_label else WordKind.OTHER
    before, _, after = word.partition(numbers[0])
    label, unit = _letters(before), _letters(after)
    is_labelled = _is_label(label, ":" in before) and (":" in before or len(label) <= SHORT_LABEL)
    # An icon after a counter is read as some letter, but letters amid digits are a name's.
    is_icon = len(unit) == 1 and len(numbers) == 1
    has_unit = not unit or is_icon or unit in UNITS | DIAL_UNITS or _is_label(unit, False)
    is_mixed = bool(label and unit) or (len(numbers) > 1 and unit not in ("", "x", "hm", "ms"))
    if len(label) == 1 and label != "x" and not is_mixed and len(numbers) == 1:
        return WordKind.LONG_NUMBER  # It is an icon and its counter, or a name such as K9.
    if (
        is_mixed
        or (label not in ("", "x") and not is_labelled)
        or not (has_unit or len(numbers) > 1)
    ):
        return WordKind.OTHER
    has_currency = any(unicodedata.category(sign) == "Sc" for sign in before)
    if not (is_labelled or has_currency or all(map(_SHORT.fullmatch, numbers))):
        return WordKind.LONG_NUMBER
    is_bare = word.strip(".,:;#()[]").isdigit() or (len(unit) == 1 and unit not in UNITS)
    return WordKind.NUMBER if is_bare else WordKind.QUANTITY


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text))


def _is_label(letters: str, has_colon: bool) -> bool:
    labels = LABELS | LABELS_WITH_COLON if has_colon else LABELS
    return any(
        letters.translate(_LOOKALIKES) == label.translate(_LOOKALIKES)
        for label in labels
        if len(label) == len(letters)
    )
