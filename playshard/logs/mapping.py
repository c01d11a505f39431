"""Flatten a file's columns, so that each value has a column of its own.

A sheet goes in, with lists, vectors and a layout's names. A sheet of plain columns comes out.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from playshard.errors import PlayshardError
from playshard.logs.account import NOT_UNDERSTOOD, RARE, check_understood
from playshard.logs.key_names import KEYBOARD_LETTERS, key_named, mouse_button_named
from playshard.logs.layouts import ChannelSource, LogLayout
from playshard.logs.lists import Lists, holds_lists
from playshard.logs.movements import movement_named
from playshard.logs.options import LogOptions
from playshard.logs.sheet import MAX_COLUMNS, Sheet, column_name

# Columns that list the keys, or the other controls, that are down. The items of any other list,
# such as one of players, must not become the names of channels.
KEY_LISTS = re.compile(r"key|(\w+_)?(keys|keyboard|keys_(down|pressed|held))")
BUTTON_LISTS = re.compile(r"(\w+_)?(buttons|actions|inputs|pressed)")
WORD = r"[^\W\d]"
# Matches the column that comes from an object such as {"keys": {"w": true}}.
KEY_FIELD = re.compile(r"(?:\w+_)?(?:keys|keyboard)_(\w+)")


class Cells:
    """One piece of a table, in which a list's item can be asked for like a column, as `stick_0`."""

    def __init__(self, sheet: Sheet, spelt: set[str]) -> None:
        self.sheet, self._spelt, self._lists = sheet, spelt, dict[str, Lists]()

    def lists(self, name: str) -> Lists:
        if name not in self._lists:
            self._lists[name] = Lists(self.column(name), name in self._spelt)
        return self._lists[name]

    def column(self, name: str) -> Any:
        """Return the column of this name, or for a name like `stick_0` that item of each list."""
        columns = self.sheet.columns
        if name in columns:
            return columns[name]
        whole, _, place = name.rpartition("_")
        if place.isdecimal() and whole in columns and holds_lists(columns[whole]):
            return self.lists(whole).item(int(place))
        remedy = f"Its columns are: {', '.join(columns)[:400] or 'none'}. Correct the layout."
        raise PlayshardError(self.sheet.path, f"it has no column {name}", remedy)


Derivation = Callable[[Cells], Any]
# Gives the channel of an item in a list of controls, or None if it is not understood.
Naming = Callable[[str], str | None]


@dataclass
class ColumnMap:
    """The way to make each flat column, decided from a table's first piece and its layout."""

    first: Sheet
    layout: LogLayout
    options: LogOptions
    are_events: bool  # a column of keys then has one key's event, and not the keys that are down
    sources: dict[str, ChannelSource] = field(default_factory=dict)  # with vectors split up
    left: Counter[str] = field(default_factory=Counter)  # the presses that got no column so far
    _made: dict[str, Derivation] = field(default_factory=dict)
    _namings: dict[str, Naming] = field(default_factory=dict)  # of the columns that list controls

    def __post_init__(self) -> None:
        layout = self.layout
        if layout.keyboard:
            self._add_keys(layout.keyboard.column)
            self.sources |= dict.fromkeys(self._made, ChannelSource(column=layout.keyboard.column))
        for name, source in layout.channels.items():
            self._add_source(name, source)
        for column in {source.column for source in layout.channels.values() if source.has}:
            # This counts the presses of the items that no channel takes, such as a side button.
            listed = {name: one for name, one in layout.channels.items() if one.column == column}
            items = {item: name for name, one in listed.items() for item in one.has}
            if column in self.first.columns and holds_lists(self.first.columns[column]):
                self._namings.setdefault(column, items.get)
        for name, column in layout.state.items():
            self._copy(name, column)
        own, self._made = self._made, {}
        for name in self.first.columns:
            self._add_plain(name)
        self._made = own | {name: made for name, made in self._made.items() if name not in own}

    def apply(self, sheet: Sheet) -> Sheet:
        """Return a piece of the table with the flat columns in place of its own."""
        cells = self._cells if sheet is self.first else Cells(sheet, self._spelt)
        for column, naming in self._namings.items():
            for item, presses in cells.lists(column).presses().items():
                if (channel := naming(item)) not in self._made:
                    is_key = channel and channel.startswith("key_")
                    self.left[RARE if is_key else NOT_UNDERSTOOD] += presses
        return sheet.with_columns({name: made(cells) for name, made in self._made.items()})

    def units(self) -> Mapping[str, str]:
        """Return the unit of each flat column that has one."""
        units = self.first.units
        mapped = {name: units.get(source.column) for name, source in self.sources.items()}
        return {name: unit for name, unit in {**units, **mapped}.items() if unit}

    @cached_property
    def _cells(self) -> Cells:
        return Cells(self.first, self._spelt)

    @cached_property
    def _spelt(self) -> set[str]:
        """The columns that have a letter for each key that is down."""
        return {
            name
            for name, cells in self.first.columns.items()
            if (KEY_LISTS.fullmatch(name) or BUTTON_LISTS.fullmatch(name))
            and cells.type in ("string", "large_string")
            and _are_spelt({str(cell).lower() for cell in cells.unique().drop_null().to_pylist()})
        }

    def _copy(self, name: str, column: str) -> None:
        self._made[name] = lambda cells: cells.column(column)

    def _add_source(self, name: str, source: ChannelSource) -> None:
        """Add the flat column of a layout's channel, or one for each item if it is a vector."""
        if source.has:
            self._made[name] = lambda cells: cells.lists(source.column).has(source.has)
            self.sources[name] = source
        elif length := self._vector_length(source.column):
            for place in range(length):
                self._copy(f"{name}_{place}", f"{source.column}_{place}")
                self.sources[f"{name}_{place}"] = source
        else:
            self._copy(name, source.column)
            self.sources[name] = source

    def _add_plain(self, name: str) -> None:
        """Add the flat columns for a column of the file, guessing from its name and cells."""
        field, by_layout = KEY_FIELD.fullmatch(name), self.layout.channels or self.layout.keyboard
        is_read = self.layout.events or (self.are_events and movement_named(name))
        if is_read or (by_layout and name in self.layout.columns()):
            self._copy(name, name)
        elif length := self._vector_length(name):
            for place in range(length):
                self._copy(f"{name}_{place}", f"{name}_{place}")
        elif self.are_events:
            self._copy(name, name)
        elif name in self._spelt or (KEY_LISTS.fullmatch(name) and self._lists_keys(name)):
            self._add_keys(name)
        elif BUTTON_LISTS.fullmatch(name) and holds_lists(self.first.columns[name]):
            self._add_buttons(name)
        elif field and not by_layout:
            self._copy(f"key_{key_named(field[1]) or field[1]}", name)
        else:
            self._copy(name, name)

    def _vector_length(self, name: str) -> int:
        """Return how many numbers each cell of a column lists, or 0 if it is no vector."""
        if name not in self.first.columns or not holds_lists(self.first.columns[name]):
            return 0
        length = self._cells.lists(name).vector_length()
        # Where one and the same button is down throughout, [0] is its number and not its value.
        names_them = length == 1 and (KEY_LISTS.fullmatch(name) or name.endswith("buttons"))
        return 0 if names_them else length

    def _words(self, name: str) -> list[str]:
        """Return the distinct items in a column's lists that are words rather than numbers."""
        cells = self.first.columns[name]
        if not (holds_lists(cells) or cells.type == "string"):
            return []
        return [item for item in self._cells.lists(name).names if re.match(WORD, item)]

    def _lists_keys(self, name: str) -> bool:
        """Return whether a column that is named after keys has lists, or text that names one."""
        return holds_lists(self.first.columns[name]) or any(map(key_named, self._words(name)))

    def _add_keys(self, column: str) -> None:
        """Add a button column for each key that is asked for or pressed, from a column of lists."""
        options = self.options
        # Numbers alone are codes, whose meaning differs from system to system.
        are_names = bool(self._words(column))

        def naming(item: str) -> str | None:
            if (plain := column_name(item)) in options.rename:
                renamed = options.rename[plain]
                return renamed if renamed.startswith("key_") else plain
            if plain in options.kinds():
                return plain
            key = key_named(item) if are_names else None
            return f"key_{key}" if key else mouse_button_named(item)

        asked = [name for name in options.kinds() if name.startswith("key_")]
        self._add_controls(column, naming, [*(f"key_{key}" for key in options.keys), *asked])

    def _add_buttons(self, column: str) -> None:
        """Add a button column for each control in a column that lists those that are down."""
        words = self._words(column)

        def naming(item: str) -> str | None:
            button = mouse_button_named(f"mouse_{item}" if "mouse" in column else item)
            return button or (column_name(item) if re.match(WORD, item) else None)

        if not words:
            self._copy(column, column)
        elif {key_named(word) for word in words} & KEYBOARD_LETTERS:
            self._add_keys(column)
        else:
            self._add_controls(column, naming, [])

    def _add_controls(self, column: str, naming: Naming, asked: list[str]) -> None:
        """Add a button column for each asked channel, and each that the first piece lists."""
        presses = self._cells.lists(column).presses()
        if len(presses) > MAX_COLUMNS:
            cause = f"{column} names more than {MAX_COLUMNS:,} controls"
            raise PlayshardError(self.first.path, cause, "Remove the column, if it has no inputs.")
        self._namings[column] = naming = cache(naming)
        unknown = {column_name(item): n for item, n in presses.items() if not naming(item)}
        if not self.options.channels:
            understood = sum(n for item, n in presses.items() if naming(item))
            check_understood(self.first.path, understood, unknown)
        for name in (*asked, *filter(None, map(naming, presses))):
            self._add_named(name, column, naming)

    def _add_named(self, name: str, column: str, naming: Naming) -> None:
        """Add the button column `name`, which is 1 where `column` lists it in any spelling."""
        self._made[name] = lambda cells: cells.lists(column).has_named(name, naming)


def _are_spelt(cells: set[str]) -> bool:
    """Return whether cells such as `wa` are several keys, as cells such as `w` and `a` show."""
    letters = {cell for cell in cells if len(cell) == 1}
    longer = [cell for cell in cells if len(cell) > 1]
    are_runs = all(
        len(set(cell)) == len(cell)
        and not (key_named(cell) or re.search(r"[\s,;|+]", cell))
        and letters & set(cell)
        for cell in longer
    )
    return bool(letters & KEYBOARD_LETTERS) and are_runs
