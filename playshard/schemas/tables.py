"""A recording's tables: when each frame was shown, and what each player did."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import ArrayLike, NDArray

from playshard.errors import PlayshardError
from playshard.files import atomic_file
from playshard.schemas.time import Times

FRAMES_SCHEMA = pa.schema({"time_ns": pa.int64(), "video_ns": pa.int64(), "cut": pa.bool_()})
LOG_SCHEMA = pa.schema(
    {"name": pa.string(), "time_ns": pa.int64(), "value": pa.float64(), "confidence": pa.float32()}
)

# Rows that are gathered before they are written: a few megabytes.
GROUP_ROWS = 1 << 16


@dataclass(frozen=True)
class Frames:
    """One row per frame of a view, in rising order."""

    time: Times  # on the recording's clock, which all its views and logs share
    video_time: Times  # the same frames as `media.reader.Video` times them
    cut: NDArray[np.bool_]  # play was interrupted just before this frame

    @classmethod
    def unbroken(cls, times: ArrayLike) -> "Frames":
        """The frames of a video whose own clock is the recording's."""
        time = np.asarray(times, np.int64)
        return cls(time, time, np.zeros(len(time), bool))

    def __len__(self) -> int:
        return len(self.time)


@dataclass(frozen=True)
class Series:
    """One channel or state value over time, on the recording's clock.

    A value holds until the next row. NaN is unknown, and so is all before the first row.
    In a delta channel a row is a movement, and it says that nothing moved until the next row.
    """

    time: Times  # never falling; of rows with one time the last holds
    value: NDArray[np.float64]
    confidence: NDArray[np.float32]

    @classmethod
    def of(cls, times: ArrayLike, values: ArrayLike, confidence: ArrayLike = 1.0) -> "Series":
        time = np.asarray(times, np.int64)
        trust = np.broadcast_to(np.asarray(confidence, np.float32), time.shape)
        return cls(time, np.asarray(values, np.float64), trust)

    def __len__(self) -> int:
        return len(self.time)

    def at(self, times: Times) -> NDArray[np.float64]:
        """The value that held at each of `times`."""
        return np.append(np.nan, self.value)[np.searchsorted(self.time, times, "right")]


Log: TypeAlias = Mapping[str, Series]

NO_ROWS = Series.of([], [])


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
