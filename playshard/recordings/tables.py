"""A recording's tables as Parquet files."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from playshard.errors import PlayshardError
from playshard.files import atomic_file, open_seekable
from playshard.schemas.tables import Frames, Log, Series
from playshard.schemas.time import NEVER, Nanos

FRAMES_SCHEMA = pa.schema({"time_ns": pa.int64(), "video_ns": pa.int64(), "cut": pa.bool_()})
LOG_SCHEMA = pa.schema(
    {"name": pa.string(), "time_ns": pa.int64(), "value": pa.float64(), "confidence": pa.float32()}
)
# Rows that are gathered before they are written: a few megabytes.
GROUP_ROWS = 1 << 16
# A log with more rows than this is read a window of about as many at a time.
WINDOW_ROWS = 1 << 21


def write_frames(path: Path, frames: Frames) -> None:
    write_table(path, pa.table([frames.time, frames.video_time, frames.cut], schema=FRAMES_SCHEMA))


def read_frames(path: Path) -> Frames:
    return Frames(*(column.to_numpy() for column in read_table(path, FRAMES_SCHEMA).columns))


def write_log(path: Path, log: Log | Iterable[Log]) -> None:
    """Write a log, which is given whole or in pieces that follow each other in time."""
    parts = (
        pa.table(
            [pa.repeat(name, len(series)), series.time, series.value, series.confidence],
            schema=LOG_SCHEMA,
        )
        for piece in ([log] if isinstance(log, Mapping) else log)
        for name, series in piece.items()
    )
    write_log_parts(path, parts)


def write_log_parts(path: Path, parts: Iterable[pa.Table]) -> None:
    """Write a log of any length without holding it."""
    with (
        atomic_file(path) as file,
        pq.ParquetWriter(file, LOG_SCHEMA, compression="zstd", write_page_checksum=True) as writer,
    ):
        group, rows = [LOG_SCHEMA.empty_table()], 0
        for part in parts:
            if rows >= GROUP_ROWS:
                writer.write_table(pa.concat_tables(group))
                group, rows = [], 0
            group.append(part)
            rows += len(part)
        writer.write_table(pa.concat_tables(group))


def read_log(path: Path) -> Log:
    return log_of([read_table(path, LOG_SCHEMA)])


def is_long(path: Path) -> bool:
    with open_table(path) as file:
        return bool(file.metadata.num_rows > WINDOW_ROWS)


def read_log_windows(path: Path, first: Nanos = -NEVER, last: Nanos = NEVER) -> Iterator[Log]:
    """Yield the rows from `first` to before `last`, in windows that follow each other in time."""
    with open_table(path) as file:
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        column = file.schema_arrow.get_field_index("time_ns")
        spans = {
            index: (times.min, times.max) if times and times.has_min_max else (-NEVER, NEVER)
            for index, times in enumerate(group.column(column).statistics for group in groups)
        }
        edges, rows = [first], 0
        for index, (_, end) in sorted(spans.items(), key=lambda item: item[1][1]):
            rows += groups[index].num_rows
            if rows >= WINDOW_ROWS // 2 and edges[-1] <= end < last:
                edges, rows = [*edges, end + 1], 0
        for start, stop in pairwise([*edges, last]):
            within = (pc.field("time_ns") >= start) & (pc.field("time_ns") < stop)
            touched = (
                index for index, (low, high) in spans.items() if low < stop and high >= start
            )
            parts = (
                file.read_row_group(index, use_threads=False).filter(within) for index in touched
            )
            yield log_of(part.select(LOG_SCHEMA.names).cast(LOG_SCHEMA) for part in parts)


def log_of(parts: Iterable[pa.Table]) -> Log:
    """Sort rows into one series for each name. Rows of one name and time keep their order."""
    table = pa.concat_tables([LOG_SCHEMA.empty_table(), *parts])
    names = table["name"].combine_chunks().dictionary_encode()
    codes = names.indices.to_numpy()
    time, value, confidence = (column.to_numpy() for column in table.columns[1:])
    log = {}
    for code, name in enumerate(names.dictionary.to_pylist()):
        rows = np.flatnonzero(codes == code)
        rows = rows[np.argsort(time[rows], kind="stable")]
        log[name] = Series(time[rows], value[rows], confidence[rows])
    return log


def write_table(path: Path, table: pa.Table) -> None:
    with atomic_file(path) as file:
        pq.write_table(table, file, compression="zstd", write_page_checksum=True)


def read_table(path: Path, schema: pa.Schema) -> pa.Table:
    with open_table(path) as file:
        return file.read(use_threads=False).select(schema.names).cast(schema)


@contextmanager
def open_table(path: Path) -> Iterator[pq.ParquetFile]:
    """Open a Parquet file, and turn any failure to read it into an error with a remedy."""
    try:
        with (
            open_seekable(path) as raw,
            # Reading ahead leaves a thread of Arrow's with Python's objects. If Python is just
            # ending as the thread lets go of them, the process aborts.
            pq.ParquetFile(raw, page_checksum_verification=True, pre_buffer=False) as file,
        ):
            yield file
    except (OSError, KeyError, pa.ArrowException) as error:
        remedy = "Restore the file from a copy, or make the recording again."
        raise PlayshardError(path, f"the table is missing or damaged ({error})", remedy) from None
