"""Read the cells of a CSV, Parquet or JSON Lines file, without interpreting them.

A path goes in, and `Sheet`s of bounded size come out.
"""

import csv
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from playshard.errors import MissingPathError, PlayshardError, explain
from playshard.logs.csv_file import csv_sheets
from playshard.logs.json_lines import NumberedObject, flat_objects
from playshard.logs.sheet import (
    BATCH_ROWS,
    MAX_BYTES,
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_CSV_LINE,
    MAX_JSON_LINE,
    PIECE_BYTES,
    PIECE_CELLS,
    Sheet,
    chunked,
    column_name,
    column_places,
    joined,
    sheet_of_rows,
    too_large,
)
from playshard.logs.text_file import open_text

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
# A .json file is read as JSON Lines too, but the one beside a video mostly describes that.
JSON_SUFFIXES = (*JSON_LINES_SUFFIXES, ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", *JSON_LINES_SUFFIXES)

# A piece of JSON ends early if its cells hold this much text.
PIECE_CHARACTERS = 64 << 20


def read_sheet(path: Path, keys: Collection[str]) -> Sheet:
    """Read a whole table into memory.

    A CSV's header is the line that has one of the names in `keys`.
    """
    return joined(read_pieces(path, keys))


def peek(path: Path, keys: Collection[str] = ()) -> Sheet:
    """Read a table's columns and at least its first row, without reading the whole file."""
    with _explaining_errors(path):
        if path.suffix.lower() == ".parquet":
            return next(_parquet(path, piece_cells=1))
        with _open(path) as file:
            if path.suffix.lower() in JSON_SUFFIXES:
                line, fields = next(flat_objects(path, file), (0, {}))
                columns = {column_name(key): chunked([cell]) for key, cell in fields.items()}
                return Sheet(path, columns, np.array([line]))
            return next(csv_sheets(path, file, keys, piece_bytes=0))


def read_pieces(
    path: Path, keys: Collection[str], wanted: Collection[str] | None = None
) -> Iterator[Sheet]:
    """Yield a table in one piece or more, without its empty rows and nameless columns.

    In a CSV, the header is the line that has one of the column names in `keys`. The fields of a
    nested object are columns, as in `mouse_dx`. Columns that are not `wanted` may be left out.
    """
    with _explaining_errors(path):
        cells = 0
        for number, piece in enumerate(_pieces(path, keys, wanted)):
            if (cells := cells + len(piece.lines) * len(piece.columns)) > MAX_CELLS:
                raise too_large(path)
            if len(piece.lines) or not number:
                yield piece


@contextmanager
def _explaining_errors(path: Path) -> Iterator[None]:
    """Turn the errors of reading a table within the block into ones that name a remedy."""
    if not path.exists():
        raise MissingPathError(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large(path)
        yield
    except UnicodeDecodeError:
        remedy = 'Save it as "CSV UTF-8", or give a .parquet or .jsonl file.'
        raise PlayshardError(path, "the file is not UTF-8 text", remedy) from None
    except (csv.Error, pa.ArrowException, UnicodeEncodeError) as error:
        raise PlayshardError(path, f"not a readable table ({error})", "Save it again.") from None
    except OSError as error:
        raise explain(error, path) from None


def _open(path: Path) -> TextIO:
    if path.suffix.lower() in JSON_SUFFIXES:
        # Recorders put typed text into JSON in the system's own encoding, and no text is stored.
        return open_text(path, MAX_JSON_LINE, "replace")
    return open_text(path, MAX_CSV_LINE)


def _pieces(path: Path, keys: Collection[str], wanted: Collection[str] | None) -> Iterator[Sheet]:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        yield from _parquet(path, PIECE_CELLS, wanted)
        return
    with _open(path) as file:
        if suffix in JSON_SUFFIXES:
            yield from _jsonl(path, file, wanted)
        else:
            yield from csv_sheets(path, file, keys, PIECE_BYTES)


def _parquet(
    path: Path, piece_cells: int, wanted: Collection[str] | None = None
) -> Iterator[Sheet]:
    """Yield a Parquet file in sheets of about `piece_cells` cells, with structs flattened."""
    # With `pre_buffer`, a thread of Arrow's can abort the process as it ends.
    with path.open("rb") as raw, pq.ParquetFile(raw, buffer_size=1 << 20, pre_buffer=False) as file:
        count, width = file.metadata.num_rows, file.metadata.num_columns
        if count * width > MAX_CELLS:
            raise too_large(path)
        done, headings = 0, file.schema_arrow.names
        chosen = None if wanted is None else list(filter(_is_wanted(wanted), headings))
        rows = max(piece_cells // max(width, 1), 1)
        batches = file.iter_batches(rows, columns=chosen, use_threads=False)
        for batch in batches if count else [file.schema_arrow.empty_table()]:
            table = pa.table(batch)
            while any(pa.types.is_struct(column.type) for column in table.columns):
                table = table.flatten()
            places = column_places(path, table.column_names)
            columns = {name: table.column(place) for name, place in places.items()}
            yield Sheet(path, columns, done + np.arange(len(table)) + 1)
            done += len(table)
        if count and not done:
            raise pa.ArrowInvalid("its rows are missing")


def _jsonl(path: Path, file: TextIO, wanted: Collection[str] | None) -> Iterator[Sheet]:
    """Yield a JSON Lines file in sheets of text cells. The last sheet is empty."""
    if wanted is None:
        header = _headings(path, flat_objects(path, file))
        file.seek(0)
        objects = flat_objects(path, file)
    else:
        # The columns are then those of the first piece, and the file is parsed only once.
        objects = flat_objects(path, file, _is_wanted(wanted))
        top = list(_first_rows(objects, BATCH_ROWS))
        header = _headings(path, top)
        objects = chain(top, objects)
    while True:
        rows = _first_rows(objects, PIECE_CELLS // max(len(header), 1))
        yield (piece := sheet_of_rows(path, header, rows))
        if not len(piece.lines):
            return


def _headings(path: Path, rows: Iterable[NumberedObject]) -> list[str]:
    """Return the headings of all rows, in the order in which they first come."""
    seen: dict[str, str] = {}
    for _, fields in rows:
        if not fields.keys() <= seen.keys():
            seen |= dict.fromkeys(fields, "")
            if len(seen) > MAX_COLUMNS or sum(map(len, seen)) > MAX_CSV_LINE:
                raise too_large(path)
    return list(seen)


def _first_rows(rows: Iterator[NumberedObject], count: int) -> Iterator[NumberedObject]:
    """Yield the next `count` rows, or fewer if their cells are long."""
    characters = 0
    for row in islice(rows, count):
        yield row
        if (characters := characters + sum(map(len, row[1].values()))) > PIECE_CHARACTERS:
            return


def _is_wanted(wanted: Collection[str]) -> Callable[[str], bool]:
    """Return a test for whether a field is a `wanted` column, or contains one."""

    @cache
    def is_wanted(heading: str) -> bool:
        name = column_name(heading)
        return any(column == name or column.startswith(f"{name}_") for column in wanted)

    return is_wanted
