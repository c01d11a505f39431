"""Recording through a real OBS: where labels land, and what a kill of either program leaves.

    python -m benchmarks.obs [minutes]

`minutes` lie between the two rounds of presses.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import Row, scratch
from tests.capture.record import obs_trials
from tests.capture.record.lamps import judged
from tests.capture.record.obs_stage import isolated

PRESSES, KILLS = 300, 10


def rows(minutes: float = 10) -> Iterator[Row]:
    os.environ.setdefault("PLAYSHARD_KEY", "benchmark")
    with scratch() as folder:
        path = isolated(obs_trials.lamps, folder, PRESSES, [0, minutes * 60])
        yield from alignment(Path(path), folder, minutes)
    for victim in ("playshard", "OBS"):
        with scratch() as folder:
            yield kills(folder, victim)


def alignment(recording: Path, folder: Path, minutes: float) -> Iterator[Row]:
    """One recording and one measured delay serve both rounds."""
    result = judged(recording, folder, 2 * PRESSES)
    late = result.steps > (result.steps.min() + result.steps.max()) / 2
    for when, chosen in (("at the start", ~late), (f"after {minutes:g} min", late)):
        errors = result.errors[chosen]
        exact, near = np.mean(errors == 0), np.mean(abs(errors) <= 1)
        ours = f"{exact:.1%} exact, {near:.1%} within a frame, {PRESSES - len(errors)} lost"
        yield Row(f"{PRESSES} presses through OBS, {when}", ours, "", exact, "≥ 0.95")


def kills(folder: Path, victim: str) -> Row:
    """While it records, and as many again while OBS is being set up. Any fault raises."""
    seed = np.random.default_rng().integers(1 << 32).item()
    losses = isolated(obs_trials.kills, folder, victim, KILLS, seed)
    obs_trials.build_each(folder)
    isolated(obs_trials.early_kills, folder / "early", victim, KILLS, seed)
    what = f"{KILLS} SIGKILLs of {victim}: all built, OBS as it was"
    return Row(what, f"at most {max(losses):.2f} s lost", "", max(losses), "≤ 1")


if __name__ == "__main__":
    for row in rows(*map(float, sys.argv[1:])):
        print(row, flush=True)
