"""Which text may be personal. Anything that could be a name is, until shown otherwise."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches

from playshard.extract.ocr import Words

# What labels a gauge. "am" and "pm" are absent on purpose: a time of day is personal.
GAUGE_WORDS = frozenset(
    """km kmh mh kph mph rpm fps ms sec min hp mp xp lv lvl psi bar st nd rd th abs tc tcs asr drs
    fuel lap laps time best last total gear speed pos position penalty score ammo health throttle
    brake clutch""".split()  # noqa: SIM905
)
# A needle passes over these, and OCR then gets one of their letters wrong.
DIAL_UNITS = ("rpm", "kmh", "mph")
# Letters that OCR reads in place of digits.
DIGIT_LIKE = "oilszb"
# OCR that is less sure than this may have read a name as anything.
LEGIBLE = 0.6
# A reading this much like a name is that name. OCR gets one small letter in five wrong.
LIKE_A_NAME = 0.75


def plain(text: str) -> str:
    """Letters and digits only, without accents or case."""
    return "".join(c for c in unicodedata.normalize("NFKD", text).casefold() if c.isalnum())


def wordy(text: str, tolerant: bool = False) -> bool:
    """Whether text has more than numbers, single letters and the labels of gauges.

    `tolerant` also lets a misread label pass.
    """
    letters = 0
    for token in re.split(r"[^\w/]+|_", text.casefold()):
        word = re.sub(r"^x(?=\d)|\d", "", plain(token))
        misread_number = len(word) <= len(token) / 2 and all(c in DIGIT_LIKE for c in word)
        misread_label = tolerant and get_close_matches(word, GAUGE_WORDS, 1, 0.6)
        misread_unit = len(word) == 3 and any(
            sum(map(str.__eq__, word, u)) == 2 for u in DIAL_UNITS
        )
        if not (word in GAUGE_WORDS or misread_number or misread_label or misread_unit):
            letters += len(word)
    return letters >= 2


def may_be_personal(words: Words) -> bool:
    return wordy(words.text) or (words.confidence < LEGIBLE and len(plain(words.text)) > 2)


def named_in(text: str, names: Iterable[str]) -> str | None:
    """The first of these names that the text shows, allowing for misread letters."""
    line = plain(text)
    for name in names:
        if wanted := plain(name):
            pieces = (
                line[at : at + len(wanted)] for at in range(max(len(line) - len(wanted), 0) + 1)
            )
            # A short name is within one letter of too much else.
            least = LIKE_A_NAME if len(wanted) > 4 and not wanted.isdigit() else 1
            if any(SequenceMatcher(None, wanted, piece).ratio() >= least for piece in pieces):
                return name
    return None
