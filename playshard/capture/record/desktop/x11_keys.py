"""Which key each of X11's key codes is, and what the user's layout types with it."""

from contextlib import closing
from typing import Any

from Xlib import XK
from Xlib.display import Display

from playshard.schemas.keys import ARROW_KEYS, CHARACTER_KEYS, EXTENDED, KEY_AT_SCAN_CODE

# A key code is Linux's number for the key plus this. Linux has the scan codes, but for these.
CODE_OFFSET = 8
LINUX_NUMBERS = {
    EXTENDED | 0x1C: 96,
    EXTENDED | 0x1D: 97,
    EXTENDED | 0x35: 98,
    EXTENDED | 0x38: 100,
}

# A keysym is a character of the set that its second byte names, or of Unicode from this value on.
CHARACTER_SETS = {
    **{0: "latin-1", 1: "iso8859-2", 2: "iso8859-3", 3: "iso8859-4", 5: "iso8859-6"},
    **{6: "koi8-u", 7: "iso8859-7", 12: "iso8859-8", 13: "tis-620", 19: "iso8859-15"},
}
UNICODE = 0x1000000
# Dead keys, and the two sigmas, which X11 has the other way round.
OTHER_KEYSYMS = {
    **{0xFE50: "`", 0xFE51: "\N{ACUTE ACCENT}", 0xFE52: "^", 0xFE53: "~", 0xFE57: "\N{DIAERESIS}"},
    **{0x7F2: "\N{GREEK SMALL LETTER SIGMA}", 0x7F3: "\N{GREEK SMALL LETTER FINAL SIGMA}"},
}


def keys_by_code(display: Any) -> dict[int, str]:
    """Return the name of each key by its key code, which no layout changes."""
    names = {
        LINUX_NUMBERS.get(scan, scan) + CODE_OFFSET: name
        for scan, name in KEY_AT_SCAN_CODE.items()
        if name not in ARROW_KEYS
    }
    # The arrows are the same in every layout, but some remote desktops number them otherwise.
    for name in ARROW_KEYS:
        codes = display.keysym_to_keycodes(XK.string_to_keysym(name.title()))
        names |= {code: name for code, level in codes if not level}
    return names


def characters() -> dict[str, str]:
    """Return what each key of `CHARACTER_KEYS` types in the user's first layout."""
    with closing(Display()) as display:
        return {
            name: _character(display.keycode_to_keysym(code, 0))
            for code, name in keys_by_code(display).items()
            if name in CHARACTER_KEYS.values()
        }


def _character(keysym: int) -> str:
    """Return the character that a keysym stands for, or "" if it is none that we know."""
    if keysym in OTHER_KEYSYMS:
        return OTHER_KEYSYMS[keysym]
    if keysym >> 24 == UNICODE >> 24:
        return chr(keysym - UNICODE)
    encoding = CHARACTER_SETS.get(keysym >> 8)
    return bytes([keysym & 0xFF]).decode(encoding, "ignore") if encoding and keysym else ""
