"""Know the names of clock columns, and read their cells as numbers.

A column of frame numbers, seconds, dates or times of day goes in. One stamp a row comes out.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.arrays import Doubles
from playshard.errors import PlayshardError
from playshard.logs.numbers import Numbers
from playshard.logs.options import TIME_UNITS
from playshard.logs.sheet import Sheet
from playshard.schemas.time import SECOND

# The names under which a log gives its time, best first, with the unit that each name states.
# A time counts from the first frame. A timestamp may count from anywhere.
TIMES = {"time": None, "time_seconds": "s"} | {f"time_{unit}": unit for unit in TIME_UNITS}
TIMESTAMPS = {
    **dict.fromkeys(("timestamp", "time_stamp", "datetime", "date_time")),
    **{f"timestamp{joint}{unit}": unit for unit in TIME_UNITS for joint in ("_", "")},
}
TIME_COLUMNS: dict[str, str | None] = {**TIMES, **TIMESTAMPS}
FRAME_COLUMNS = ("frame", "frame_index", "frame_idx", "frame_number", "frame_id")
CLOCK_COLUMNS = (*TIME_COLUMNS, *FRAME_COLUMNS)
# The clock's name if a table has no clock column, and only a row's position tells its time.
ROW = "row"

LARGEST_STAMP = 1e30

LOOKS_LIKE_TIME = re.compile(r"^\s*(\d\S*( \S+){0,2}[ T_])?\d+:\d\d")
YEAR_FIRST = r"^(\d{4})[-/.](\d\d)[-/.](\d\d)[ T_]+"
ZONE = r"(Z|[-+]\d\d:?\d\d)$"
TIME_OF_DAY = r"^(?P<date>[^:]* )?(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>\d\d(?:\.\d*)?)$"


def stamps_of(numbers: Numbers, column: str, whole: bool = False) -> Doubles:
    """Return a clock column's numbers, and raise if a cell is empty or no number.

    With `whole` they are frame numbers, and a fraction raises too.
    """
    sheet = numbers.sheet
    remedy = "Give each row its frame number, or its time as a number of seconds."
    stamps = numbers.strict(column, remedy)
    if np.isnan(stamps).any():
        raise sheet.fault(int(np.isnan(stamps).argmax()), f"{column} is empty", remedy)
    if whole and (broken := stamps != np.rint(stamps)).any():
        row = int(broken.argmax())
        raise sheet.fault(row, f"{column} is {stamps[row]:g}", "Give whole frame numbers.")
    return stamps.clip(-LARGEST_STAMP, LARGEST_STAMP)


def holds_dates(cells: pa.ChunkedArray) -> bool:
    """Return whether a column holds dates or times of day, judging text by its first cell."""
    if pa.types.is_timestamp(cells.type) or pa.types.is_time(cells.type):
        return True
    return cells.type == pa.string() and any(LOOKS_LIKE_TIME.search(str(c)) for c in cells[:1])


def seconds_of_dates(sheet: Sheet, column: str) -> Doubles:
    """Convert a column of dates to Unix seconds, or of times of day to seconds since midnight.

    A date without a zone is taken as UTC.
    """
    cells = sheet.columns[column]
    if pa.types.is_timestamp(cells.type):
        return Numbers(sheet).column(column).values
    text = pc.utf8_upper(pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null("")))
    text = pc.replace_substring_regex(text, r"(:\d\d),(\d)", r"\1.\2")
    if pc.match_substring_regex(text[:1], YEAR_FIRST)[0].as_py():
        return _unix_seconds(sheet, column, text)
    parts = pc.extract_regex(text, TIME_OF_DAY).combine_chunks()
    if parts.null_count:
        raise _unreadable(sheet, column, pc.index(parts.is_null(), True).as_py())
    # Whether 01/02 is in January does not matter while the date stays the same.
    dates = parts.field("date")
    if (other := pc.index(pc.not_equal(dates, dates[0]), True).as_py()) >= 0:
        raise _unreadable(sheet, column, other)
    hours, minutes, seconds = (
        pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.float64()).to_numpy()
        for name in ("hours", "minutes", "seconds")
    )
    return np.asarray(hours * 3600 + minutes * 60 + seconds)


def _unix_seconds(sheet: Sheet, column: str, text: pa.ChunkedArray) -> Doubles:
    """Convert dates that are written with the year first to Unix seconds."""
    text = pc.replace_substring_regex(text, YEAR_FIRST, r"\1-\2-\3T")
    text = pc.replace_substring_regex(text, r" *(UTC|GMT)$| +([-+Z])", r"\2")
    zoned = pc.match_substring_regex(text, ZONE)
    text = pc.if_else(zoned, text, pc.binary_join_element_wise(text, "Z", ""))
    moment = pa.timestamp("ns", "UTC")
    try:
        return np.asarray(text.cast(moment).cast(pa.int64()).to_numpy() / SECOND)
    except pa.ArrowInvalid:
        for row, cell in enumerate(text):
            try:
                cell.cast(moment)
            except pa.ArrowInvalid:
                raise _unreadable(sheet, column, row) from None
        raise


def _unreadable(sheet: Sheet, column: str, row: int) -> PlayshardError:
    cause = f"{column} is {str(sheet.columns[column][row])[:40]!r}, which is no clear time"
    return sheet.fault(row, cause, "Write it as in 2025-01-31 18:05:09.250, or in seconds.")
