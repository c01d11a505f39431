"""Translate the many spellings of keys and mouse buttons in users' logs into our names."""

import re

from playshard.schemas.channels import MOUSE_BUTTONS
from playshard.schemas.keys import KEY_OF_VIRTUAL_CODE, KEYS, PUNCTUATION

# What GLFW, pynput, browsers, pygame, evdev and Windows put before a key's name.
PREFIX = re.compile(r"^(key[._]keyboard[._]|keyboard[._]|keys?[._]?|digit|arrow_?|v?k_)(?=.)")
MODIFIER = re.compile(
    r"(?:left|right|l|r)?[._ ]?(shift|ctrl|control|alt)[._ ]?(?:left|right|l|r)?(?:key)?"
)
NUMPAD = re.compile(r"(?:numpad|keypad|kp)[._ ]?(\w+)")
NUMPAD_NAMES = {"plus": "add", "minus": "subtract", "period": "decimal", "dot": "decimal"}
OTHER_NAMES = {
    **{"control": "ctrl", "esc": "escape", "return": "enter", "spacebar": "space"},
    **{"numpad_enter": "enter", "equals": "equal", "apostrophe": "quote", "dot": "period"},
    **dict.fromkeys(("backquote", "grave_accent"), "grave"),
    **dict.fromkeys(("bracketleft", "leftbracket", "leftbrace"), "left_bracket"),
    **dict.fromkeys(("bracketright", "rightbracket", "rightbrace"), "right_bracket"),
    **{"altgr": "alt", "alt_gr": "alt", "altgraph": "alt", "back_space": "backspace"},
    **PUNCTUATION,
}
# What a key types while Shift or Ctrl is down. It may go down as one and come up as the other.
TYPED_WITH_MODIFIER = {
    **dict(zip('~!@#$%^&*()_+{}|:"<>?', "`1234567890-=[]\\;',./", strict=True)),
    **{chr(ord(sign) - 0x40): sign.lower() for sign in "ABCDEFGHIJKLMNOPQRSTUVWXYZ\\]"},
    **{
        " ": "space",
        "\t": "tab",
        "\r": "enter",
        "\n": "enter",
        "\b": "backspace",
        "\x1b": "escape",
    },
}
# Python prints a character in quotes, and a control character as its number.
QUOTED, ESCAPED = (
    re.compile(r"""(['"])(.+)\1""", re.DOTALL),
    re.compile(r"\\(x[0-7][0-9a-f]|[trn\\])"),
)
# pynput prints a key that typed nothing as its Windows virtual-key code.
VIRTUAL_CODE = re.compile(r"<(\d{1,3})>")
# Letters that prove a keyboard. A gamepad has the letters a, b, x and y too.
KEYBOARD_LETTERS = frozenset("cdefghijklmnopqrstuvwz")
# A gamepad has a back button too.
MOUSE_BUTTON = re.compile(
    r"(?:(?:mouse|button|btn)[._ ]?){1,3}(left|right|middle|x1|x2|side|extra)"
    r"|mouse[._ ]?(?:button[._ ]?)?(back|forward)|(?:mouse_)?button\.button([89])"
    r"|(?:vk_)?([lrm]|x(?=button[12]))(?:mb|button)([12])?|(left|right|middle)[_ ]?(?:click|mouse)"
)
BUTTON_NAMES = {
    **{"l": "left", "r": "right", "m": "middle"},
    **dict.fromkeys(("x1", "side", "8"), "back"),
    **dict.fromkeys(("x2", "extra", "9"), "forward"),
}


def key_named(text: str) -> str | None:
    """Return our name for a logged key, such as `w` for `KeyW`, `'w'` or `key.keyboard.w`.

    Returns None if the text is no key that we know.
    """
    name = (text if len(text) == 1 else text.strip()).lower()
    if quoted := QUOTED.fullmatch(name):
        name = quoted[2]
    if ESCAPED.fullmatch(name):
        name = name.encode().decode("unicode_escape")
    if code := VIRTUAL_CODE.fullmatch(name):
        return KEY_OF_VIRTUAL_CODE.get(int(code[1]))
    name = PREFIX.sub("", TYPED_WITH_MODIFIER.get(name, name))
    if modifier := MODIFIER.fullmatch(name):
        name = modifier[1]
    elif numpad := NUMPAD.fullmatch(name):
        name = f"numpad_{NUMPAD_NAMES.get(numpad[1], numpad[1])}"
    name = OTHER_NAMES.get(name) or re.sub("[. ]", "_", name)
    name = OTHER_NAMES.get(name, name)
    return name if name in KEYS else None


def mouse_button_named(text: str) -> str | None:
    """Return a logged mouse button's channel, such as `mouse_left` for `Button.left`, or None."""
    button = MOUSE_BUTTON.fullmatch(text.strip().lower())
    name = button and "".join(button.groups(""))
    channel = f"mouse_{BUTTON_NAMES.get(name, name)}" if name else None
    return channel if channel in MOUSE_BUTTONS else None
