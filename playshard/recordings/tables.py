"""A recording's tables as Parquet files."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from playshard.errors import PlayshardError
from playshard.files import atomic_file
from playshard.schemas.tables import Frames, Log, Series

FRAMES_SCHEMA = pa.schema({"time_ns": pa.int64(), "video_ns": pa.int64(), "cut": pa.bool_()})
LOG_SCHEMA = pa.schema(
    {"name": pa.string(), "time_ns": pa.int64(), "value": pa.float64(), "confidence": pa.float32()}
)
# Rows that are gathered before they are written: a few megabytes.
GROUP_ROWS = 1 << 16


def write_frames(path: Path, frames: Frames) -> None:
    write_table(path, pa.table([frames.time, frames.video_time, frames.cut], schema=FRAMES_SCHEMA))


def read_frames(path: Path) -> Frames:
    return Frames(*(column.to_numpy() for column in read_table(path, FRAMES_SCHEMA).columns))


def write_log(path: Path, log: Log) -> None:
    parts = [
        pa.table(
            [pa.repeat(name, len(series)), series.time, series.value, series.confidence],
            schema=LOG_SCHEMA,
        )
        for name, series in log.items()
    ]
    write_table(path, pa.concat_tables([LOG_SCHEMA.empty_table(), *parts]))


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


def log_of(parts: Iterable[pa.Table]) -> Log:
    """Rows may come in any order; those of one name and time keep theirs."""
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
    try:
        with pq.ParquetFile(
            pa.BufferReader(path.read_bytes()), page_checksum_verification=True
        ) as file:
            return file.read(use_threads=False).select(schema.names).cast(schema)
    except (OSError, KeyError, pa.ArrowException) as error:
        remedy = "Restore the file from a copy, or make the recording again."
        raise PlayshardError(path, f"the table is missing or damaged ({error})", remedy) from None
