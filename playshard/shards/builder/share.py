"""One unit's share of a recording: its clips, with their frames' times and their labels."""

import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from playshard.arrays import Floats
from playshard.files import write_atomically
from playshard.schemas.manifest import TableRow
from playshard.schemas.recording import DelaySource
from playshard.schemas.time import SECOND
from playshard.shards.align.cut import Clip
from playshard.shards.builder.plan import Unit
from playshard.shards.builder.select_clips import ClipSelection, select_clips


@dataclass(frozen=True)
class Share:
    clips: list[TableRow]  # those columns of the index that need no picture
    counts: TableRow  # of the whole recording, for its row of the sources table
    examples: dict[str, int]  # for each reason, the time in the first video of a frame left out
    # With a row for each frame of the clips: `times` in each view's video, and the labels.
    arrays: dict[str, NDArray[Any]]

    @classmethod
    def of(cls, unit: Unit) -> "Share":
        """A recording of several units is aligned once, by `prepare`."""
        if unit.parts == 1:
            return next(shares(unit, 1))
        with np.load(io.BytesIO(path_of(unit, unit.part).read_bytes())) as stored:
            arrays = dict(stored)
        clips, counts, examples = json.loads(arrays.pop("facts").tobytes())
        return cls(clips, counts, examples, arrays)


def path_of(unit: Unit, part: int) -> Path:
    return unit.stem.with_name(f"{unit.stem.name}-{part}.npz")


def prepare(unit: Unit) -> None:
    """Store the share of each unit of this one's recording. The first comes last, as a seal."""
    first, *others = shares(unit, unit.parts)
    for part, share in (*enumerate(others, 1), (0, first)):
        facts = json.dumps([share.clips, share.counts, share.examples]).encode()
        arrays: dict[str, Any] = {"facts": np.frombuffer(facts, np.uint8), **share.arrays}
        np.savez(data := io.BytesIO(), **arrays)
        write_atomically(path_of(unit, part), data.getvalue())


def shares(unit: Unit, parts: int) -> Iterator[Share]:
    selection = select_clips(unit.folder, unit.plan, unit.drops)
    steps, count = selection.steps, len(selection.clips)
    times = np.column_stack(
        [table.video_time[steps.frame[:, v]] for v, table in enumerate(steps.frames)]
    )
    counts = {
        "frames": len(steps.frames[0]),
        "repeated": selection.repeated,
        "left_out": dict(selection.left_out),
    }
    examples = {reason: int(times[step, 0]) for reason, step in selection.examples.items()}
    whole: dict[str, NDArray[Any]] = {
        "times": times,
        "actions": steps.actions,
        "confidence": steps.confidence,
        "state": steps.state,
    }
    for part in range(parts):
        clips = selection.clips[count * part // parts : count * (part + 1) // parts]
        rows = _rows(clips)
        yield Share(
            [_row(unit, selection, clip) for clip in clips],
            counts,
            examples,
            {name: array[rows] for name, array in whole.items()},
        )


def _rows(clips: Sequence[Clip]) -> NDArray[np.intp]:
    return np.array(
        [step for clip in clips for step in range(clip.steps.start, clip.steps.stop)], np.intp
    )


def _row(unit: Unit, selection: ClipSelection, clip: Clip) -> TableRow:
    recording, span = unit.folder.recording, clip.steps
    name = unit.plan.pseudonyms.recording(recording.id)
    delays = map(recording.delay_source, range(len(recording.players)))
    return {
        "key": f"{name}_{span.start:08d}",
        "recording": name,
        "start": int(selection.steps.time[span.start]) / SECOND,
        "frames": int(span.stop - span.start),
        "continues": clip.continues,
        "split": unit.split,
        "delay": max(delays, key=list(DelaySource).index).value if recording.channels else None,
        **{score: _mean(values[span]) for score, values in selection.scores.items()},
    }


def _mean(scores: Floats) -> float | None:
    return None if np.isnan(scores).all() else float(np.nanmean(scores))
