"""Random names, chat and numbers, in many scripts."""

import random
import string
from itertools import chain


def _signs(*spans: tuple[int, int]) -> str:
    return "".join(map(chr, chain(*(range(first, last + 1) for first, last in spans))))


# By fontconfig's language code: the letters, and the share of all lines that use them.
SCRIPTS = {
    "en": (string.ascii_lowercase, 70),
    "pl": (string.ascii_lowercase + "ąćęłńóśźż", 2),
    "ru": (_signs((0x430, 0x44F)), 7),
    "el": (_signs((0x3B1, 0x3C9)), 2),
    "ko": (_signs((0xAC00, 0xD7A3)), 4),
    "ja": (_signs((0x3041, 0x3093), (0x30A1, 0x30F6)), 3),
    "zh-cn": (_signs((0x4E00, 0x7FFF)), 4),
    "ar": (_signs((0x627, 0x63A), (0x641, 0x64A)), 4),
    "he": (_signs((0x5D0, 0x5EA)), 2),
    "th": (_signs((0xE01, 0xE2E), (0xE30, 0xE39)), 2),
    "hi": (_signs((0x915, 0x939), (0x93E, 0x942)), 1),
}
# The letters that real names have most, and those whose upright strokes look like a fence.
COMMON, NARROW = "aeeiilnorst", "iiillltjfra"


def language(chance: random.Random) -> str:
    return chance.choices(list(SCRIPTS), [share for _, share in SCRIPTS.values()])[0]


def word(chance: random.Random, language: str) -> str:
    length = chance.randint(2, 4 if language in ("ko", "ja", "zh-cn") else 9)
    letters = SCRIPTS[language][0]
    if language == "en":
        letters = chance.choice([letters, letters, *[letters + 3 * COMMON] * 3, NARROW])
    text = "".join(chance.choices(letters, k=length))
    return chance.choice([text, text, text.title(), text.title(), text.upper()])


def name(chance: random.Random, language: str) -> str:
    one, other = word(chance, language), word(chance, language)
    figures = str(chance.randrange(10 ** chance.randint(1, 4)))
    forms = [one, one, one, one + figures, f"{one} {figures}", figures + one, one[:2] + figures]
    if language in ("en", "pl", "ru"):
        forms += [f"{one}_{other}", f"xX_{one}_Xx", f"[{other[:3].upper()}]{one}"]
        forms += [f"{one}#{figures}", f"{figures[0]}: {one[:3]} {figures[-1]}"]
    return chance.choice(forms)


def sentence(chance: random.Random, language: str) -> str:
    words = [word(chance, language).lower() for _ in range(chance.randint(1, 5))]
    joint = chance.choice([": ", " ", " >> ", " - ", "'s "] if language == "en" else [" "])
    return name(chance, language) + joint + " ".join(words)


def number(chance: random.Random) -> str:
    def figures(fewest: int, most: int) -> str:
        return "".join(chance.choices(string.digits, k=chance.randint(fewest, most)))

    short = chance.choice([figures(1, 3), figures(1, 3), figures(2, 4), "100", "0", "1"])
    sixty = f"{chance.randrange(60):02}"
    return chance.choice(
        [
            *[short] * 6,
            *[figures(5, 10)] * 3,
            short + "%",
            chance.choice("+-") + short,
            f"{short}/{figures(1, 3)}",
            f"{short} / {figures(1, 3)}",
            f"{short}.{figures(1, 2)}",
            f"{figures(1, 3)},{figures(3, 3)}",
            f"{figures(1, 2)}:{sixty}",
            f"{figures(1, 2)}:{sixty}{chance.choice(':.')}{figures(2, 3)}",
            f"{figures(3, 4)}{chance.choice(' -')}{figures(3, 4)}",
        ]
    )
