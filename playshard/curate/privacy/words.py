"""Which text may be personal. Anything that could be a name is, until shown otherwise."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches

from playshard.extract.ocr import Words
from playshard.schemas.geometry import Box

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
# OCR that is less sure than this may have read a name as a letter, or as digits.
SURE, LEGIBLE = 0.8, 0.6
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
        if not (_is_label(word) or misread_number or misread_label):
            letters += len(word)
    return letters >= 2


def may_be_personal(words: Words, box: Box) -> bool:
    """Whether a line has words, or OCR read it too poorly to say that it has none."""
    signs = plain(words.text)
    lettered = any(sign.isalpha() and sign not in DIGIT_LIKE for sign in signs)
    # No sign is wider than it is high, so a longer line had some that OCR skipped.
    skipped = box.width > box.height * (len(words.text) + 1.2)
    unsure = words.confidence < (SURE if lettered else LEGIBLE) and len(signs) > 2 - lettered
    return wordy(words.text) or (bool(signs) and skipped) or (unsure and not _labels(words.text))


def _labels(text: str) -> bool:
    return any(_is_label(re.sub(r"\d", "", plain(token))) for token in text.split())


def _is_label(word: str) -> bool:
    misread = len(word) == 3 and any(sum(map(str.__eq__, word, u)) == 2 for u in DIAL_UNITS)
    return word in GAUGE_WORDS or misread


def named_in(text: str, names: Iterable[str], exactly: bool = False) -> str | None:
    """The first of these names that the text shows, by default allowing for misread letters."""
    line = plain(text).replace("rn", "m")  # Small print makes them one.
    for name in names:
        if wanted := plain(name).replace("rn", "m"):
            pieces = (
                line[at : at + len(wanted)] for at in range(max(len(line) - len(wanted), 0) + 1)
            )
            # A short name is within one letter of too much else.
            least = LIKE_A_NAME if len(wanted) > 4 and not (exactly or wanted.isdigit()) else 1
            if any(SequenceMatcher(None, wanted, piece).ratio() >= least for piece in pieces):
                return name
    return None
