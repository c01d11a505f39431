"""Timing whole commands, and the footage that they are timed on."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

PLAYSHARD = [sys.executable, "-m", "playshard"]
FFMPEG = ["ffmpeg", "-v", "error", "-nostdin", "-y"]
FOOTAGE = Path(__file__).parent.parent.parent / "shared" / "footage"
RACING = FOOTAGE / "racing"


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float  # resident, summed over the command's processes
    largest_mb: float  # of any one of them


@dataclass(frozen=True)
class Row:
    """One measurement. Its target is printed, and is no part of the manual."""

    what: str
    ours: str
    peer: str
    ratio: float
    target: str

    @classmethod
    def of_times(
        cls, what: str, ours: Cost, name: str, peer: Cost, most: float | None = None
    ) -> "Row":
        times = f"{ours.seconds:.1f} s", f"{name}: {peer.seconds:.1f} s"
        return cls(what, *times, ours.seconds / peer.seconds, f"{most} or less" if most else "")

    @classmethod
    def of_memory(cls, what: str, long: Cost, short: Cost) -> "Row":
        peaks = f"{long.peak_mb:.0f} MB", f"one minute: {short.peak_mb:.0f} MB"
        ratio = long.peak_mb / short.peak_mb
        return cls(f"{what}, peak memory on ten minutes", *peaks, ratio, "flat, under 1 GB")

    @classmethod
    def within(cls, what: str, value: float, unit: str, most: float) -> "Row":
        """For what has no peer."""
        return cls(what, f"{value:.3g} {unit}", "", value / most, f"{most:g} {unit} or less")

    @property
    def cells(self) -> str:
        ratio = f"{self.ratio:.2f}" if self.peer else ""
        return f"| {self.what} | {self.ours} | {self.peer} | {ratio} |"

    def __str__(self) -> str:
        return f"{self.cells} target: {self.target}" if self.target else self.cells


def run(command: Sequence[object]) -> Cost:
    environment = {"PLAYSHARD_KEY": "benchmark", **os.environ}
    before, start, peak, largest = os.times(), time.perf_counter(), 0, 0
    process = psutil.Popen([*map(str, command)], stdout=subprocess.DEVNULL, env=environment)
    while True:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            sizes = [member.memory_info().rss for member in family]
            peak, largest = max(peak, sum(sizes)), max(largest, *sizes)
        with suppress(psutil.TimeoutExpired):
            status = process.wait(0.25)
            break
    seconds, after = time.perf_counter() - start, os.times()
    if status:
        raise SystemExit(f"{command} ended with status {status}")
    cpu = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    return Cost(seconds, cpu, peak / 1e6, largest / 1e6)


def best_of(command: Callable[[int], Sequence[object]]) -> Cost:
    """The faster of two runs. `command` gets the run's number, to write somewhere new."""
    return min((run(command(number)) for number in range(2)), key=lambda cost: cost.seconds)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="playshard-bench-") as folder:
        yield Path(folder)


def racing_footage(folder: Path, minutes: float) -> Path:
    """The racing clips end to end, as often as it takes, without encoding them again."""
    playlist, video = folder / "playlist.txt", folder / f"racing-{minutes:g}.mp4"
    clips = sorted(RACING.resolve().glob("*.mp4"))
    if not clips:
        raise SystemExit(f"{RACING} is absent")
    playlist.write_text("".join(f"file '{clip}'\n" for clip in clips * int(minutes + 1)))
    concat = ["-f", "concat", "-safe", 0, "-i", playlist]
    run([*FFMPEG, *concat, "-t", minutes * 60, "-c", "copy", video])
    return video
