"""Find the header and the cells of a CSV, as any spreadsheet or telemetry tool saves it."""

import csv
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from playshard.arrays import Integers
from playshard.errors import PlayshardError
from playshard.logs.sheet import (
    MAX_COLUMNS,
    MAX_CSV_LINE,
    PLAIN_NUMBER,
    Sheet,
    column_name,
    column_places,
    sheet_of_rows,
)

DELIMITERS = ",;\t|"
# Telemetry tools put a dozen lines about the session above the header.
HEADER_WITHIN_LINES = 100


def csv_sheets(
    path: Path, file: TextIO, keys: Collection[str], piece_bytes: int
) -> Iterator[Sheet]:
    """Yield a CSV in sheets of about `piece_bytes`, without blank rows or repeated headers."""
    top = list(islice(file, HEADER_WITHIN_LINES))
    above, delimiter = _find_header(top, keys)
    header = _cells(top[above] if top else "", delimiter)
    done, has_header = above + 1, True
    if not set(map(column_name, header)) & set(keys) and (bare := _without_header(top)):
        (done, delimiter, count), has_header = bare, False
        header = [f"column_{number + 1}" for number in range(count)]
    places, text = column_places(path, header), "".join(top[done:])
    units = {name: "%" for name, at in places.items() if header[at].strip()[-3:] in ("(%)", "[%]")}
    if not (header and text):
        yield sheet_of_rows(path, header, [])
        return
    while text := text + file.read(piece_bytes) + file.readline():
        # A quoted cell can hold line breaks.
        open_quotes, longest = text.count('"') % 2, len(text) + MAX_CSV_LINE
        while open_quotes and len(text) < longest and (line := file.readline()):
            text += line
            open_quotes = (open_quotes + line.count('"')) % 2
        table, lines, done = _csv_rows(path, text, done, header, delimiter)
        cells, text = [_unquoted(column) for column in table], ""
        blank = np.all([pc.equal(pc.utf8_trim_whitespace(c), "").to_numpy() for c in cells], axis=0)
        again = np.all(
            [pc.equal(c, h).to_numpy() for c, h in zip(cells, header, strict=True)], axis=0
        )
        kept = ~(blank | again)
        columns = {name: cells[at].filter(kept) for name, at in places.items()}
        yield Sheet(path, columns, lines[kept], has_header, units)


def _unquoted(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Strip leading spaces and the quotes after them, which Arrow takes for a part of the cell."""
    spaced = pc.any(pc.starts_with(cells, " ")).as_py()
    return pc.replace_substring_regex(cells, r'^ +(?:"(.*)"$)?', r"\1") if spaced else cells


def _csv_rows(
    path: Path, text: str, before: int, header: Sequence[str], delimiter: str
) -> tuple[pa.Table, Integers, int]:
    """Parse CSV text into a table of strings, each row's line number, and the last line's number.

    `before` is the number of lines above `text`. Rows with too few cells, which Arrow skips, are
    padded and put back.
    """
    names, uneven = [str(place) for place in range(len(header))], {}

    def note(row: Any) -> str:
        uneven[before + row.number] = row.text
        return "skip"

    with pa.BufferReader(text.encode()) as file:
        table = arrow_csv.read_csv(
            file,
            arrow_csv.ReadOptions(column_names=names, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=note,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    if len(table) and table.columns[-1][-1].as_py().endswith(("\n", "\r")):
        raise csv.Error("a quotation mark is never closed")
    last = before + len(table) + len(uneven)
    lines = np.setdiff1d(np.arange(before, last) + 1, list(uneven), assume_unique=True)
    rows = {}
    for line, row in uneven.items():
        cells = _cells(row, delimiter)
        if "".join(cells[len(header) :]).strip():
            cause = f"it has {len(cells)} cells and the header has {len(header)}"
            remedy = f"Put a cell that holds {delimiter!r} in quotes."
            raise PlayshardError(f"{path}, line {line}", cause, remedy)
        if not (len(cells) == 1 and cells[0].startswith("#")):
            rows[line] = dict(zip(names, cells + [""] * len(header), strict=False))
    table = pa.concat_tables([table, pa.Table.from_pylist(list(rows.values()), table.schema)])
    lines = np.concatenate([lines, np.array(list(rows), np.int64)])
    order = np.argsort(lines, kind="stable")
    return table.take(order), lines[order], last


def _cells(row: str, delimiter: str) -> list[str]:
    return next(csv.reader([row], delimiter=delimiter, skipinitialspace=True, strict=True), [])


def _without_header(lines: Sequence[str]) -> tuple[int, str, int] | None:
    """Detect a CSV that begins with data and has no header.

    Returns the index of its first line of data, its delimiter and its number of cells, or None if
    it has a header.
    """
    filled = [at for at, line in enumerate(lines) if line.strip(f"{DELIMITERS} \r\n")]
    if not filled:
        return None
    delimiter = next((mark for mark in "\t;|, " if mark in lines[filled[len(filled) // 2]]), ",")
    cells = (csv.reader([lines[at]], delimiter=delimiter, skipinitialspace=True) for at in filled)
    rows = [[cell.strip() for cell in next(row)] for row in cells]
    width = len(rows[len(rows) // 2])
    # A title has fewer cells than a row, or only one that is filled.
    start = next(at for at, row in enumerate(rows) if len(row) == width)
    while start < len(rows) - 1 and width > 2 and not any(rows[start][1:]):
        start += 1
    first, *others = ([bool(PLAIN_NUMBER.fullmatch(cell)) for cell in row] for row in rows[start:])
    # pandas numbers the columns that have no names.
    if not any(first) or (width > 2 and rows[start] == [str(place) for place in range(width)]):
        return None
    # A heading can be a key's digit, but no fraction.
    if not any(
        number and not cell.isdigit() for number, cell in zip(first, rows[start], strict=True)
    ):
        for place, cell in enumerate(rows[start]):
            if cell and not first[place] and any(row[place:][:1] == [True] for row in others):
                return None
    return filled[start], delimiter, width


def _find_header(lines: Sequence[str], keys: Collection[str]) -> tuple[int, str]:
    """Return the index of a CSV's header among its first `lines`, and its delimiter.

    A line that has one of the names in `keys` wins, and else the one with the most words.
    """

    def merit(candidate: tuple[int, str]) -> tuple[bool, int]:
        above, delimiter = candidate
        cells = lines[above].split(delimiter, MAX_COLUMNS)
        words = [name for name in map(column_name, cells) if name and not name[0].isdigit()]
        return any(word in keys for word in words), len(words)

    has_only_spaces = not set(DELIMITERS) & set("".join(lines)) and " " in "".join(lines[1:])
    marks = " " if has_only_spaces else DELIMITERS
    candidates = [(above, mark) for above in range(len(lines)) for mark in marks]
    return max(candidates, key=merit, default=(0, ","))
