"""Read the cells of a CSV, Parquet or JSON Lines file, without interpreting them.

A path goes in, and `Sheet`s of bounded size come out. A CSV may be as any spreadsheet saves it.
"""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO
from unicodedata import category, digit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from playshard.arrays import Flags, Integers
from playshard.errors import MissingPathError, PlayshardError, explain
from playshard.logs.json_lines import NumberedObject, flat_objects
from playshard.logs.text_file import open_text

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
# A .json file is read as JSON Lines too, but the one beside a video mostly describes that.
JSON_SUFFIXES = (*JSON_LINES_SUFFIXES, ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", *JSON_LINES_SUFFIXES)
DELIMITERS = ",;\t|"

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

# Telemetry tools put a dozen lines about the session above the header.
HEADER_WITHIN_LINES = 100

# A table is read in pieces of about this many bytes of text, or cells.
PIECE_BYTES, PIECE_CELLS = 16 << 20, 2_000_000
# A piece of JSON ends early if its cells hold this much text.
PIECE_CHARACTERS = 64 << 20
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
        return replace(self, columns={name: _chunked(cells) for name, cells in columns.items()})

    def take(self, rows: Flags | Integers) -> "Sheet":
        """Return a sheet with only the rows that a mask or a list of indices selects."""
        places = np.arange(len(self.lines))[rows]
        columns = {name: cells.take(places) for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[places])

    def fault(self, row: int, cause: str, remedy: str) -> PlayshardError:
        """Return an error that names the file and the line of this row."""
        place = "row" if self.path.suffix.lower() == ".parquet" else "line"
        return PlayshardError(f"{self.path}, {place} {self.lines[row]}", cause, remedy)


def _chunked(cells: Any) -> pa.ChunkedArray:
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def column_name(heading: str) -> str:
    """Normalize a heading to a column's name, such as `Speed (km/h)` to `speed_km_h`."""
    # A sign such as the square in m/s² passes for a letter here, but not in a channel's name.
    if not heading.isascii():
        heading = "".join(str(digit(c, "")) if category(c) == "No" else c for c in heading)
    return re.sub(r"\W+", "_", heading.lower()).strip("_")[:64]


def read_sheet(path: Path, keys: Collection[str]) -> Sheet:
    """Read a whole table into memory.

    A CSV's header is the line that has one of the names in `keys`.
    """
    return joined(read_pieces(path, keys))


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


def peek(path: Path, keys: Collection[str] = ()) -> Sheet:
    """Read a table's columns and at least its first row, without reading the whole file."""
    with _explaining_errors(path):
        if path.suffix.lower() == ".parquet":
            return next(_parquet(path, piece_cells=1))
        with _open(path) as file:
            if path.suffix.lower() in JSON_SUFFIXES:
                line, fields = next(flat_objects(path, file), (0, {}))
                columns = {column_name(key): _chunked([cell]) for key, cell in fields.items()}
                return Sheet(path, columns, np.array([line]))
            return next(_csv(path, file, keys, piece_bytes=0))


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
                raise _too_large(path)
            if len(piece.lines) or not number:
                yield piece


@contextmanager
def _explaining_errors(path: Path) -> Iterator[None]:
    """Turn the errors of reading a table within the block into ones that name a remedy."""
    if not path.exists():
        raise MissingPathError(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(path)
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
            yield from _csv(path, file, keys, PIECE_BYTES)


def _too_large(path: Path) -> PlayshardError:
    limits = f"{MAX_BYTES >> 30} GiB, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
    return PlayshardError(path, f"a table has at most {limits}", "Remove what is not needed.")


def _column_places(path: Path, headings: Sequence[str]) -> dict[str, int]:
    """Return the index of each named column, by its normalized name.

    The row numbers that pandas writes as `Unnamed: 0` count as nameless.
    """
    if len(headings) > MAX_COLUMNS:
        raise _too_large(path)
    places: dict[str, int] = {}
    for place, name in enumerate(map(column_name, headings)):
        if name in places:
            raise PlayshardError(path, f"two columns are named {name}", "Rename or remove one.")
        if not re.fullmatch(r"|unnamed_\d+|index_level_\d+", name):
            places[name] = place
    return places


def _parquet(
    path: Path, piece_cells: int, wanted: Collection[str] | None = None
) -> Iterator[Sheet]:
    """Yield a Parquet file in sheets of about `piece_cells` cells, with structs flattened."""
    # With `pre_buffer`, a thread of Arrow's can abort the process as it ends.
    with path.open("rb") as raw, pq.ParquetFile(raw, buffer_size=1 << 20, pre_buffer=False) as file:
        count, width = file.metadata.num_rows, file.metadata.num_columns
        if count * width > MAX_CELLS:
            raise _too_large(path)
        done, headings = 0, file.schema_arrow.names
        chosen = None if wanted is None else list(filter(_is_wanted(wanted), headings))
        rows = max(piece_cells // max(width, 1), 1)
        batches = file.iter_batches(rows, columns=chosen, use_threads=False)
        for batch in batches if count else [file.schema_arrow.empty_table()]:
            table = pa.table(batch)
            while any(pa.types.is_struct(column.type) for column in table.columns):
                table = table.flatten()
            places = _column_places(path, table.column_names)
            columns = {name: table.column(place) for name, place in places.items()}
            yield Sheet(path, columns, done + np.arange(len(table)) + 1)
            done += len(table)
        if count and not done:
            raise pa.ArrowInvalid("its rows are missing")


def _csv(path: Path, file: TextIO, keys: Collection[str], piece_bytes: int) -> Iterator[Sheet]:
    """Yield a CSV in sheets of about `piece_bytes`, without blank rows or repeated headers."""
    top = list(islice(file, HEADER_WITHIN_LINES))
    above, delimiter = _find_header(top, keys)
    header = _cells(top[above] if top else "", delimiter)
    done, has_header = above + 1, True
    if not set(map(column_name, header)) & set(keys) and (bare := _without_header(top)):
        (done, delimiter, count), has_header = bare, False
        header = [f"column_{number + 1}" for number in range(count)]
    places, text = _column_places(path, header), "".join(top[done:])
    units = {name: "%" for name, at in places.items() if header[at].strip()[-3:] in ("(%)", "[%]")}
    if not (header and text):
        yield _collect(path, header, [])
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
        yield (piece := _collect(path, header, rows))
        if not len(piece.lines):
            return


def _headings(path: Path, rows: Iterable[NumberedObject]) -> list[str]:
    """Return the headings of all rows, in the order in which they first come."""
    seen: dict[str, str] = {}
    for _, fields in rows:
        if not fields.keys() <= seen.keys():
            seen |= dict.fromkeys(fields, "")
            if len(seen) > MAX_COLUMNS or sum(map(len, seen)) > MAX_CSV_LINE:
                raise _too_large(path)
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


def _collect(path: Path, header: Sequence[str], rows: Iterable[NumberedObject]) -> Sheet:
    """Build a sheet of text cells from numbered rows. A missing field becomes an empty cell."""
    places = _column_places(path, header)
    chunks: dict[str, list[pa.Array]] = {name: [] for name in places}
    lines, remaining = [np.empty(0, np.int64)], iter(rows)
    while batch := list(islice(remaining, BATCH_ROWS)):
        lines.append(np.array([line for line, _ in batch]))
        for name, place in places.items():
            cells = [fields.get(header[place], "") for _, fields in batch]
            chunks[name].append(pa.array(cells, pa.string()))
    columns = {name: pa.chunked_array(parts, pa.string()) for name, parts in chunks.items()}
    return Sheet(path, columns, np.concatenate(lines))
