"""Bring a user's table of any layout into one form: a clock, and a flat column for each value.

A path or its sheets go in, with the user's options. A `Table` comes out, whose pieces are read on
demand.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from playshard.errors import PlayshardError
from playshard.logs.event_columns import (
    PRESS,
    RELEASE,
    EventRoles,
    check_no_events,
    recognize_events,
)
from playshard.logs.layouts import ChannelSource, LogLayout, recognize_layout
from playshard.logs.mapping import ColumnMap
from playshard.logs.nested import unpacked, with_flat_lists
from playshard.logs.numbers import Numbers
from playshard.logs.options import TIME_UNITS, LogOptions
from playshard.logs.pace import FEW_STEPS
from playshard.logs.presses import EventTable
from playshard.logs.sheet import PLAIN_NUMBER, Sheet, column_name, joined
from playshard.logs.stamps import (
    CLOCK_COLUMNS,
    FRAME_COLUMNS,
    ROW,
    TIME_COLUMNS,
    TIMES,
    holds_dates,
    seconds_of_dates,
    stamps_of,
)
from playshard.logs.table_files import peek, read_pieces
from playshard.schemas.recording import Timing

# Where a column of one of these names is 0, the game or the logger did not get the inputs.
FOCUS_COLUMNS = ("focused", "has_focus", "in_focus", "window_focused")
# A first event whose stamp is above this is on some other clock than the video's.
EVENTS_BEGIN_WITHIN = 100_000

PERCENT = "%"
UNIT_SPELLINGS = {
    **dict.fromkeys(("sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("msec", "millisecond", "milliseconds"), "ms"),
    **dict.fromkeys(("\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s", "usec"), "us"),
    **dict.fromkeys(("pct", "percent"), PERCENT),
}
NO_UNITS = ("", "-", "1", "none", "n/a", "bool", "boolean", "ratio", "on/off", "0/1", "0-1")
# An empty value in the first row must not make it a row of units.
VALUE_WORDS = ("true", "false", "inf", "nan", "na", "#n/a", "null")


@dataclass(frozen=True)
class TimeColumn:
    """The column that gives each row's time."""

    name: str
    unit: str | None  # where the file states it
    from_first_frame: bool  # False if it may count from anywhere, as Unix time does


@dataclass(frozen=True)
class Table:
    """A log with one flat column for each value, and the names of its clock and focus columns."""

    path: Path
    layout: LogLayout
    options: LogOptions  # with the layout's settings where the user gave none
    pieces: Iterator[Sheet]
    time: TimeColumn | None
    frame: str | None  # the column of frame numbers
    focus: str | None
    sources: Mapping[str, ChannelSource]  # the layout's channels
    units: Mapping[str, str]
    # The events that are in no column, by reason. It is complete once all pieces are read.
    left: Counter[str] = field(default_factory=Counter)
    notes: tuple[str, ...] = ()
    are_events: bool = False  # its rows were events


def layout_of(path: Path, options: LogOptions) -> LogLayout:
    """Return the user's layout, or else a shipped one that fits, or else an empty one."""
    return options.layout or recognize_layout(peek(path, CLOCK_COLUMNS)) or LogLayout()


def read_table(path: Path, options: LogOptions) -> Table:
    """Open a log file as a `Table`, under its given or recognized layout."""
    layout = layout_of(path, options)
    return table_of(sheets_of(path, layout, options), layout, options)


def sheets_of(
    path: Path, layout: LogLayout, options: LogOptions, further: Iterable[str] = ()
) -> Iterator[Sheet]:
    """Yield a file's pieces with its own columns, named and without a row of units.

    Columns that neither the layout, the options nor `further` name may be left out.
    """
    clocks = [*CLOCK_COLUMNS, *(old for old, new in options.rename.items() if new in CLOCK_COLUMNS)]
    named = {*layout.columns(), *clocks, column_name(options.clock or "")} - {"", ROW}
    wanted = None
    if layout.match and layout.channels:
        asked = (*options.kinds(), *map(column_name, options.state), *options.rename)
        wanted = {*named, *asked, *further}
    for number, sheet in enumerate(read_pieces(path, named, wanted)):
        if not sheet.columns:
            raise PlayshardError(path, "it has no header", "Give the whole log.")
        if not sheet.has_header:
            sheet = _with_header(sheet, layout, options)
        if not number:
            sheet = _without_units_row(sheet if layout.match else unpacked(sheet))
        if not len(sheet.lines):
            raise PlayshardError(path, "it has a header and no rows", "Give the whole log.")
        yield with_flat_lists(sheet)


def table_of(sheets: Iterator[Sheet], layout: LogLayout, options: LogOptions) -> Table:
    """Build a `Table` from a file's pieces: flatten and rename its columns, and find its clocks.

    A list of events is converted to a column for each control.
    """
    first = next(sheets)
    if missing := [name for name in layout.match if name not in first.columns]:
        remedy = "Give the layout of this kind of table."
        raise PlayshardError(first.path, f"it has no column {missing[0]}", remedy)
    options, rename = _with_layout(options, layout), options.rename
    is_mapped = bool(layout.channels or layout.keyboard)
    are_events = bool(
        layout.events or (not is_mapped and recognize_events(_renamed(first, rename)))
    )
    columns = ColumnMap(first, layout, options, are_events)
    flat = (_renamed(columns.apply(sheet), rename) for sheet in chain([first], sheets))
    head = next(flat)
    pieces: Iterator[Sheet] = chain([head], flat)
    units = {rename.get(name, name): unit for name, unit in columns.units().items()}
    time, frame = _clocks(head, units, options)
    if time and holds_dates(head.columns[time.name]):
        pieces, time = _in_seconds(pieces, time.name), TimeColumn(time.name, "s", False)
    sources = {rename.get(name, name): source for name, source in columns.sources.items()}
    if are_events:
        table = Table(first.path, layout, options, pieces, time, frame, None, {}, units)
        return _by_control(table)
    if not (is_mapped or options.channels):
        check_no_events(head)
    focus = layout.known_while or next((n for n in FOCUS_COLUMNS if n in head.columns), None)
    focus = None if focus in options.kinds() else focus
    left = columns.left
    return Table(first.path, layout, options, pieces, time, frame, focus, sources, units, left)


def _without_units_row(first: Sheet) -> Sheet:
    """Move the row of units that telemetry tools put under the header into the sheet's `units`.

    `first` is a table's first piece. It is returned as it is if it has no such row.
    """
    if not len(first.lines) or any(cells.type != pa.string() for cells in first.columns.values()):
        return first
    top = {name: str(cells[0]).strip(" []()").lower() for name, cells in first.columns.items()}
    units = {
        name: UNIT_SPELLINGS.get(cell, cell) for name, cell in top.items() if cell not in NO_UNITS
    }
    if any(_is_value(unit) for unit in units.values()):
        return first
    if any(PRESS.fullmatch(unit) or RELEASE.fullmatch(unit) for unit in units.values()):
        return first  # It is an event that lacks its time.
    # Without a clock, a first row of words can also be data, such as the keys that are down.
    clock = next((name for name in CLOCK_COLUMNS if name in top), None)
    below = (str(first.columns[name][1]) for name in units if len(first.lines) > 1)
    if clock and re.search(r"\d", top[clock]):
        return first
    if not clock and not any(_is_value(cell.strip().lower()) for cell in below):
        return first
    return replace(first.take(np.arange(1, len(first.lines))), units={**first.units, **units})


def _is_value(cell: str) -> bool:
    """Return whether a cell holds a number, a time or a word such as `true`, and so is no unit."""
    return bool(PLAIN_NUMBER.fullmatch(cell) or re.search(r"\d[:,]\s?-?\d", cell)) or (
        cell in VALUE_WORDS
    )


def _with_header(sheet: Sheet, layout: LogLayout, options: LogOptions) -> Sheet:
    """Name the columns of a file that has no header.

    The names are the layout's, or those of --channels if that has one for each column.
    """
    names, asked = layout.header, tuple(options.kinds())
    if names and len(names) != len(sheet.columns):
        cause = f"it has {len(sheet.columns)} columns, and the layout's header has {len(names)}"
        raise PlayshardError(sheet.path, cause, "Correct the layout.")
    if not (names or options.rename or set(asked) & set(sheet.columns)):
        names = asked if len(asked) == len(sheet.columns) else ()
    if not names:
        return sheet
    return sheet.with_columns(dict(zip(names, sheet.columns.values(), strict=True)))


def _with_layout(options: LogOptions, layout: LogLayout) -> LogOptions:
    """Return the options with the layout's settings filled in where the user gave none."""
    own_keys = layout.keyboard.keep if layout.keyboard and "keys" not in options.given() else ()
    return replace(
        options,
        state=(*(options.rename.get(name, name) for name in layout.state), *options.state),
        keys=own_keys or options.keys,
        clock=column_name(options.clock) if options.clock else layout.clock,
        rate=options.rate or layout.rate,
        time_unit=options.time_unit or layout.time_unit,
        timing=Timing.SHOWN if layout.shown else options.timing,
        changes=options.changes or layout.changes,
    )


def _renamed(sheet: Sheet, rename: Mapping[str, str]) -> Sheet:
    columns = {rename.get(name, name): cells for name, cells in sheet.columns.items()}
    if len(columns) < len(sheet.columns):
        cause = "--rename gives two columns one name"
        raise PlayshardError(sheet.path, cause, "Rename the other column too.")
    return sheet.with_columns(columns)


def _clocks(
    first: Sheet, units: Mapping[str, str], options: LogOptions
) -> tuple[TimeColumn | None, str | None]:
    """Find the column of times and the column of frame numbers. Either is None if it is absent."""
    time = next((name for name in TIME_COLUMNS if name in first.columns), None)
    frame = next((name for name in FRAME_COLUMNS if name in first.columns), None)
    if not (time or frame or options.rate):
        time = next((name for name, cells in first.columns.items() if holds_dates(cells)), None)
    if options.clock == ROW:
        return None, None
    if options.clock:
        if options.clock not in first.columns:
            remedy = f"Give one of {', '.join(first.columns)[:400]}, or {ROW}."
            raise PlayshardError(first.path, f"it has no clock {options.clock}", remedy)
        time, frame = (None, options.clock) if "frame" in options.clock else (options.clock, None)
    if not (time or frame or options.rate):
        _check_no_clock(first, options)
    if not time:
        return None, frame
    unit = TIME_COLUMNS.get(time) or units.get(time)
    if unit and unit not in TIME_UNITS and not holds_dates(first.columns[time]):
        if not options.time_unit:
            remedy = f"Say which unit it is with --time-unit {'|'.join(TIME_UNITS)}."
            raise PlayshardError(first.path, f"the unit of {time} is {unit[:20]}", remedy)
        unit = None
    return TimeColumn(time, unit, time in TIMES), frame


def _check_no_clock(first: Sheet, options: LogOptions) -> None:
    """Raise if a column of an unusual name rises like a clock, which must not be ignored."""
    numbers = Numbers(first)
    for name in first.columns if len(first.lines) > FEW_STEPS else ():
        values = numbers.column(name).values
        rises = (np.diff(values) > 0).all() and values[-1] > 1
        is_index = np.array_equal(values, np.arange(len(values)))
        if rises and not is_index and name not in (*options.kinds(), *options.scale):
            remedy = f"Give --clock {name} if it is one, or --clock {ROW} for one row a frame."
            raise PlayshardError(first.path, f"its column {name} rises like a clock", remedy)


def _in_seconds(pieces: Iterable[Sheet], column: str) -> Iterator[Sheet]:
    """Yield the pieces with a column of dates or times of day converted to seconds."""
    for sheet in pieces:
        yield sheet.with_columns(sheet.columns | {column: seconds_of_dates(sheet, column)})


def _by_control(table: Table) -> Table:
    """Sort a table of events by time, and return it with a column for each control."""
    sheet, time, frame, options = joined(table.pieces), table.time, table.frame, table.options
    clocks = [name for name in (time.name if time else None, frame) if name]
    if not clocks or options.rate:
        cause = "its rows are events, which need a time or frame column and have no rate"
        raise PlayshardError(sheet.path, cause, "Name the column with --clock, without --rate.")
    stamps = {name: stamps_of(Numbers(sheet), name, name == frame) for name in clocks}
    order = np.argsort(stamps[clocks[0]], kind="stable")
    sheet = sheet.take(order)
    events = EventTable(sheet, _roles(sheet, table.layout), options)
    from_zero = bool(time and time.from_first_frame and not frame and options.offset is None)
    from_zero = from_zero and 0 < stamps[clocks[0]].min() < EVENTS_BEGIN_WITHIN
    unread = [name for name in events.unread_columns() if name not in clocks]
    note = f"not stored, since no --channels or --state names them: {', '.join(unread)[:400]}"
    if {"x", "y"} <= set(unread):
        note += ". For a pointer, give --rename x=pointer_x --rename y=pointer_y"
    return replace(
        table,
        options=replace(options, changes=True),
        pieces=events.pieces({name: values[order] for name, values in stamps.items()}, from_zero),
        left=events.left,
        notes=(note,) if unread else (),
        are_events=True,
    )


def _roles(sheet: Sheet, layout: LogLayout) -> EventRoles:
    """Return what the columns of a whole table of events are for."""
    if given := layout.events:
        if missing := [name for name in (given.name, given.value) if name not in sheet.columns]:
            cause = f"it has no column {missing[0]}"
            raise PlayshardError(sheet.path, cause, "Correct the layout.")
        return EventRoles((given.name,), (given.value,), given.press, given.release)
    if not (roles := recognize_events(sheet)):
        cause = "it begins as a list of events, and goes on otherwise"
        raise PlayshardError(sheet.path, cause, "Name the columns of its events in a --layout.")
    return roles
