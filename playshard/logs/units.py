"""The row of units that telemetry tools put under the header."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from playshard.logs.sheet import PLAIN_NUMBER, Sheet
from playshard.logs.stamps import CLOCK_COLUMNS

PERCENT = "%"
SPELLINGS = {
    **dict.fromkeys(("sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("msec", "millisecond", "milliseconds"), "ms"),
    **dict.fromkeys(("\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s", "usec"), "us"),
    **dict.fromkeys(("pct", "percent"), PERCENT),
}
NO_UNITS = ("", "-", "1", "none", "n/a", "bool", "boolean", "ratio", "on/off", "0/1", "0-1")
# An empty value in the first row must not make it a row of units.
VALUE_WORDS = ("true", "false", "inf", "nan", "na", "#n/a", "null")


def without_units_row(first: Sheet) -> Sheet:
    """The first piece of a table, with that row as its `units`."""
    if not len(first.lines) or any(cells.type != pa.string() for cells in first.columns.values()):
        return first
    top = {name: str(cells[0]).strip(" []()").lower() for name, cells in first.columns.items()}
    units = {name: SPELLINGS.get(cell, cell) for name, cell in top.items() if cell not in NO_UNITS}
    if any(_is_value(unit) for unit in units.values()):
        return first
    # Without a clock, a first row of words can also be data, such as the keys that are down.
    clock = next((name for name in CLOCK_COLUMNS if name in top), None)
    below = (str(first.columns[name][1]) for name in units if len(first.lines) > 1)
    if clock and re.search(r"\d", top[clock]):
        return first
    if not clock and not any(_is_value(cell.strip().lower()) for cell in below):
        return first
    return replace(first.take(np.arange(1, len(first.lines))), units={**first.units, **units})


def _is_value(cell: str) -> bool:
    return bool(PLAIN_NUMBER.fullmatch(cell) or re.search(r"\d[:,]\s?-?\d", cell)) or (
        cell in VALUE_WORDS
    )
