"""Keys and mouse buttons as loggers spell them, by our names."""

import re

from playshard.schemas.keys import VIRTUAL_KEYS

# Of GLFW, pynput, browsers, pygame, evdev and Windows.
PREFIX = re.compile(r"^(key[._]keyboard[._]|keyboard[._]|keys?[._]?|digit|arrow_?|v?k_)(?=.)")
MODIFIER = re.compile(r"(?:left|right|l|r)?[._ ]?(shift|ctrl|control|alt)[._ ]?(?:left|right|l|r)?")
OTHER_NAMES = {"control": "ctrl", "esc": "escape", "return": "enter", "spacebar": "space"}
# A gamepad has the letters a, b, x and y too.
KEYBOARD_LETTERS = frozenset("cdefghijklmnopqrstuvwz")
MOUSE_BUTTON = re.compile(r"(?:mouse|button|btn)[._ ]?(left|right|middle)")


def key_named(text: str) -> str | None:
    """`w` for `KeyW`, `'w'` or `key.keyboard.w`. None for what is no key that we know."""
    name = PREFIX.sub("", text.strip("'\"").lower().strip()) if text.strip() else text
    if modifier := MODIFIER.fullmatch(name):
        name = modifier[1]
    name = "space" if name == " " else OTHER_NAMES.get(name, name)
    return name if name in VIRTUAL_KEYS else None


def mouse_button_named(text: str) -> str | None:
    """`mouse_left` for `Button.left`."""
    button = MOUSE_BUTTON.fullmatch(text.strip().lower())
    return f"mouse_{button[1]}" if button else None
