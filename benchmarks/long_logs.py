"""The memory of `extract` and `sync` on a short and a long log: python -m benchmarks.long_logs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import PLAYSHARD, Row, run, scratch
from playshard.recordings.folder import log_path
from playshard.recordings.tables import write_log
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.tables import Log, Series
from playshard.schemas.time import MILLISECOND
from tests.support import make_recording

MINUTES = (30, 120)
NAMES = ("left_x", "left_y", "right_x", "right_y")
PROFILE = """size = [64, 48]
marks = []
state.lit = { gauge = "lamp", box = [8, 8, 8, 8], on = "#ffffff", off = "#000000", tolerance = 200 }
"""


def log_of(minutes: int) -> Iterator[Log]:
    """Four axes at 1 kHz."""
    dice = np.random.default_rng(0)
    for minute in range(minutes):
        times = (minute * 60_000 + np.arange(60_000)) * MILLISECOND
        yield {name: Series.of(times, dice.integers(-99, 100, 60_000) / 100) for name in NAMES}


def peaks(minutes: int, folder: Path) -> dict[str, float]:
    channels = [Channel(name=name, kind=Kind.AXIS) for name in NAMES]
    long, short = (make_recording(folder, n, 60 * minutes, 1, channels=channels).path for n in "ab")
    write_log(log_path(long, 0), log_of(minutes))
    (folder / "p.toml").write_text(PROFILE)
    commands = {
        "extract": ["extract", long, "--hud", folder / "p.toml"],
        "sync": ["sync", long, short, "--offset", 1],
    }
    return {n: run([*PLAYSHARD, *c, "-o", folder / n]).largest_mb for n, c in commands.items()}


def rows() -> Iterator[Row]:
    with scratch() as folder:
        short, long = (peaks(minutes, folder / str(minutes)) for minutes in MINUTES)
    for name in long:
        what = f"`{name}` of two hours at 1 kHz, largest process"
        sizes = f"{long[name]:.0f} MB", f"half an hour: {short[name]:.0f} MB"
        yield Row(what, *sizes, long[name] / short[name], "flat")


if __name__ == "__main__":
    print(*rows(), sep="\n")
