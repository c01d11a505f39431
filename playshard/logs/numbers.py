"""Parse the numbers in a sheet's cells, however a spreadsheet or a program spelt them.

Cells of any type go in, with decimal commas, percent signs or words such as `true`. Columns of
float64 come out.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.arrays import Doubles, Flags
from playshard.logs.sheet import Sheet
from playshard.schemas.time import SECOND

BLANKS = ("", "-", "nan", "na", "n/a", "#n/a", "null", "none")
WORDS = {"1": "true|yes|on|wahr|vrai|verdadero", "0": "false|no|off|falsch|faux|falso"}

NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$"
# Patterns in which MARK stands for the decimal mark, and OTHER for the mark between thousands.
DECIMAL = r"^[-+]?([\dOTHER]*\d)?[MARK]\d+(e[-+]?\d+)?%?$"
THOUSANDS = r"^[-+]?[1-9]\d{0,2}([OTHER]\d{3})+([MARK]\d*)?$"
EITHER = r"^[-+]?[1-9]\d{0,2}[MARK]\d{3}$"


SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Column:
    """One column's cells as numbers."""

    values: Doubles  # NaN where the cell is empty or holds no number
    unreadable: Flags  # the cell holds something, but no number


@dataclass(frozen=True)
class Numbers:
    """A sheet whose columns are parsed as numbers on first use."""

    sheet: Sheet
    _read: dict[str, Column] = field(default_factory=dict)

    def column(self, name: str) -> Column:
        """Return a column's cells as numbers, with flags for the cells that hold something else."""
        if name not in self._read:
            self._read[name] = self._column(name)
        return self._read[name]

    def has_percent_sign(self, name: str) -> Flags:
        return np.asarray(pc.ends_with(_tidy(self.sheet.columns[name]), "%"), bool)

    def _column(self, name: str) -> Column:
        cells = self.sheet.columns[name]
        if pa.types.is_duration(cells.type) or pa.types.is_timestamp(cells.type):
            ticks = np.timedelta64(1, cells.type.unit) / np.timedelta64(1, "ns")
            return _finite(_floats(cells.cast(pa.int64())) * ticks / SECOND)
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
            return _finite(_floats(cells))
        if pa.types.is_boolean(cells.type):
            return _finite(_floats(cells))
        if pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type):
            return _finite(np.full(len(cells), np.inf))
        return self._parse(name)

    def strict(self, name: str, remedy: str) -> Doubles:
        """Return a column's numbers, with NaN for empty cells.

        Any other cell raises with `remedy`.
        """
        column = self.column(name)
        if column.unreadable.any():
            row = int(column.unreadable.argmax())
            cell = str(self.sheet.columns[name][row].as_py())[:40]
            raise self.sheet.fault(row, f"{name} is {cell!r}, which is not a number", remedy)
        return column.values

    def _parse(self, name: str) -> Column:
        """Parse a column of text. Words such as `yes` become 1 or 0, and `50%` becomes 0.5."""
        text = self.sheet.columns[name]
        # Most columns hold plain numbers only, which need no tidying.
        if text.type == pa.string() and not text.null_count and _matches(text, NUMBER).all():
            proved = any(_decimal_marks(part) for part in (text[:SAMPLE_ROWS], text[-SAMPLE_ROWS:]))
            if proved or not _matches(text, _pattern(EITHER, ".")).any() or self._marks != {","}:
                return _finite(_floats(text))
        text = _tidy(text)
        blank = pc.is_in(text, pa.array(BLANKS)).to_numpy()
        percent = pc.ends_with(text, "%").to_numpy()
        text = pc.utf8_rtrim(self._with_points(name, text), "%")
        for digit, words in WORDS.items():
            text = pc.replace_substring_regex(text, f"^({words})$", digit)
        values = _floats(pc.if_else(pc.match_substring_regex(text, NUMBER), text, "inf"))
        return _finite(np.where(blank, np.nan, values / np.where(percent, 100, 1)))

    def _with_points(self, name: str, text: pa.ChunkedArray) -> pa.ChunkedArray:
        """Rewrite the cells with a decimal point, and without marks between thousands."""
        marks = _decimal_marks(text) or self._marks
        if len(marks) == 1:
            (mark,) = marks
            grouped = pc.match_substring_regex(text, _pattern(THOUSANDS, mark))
            text = pc.if_else(grouped, pc.replace_substring(text, _other(mark), ""), text)
        elif not marks and (doubtful := _matches(text, _pattern(EITHER, ","))).any():
            row = int(doubtful.argmax())
            cause = f"{name} is {text[row]}, in which the comma may mark decimals or thousands"
            raise self.sheet.fault(row, cause, "Save the numbers with a decimal point.")
        return pc.replace_substring(text, ",", ".")

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks that any text column of the sheet proves to be in use."""
        texts = (cells for cells in self.sheet.columns.values() if cells.type == pa.string())
        return {mark for cells in texts for mark in _decimal_marks(_tidy(cells.unique()))}


def _decimal_marks(text: pa.ChunkedArray) -> set[str]:
    """Return which of point and comma some cell proves to be a decimal mark.

    `0,5` proves the comma to be one, and `1,500` does not.
    """
    return {
        mark
        for mark in ".,"
        if (_matches(text, _pattern(DECIMAL, mark)) & ~_matches(text, _pattern(EITHER, mark))).any()
    }


def _tidy(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the cells as trimmed lower-case text, with plain minus signs and unspaced digits."""
    text = pc.utf8_lower(pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null("")))
    # Spaces and apostrophes stand between thousands, and before a percent sign.
    text = pc.replace_substring_regex(text, r"[\pZ'](\d{3}|%)", r"\1")
    return pc.replace_substring(text, "\N{MINUS SIGN}", "-")


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _pattern(template: str, mark: str) -> str:
    return template.replace("MARK", mark).replace("OTHER", _other(mark))


def _matches(text: pa.ChunkedArray, pattern: str) -> Flags:
    return np.asarray(pc.match_substring_regex(text, pattern), bool)


def _floats(cells: pa.ChunkedArray) -> Doubles:
    return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy())


def _finite(values: Doubles) -> Column:
    """Make a `Column` in which the infinite values are NaN and flagged as unreadable."""
    return Column(np.where(np.isinf(values), np.nan, values), np.isinf(values))
