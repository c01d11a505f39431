"""Convert a table with one event a row, such as `0.5,w,press`, to a column for each control."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.arrays import Doubles, Flags
from playshard.errors import PlayshardError
from playshard.logs.key_names import KEYBOARD_LETTERS, key_named, mouse_button_named
from playshard.logs.layouts import EventColumns
from playshard.logs.numbers import Numbers
from playshard.logs.sheet import MAX_COLUMNS, PIECE_CELLS, Sheet, column_name
from playshard.logs.stamps import CLOCK_COLUMNS
from playshard.schemas.pointer import POINTER_NAMES, POINTER_SHOWN, POINTER_X

KEY_COLUMNS = ("key", "key_name", "code")
NAME_COLUMNS = (*KEY_COLUMNS, "button", "control", "input", "name", "action")
VALUE_COLUMNS = ("event", "event_type", "type", "action", "state", "pressed", "down", "value")
PRESS = re.compile(r"(key|mouse|button)?_?(press|pressed|down|repeat)")
RELEASE = re.compile(r"(key|mouse|button)?_?(release|released|up)")
FOCUS_LOST, FOCUS_GAINED = ("unfocus", "blur", "focus_lost"), ("focus", "focus_gained")
NO_CHANGE = (*FOCUS_LOST, *FOCUS_GAINED, "move", "mousemove", "mouse_move", "drag", "hold", "held")
# What a `move` event holds, and the channels that it gives.
MOVEMENTS = {"dx": "mouse_dx", "dy": "mouse_dy"} | {
    name: name for name in ("mouse_dx", "mouse_dy", "mouse_wheel")
}


def recognize_events(first: Sheet) -> EventColumns | None:
    """Return the two columns that make this table a list of events, or None if it is not one.

    One column must name the controls, and another must say what happened to each.
    """
    names = [name for name in NAME_COLUMNS if name in first.columns]
    values = [value for value in VALUE_COLUMNS if value in first.columns]
    pairs = [(name, value) for name in names for value in values if name != value]
    for name, value in pairs:
        words = _words(first.columns[value]).unique().to_pylist()
        if any(PRESS.fullmatch(word) or RELEASE.fullmatch(word) for word in words):
            return EventColumns(name=name, value=value)
    # Beside other columns, words and numbers are more likely a player's name and a state value.
    numbers, others = (
        Numbers(first),
        {*first.columns} - {*CLOCK_COLUMNS, *MOVEMENTS, *POINTER_NAMES, *values},
    )
    for name, value in pairs:
        words, amounts = numbers.column(name).unreadable, numbers.column(value).values
        is_alone = others <= {name} and (name != "name" or value == "value")
        if is_alone and words.any() and not np.isnan(amounts).all():
            return EventColumns(name=name, value=value)
    return None


class EventTable:
    """A table of events, which it gives back with a column for each control.

    `sheet` is the whole table, in order of time. Of a keyboard, only `keys` and the names in
    `asked` are kept, because the other keys may spell a password.
    """

    def __init__(
        self, sheet: Sheet, events: EventColumns, keys: Collection[str], asked: Collection[str]
    ) -> None:
        self._sheet, self._events, self._asked = sheet, events, asked
        self._words = _words(sheet.columns[events.value])
        self._values = self._read_values()
        # A key that goes down as `w` can come up as `W`.
        names = pc.utf8_lower(sheet.columns[events.name].cast(pa.string()).fill_null(""))
        coded = names.combine_chunks().dictionary_encode()
        self._codes, spellings = coded.indices.to_numpy(), coded.dictionary.to_pylist()
        used = [(code, spellings[code]) for code in np.unique(self._codes[~np.isnan(self._values)])]
        if any(name.isdigit() and len(name) > 1 for _, name in used):
            cause = f"{events.name} holds numbers, whose meaning differs from system to system"
            raise PlayshardError(sheet.path, cause, "Write names, as in w, space or mouse_left.")
        named = {key_named(name) for _, name in used} - {None}
        self._keyboard = bool(named if events.name in KEY_COLUMNS else named & KEYBOARD_LETTERS)
        self._controls: dict[str, list[int]] = defaultdict(list)
        self._controls.update({f"key_{key}": [] for key in keys if self._keyboard})
        for code, name in used:
            if name and (channel := self._channel(name)):
                self._controls[channel].append(code)
        kept = [code for codes in self._controls.values() for code in codes]
        unclear = (
            np.isin(self._codes, kept) & np.isnan(self._values) & ~self._rows_saying(NO_CHANGE)
        )
        if unclear.any():
            word = str(self._words[int(unclear.argmax())])[:40]
            cause = f"{events.value} is {word!r}, which is neither a press nor a release"
            raise sheet.fault(int(unclear.argmax()), cause, "Correct it, or list it in a --layout.")
        if len(self._controls) > MAX_COLUMNS:
            cause = f"{events.name} names more than {MAX_COLUMNS:,} controls"
            raise PlayshardError(sheet.path, cause, "Remove the rows that are no inputs.")

    def pieces(self, clock: Mapping[str, Doubles], from_zero: bool) -> Iterator[Sheet]:
        """Yield the table in pieces, with the `clock` columns and a column for each control.

        `from_zero` says that the logger ran from its clock's zero. A first row is then added there,
        with every control at rest.
        """
        numbers, unfocused = Numbers(self._sheet), self._unfocused_rows()
        columns = {name: self._held(codes, unfocused) for name, codes in self._controls.items()}
        for name, channel in MOVEMENTS.items():
            if name in self._sheet.columns:
                moved = np.nan_to_num(numbers.strict(name, "Correct the cell, or empty it."))
                columns[channel] = np.append(0, np.where(unfocused, np.nan, moved))
        for name in (*self._asked, *POINTER_NAMES):
            if name in self._sheet.columns and name not in columns:
                columns[name] = _forward_filled(np.append(np.nan, numbers.column(name).values))
        if POINTER_X in columns:
            # Until its first event, nobody knows where the pointer is.
            shown = np.nan_to_num(columns.get(POINTER_SHOWN, 1.0))
            columns[POINTER_SHOWN] = shown * ~np.isnan(columns[POINTER_X])
        columns |= {name: np.append(0, stamps) for name, stamps in clock.items()}
        lines, size = np.append(1, self._sheet.lines), PIECE_CELLS // len(columns)
        for start in range(0 if from_zero else 1, len(lines), size):
            part = slice(start, start + size)
            piece = replace(self._sheet, lines=lines[part])
            yield piece.with_columns({name: values[part] for name, values in columns.items()})

    def _read_values(self) -> Doubles:
        """Return each event's value: 1 for a press, 0 for a release, its number, or else NaN."""
        values, events = Numbers(self._sheet).column(self._events.value).values, self._events
        for word in self._words.unique().to_pylist():
            if word in map(column_name, events.press) or PRESS.fullmatch(word):
                values = np.where(self._rows_saying([word]), 1, values)
            elif word in map(column_name, events.release) or RELEASE.fullmatch(word):
                values = np.where(self._rows_saying([word]), 0, values)
        return values

    def _rows_saying(self, words: Collection[str]) -> Flags:
        """Flag the rows whose value column holds one of these words."""
        return np.asarray(pc.is_in(self._words, pa.array(words)), bool)

    def _channel(self, name: str) -> str | None:
        """Return the channel for a control's logged name, or None if it must not be stored."""
        key, plain = key_named(name), column_name(name)
        if button := mouse_button_named(name):
            return button
        if plain in self._asked:
            return plain
        if key and self._keyboard:
            wanted = f"key_{key}" in self._controls or f"key_{key}" in self._asked
            return f"key_{key}" if wanted else None
        among_keys, is_character = self._events.name in KEY_COLUMNS, len(name.strip("'")) < 2
        typed = (among_keys and self._keyboard) or (is_character and (among_keys or self._keyboard))
        return None if typed else plain

    def _unfocused_rows(self) -> Flags:
        """Flag the rows from each loss of focus until the focus is regained."""
        marks = np.select(
            [self._rows_saying(FOCUS_LOST), self._rows_saying(FOCUS_GAINED)], [1, 0], np.nan
        )
        return np.asarray(_forward_filled(marks) == 1)

    def _held(self, codes: list[int], unfocused: Flags) -> Doubles:
        """Return a control's value before the first row, and then at each row.

        `codes` are the numbers of its spellings, such as left and right Shift. It is down while any
        of them is.
        """
        told = ~np.isnan(self._values)
        held = [self._values_of_spelling(told & (self._codes == code), unfocused) for code in codes]
        if not held:
            return np.append(0, np.where(unfocused, np.nan, 0))
        return held[0] if len(held) == 1 else np.max(held, axis=0)

    def _values_of_spelling(self, own: Flags, unfocused: Flags) -> Doubles:
        """Return one key's or button's value before the first row, and then at each row.

        `own` flags its events. The value is NaN while the game lacks the focus.
        """
        events = np.append(np.nan, np.where(own, self._values, np.nan))
        coming = _forward_filled(events[::-1])[::-1]
        # At the start and after a spell without focus, only its next event tells how a control is.
        blind = np.append(True, unfocused)
        is_button = np.isin(self._values[own], (0, 1)).all()
        at_rest = (coming != 0) if is_button else np.isnan(coming) | (np.arange(len(blind)) == 0)
        values = _forward_filled(np.where(blind, np.where(at_rest, 0, np.inf), events))
        return np.where(np.isinf(values) | np.append(False, unfocused), np.nan, values)


def _words(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the cells in lower case, with underscores for spaces, dots and hyphens."""
    text = pc.utf8_lower(pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null("")))
    return pc.replace_substring_regex(text, r"[\s.-]+", "_")


def _forward_filled(values: Doubles) -> Doubles:
    """Replace each NaN with the last number before it."""
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))
    return np.asarray(values[latest])
