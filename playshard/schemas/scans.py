"""What was measured in a recording's pixels, kept in its `scans` folder so that it is paid once.

Scans go by a video's own clock. They can be deleted: a build makes what is missing. A file's name
has the version of the method, so a release that scans differently does not trust older files.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from platformdirs import user_cache_path

from playshard.files import make_folder
from playshard.schemas.geometry import Box, Size
from playshard.schemas.recording import seat
from playshard.schemas.tables import read_table, write_table
from playshard.schemas.time import MILLISECOND, Nanos, Times

THUMBNAIL = Size(16, 12)

LOOKS_SCHEMA = pa.schema(
    {
        "video_ns": pa.int64(),
        "change": pa.float32(),
        "thumbnail": pa.binary(THUMBNAIL.width * THUMBNAIL.height),
    }
)
FINDS_SCHEMA = pa.schema(
    {
        "text": pa.string(),
        "confidence": pa.float32(),
        "layer": pa.string(),
        "stays": pa.list_(pa.list_(pa.int64(), 6)),
    }
)


@dataclass(frozen=True)
class Looks:
    """One row per frame."""

    video_time: Times
    change: NDArray[np.float32]  # the share of the picture that differs from the frame before
    thumbnail: NDArray[np.uint8]  # [frames, pixels] of full-range luma

    def at(self, video_times: Times) -> "Looks":
        rows = np.searchsorted(self.video_time, video_times - MILLISECOND // 2)
        rows = rows.clip(max=len(self.video_time) - 1)
        return Looks(self.video_time[rows], self.change[rows], self.thumbnail[rows])


class Layer(StrEnum):
    FIXED = "fixed"  # drawn at one place of the screen
    MOVING = "moving"  # drawn over the scene, like a name tag
    SCENERY = "scenery"  # part of the scene, like a billboard


@dataclass(frozen=True)
class Find:
    """One line of text, for as long as it could be followed."""

    text: str
    confidence: float
    layer: Layer
    # Rows of the first and last frame's time and the box's x, y, width and height.
    stays: Sequence[Sequence[int]]

    @property
    def start(self) -> Nanos:
        return self.stays[0][0]

    @property
    def end(self) -> Nanos:
        return self.stays[-1][1]

    @property
    def box(self) -> Box:
        """Where it stayed longest."""
        return Box(*max(self.stays, key=lambda stay: stay[1] - stay[0])[2:])


def looks_path(folder: Path, view: int) -> Path:
    return folder / "scans" / f"{seat(view)}.looks-1.parquet"


def finds_path(folder: Path, view: int, start: Nanos, end: Nanos) -> Path:
    span = f"{start // MILLISECOND}-{end // MILLISECOND}"
    return folder / "scans" / f"{seat(view)}.text-1.{span}.parquet"


def is_made(path: Path) -> bool:
    return path.exists() or _spare(path).exists()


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


def write_looks(path: Path, looks: Looks) -> None:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(looks.thumbnail))]
    pictures = pa.Array.from_buffers(LOOKS_SCHEMA.types[2], len(looks.change), buffers)
    _write(path, pa.table([looks.video_time, looks.change, pictures], schema=LOOKS_SCHEMA))


def read_looks(path: Path) -> Looks:
    times, change, pictures = _read(path, LOOKS_SCHEMA).columns
    pixels = np.frombuffer(pictures.combine_chunks().buffers()[1], np.uint8)
    count = THUMBNAIL.width * THUMBNAIL.height
    return Looks(
        times.to_numpy(), change.to_numpy(), pixels[: len(times) * count].reshape(-1, count)
    )


def write_finds(path: Path, finds: Sequence[Find]) -> None:
    _write(path, pa.Table.from_pylist([asdict(find) for find in finds], FINDS_SCHEMA))


def read_finds(path: Path) -> list[Find]:
    rows = _read(path, FINDS_SCHEMA).to_pylist()
    return [Find(**row | {"layer": Layer(row["layer"])}) for row in rows]
