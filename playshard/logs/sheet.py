"""Tables that people bring: CSV as any spreadsheet saves it, Parquet and JSON Lines."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from playshard.arrays import Integers
from playshard.errors import MissingPathError, PlayshardError, explain

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson")
DELIMITERS = ",;\t|"

# A day of twenty columns at 1,000 rows a second fits.
MAX_BYTES = 16 << 30
MAX_CELLS = 2_000_000_000
MAX_COLUMNS = 1024

# Telemetry tools put a dozen lines about the session above the header.
HEADER_WITHIN_LINES = 100

# A table is read in pieces of about this many bytes of text, or cells.
PIECE_BYTES, PIECE_CELLS = 16 << 20, 2_000_000
# Rows are Python objects only this many at a time.
BATCH_ROWS = 16384

NumberedRows = Iterable[tuple[int, Sequence[str]]]


@dataclass(frozen=True)
class Sheet:
    path: Path
    columns: dict[str, pa.ChunkedArray]  # by `column_name`; text, unless the file has types
    lines: Integers  # where each row is in the file, from 1

    def fault(self, row: int, cause: str, remedy: str) -> PlayshardError:
        place = "row" if self.path.suffix.lower() == ".parquet" else "line"
        return PlayshardError(f"{self.path}, {place} {self.lines[row]}", cause, remedy)


def column_name(heading: str) -> str:
    """`Speed (km/h)` is `speed_km_h`."""
    return re.sub(r"\W+", "_", heading.lower()).strip("_")[:64]


def read_sheet(path: Path, keys: Collection[str]) -> Sheet:
    """A whole table, in memory."""
    first, *others = pieces = list(read_pieces(path, keys))
    columns = {
        name: pa.chunked_array(
            [c for piece in pieces for c in piece.columns[name].chunks], cells.type
        )
        for name, cells in first.columns.items()
    }
    return (
        Sheet(path, columns, np.concatenate([piece.lines for piece in pieces])) if others else first
    )


def read_pieces(path: Path, keys: Collection[str]) -> Iterator[Sheet]:
    """A table in one piece or more, without its empty rows and nameless columns.

    In a CSV, the header is the line that has one of the column names in `keys`.
    """
    if not path.exists():
        raise MissingPathError(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(path)
        cells = 0
        for number, piece in enumerate(_pieces(path, keys)):
            if (cells := cells + len(piece.lines) * len(piece.columns)) > MAX_CELLS:
                raise _too_large(path)
            if len(piece.lines) or not number:
                yield piece
    except UnicodeDecodeError:
        remedy = 'Save it as "CSV UTF-8", or give a .parquet or .jsonl file.'
        raise PlayshardError(path, "the file is not UTF-8 text", remedy) from None
    except (csv.Error, pa.ArrowException, UnicodeEncodeError) as error:
        raise PlayshardError(path, f"not a readable table ({error})", "Save it again.") from None
    except OSError as error:
        raise explain(error, path) from None


def _pieces(path: Path, keys: Collection[str]) -> Iterator[Sheet]:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        yield from _parquet(path)
        return
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from _jsonl(path, file) if suffix in (".jsonl", ".ndjson") else _csv(path, file, keys)


def _too_large(path: Path) -> PlayshardError:
    limits = f"{MAX_BYTES >> 30} GiB, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
    return PlayshardError(path, f"a table has at most {limits}", "Remove what is not needed.")


def _named(path: Path, headings: Sequence[str]) -> dict[str, int]:
    """The place of each column that has a name. pandas calls its row numbers `Unnamed: 0`."""
    if len(headings) > MAX_COLUMNS:
        raise _too_large(path)
    places: dict[str, int] = {}
    for place, name in enumerate(map(column_name, headings)):
        if name in places:
            raise PlayshardError(path, f"two columns are named {name}", "Rename or remove one.")
        if not re.fullmatch(r"|unnamed_\d+|index_level_\d+", name):
            places[name] = place
    return places


def _parquet(path: Path) -> Iterator[Sheet]:
    with path.open("rb") as raw, pq.ParquetFile(raw, buffer_size=1 << 20) as file:
        count, width = file.metadata.num_rows, file.metadata.num_columns
        if count * width > MAX_CELLS:
            raise _too_large(path)
        places, done = _named(path, file.schema_arrow.names), 0
        batches = file.iter_batches(PIECE_CELLS // max(width, 1), use_threads=False)
        for batch in batches if count else [file.schema_arrow.empty_table()]:
            table = pa.table(batch)
            columns = {name: table.column(place) for name, place in places.items()}
            yield Sheet(path, columns, done + np.arange(len(table)) + 1)
            done += len(table)


def _csv(path: Path, file: TextIO, keys: Collection[str]) -> Iterator[Sheet]:
    top = list(islice(file, HEADER_WITHIN_LINES))
    above, delimiter = _find_header(top, keys)
    header = _cells(top[above] if top else "", delimiter)
    places, done, text = _named(path, header), above + 1, "".join(top[above + 1 :])
    if not (header and text):
        yield _collect(path, header, [])
        return
    while text := text + file.read(PIECE_BYTES) + file.readline():
        # A quoted cell can hold line breaks.
        rest = iter(file.readline, "")
        for line in islice(rest, BATCH_ROWS) if (open_quotes := text.count('"') % 2) else ():
            text += line
            if not (open_quotes := (open_quotes + line.count('"')) % 2):
                break
        table, lines, done = _csv_rows(path, text, done, header, delimiter)
        cells, text = [_unquoted(column) for column in table], ""
        blank = np.all([pc.equal(pc.utf8_trim_whitespace(c), "").to_numpy() for c in cells], axis=0)
        again = np.all(
            [pc.equal(c, h).to_numpy() for c, h in zip(cells, header, strict=True)], axis=0
        )
        kept = ~(blank | again)
        yield Sheet(
            path, {name: cells[at].filter(kept) for name, at in places.items()}, lines[kept]
        )


def _unquoted(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow takes a quotation mark after a space for a part of the cell."""
    spaced = pc.any(pc.starts_with(cells, " ")).as_py()
    return pc.replace_substring_regex(cells, r'^ +(?:"(.*)"$)?', r"\1") if spaced else cells


def _csv_rows(
    path: Path, text: str, before: int, header: Sequence[str], delimiter: str
) -> tuple[pa.Table, Integers, int]:
    """All rows as text, their lines and the last line. Arrow hands back those of another length."""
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


def _find_header(lines: Sequence[str], keys: Collection[str]) -> tuple[int, str]:
    """How many lines are above the header, and its delimiter. A title has fewer cells."""

    def merit(candidate: tuple[int, str]) -> tuple[bool, int]:
        above, delimiter = candidate
        cells = lines[above].split(delimiter, MAX_COLUMNS)
        words = [name for name in map(column_name, cells) if name and not name[0].isdigit()]
        return any(word in keys for word in words), len(words)

    candidates = [(above, mark) for above in range(len(lines)) for mark in DELIMITERS]
    return max(candidates, key=merit, default=(0, ","))


def _jsonl(path: Path, file: TextIO) -> Iterator[Sheet]:
    header = list({key: None for _, fields in _objects(path, file) for key in fields})
    file.seek(0)
    rows = (
        (line, ["" if (cell := fields.get(key)) is None else _text(cell) for key in header])
        for line, fields in _objects(path, file)
    )
    while True:
        yield (piece := _collect(path, header, islice(rows, PIECE_CELLS // max(len(header), 1))))
        if not len(piece.lines):
            return


def _text(cell: object) -> str:
    return "[...]" if isinstance(cell, list | dict) else str(cell)


def _objects(path: Path, file: TextIO) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(file, 1):
        if not text.strip():
            continue
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError):
            if line > 1 and not text.endswith(("\n", "\r")):
                return  # The program that wrote it was stopped in mid-line.
            fields = None
        if not isinstance(fields, dict):
            remedy = 'Write one object on each line, as in {"time": 0.5, "jump": 1}.'
            raise PlayshardError(f"{path}, line {line}", "not a whole JSON object", remedy)
        yield line, fields


def _collect(path: Path, header: Sequence[str], rows: NumberedRows) -> Sheet:
    places = _named(path, header)
    chunks: dict[str, list[pa.Array]] = {name: [] for name in places}
    lines, remaining = [np.empty(0, np.int64)], iter(rows)
    while batch := list(islice(remaining, BATCH_ROWS)):
        lines.append(np.array([line for line, _ in batch]))
        for name, place in places.items():
            chunks[name].append(pa.array([cells[place] for _, cells in batch], pa.string()))
    columns = {name: pa.chunked_array(parts, pa.string()) for name, parts in chunks.items()}
    return Sheet(path, columns, np.concatenate(lines))
