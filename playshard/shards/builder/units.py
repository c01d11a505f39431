"""Dividing a recording's clips into units, which workers render independently of each other."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from playshard.analysis.table import Analysis, MeasuringJob
from playshard.arrays import Floats, Times
from playshard.files import write_atomically
from playshard.privacy.redact import PaintRules
from playshard.recordings.entry import Entry, ViewArea
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.manifest import TableRow
from playshard.schemas.profile import Profile
from playshard.schemas.reasons import Reason
from playshard.schemas.recording import DelaySource
from playshard.schemas.span import Span
from playshard.schemas.time import SECOND, Nanos
from playshard.shards.align.cut import Clip
from playshard.shards.builder.cameras import framed_cameras
from playshard.shards.builder.contents import EarlierClips
from playshard.shards.builder.cutting import ClipSelection, select_clips
from playshard.shards.builder.framing import Framing
from playshard.shards.builder.plan import Change, Plan, drops_digest
from playshard.shards.builder.pointers import framed_pointers

# Source frames per unit: enough that decoding from the keyframe before its start costs little, and
# few enough that one long recording keeps all cores busy to the end.
UNIT_FRAMES = 3000


@dataclass(frozen=True)
class Unit:
    """One share of a recording's clips. Units are independent and can be repeated safely."""

    plan: Plan
    entry: Entry
    drops: tuple[Span, ...]
    split: str
    part: int
    parts: int
    stem: Path  # begins the names of the files of all the recording's units
    earlier: Mapping[str, TableRow]  # the recording's stored clips, by the digest of their inputs

    @property
    def subject(self) -> Path:
        return self.entry.path

    @cached_property
    def folder(self) -> RecordingFolder:
        return self.entry.open()

    @property
    def piece(self) -> Path:
        """Where its clips go, until they are packed into shards."""
        return self.stem.with_name(f"{self.stem.name}-{self.part}.clips")

    def clips_file(self, part: int) -> Path:
        """Return where `cut_ahead` stores the clips of one of the recording's units."""
        return self.stem.with_name(f"{self.stem.name}-{part}.npz")

    def framing(self, view: int) -> Framing:
        area = ViewArea.of(self.folder.recording.views[view])
        return Framing.of(area, self.plan.recipe, self.plan.shape.size)

    @property
    def profile(self) -> Profile | None:
        return self.plan.profile(self.entry.game)

    def paint_rules(self, view: int) -> PaintRules:
        return PaintRules.of(self.folder, view, self.plan.recipe, self.profile)


@dataclass(frozen=True)
class UnitClips:
    """The clips that one unit is to encode: all about them but their pictures."""

    rows: list[TableRow]  # those columns of the index that need no picture
    counts: TableRow  # of the whole recording, for its row of the sources table
    examples: dict[str, Nanos]  # by reason, the time in the first video of a frame left out
    # With a row for each frame of the clips: `times` in each view's video, whether each view
    # shows an `unseen` screen, the labels, and for a pointer the `cursors` to draw.
    arrays: dict[str, NDArray[Any]]

    @classmethod
    def of(cls, unit: Unit) -> "UnitClips":
        """Load what `cut_ahead` stored for the unit, or else cut its recording now."""
        if unit.parts == 1 and not unit.clips_file(0).exists():
            return cut_recording(unit, 1)[0]
        with np.load(io.BytesIO(unit.clips_file(unit.part).read_bytes())) as stored:
            arrays = dict(stored)
        rows, counts, examples = json.loads(arrays.pop("facts").tobytes())
        return cls(rows, counts, examples, arrays)

    def store(self, path: Path) -> None:
        facts = json.dumps([self.rows, self.counts, self.examples]).encode()
        arrays: dict[str, Any] = {"facts": np.frombuffer(facts, np.uint8), **self.arrays}
        np.savez(data := io.BytesIO(), **arrays)
        write_atomically(path, data.getvalue())

    def each(self) -> Iterator[tuple[TableRow, dict[str, NDArray[Any]]]]:
        """Yield each clip's row with its part of the arrays."""
        first = 0
        for row in self.rows:
            yield (
                row,
                {name: one[first : first + row["frames"]] for name, one in self.arrays.items()},
            )
            first += row["frames"]

    def only(self, wanted: Sequence[bool]) -> "UnitClips":
        """Return the clips that are flagged."""
        frames = np.repeat(np.array(wanted, bool), [row["frames"] for row in self.rows])
        arrays = {name: array[frames] for name, array in self.arrays.items()}
        return replace(self, rows=list(compress(self.rows, wanted)), arrays=arrays)

    def decoded_times(self, view: int) -> Times:
        """Return the rising times of the frames that the clips and examples show of one view."""
        examples = np.array([] if view else list(self.examples.values()), np.int64)
        return np.union1d(self.arrays["times"][:, view], examples)


def units_of(
    changes: Iterable[Change], plan: Plan, work: Path, earlier: EarlierClips
) -> Iterator[Unit]:
    """Yield the units of all recordings that are to be encoded. Their files go into `work`."""
    for change in (change for change in changes if change.needs_encoding):
        entry, trace = change.entry, change.trace
        assert entry and trace
        parts, split = ceil(entry.frames * entry.form.views / UNIT_FRAMES), trace.split or ""
        inputs = f"{plan.fingerprint(entry)} {drops_digest(trace.drops)} {split} {parts}"
        inputs += plan.profile_digest(entry.game) or ""
        stem, own = (
            work / plan.pseudonyms.digest("unit clips", inputs),
            earlier.of(change.recording),
        )
        for part in range(parts):
            yield Unit(plan, entry, trace.drops, split, part, parts, stem, own)


def cut_ahead(unit: Unit) -> list[MeasuringJob]:
    """Cut a unit's whole recording once, and store the clips of each of its units.

    Returns the jobs that search those of the frames for names which the table still lacks.
    """
    units = cut_recording(unit, unit.parts)
    for part, clips in enumerate(units):
        clips.store(unit.clips_file(part))
    jobs = []
    for view in range(unit.entry.form.views):
        if unit.paint_rules(view).scan:
            times = np.unique(np.concatenate([clips.decoded_times(view) for clips in units]))
            jobs += Analysis(unit.folder, view).jobs(unit.framing(view).name_search.meters, times)
    return jobs


def cut_recording(unit: Unit, parts: int) -> list[UnitClips]:
    """Cut a unit's whole recording into clips, and divide those evenly into this many parts."""
    plan = unit.plan
    selection = select_clips(
        unit.folder, plan.recipe, plan.shape, unit.drops, plan.custom_filters, unit.profile
    )
    steps, count = selection.steps, len(selection.clips)
    times = np.column_stack(
        [table.video_time[steps.frame[:, v]] for v, table in enumerate(steps.frames)]
    )
    screens = selection.screens
    unseen = screens.unseen if screens else np.zeros(times.shape, bool)
    counts = {
        "frames": len(steps.frames[0]),
        "repeated": selection.repeated,
        "unseen": int(np.delete(unseen.any(axis=1), selection.lost.get(Reason.TYPING, [])).sum()),
        "left_out": dict(selection.left_out),
    }
    whole: dict[str, NDArray[Any]] = {
        "times": times,
        "unseen": unseen,
        "actions": steps.actions,
        "confidence": steps.confidence,
        "state": steps.state,
    }
    framings = [unit.framing(view) for view in range(len(steps.frames))]
    whole |= framed_pointers(steps, unit.folder.recording, plan.shape, framings)
    if plan.shape.camera:
        whole |= framed_cameras(unit.folder, steps, framings)
    shares = [selection.clips[count * n // parts : count * (n + 1) // parts] for n in range(parts)]
    # An example goes to the unit that decodes the frames just before it.
    examples: list[dict[str, Nanos]] = [{} for _ in shares]
    for reason, step in selection.examples.items():
        begun = [n for n, clips in enumerate(shares) if clips and clips[0].steps.start < step]
        examples[max(begun, default=0)][reason] = int(times[step, 0])
    return [
        UnitClips(
            [_index_row(unit, selection, clip) for clip in clips],
            counts,
            own_examples,
            {name: array[_steps_of(clips)] for name, array in whole.items()},
        )
        for clips, own_examples in zip(shares, examples, strict=True)
    ]


def _steps_of(clips: Sequence[Clip]) -> NDArray[np.intp]:
    return np.array(
        [step for clip in clips for step in range(clip.steps.start, clip.steps.stop)], np.intp
    )


def _index_row(unit: Unit, selection: ClipSelection, clip: Clip) -> TableRow:
    recording, span = unit.folder.recording, clip.steps
    name = unit.plan.pseudonyms.recording(recording.id)
    delays = map(recording.delay_source, range(len(recording.players)))
    screens, lengths = selection.screens.runs(span) if selection.screens else (None, None)
    return {
        "key": f"{name}_{span.start:08d}",
        "recording": name,
        "start": int(selection.steps.time[span.start]) / SECOND,
        "frames": int(span.stop - span.start),
        "fps": selection.steps.fps,
        "inserted": np.flatnonzero(selection.steps.inserted[span]).tolist(),
        "continues": clip.continues,
        "split": unit.split,
        "delay": max(delays, key=list(DelaySource).index).value if recording.channels else None,
        "screens": screens,
        "screen_frames": lengths,
        **{score: _mean(values[span]) for score, values in selection.scores.items()},
    }


def _mean(scores: Floats) -> float | None:
    return None if np.isnan(scores).all() else float(np.nanmean(scores))
