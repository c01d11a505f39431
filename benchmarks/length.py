"""A ten-hour log's memory, and the time that the search for duplicates takes."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.measure import FFMPEG, PLAYSHARD, Row, run, scratch
from playshard.analysis.meters.picture import THUMBNAIL
from playshard.curate.copy_search import find_copies
from playshard.curate.fingerprints import fingerprints_of
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.schemas.time import SECOND

HOURS, LOG_RATE, VIDEO_RATE = 10, 1000, 1
# Recordings of ten minutes at 30 frames a second, of which one in ten is a copy.
FRAMES, COPY_EVERY = 18_000, 10


def write_log(path: Path) -> None:
    chance, rows = np.random.default_rng(0), 600 * LOG_RATE
    with path.open("wb") as file:
        for piece in range(HOURS * 6):
            columns = {
                "time": (piece * rows + np.arange(rows)) / LOG_RATE,
                "throttle": chance.integers(0, 100, rows) / 100,
                "steer": chance.integers(-100, 100, rows) / 100,
                "mouse_dx": chance.integers(-9, 10, rows),
                "fire": np.repeat(chance.integers(0, 2, rows // 500), 500),
            }
            pyarrow.csv.write_csv(
                pa.table(columns), file, pyarrow.csv.WriteOptions(include_header=not piece)
            )


def long_log() -> Iterator[Row]:
    with scratch() as folder:
        pattern = f"testsrc2=s=64x48:r={VIDEO_RATE}:d={HOURS * 3600}"
        run([*FFMPEG, "-f", "lavfi", "-i", pattern, "-preset", "ultrafast", folder / "v.mp4"])
        write_log(folder / "v.csv")
        for name, command in {
            "import": ["import", folder / "v.mp4", "-o", folder / "r"],
            "build": ["build", folder / "r", "-o", folder / "set", "--redact", "off"],
        }.items():
            peak = run([*PLAYSHARD, *command]).largest_mb
            what = f"`{name}` of ten hours at 1 kHz, largest process"
            yield Row.within(what, peak / 1000, "GB", 1)


def search_seconds(hours: int) -> float:
    """CPU for the fingerprints of random thumbnails that drift, and for the search."""
    chance, key, prints, spent = np.random.default_rng(0), Pseudonyms(b"key"), [], 0.0
    times = np.arange(FRAMES) * SECOND // 30
    for number in range(hours * 6):
        if number % COPY_EVERY != 1:
            steps = chance.integers(-3, 4, (FRAMES, THUMBNAIL.width * THUMBNAIL.height), np.int8)
            thumbnails = np.abs(np.cumsum(steps, axis=0, dtype=np.int8)).view(np.uint8)
        began = time.process_time()
        prints.append(fingerprints_of(times, thumbnails, key, ""))
        spent += time.process_time() - began
    began = time.process_time()
    assert len(find_copies(prints, 0)) == hours * 6 // COPY_EVERY
    return spent + time.process_time() - began


def rows() -> Iterator[Row]:
    ten, hundred = search_seconds(10), search_seconds(100)
    yield Row(
        "CPU to find the duplicates in 100 hours",
        f"{hundred:.1f} s",
        f"10 hours: {ten:.1f} s",
        hundred / ten,
        "12 or less",
    )
    yield from long_log()


if __name__ == "__main__":
    for row in rows():
        print(row, flush=True)
