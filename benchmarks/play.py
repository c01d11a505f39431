"""Delays and "not playing" on footage with known answers.

    python -m benchmarks.play [RECORDING [SPANS.csv]]

A copy of the recording is built with each shift of its log, with default settings but for `redact`.
"""

import csv
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import playshard
from benchmarks.measure import FOOTAGE, scratch
from playshard.recordings.folder import RecordingFolder, log_path
from playshard.recordings.tables import write_log
from playshard.schemas.recording import Player
from playshard.schemas.tables import Series
from playshard.schemas.time import MILLISECOND, SECOND

SHIFTS_MS = (0, -110, 70, -600)


def shifted_copy(recording: Path, target: Path, milliseconds: float) -> Path:
    """As if it was imported with a log whose clock ran that much later, with no delay stored."""
    folder = RecordingFolder.open(Path(shutil.copytree(recording, target)))
    shift = round(milliseconds * MILLISECOND)
    log = {name: Series(s.time + shift, s.value, s.confidence) for name, s in folder.log(0).items()}
    write_log(log_path(target, 0), log)
    imported = folder.recording.replace(source="import", players=[Player()], people=True)
    return folder.update(imported).path


def kept_frames(recording: Path, dataset: Path) -> np.ndarray:
    frames = RecordingFolder.open(recording).frames(0)
    seconds, kept = (frames.time - frames.time[0]) / SECOND, np.zeros(len(frames), bool)
    for clip in playshard.load(dataset):
        start, count, fps = (clip["json"][name] for name in ("start", "frames", "fps"))
        kept |= (seconds > start - 0.5 / fps) & (seconds < start + (count - 0.5) / fps)
    return kept


def kept_by_span(recording: Path, dataset: Path, spans: Path) -> dict[str, float]:
    times = RecordingFolder.open(recording).frames(0).time
    seconds, kept = (times - times[0]) / SECOND, kept_frames(recording, dataset)
    kinds: dict[str, np.ndarray] = {}
    with spans.open() as file:
        for row in csv.DictReader(file):
            inside = (seconds >= float(row["start"])) & (seconds < float(row["end"]))
            kinds[row["what"]] = kinds.get(row["what"], False) | inside
    kinds["play"] = ~np.any(list(kinds.values()), axis=0)
    return {kind: float(kept[inside].mean()) for kind, inside in kinds.items()}


def lines(recording: Path, spans: Path | None) -> Iterator[str]:
    for shift in SHIFTS_MS:
        with scratch() as folder:
            copy = shifted_copy(recording, folder / "r", shift)
            built = playshard.build(
                copy, folder / "set", profiles="none", redact="off", size="64x48", workers=0
            )
            (delay,) = playshard.info(copy)["delay_ms"]
            shares = kept_by_span(copy, folder / "set", spans) if spans else {}
        found = "unknown" if delay is None else f"{delay + shift:.1f} ms"
        kept = "".join(f", {kind} {share:.1%}" for kind, share in shares.items())
        yield f"log moved by {shift} ms: delay less the shift {found}{kept}; {built.left_out}"


if __name__ == "__main__":
    shooter = FOOTAGE / "shooter"
    given = [*map(Path, sys.argv[1:]), None]
    paths = given[:2] if given[0] else [*(shooter / "live").iterdir(), shooter / "live.spans.csv"]
    print(*lines(*paths), sep="\n")
