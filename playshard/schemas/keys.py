"""The names of keyboard keys, which every recorder and importer shares, and their Windows codes."""

from collections.abc import Iterable
from string import ascii_lowercase, digits

from playshard.errors import UsageError
from playshard.schemas.channels import Channel, Kind

# Windows virtual-key codes, which other recorders' logs use too. Left and right modifiers are one.
VIRTUAL_KEYS: dict[str, tuple[int, ...]] = {
    **{key: (ord(key.upper()),) for key in ascii_lowercase + digits},
    **{f"f{number}": (0x6F + number,) for number in range(1, 13)},
    "space": (0x20,),
    "enter": (0x0D,),
    "tab": (0x09,),
    "escape": (0x1B,),
    "backspace": (0x08,),
    "shift": (0x10, 0xA0, 0xA1),
    "ctrl": (0x11, 0xA2, 0xA3),
    "alt": (0x12, 0xA4, 0xA5),
    "left": (0x25,),
    "up": (0x26,),
    "right": (0x27,),
    "down": (0x28,),
}

TEXT_KEYS = (*ascii_lowercase, *digits, "space", "enter", "backspace")
MODIFIER_KEYS = ("shift", "ctrl", "alt")
# The virtual-key codes of the letters, and of the punctuation between them.
VIRTUAL_LETTERS = frozenset((*range(0x41, 0x5B), *range(0xBA, 0xC1), *range(0xDB, 0xE0)))

# What an imported keyboard log keeps unless told otherwise: too few letters to spell out a chat.
MOVEMENT_KEYS = ("w", "a", "s", "d", "up", "down", "left", "right", "space", "shift", "ctrl")


def key_channel(key: str) -> Channel:
    return Channel(name=f"key_{key}", kind=Kind.BUTTON)


def check_keys(names: Iterable[str]) -> tuple[str, ...]:
    """Return the key names in lower case and without repeats, and refuse an unknown one."""
    keys = tuple(dict.fromkeys(name.strip().lower() for name in names))
    for key in keys:
        if key not in VIRTUAL_KEYS:
            words = ", ".join(name for name in VIRTUAL_KEYS if name.isalpha() and len(name) > 1)
            raise UsageError(f"key {key!r}", "unknown", f"Use a to z, 0 to 9, f1 to f12, {words}.")
    return keys
