"""What was measured in a recording's pixels, kept in its `scans` folder so that it is paid once.

Scans go by a video's own clock. They can be deleted: a build makes what is missing. A file's name
has the version of the method, so a release that scans differently does not trust older files.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
from platformdirs import user_cache_path

from playshard.files import make_folder
from playshard.recordings.tables import read_table, write_table
from playshard.schemas.frame_stats import THUMBNAIL, FrameStats
from playshard.schemas.recording import seat

FRAME_STATS_SCHEMA = pa.schema(
    {
        "video_ns": pa.int64(),
        "change": pa.float32(),
        "thumbnail": pa.binary(THUMBNAIL.width * THUMBNAIL.height),
    }
)


def frame_stats_path(folder: Path, view: int) -> Path:
    return folder / "scans" / f"{seat(view)}.looks-1.parquet"


def is_made(path: Path) -> bool:
    try:
        return path.exists() or _spare(path).exists()
    except OSError:
        return False


def _spare(path: Path) -> Path:
    """Where a scan goes when the recording's disk is full or read-only."""
    return user_cache_path("playshard", appauthor=False) / path.parent.parent.name / path.name


def _write(path: Path, table: pa.Table) -> None:
    try:
        make_folder(path.parent)
        write_table(path, table)
    except OSError:
        if path.parent.parent.name.startswith("."):
            raise  # A recording that is still being made has no name to go by.
        make_folder(_spare(path).parent)
        write_table(_spare(path), table)


def _read(path: Path, schema: pa.Schema) -> pa.Table:
    return read_table(_spare(path) if _spare(path).exists() and not path.exists() else path, schema)


def write_frame_stats(path: Path, stats: FrameStats) -> None:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(stats.thumbnail))]
    pictures = pa.Array.from_buffers(FRAME_STATS_SCHEMA.types[2], len(stats.change), buffers)
    _write(path, pa.table([stats.video_time, stats.change, pictures], schema=FRAME_STATS_SCHEMA))


def read_frame_stats(path: Path) -> FrameStats:
    times, change, pictures = _read(path, FRAME_STATS_SCHEMA).columns
    pixels = np.frombuffer(pictures.combine_chunks().buffers()[1], np.uint8)
    count = THUMBNAIL.width * THUMBNAIL.height
    return FrameStats(
        times.to_numpy(), change.to_numpy(), pixels[: len(times) * count].reshape(-1, count)
    )
