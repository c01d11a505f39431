"""The names of keyboard keys, which every recorder and importer shares, and their codes.

A name stands for a place: `w` is the key that has W on a US keyboard, whatever it types.
"""

from collections.abc import Iterable
from string import ascii_lowercase, digits
from typing import NamedTuple

from playshard.errors import UsageError
from playshard.schemas.channels import Channel, Kind

# A scan code has this prefix where a later key took the code of an earlier one.
EXTENDED = 0xE000


class Key(NamedTuple):
    """The codes of a key, or of both keys of one name, such as left and right Shift."""

    scan: tuple[int, ...]  # the PC's scan codes, which number the places
    virtual: tuple[int, ...]  # Windows' virtual-key codes under a US layout


# The keys whose meaning depends on the layout, by the character that each has on a US keyboard.
PUNCTUATION = {
    **{"-": "minus", "=": "equal", "[": "left_bracket", "]": "right_bracket", ";": "semicolon"},
    **{"'": "quote", "`": "grave", "\\": "backslash", ",": "comma", ".": "period", "/": "slash"},
}
CHARACTER_KEYS = {**{sign: sign for sign in ascii_lowercase + digits}, **PUNCTUATION}

KEY_ROWS = {
    "number row": "`1234567890-=",
    "top row": "qwertyuiop[]\\",
    "home row": "asdfghjkl;'",
    "bottom row": "zxcvbnm,./",
}

# Scan codes count up along each of these runs.
_RUNS = {0x02: "1234567890-=", 0x10: "qwertyuiop[]", 0x1E: "asdfghjkl;'`", 0x2B: "\\zxcvbnm,./"}
_SCAN = {sign: first + at for first, run in _RUNS.items() for at, sign in enumerate(run)}
_VIRTUAL = {
    **{sign: ord(sign.upper()) for sign in ascii_lowercase + digits},
    **{sign: 0xBA + at for at, sign in enumerate(";=,-./`")},
    **{sign: 0xDB + at for at, sign in enumerate("[\\]'")},
}
_NUMPAD_SCAN = (0x52, 0x4F, 0x50, 0x51, 0x4B, 0x4C, 0x4D, 0x47, 0x48, 0x49)

KEYS: dict[str, Key] = {
    **{name: Key((_SCAN[sign],), (_VIRTUAL[sign],)) for sign, name in CHARACTER_KEYS.items()},
    "intl_backslash": Key((0x56,), (0xE2,)),  # beside the left Shift, where Europe has one more key
    **{f"f{n}": Key(((0x3A if n < 11 else 0x4C) + n,), (0x6F + n,)) for n in range(1, 13)},
    "space": Key((0x39,), (0x20,)),
    "enter": Key((0x1C, EXTENDED | 0x1C), (0x0D,)),
    "tab": Key((0x0F,), (0x09,)),
    "escape": Key((0x01,), (0x1B,)),
    "backspace": Key((0x0E,), (0x08,)),
    "shift": Key((0x2A, 0x36), (0x10, 0xA0, 0xA1)),
    "ctrl": Key((0x1D, EXTENDED | 0x1D), (0x11, 0xA2, 0xA3)),
    "alt": Key((0x38, EXTENDED | 0x38), (0x12, 0xA4, 0xA5)),
    "left": Key((EXTENDED | 0x4B,), (0x25,)),
    "up": Key((EXTENDED | 0x48,), (0x26,)),
    "right": Key((EXTENDED | 0x4D,), (0x27,)),
    "down": Key((EXTENDED | 0x50,), (0x28,)),
    **{f"numpad_{n}": Key((scan,), (0x60 + n,)) for n, scan in enumerate(_NUMPAD_SCAN)},
    "numpad_multiply": Key((0x37,), (0x6A,)),
    "numpad_add": Key((0x4E,), (0x6B,)),
    "numpad_subtract": Key((0x4A,), (0x6D,)),
    "numpad_decimal": Key((0x53,), (0x6E,)),
    "numpad_divide": Key((EXTENDED | 0x35,), (0x6F,)),
}
KEY_AT_SCAN_CODE = {scan: name for name, key in KEYS.items() for scan in key.scan}
KEY_OF_VIRTUAL_CODE = {code: name for name, key in KEYS.items() for code in key.virtual}
KEY_OF_CHANNEL = {f"key_{name}": name for name in KEYS}

# Other scripts have letters where a US keyboard has punctuation.
LETTER_KEYS = (*ascii_lowercase, *PUNCTUATION.values(), "intl_backslash")
TEXT_KEYS = (*LETTER_KEYS, *digits, *(f"numpad_{n}" for n in digits), "space", "enter", "backspace")
MODIFIER_KEYS = ("shift", "ctrl", "alt")
ARROW_KEYS = ("left", "up", "right", "down")

# What an imported keyboard log keeps besides the keys of its play: too few to spell out a chat.
MOVEMENT_KEYS = ("w", "a", "s", "d", "up", "down", "left", "right", "space", "shift", "ctrl")


def key_channel(key: str) -> Channel:
    return Channel(name=f"key_{key}", kind=Kind.BUTTON)


def check_keys(names: Iterable[str]) -> tuple[str, ...]:
    """Return the key names in lower case and without repeats, and refuse an unknown one."""
    given = (name.strip().lower() for name in names)
    keys = tuple(dict.fromkeys(PUNCTUATION.get(name, name) for name in given))
    for key in keys:
        if key not in KEYS:
            words = ", ".join(name for name in KEYS if len(name) > 1 and not name[-1].isdigit())
            remedy = (
                "Name it by its place on a US keyboard, which playshard devices shows: "
                f"a to z, 0 to 9, f1 to f12, numpad_0 to numpad_9, {words}."
            )
            raise UsageError(f"key {key!r}", "unknown", remedy)
    return keys
