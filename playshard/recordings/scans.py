"""What was measured in a recording's pixels, kept in its `scans` folder so that it is paid once.

Scans go by a video's own clock. They can be deleted: a build makes what is missing. A file's name
has the version of the method, so a release that scans differently does not trust older files.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
from platformdirs import user_cache_path

from playshard.arrays import Pixels
from playshard.files import make_folder
from playshard.recordings.tables import read_table, write_table
from playshard.schemas.frame_stats import THUMBNAIL, FrameStats
from playshard.schemas.recording import seat
from playshard.schemas.scene import TEXT_GRID, Scene

FRAME_STATS_SCHEMA = pa.schema(
    {
        "video_ns": pa.int64(),
        "change": pa.float32(),
        "thumbnail": pa.binary(THUMBNAIL.width * THUMBNAIL.height),
    }
)


SCENE_SCHEMA = pa.schema(
    {
        "video_ns": pa.int64(),
        **dict.fromkeys(("right", "down", "growth", "likeness"), pa.float32()),
        "looked": pa.bool_(),
        "text": pa.binary(TEXT_GRID.width * TEXT_GRID.height // 8),
    }
)


def scene_path(folder: Path, view: int) -> Path:
    return folder / "scans" / f"{seat(view)}.scene-2.parquet"


def delay_fit_path(folder: Path, player: int) -> Path:
    return folder / "scans" / f"{seat(player)}.delay-1.parquet"


def bars_path(folder: Path, view: int) -> Path:
    return folder / "scans" / f"{seat(view)}.bars-1.parquet"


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


def write_scan(path: Path, table: pa.Table) -> None:
    try:
        make_folder(path.parent)
        write_table(path, table)
    except OSError:
        if path.parent.parent.name.startswith("."):
            raise  # A recording that is still being made has no name to go by.
        make_folder(_spare(path).parent)
        write_table(_spare(path), table)


def read_scan(path: Path, schema: pa.Schema) -> pa.Table:
    return read_table(_spare(path) if _spare(path).exists() and not path.exists() else path, schema)


def write_frame_stats(path: Path, stats: FrameStats) -> None:
    columns = [stats.video_time, stats.change, _as_column(stats.thumbnail)]
    write_scan(path, pa.table(columns, schema=FRAME_STATS_SCHEMA))


def read_frame_stats(path: Path) -> FrameStats:
    times, change, pictures = read_scan(path, FRAME_STATS_SCHEMA).columns
    return FrameStats(times.to_numpy(), change.to_numpy(), _as_bytes(pictures))


def write_scene(path: Path, scene: Scene) -> None:
    numbers = [*scene.motion.T, scene.likeness]
    columns = [scene.video_time, *numbers, scene.looked, _as_column(scene.text)]
    write_scan(path, pa.table(columns, schema=SCENE_SCHEMA))


def read_scene(path: Path) -> Scene:
    *plain, text = read_scan(path, SCENE_SCHEMA).columns
    times, *motion, likeness, looked = (column.to_numpy() for column in plain)
    return Scene(times, np.column_stack(motion), likeness, looked, _as_bytes(text))


def _as_column(rows: Pixels) -> pa.Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(rows))]
    return pa.Array.from_buffers(pa.binary(rows.shape[1]), len(rows), buffers)


def _as_bytes(column: pa.ChunkedArray) -> Pixels:
    data, width = column.combine_chunks().buffers()[1], column.type.byte_width
    return np.frombuffer(data, np.uint8)[: len(column) * width].reshape(-1, width)
