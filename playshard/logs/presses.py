"""Convert a table with one event a row, such as `0.5,w,press`, to a column for each control.

Each row ends up in a column, or in the count of what is left out.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from playshard.arrays import Doubles, Flags, Integers
from playshard.errors import PlayshardError
from playshard.logs.account import (
    NEVER_RELEASED,
    NOT_ASKED,
    NOT_UNDERSTOOD,
    OTHER_EVENTS,
    OUTSIDE,
    check_understood,
    count_presses,
)
from playshard.logs.event_columns import EventRoles
from playshard.logs.event_rows import EventRows
from playshard.logs.numbers import Numbers
from playshard.logs.options import LogOptions
from playshard.logs.sheet import PIECE_CELLS, Sheet, column_name
from playshard.schemas.pointer import POINTER_NAMES, POINTER_SHOWN, POINTER_X

FOCUS_LOST, FOCUS_GAINED = re.compile("unfocus|blur|focus_lost"), re.compile("focus|focus_gained")
# Events that may name a key or a button, and neither press nor release it.
NO_CHANGE = re.compile(r"(key_?|mouse_?)?(move|drag|hold|held|typed|char|text|text_?input)")
# A log with this many presses has releases too, unless it is a keylogger's.
FEW_PRESSES = 8
# A logger may leave out the releases of one of these. Each begins the names of its channels.
DEVICES = ("key", "mouse", "wheel")


class EventTable:
    """A table of events, which it gives back with a column for each control.

    `sheet` is the whole table, in order of time.
    """

    def __init__(self, sheet: Sheet, roles: EventRoles, options: LogOptions) -> None:
        self._sheet, self._roles, self._options = sheet, roles, options
        asked = {*options.kinds(), *map(column_name, options.state)}
        self._rows = rows = EventRows(sheet, roles, options.rename, asked)
        # These columns hold a level, which lasts until their next number.
        self._levels = [name for name in (*asked, *POINTER_NAMES) if name in sheet.columns]
        lost, gained = rows.saying(FOCUS_LOST), rows.saying(FOCUS_GAINED)
        self._unfocused = _forward_filled(np.select([lost, gained], [1, 0], np.nan)) == 1
        self.left = Counter[str]()
        self._controls = self._choose()
        self._check_presses_end()
        self._drop_unreleased(asked)
        numbers, read = Numbers(sheet), lost | gained
        levels = (numbers.column(name).values for name in self._levels)
        for values in (rows.values, *rows.movements.values(), *levels):
            read |= ~np.isnan(values)
        self.left[OTHER_EVENTS] = int(np.count_nonzero(~read))
        if not options.channels:
            self._check_verbs(~read & ~rows.saying(NO_CHANGE))

    def unread_columns(self) -> list[str]:
        """Return the columns of which nothing is stored, with the clocks."""
        read = {*self._rows.read_columns, *self._levels}
        return [name for name in self._sheet.columns if name not in read]

    def pieces(self, clock: Mapping[str, Doubles], from_zero: bool) -> Iterator[Sheet]:
        """Yield the table in pieces, with the `clock` columns and a column for each control.

        `from_zero` says that the logger ran from its clock's zero. A first row is then added there,
        with every control at rest.
        """
        held = {name: _changes(self._held(codes)) for name, codes in self._controls.items()}
        columns = {
            self._renamed(name): np.append(0, np.where(self._unfocused, np.nan, np.nan_to_num(one)))
            for name, one in self._rows.movements.items()
        }
        for name in self._levels:
            if name not in (*held, *columns):
                values = Numbers(self._sheet).column(name).values
                columns[name] = _forward_filled(np.append(np.nan, values))
        if POINTER_X in columns:
            # Until its first event, nobody knows where the pointer is.
            shown = np.nan_to_num(columns.get(POINTER_SHOWN, 1.0))
            columns[POINTER_SHOWN] = shown * ~np.isnan(columns[POINTER_X])
        columns |= {name: np.append(0, stamps) for name, stamps in clock.items()}
        lines, size = np.append(1, self._sheet.lines), PIECE_CELLS // (len(held) + len(columns))
        for start in range(0 if from_zero else 1, len(lines), size):
            part = np.arange(start, min(start + size, len(lines)))
            cells = {
                name: values[np.searchsorted(rows, part, "right") - 1]
                for name, (rows, values) in held.items()
            }
            cells |= {name: values[part] for name, values in columns.items()}
            yield replace(self._sheet, lines=lines[part]).with_columns(cells)

    def _renamed(self, channel: str) -> str:
        return self._options.rename.get(channel, channel)

    def _choose(self) -> dict[str, list[int]]:
        """Return the numbers of each channel's controls, and count the presses of all others."""
        rows, options = self._rows, self._options
        chosen, unknown, understood = defaultdict[str, list[int]](list), Counter[str](), 0
        for name in (*(f"key_{key}" for key in options.keys), *options.kinds()):
            if rows.has_keyboard and name.startswith("key_"):
                chosen[self._renamed(name)] = []
        asked = {*options.kinds(), *map(column_name, options.state)}
        for code, control in enumerate(rows.controls):
            own = (rows.codes == code) & ~np.isnan(rows.values)
            presses = count_presses(rows.values[own]) if code else int(rows.values[own].sum())
            if not control.channel:
                unknown[column_name(control.spelling)] += presses
                continue
            understood += presses
            if options.channels and self._renamed(control.channel) not in asked:
                self.left[NOT_ASKED] += presses
            elif own.any():
                chosen[self._renamed(control.channel)].append(code)
                rises = np.diff(rows.values[own] == 1, prepend=False) & (rows.values[own] == 1)
                self.left[OUTSIDE] += int(np.count_nonzero(rises & self._unfocused[own]))
        if not options.channels:
            check_understood(self._sheet.path, understood, unknown)
        self.left[NOT_UNDERSTOOD] = unknown.total()
        return chosen

    def _check_verbs(self, unread: Flags) -> None:
        """Raise if a column names keys or buttons, and most of its rows are among the `unread`."""
        for name, named in self._rows.naming_controls().items():
            if (lost := named & unread).sum() > max(named.sum() / 2, FEW_PRESSES):
                cause = f"{name} names a key or a button, and no word says press or release"
                remedy = "Write those words, or name what to import with --channels."
                raise self._sheet.fault(int(lost.argmax()), cause, remedy)

    def _check_presses_end(self) -> None:
        """Raise if a word that we don't know stands where a press or a release is missing."""
        rows, sheet, column = self._rows, self._sheet, self._roles.values[0]
        unclear = np.isnan(rows.values) & ~rows.saying(NO_CHANGE)
        for code in (code for codes in self._controls.values() for code in codes):
            own = np.flatnonzero(rows.codes == code)
            before = np.nan_to_num(_forward_filled(rows.values[own]))
            after = np.nan_to_num(_forward_filled(rows.values[own][::-1])[::-1], nan=1)
            if len(missing := own[unclear[own] & (before == after)]):
                word = column_name(str(sheet.columns[column][missing[0]]))[:40]
                cause = f"{column} is {word!r}, which is neither a press nor a release"
                raise sheet.fault(missing[0], cause, "Correct it, or list it in a --layout.")
        told = rows.values[~np.isnan(rows.values)]
        if len(told) >= FEW_PRESSES and (told == 1).all():
            cause = "it has presses and no release, so it does not say how long a key is down"
            raise PlayshardError(sheet.path, cause, "Log the releases too.")

    def _drop_unreleased(self, asked: Collection[str]) -> None:
        """Leave out the controls of a device that has several presses in the log, and no release.

        They would seem to be held from their first press on.
        """
        rows = self._rows
        for device in DEVICES:
            names = [n for n, codes in self._controls.items() if codes and n.startswith(device)]
            own = np.isin(rows.codes, [code for name in names for code in self._controls[name]])
            told = rows.values[own & ~np.isnan(rows.values)]
            if len(told) < 2 or (told != 1).any():
                continue
            self.left[NEVER_RELEASED] += len(told)
            self._controls = {n: codes for n, codes in self._controls.items() if n not in names}
            if set(names) & set(asked) or not (self._controls or rows.movements):
                cause = f"it has {len(told):,} presses of a {device} and no release"
                raise PlayshardError(self._sheet.path, cause, "Log the releases too.")

    def _held(self, codes: list[int]) -> Doubles:
        """Return a channel's value before the first row, and then at each row.

        `codes` are the numbers of its controls, such as left and right Shift. It is down while any
        of them is.
        """
        told = ~np.isnan(self._rows.values)
        held = [self._values_of_control(told & (self._rows.codes == code)) for code in codes]
        if not held:
            return np.append(0, np.where(self._unfocused, np.nan, 0))
        return held[0] if len(held) == 1 else np.max(held, axis=0)

    def _values_of_control(self, own: Flags) -> Doubles:
        """Return one key's or button's value before the first row, and then at each row.

        `own` flags its events. The value is NaN while the game lacks the focus.
        """
        events = np.append(np.nan, np.where(own, self._rows.values, np.nan))
        coming = _forward_filled(events[::-1])[::-1]
        # At the start and after a spell without focus, only its next event tells how a control is.
        blind = np.append(True, self._unfocused)
        is_button = np.isin(self._rows.values[own], (0, 1)).all()
        at_rest = (coming != 0) if is_button else np.isnan(coming) | (np.arange(len(blind)) == 0)
        values = _forward_filled(np.where(blind, np.where(at_rest, 0, np.inf), events))
        return np.where(np.isinf(values) | np.append(False, self._unfocused), np.nan, values)


def _changes(values: Doubles) -> tuple[Integers, Doubles]:
    """Return the rows at which a column changes, and its values there, which need little memory."""
    is_same = (values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))
    rows = np.flatnonzero(np.append(True, ~is_same))
    return rows, values[rows]


def _forward_filled(values: Doubles) -> Doubles:
    """Replace each NaN with the last number before it."""
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))
    return np.asarray(values[latest])
