"""Translate the many spellings of keys and mouse buttons in users' logs into our names."""

import re

from playshard.schemas.keys import VIRTUAL_KEYS

# What GLFW, pynput, browsers, pygame, evdev and Windows put before a key's name.
PREFIX = re.compile(r"^(key[._]keyboard[._]|keyboard[._]|keys?[._]?|digit|arrow_?|v?k_)(?=.)")
MODIFIER = re.compile(r"(?:left|right|l|r)?[._ ]?(shift|ctrl|control|alt)[._ ]?(?:left|right|l|r)?")
OTHER_NAMES = {"control": "ctrl", "esc": "escape", "return": "enter", "spacebar": "space"}
# Letters that prove a keyboard. A gamepad has the letters a, b, x and y too.
KEYBOARD_LETTERS = frozenset("cdefghijklmnopqrstuvwz")
MOUSE_BUTTON = re.compile(r"(?:mouse|button|btn)[._ ]?(left|right|middle)")


def key_named(text: str) -> str | None:
    """Return our name for a logged key, such as `w` for `KeyW`, `'w'` or `key.keyboard.w`.

    Returns None if the text is no key that we know.
    """
    name = PREFIX.sub("", text.strip("'\"").lower().strip()) if text.strip() else text
    if modifier := MODIFIER.fullmatch(name):
        name = modifier[1]
    name = "space" if name == " " else OTHER_NAMES.get(name, name)
    return name if name in VIRTUAL_KEYS else None


def mouse_button_named(text: str) -> str | None:
    """Return a logged mouse button's channel, such as `mouse_left` for `Button.left`, or None."""
    button = MOUSE_BUTTON.fullmatch(text.strip().lower())
    return f"mouse_{button[1]}" if button else None
