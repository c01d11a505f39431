"""Read what each row of a table of events says: which control, what value, or what movement."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from playshard.arrays import Doubles, Flags, Integers
from playshard.errors import PlayshardError
from playshard.logs.event_columns import (
    KEY_COLUMNS,
    PRESS,
    RELEASE,
    EventRoles,
    Words,
    word_columns,
)
from playshard.logs.key_names import KEYBOARD_LETTERS, key_named, mouse_button_named
from playshard.logs.movements import WHEEL, WHEEL_NOTCH, movement_named
from playshard.logs.numbers import Numbers
from playshard.logs.sheet import MAX_COLUMNS, Sheet, column_name
from playshard.schemas.keys import MODIFIER_KEYS

SCROLL = re.compile(r"(on_?)?(mouse_?)?(scroll|wheel)(ed)?(_?(up|down))?")
SCROLLED = {
    1: re.compile(r"(\w*(scroll|wheel)_?)?up"),
    -1: re.compile(r"(\w*(scroll|wheel)_?)?down"),
}
SCROLL_AMOUNT = re.compile(r"(\w+_)?(dy|delta|amount|value|wheel|notches)")
# What evdev reports that has no channel. A scan code tells which key was typed.
EVDEV_DETAIL = re.compile(r"(ev_)?(syn|msc)(_\w+)?|rel_(hwheel|h?wheel_hi_res)")
# evdev's value for a key that repeats.
EVDEV_REPEAT = 2
CORRECT = "Correct the cell, or empty it."


class Device(IntEnum):
    """What an event says that it came from."""

    UNSTATED, KEYBOARD, GAMEPAD, MOUSE = range(4)


DEVICE_WORDS = {
    Device.KEYBOARD: re.compile(r"(on_?)?(key|keyboard|kbd)_?(press\w*|release\w*|down|up|event)?"),
    Device.GAMEPAD: re.compile(r"(gamepad|joy|joystick|pad|controller)_?(button\w*|down|up|\d)?"),
    Device.MOUSE: re.compile(
        r"(on_?)?(click|(mouse|pointer)_?(button\w*|click|press\w*|release\w*|down|up|event)?)"
    ),
}


@dataclass(frozen=True)
class Control:
    """One physical key, button or axis."""

    channel: str | None  # None if it is not understood
    # Tells left from right Shift, and one control that is not understood from another.
    spelling: str = ""

    @property
    def sureness(self) -> int:
        """3 for a key or the mouse, 2 for any other name, and 1 if it is not understood."""
        return 2 + self.channel.startswith(("key_", "mouse_")) if self.channel else 1


class EventRows:
    """The meaning of each row of a whole table of events.

    A control whose plain name is in `rename` or `asked` is understood, whatever it is.
    """

    def __init__(
        self, sheet: Sheet, roles: EventRoles, rename: Mapping[str, str], asked: Collection[str]
    ) -> None:
        self._sheet, self._roles, self._rename, self._asked = sheet, roles, rename, asked
        self._numbers, self._words = Numbers(sheet), word_columns(sheet)
        self._words |= {name: Words.of(sheet.columns[name]) for name in roles.names}
        self.has_keyboard = False
        self.read_columns = {*roles.names, *roles.values}
        # 1 for a press, 0 for a release, or a number. NaN in a row that sets no control.
        self.values = self._read_values()
        self.values[self.saying(EVDEV_DETAIL)] = np.nan
        # Each row's index in `controls`, in which the first is that of a row without a name.
        self.controls, self.codes = self._read_controls()
        are_keys = np.array([(one.channel or "").startswith("key_") for one in self.controls])
        are_keys |= [one.spelling.startswith("key_") for one in self.controls]
        self.values[are_keys[self.codes] & (self.values == EVDEV_REPEAT)] = 1
        scrolls = self.saying(SCROLL) & ((self.codes == 0) | np.isnan(self.values))
        self.values[scrolls] = np.nan
        # By channel, and NaN in a row that has none.
        self.movements = self._read_movements(scrolls)
        # A number beside no name is a detail of some other event.
        self.values[(self.codes == 0) & ~np.isin(self.values, (0, 1))] = np.nan

    def saying(self, pattern: re.Pattern[str]) -> Flags:
        """Flag the rows that have such a word in any column."""
        rows = np.zeros(len(self._sheet.lines), bool)
        for name, column in self._words.items():
            if (own := column.saying(pattern)).any():
                rows |= own
                self.read_columns.add(name)
        return rows

    def naming_controls(self) -> dict[str, Flags]:
        """Flag the rows that name a key or a mouse button, in each column that mostly does."""
        found = {
            name: column.controls() & column.where(lambda word: not word.isdigit())
            for name, column in self._words.items()
        }
        filled = {name: column.where(bool).sum() for name, column in self._words.items()}
        return {name: rows for name, rows in found.items() if 2 * rows.sum() > filled[name]}

    def _read_values(self) -> Doubles:
        values, roles = np.full(len(self._sheet.lines), np.nan), self._roles
        for name in reversed(roles.values):
            own = self._numbers.column(name).values
            if self._numbers.column(name).unreadable.any():
                words = Words.of(self._sheet.columns[name])
                for value, usual, further in ((0, RELEASE, roles.release), (1, PRESS, roles.press)):
                    listed = "|".join([usual.pattern, *map(column_name, further)])
                    own = np.where(words.saying(re.compile(listed)), value, own)
            values = np.where(np.isnan(own), values, own)
        return values

    def _read_controls(self) -> tuple[list[Control], Integers]:
        """Find each row's control, in the first column that has one of the surest kind."""
        devices = np.zeros(len(self.values), np.int64)
        for device, pattern in DEVICE_WORDS.items():
            devices[self.saying(pattern)] = device
        controls = {Control(None): 0}
        codes, sureness = np.zeros_like(devices), np.zeros_like(devices)
        for name in self._roles.names:
            words = self._words[name]
            told = np.unique(words.codes[~np.isnan(self.values)])
            if len(told) > MAX_COLUMNS:
                cause = f"{name} names more than {MAX_COLUMNS:,} controls"
                raise PlayshardError(self._sheet.path, cause, "Remove the rows that are no inputs.")
            usual, is_coded = self._device_of(name, told), words.is_coded
            pairs = words.codes * len(Device) + devices
            for pair in np.unique(pairs[np.isin(words.codes, told)]).tolist():
                if word := words.spellings[pair // len(Device)]:
                    stated = Device(pair % len(Device))
                    control = self._control(word, name, stated, usual, is_coded)
                    rows = (pairs == pair) & (sureness < control.sureness)
                    codes[rows] = controls.setdefault(control, len(controls))
                    sureness[rows] = control.sureness
        return list(controls), codes

    def _device_of(self, column: str, told: Integers) -> Device:
        """Return the device that a column's name and cells suggest, for rows that state none."""
        spellings = [self._words[column].spellings[code] for code in told]
        keys = {key_named(word) for word in spellings if not word.isdigit()} - {None}
        is_prefixed = any(word.startswith("key") and key_named(word) for word in spellings)
        if is_prefixed or keys & KEYBOARD_LETTERS or ("key" in column and keys):
            return Device.KEYBOARD
        if column in KEY_COLUMNS and any(map(key_named, spellings)):
            return Device.KEYBOARD
        has_mouse = len(self._roles.names) > 1 or any(map(movement_named, self._sheet.columns))
        names = filter(None, map(column_name, spellings))
        are_mice = all(mouse_button_named(f"mouse_{name}") for name in names)
        is_mouse = "mouse" in column or (has_mouse and are_mice and "key" not in column)
        return Device.MOUSE if is_mouse else Device.UNSTATED

    def _control(
        self, word: str, column: str, stated: Device, usual: Device, is_coded: bool
    ) -> Control:
        """Return the control that a word names. `usual` is the device of most of its column."""
        plain, device = column_name(word), stated or usual
        if plain in self._rename:
            self.has_keyboard |= self._rename[plain].startswith("key_")
            return Control(plain)
        bare = f"mouse_{plain}" if device is Device.MOUSE else word
        if button := mouse_button_named(word) or mouse_button_named(bare):
            return Control(button)
        if plain in self._asked:
            return Control(plain)
        if movement := movement_named(plain):
            return Control(movement)
        if word.isdigit() and (is_coded or device is Device.MOUSE):
            return Control(None, plain)
        if device is Device.KEYBOARD and (key := key_named(word)):
            self.has_keyboard = True
            return Control(f"key_{key}", word if key in MODIFIER_KEYS else "")
        # What may be a typed character must not become a channel's name.
        among_keys = stated is Device.KEYBOARD or (device is Device.KEYBOARD and "key" in column)
        is_character = len(plain) < 2 and (device is Device.KEYBOARD or column in KEY_COLUMNS)
        is_code = plain.isdigit() and len(plain) > 1
        is_key = among_keys or is_character or is_code or plain.startswith("key_")
        return Control(None, plain or word) if is_key or not plain else Control(plain)

    def _read_movements(self, scrolls: Flags) -> dict[str, Doubles]:
        """Return the mouse's movements. In a row that scrolls, `dy` is the wheel's."""
        moved: dict[str, Doubles] = {}

        def add(channel: str, rows: Flags, amounts: Doubles | int) -> None:
            known = moved.get(channel, np.full(len(rows), np.nan))
            moved[channel] = np.where(rows & np.isnan(known), amounts, known)

        for name in self._sheet.columns:
            if channel := movement_named(name):
                add(channel, ~scrolls | (channel == WHEEL), self._numbers.strict(name, CORRECT))
            if is_amount := scrolls.any() and SCROLL_AMOUNT.fullmatch(name):
                add(WHEEL, scrolls, self._numbers.column(name).values)
            self.read_columns |= {name} if channel or is_amount else set()
        for notches, pattern in SCROLLED.items() if scrolls.any() else ():
            add(WHEEL, scrolls & self.saying(pattern), notches)
        for code, control in enumerate(self.controls):
            if control.channel and movement_named(control.channel) == control.channel:
                add(control.channel, self.codes == code, self.values)
                self.values[self.codes == code] = np.nan
        if WHEEL in moved:
            turns = moved[WHEEL][np.abs(moved[WHEEL]) > 0]
            # A fine wheel also reports parts of a notch.
            if 2 * np.count_nonzero(turns % WHEEL_NOTCH) < len(turns):
                moved[WHEEL] /= WHEEL_NOTCH
        # A channel of which no row could be read must not claim that nothing moved.
        return {channel: own for channel, own in moved.items() if not np.isnan(own).all()}
