"""Translate the many spellings of keys and mouse buttons in users' logs into our names."""

import re

from playshard.schemas.keys import KEYS, PUNCTUATION

# What GLFW, pynput, browsers, pygame, evdev and Windows put before a key's name.
PREFIX = re.compile(r"^(key[._]keyboard[._]|keyboard[._]|keys?[._]?|digit|arrow_?|v?k_)(?=.)")
MODIFIER = re.compile(r"(?:left|right|l|r)?[._ ]?(shift|ctrl|control|alt)[._ ]?(?:left|right|l|r)?")
NUMPAD = re.compile(r"(?:numpad|keypad|kp)[._ ]?(\w+)")
NUMPAD_NAMES = {"plus": "add", "minus": "subtract", "period": "decimal", "dot": "decimal"}
OTHER_NAMES = {
    **{"control": "ctrl", "esc": "escape", "return": "enter", "spacebar": "space"},
    **{"numpad_enter": "enter", "equals": "equal", "apostrophe": "quote", "dot": "period"},
    **dict.fromkeys(("backquote", "grave_accent"), "grave"),
    **dict.fromkeys(("bracketleft", "leftbracket", "leftbrace"), "left_bracket"),
    **dict.fromkeys(("bracketright", "rightbracket", "rightbrace"), "right_bracket"),
    **PUNCTUATION,
}
# Letters that prove a keyboard. A gamepad has the letters a, b, x and y too.
KEYBOARD_LETTERS = frozenset("cdefghijklmnopqrstuvwz")
# A gamepad has a back button too.
MOUSE_BUTTON = re.compile(
    r"(?:mouse|button|btn)[._ ]?(left|right|middle|x1|x2)|mouse[._ ]?(back|forward)"
)
SIDE_BUTTON_NAMES = {"x1": "back", "x2": "forward"}


def key_named(text: str) -> str | None:
    """Return our name for a logged key, such as `w` for `KeyW`, `'w'` or `key.keyboard.w`.

    Returns None if the text is no key that we know.
    """
    name = PREFIX.sub("", text.strip("'\"").lower().strip()) if text.strip() else text
    if modifier := MODIFIER.fullmatch(name):
        name = modifier[1]
    elif numpad := NUMPAD.fullmatch(name):
        name = f"numpad_{NUMPAD_NAMES.get(numpad[1], numpad[1])}"
    name = "space" if name == " " else OTHER_NAMES.get(name) or name.replace(".", "_")
    name = OTHER_NAMES.get(name, name)
    return name if name in KEYS else None


def mouse_button_named(text: str) -> str | None:
    """Return a logged mouse button's channel, such as `mouse_left` for `Button.left`, or None."""
    button = MOUSE_BUTTON.fullmatch(text.strip().lower())
    name = button and (button[1] or button[2])
    return f"mouse_{SIDE_BUTTON_NAMES.get(name, name)}" if name else None
