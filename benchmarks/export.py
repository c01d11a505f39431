"""The CPU and memory of exports that copy video, beside the build of their dataset.

The footage is random play of Freedoom at 320x240. An engine's play needs no filters and no search
for names, so no other build of this size is cheaper.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import PLAYSHARD, Cost, Row, run, scratch

FRAMES_A_MINUTE = 35 * 60
EXPORTS = ("lerobot", "mira", "clips", "clips --frames 77")
TARGETS = dict.fromkeys(("lerobot", "mira"), "0.2 or less")


def measured(folder: Path, minutes: int) -> tuple[Cost, dict[str, Cost]]:
    recordings, dataset = folder / "recordings", folder / "dataset"
    play = ["vizdoom:freedoom2", "--repeat", 1, "--frames", minutes * FRAMES_A_MINUTE]
    run([*PLAYSHARD, "generate", *play, "-o", recordings])
    build = run([*PLAYSHARD, "build", recordings, "-o", dataset])
    export = [*PLAYSHARD, "export", dataset, "--to"]
    return build, {to: run([*export, *to.split(), "-o", folder / to]) for to in EXPORTS}


def rows() -> Iterator[Row]:
    with scratch() as folder:
        (build, long), (_, short) = (measured(folder / str(n), n) for n in (10, 1))
    for to, cost in long.items():
        times = f"{cost.cpu_seconds:.1f} s", f"its build: {build.cpu_seconds:.1f} s"
        what = f"CPU of `export --to {to}`, ten minutes of Freedoom"
        yield Row(what, *times, cost.cpu_seconds / build.cpu_seconds, TARGETS.get(to, ""))
    for to in TARGETS:
        peaks = f"{long[to].largest_mb:.0f} MB", f"one minute: {short[to].largest_mb:.0f} MB"
        ratio = long[to].largest_mb / short[to].largest_mb
        yield Row(f"`export --to {to}`, largest process on ten minutes", *peaks, ratio, "flat")
