"""A table's cells in memory, the names of its columns, and the limits on its size."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import category, digit

import numpy as np
import pyarrow as pa

from playshard.arrays import Flags, Integers
from playshard.errors import PlayshardError
from playshard.logs.json_lines import NumberedObject

# A day of twenty columns at 1,000 rows a second fits.
MAX_BYTES = 16 << 30
MAX_CELLS = 2_000_000_000
MAX_COLUMNS = 1024
# The longest lines, in bytes. A line of JSON may hold a picture.
MAX_CSV_LINE, MAX_JSON_LINE = 1 << 20, 16 << 20
# The limit for tables of events, pictures or tags, which are held in memory: 14 hours at 100 rows a
# second.
MAX_HELD_ROWS = 5_000_000
# A field that few events have takes memory in every row.
MAX_HELD_CELLS = 20 * MAX_HELD_ROWS


# A table is read in pieces of about this many bytes of text, or cells.
PIECE_BYTES, PIECE_CELLS = 16 << 20, 2_000_000
# Rows are Python objects only this many at a time.
BATCH_ROWS = 16384

PLAIN_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?%?", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """Consecutive rows of a table, by column, with each row's line in the file."""

    path: Path
    columns: dict[str, pa.ChunkedArray]  # by `column_name`; text, unless the file has types
    lines: Integers  # where each row is in the file, from 1
    has_header: bool = True  # Without one, the columns are column_1, column_2, ...
    units: Mapping[str, str] = field(default_factory=dict)  # of the columns that state one

    def with_columns(self, columns: Mapping[str, Any]) -> "Sheet":
        """Return the same rows with other columns. NaN in an array of numbers is an empty cell."""
        return replace(self, columns={name: chunked(cells) for name, cells in columns.items()})

    def take(self, rows: Flags | Integers) -> "Sheet":
        """Return a sheet with only the rows that a mask or a list of indices selects."""
        places = np.arange(len(self.lines))[rows]
        columns = {name: cells.take(places) for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[places])

    def fault(self, row: int, cause: str, remedy: str) -> PlayshardError:
        """Return an error that names the file and the line of this row."""
        place = "row" if self.path.suffix.lower() == ".parquet" else "line"
        return PlayshardError(f"{self.path}, {place} {self.lines[row]}", cause, remedy)


def chunked(cells: Any) -> pa.ChunkedArray:
    """Return cells in the form in which a sheet holds a column."""
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def column_name(heading: str) -> str:
    """Normalize a heading to a column's name, such as `Speed (km/h)` to `speed_km_h`."""
    # A sign such as the square in m/s² passes for a letter here, but not in a channel's name.
    if not heading.isascii():
        heading = "".join(str(digit(c, "")) if category(c) == "No" else c for c in heading)
    return re.sub(r"\W+", "_", heading.lower()).strip("_")[:64]


def joined(sheets: Iterable[Sheet]) -> Sheet:
    """Concatenate a table's pieces into one sheet, or raise if it is too long for memory."""
    pieces, rows = [], 0
    for piece in sheets:
        pieces.append(piece)
        most = min(MAX_HELD_ROWS, MAX_HELD_CELLS // max(len(piece.columns), 1))
        if (rows := rows + len(piece.lines)) > most:
            cause = f"a table of this kind and width has at most {most:,} rows"
            raise PlayshardError(piece.path, cause, "Split it, and its video with it.")
    first = pieces[0]
    columns = {
        name: pa.chunked_array(
            [c for piece in pieces for c in piece.columns[name].chunks], cells.type
        )
        for name, cells in first.columns.items()
    }
    return replace(first, columns=columns, lines=np.concatenate([piece.lines for piece in pieces]))


def too_large(path: Path) -> PlayshardError:
    """Return the error for a table that is past one of the limits."""
    limits = f"{MAX_BYTES >> 30} GiB, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
    return PlayshardError(path, f"a table has at most {limits}", "Remove what is not needed.")


def column_places(path: Path, headings: Sequence[str]) -> dict[str, int]:
    """Return the index of each named column, by its normalized name.

    The row numbers that pandas writes as `Unnamed: 0` count as nameless.
    """
    if len(headings) > MAX_COLUMNS:
        raise too_large(path)
    places: dict[str, int] = {}
    for place, name in enumerate(map(column_name, headings)):
        if name in places:
            raise PlayshardError(path, f"two columns are named {name}", "Rename or remove one.")
        if not re.fullmatch(r"|unnamed_\d+|index_level_\d+", name):
            places[name] = place
    return places


def sheet_of_rows(path: Path, header: Sequence[str], rows: Iterable[NumberedObject]) -> Sheet:
    """Build a sheet of text cells from numbered rows. A missing field becomes an empty cell."""
    places = column_places(path, header)
    chunks: dict[str, list[pa.Array]] = {name: [] for name in places}
    lines, remaining = [np.empty(0, np.int64)], iter(rows)
    while batch := list(islice(remaining, BATCH_ROWS)):
        lines.append(np.array([line for line, _ in batch]))
        for name, place in places.items():
            cells = [fields.get(header[place], "") for _, fields in batch]
            chunks[name].append(pa.array(cells, pa.string()))
    columns = {name: pa.chunked_array(parts, pa.string()) for name, parts in chunks.items()}
    return Sheet(path, columns, np.concatenate(lines))
