"""Turn one recording that has been cut into rows of the viewer's list."""

from collections.abc import Iterator

import numpy as np

from playshard.review.as_built import CutRecording
from playshard.review.view.rules import evidence, keep_command
from playshard.runs import runs_of
from playshard.schemas.manifest import TableRow
from playshard.schemas.recording import DelaySource
from playshard.schemas.time import SECOND

# What is left out may last for hours. It is listed in pieces whose labels a page takes at once.
LONGEST_STRETCH = 4096


def rows_of(cut: CutRecording, pseudonym: str, reason: str | None) -> Iterator[TableRow]:
    """Yield a row for each clip and each left-out stretch, so that every step is in one row.

    With a `reason`, the whole recording is left out for that reason.
    """
    recording, times = cut.folder.recording, cut.steps.time
    delays = map(recording.delay_source, range(len(recording.players)))
    delay = max(delays, key=list(DelaySource).index).value if recording.channels else None
    for first, stop, why in _stretches(cut, reason):
        steps = slice(first, stop)
        scores = {name: values[steps] for name, values in cut.scores.items()}
        yield {
            "key": f"{pseudonym}_{first:08d}",  # as in a dataset
            "start": int(times[first]) / SECOND,
            "stop": int(times[stop - 1]) / SECOND + 1 / cut.steps.fps,
            "frames": stop - first,
            "reason": why,
            "note": why and evidence(cut, steps, why),
            "keep": why and keep_command(cut, steps, why),
            "delay": delay,
            "labels": recording.labels and recording.labels.value,
            **{n: float(np.nanmean(own)) for n, own in scores.items() if not np.isnan(own).all()},
        }


def _stretches(cut: CutRecording, reason: str | None) -> Iterator[tuple[int, int, str | None]]:
    """Yield (first step, stop, reason) for each left-out stretch, and with None for each clip."""
    count = len(cut.steps.time)
    for clip in () if reason else cut.clips:
        yield int(clip.start), int(clip.stop), None
    for why, steps in ({reason: np.arange(count)} if reason else cut.lost).items():
        flags = np.zeros(count, bool)
        flags[steps] = True
        for first, stop in runs_of(flags).tolist():
            for start in range(first, stop, LONGEST_STRETCH):
                yield start, min(start + LONGEST_STRETCH, stop), why
