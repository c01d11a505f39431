"""One unit of a build: paint and encode a share of one recording's clips."""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from itertools import islice, repeat
from pathlib import Path

import numpy as np

from playshard.arrays import Floats, Times
from playshard.curate.privacy.redact import Rules, redacted, redaction_of
from playshard.curate.splits import split_of
from playshard.files import atomic_file, write_atomically
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.schemas.geometry import Box, Placement
from playshard.schemas.manifest import TableRow
from playshard.schemas.recording import DelaySource, Recording
from playshard.schemas.time import SECOND
from playshard.shards import members
from playshard.shards.align.cut import Clip
from playshard.shards.build.plan import Unit
from playshard.shards.build.select_clips import ClipSelection, select_clips
from playshard.shards.masks import box_array, painted_shares

# A frame, and its painted boxes in the dataset's pixels.
Painted = tuple[Picture, list[Box]]


@dataclass(frozen=True)
class Done:
    """A unit's result."""

    clips: list[TableRow]  # index rows, with offsets into the unit's piece
    source: TableRow  # the recording's row of the sources table, the same from each of its units
    examples: dict[str, int]  # for each reason, the time in the first video of a frame left out

    @classmethod
    def find(cls, unit: Unit) -> "Done | None":
        """What an interrupted build already finished."""
        receipt = _receipt(unit)
        if not (receipt.exists() and unit.piece.exists()):
            return None
        done = cls(**json.loads(receipt.read_bytes()))
        whole = unit.piece.stat().st_size == sum(row["size"] for row in done.clips)
        return done if whole else None


def count_unit(unit: Unit) -> Done:
    """What the unit's whole recording would give, without encoding anything."""
    selection = select_clips(unit.folder, unit.plan, unit.drops)
    delay = _delay(unit.folder.recording)
    clips = [{"frames": c.steps.stop - c.steps.start, "delay": delay} for c in selection.clips]
    return Done(clips, _source(unit, selection), {})


def run_unit(unit: Unit) -> Done:
    selection = _selected(_Recording(unit.stem, unit))
    count, steps = len(selection.clips), selection.steps
    share = selection.clips[count * unit.part // unit.parts : count * (unit.part + 1) // unit.parts]
    times = [table.video_time[steps.frame[:, view]] for view, table in enumerate(steps.frames)]
    views = [_pictures(unit, view, share, times[view]) for view in range(len(times))]
    rows = []
    with atomic_file(unit.piece) as piece:
        for clip in share:
            row, data = _encode(unit, selection, clip, views)
            rows.append(
                row | {"offset": piece.tell(), "size": len(data), "crc32": zlib.crc32(data)}
            )
            piece.write(data)
    examples = {reason: int(times[0][step]) for reason, step in selection.examples.items()}
    done = Done(rows, _source(unit, selection), examples)
    write_atomically(_receipt(unit), json.dumps(asdict(done)).encode())
    return done


@dataclass(frozen=True)
class _Recording:
    """Equal for all units of one recording in one build."""

    key: Path
    unit: Unit = field(compare=False)


@lru_cache(1)  # A worker mostly gets one recording's units in a row.
def _selected(recording: _Recording) -> ClipSelection:
    return select_clips(recording.unit.folder, recording.unit.plan, recording.unit.drops)


def _receipt(unit: Unit) -> Path:
    return unit.piece.with_suffix(".json")


def _source(unit: Unit, selection: ClipSelection) -> TableRow:
    recording, pseudonyms = unit.folder.recording, unit.plan.pseudonyms
    return {
        "recording": pseudonyms.recording(recording.id),
        "fingerprint": unit.plan.fingerprint(unit.entry),
        "players": pseudonyms.players(recording),
        "frames": len(selection.steps.frames[0]),
        "repeated": selection.repeated,
        "left_out": dict(selection.left_out),
        "people": recording.people,
        "kept_boxes": [
            [view, *box]
            for view in range(len(recording.views))
            for box in _in_output(unit, view, Rules.of(recording, view, unit.plan.recipe).keep)
        ],
    }


def _mean(scores: Floats) -> float | None:
    return None if np.isnan(scores).all() else float(np.nanmean(scores))


def _delay(recording: Recording) -> str:
    sources = map(recording.delay_source, range(len(recording.players)))
    return max(sources, key=list(DelaySource).index).value


def _in_output(unit: Unit, view: int, boxes: Sequence[Box]) -> list[Box]:
    source, output = unit.folder.recording.views[view].size, unit.plan.shape.size
    scaling = Placement.scaling(source, output)
    return [scaling.cover(box).within(output) for box in boxes]


def _pictures(unit: Unit, view: int, clips: list[Clip], times: Times) -> Iterator[Painted]:
    """The frames of all the clips in turn, from one pass through the video."""
    wanted = np.concatenate([times[clip.steps] for clip in clips])
    distinct, repeats = np.unique(wanted, return_counts=True)
    frames = zip(distinct.tolist(), Video(unit.folder.video(view)).at(distinct), strict=True)
    rules = Rules.of(unit.folder.recording, view, unit.plan.recipe)
    painted = redacted(frames, rules, unit.plan.shape.size)
    for (picture, boxes), count in zip(painted, repeats.tolist(), strict=True):
        yield from repeat((picture, _in_output(unit, view, boxes)), count)


def _noting_boxes(frames: Iterable[Painted], noted: list[list[Box]]) -> Iterator[Picture]:
    for picture, boxes in frames:
        noted.append(boxes)
        yield picture


def _encode(
    unit: Unit, selection: ClipSelection, clip: Clip, views: list[Iterator[Painted]]
) -> tuple[TableRow, bytes]:
    plan, recording, steps, span = unit.plan, unit.folder.recording, selection.steps, clip.steps
    count = span.stop - span.start
    facts = {
        "game": recording.game,
        "map": recording.map,
        "recording": plan.pseudonyms.recording(recording.id),
        "players": plan.pseudonyms.players(recording),
        "source": recording.source,
        "start": int(steps.time[span.start]) / SECOND,
        "frames": count,
    }
    channels = [channel.name for channel in plan.shape.channels]
    described = facts | {"fps": plan.shape.fps, "channels": channels, "state": plan.shape.state}
    noted: list[list[list[Box]]] = [[] for _ in views]
    content = [
        members.encode_view(_noting_boxes(islice(view, count), boxes), plan.shape, plan.recipe)
        for view, boxes in zip(views, noted, strict=True)
    ]
    labels = [steps.actions, steps.confidence, *([steps.state] if plan.shape.state else [])]
    boxes = box_array(noted)
    content += [members.encode_array(array[span]) for array in labels]
    content.append(members.encode_array(boxes))
    content.append(json.dumps(described).encode())
    key = f"{facts['recording']}_{span.start:08d}"
    names = members.member_names(plan.shape, plan.recipe.codec)
    painted = painted_shares(boxes, plan.shape.size)
    row = facts | {
        "key": key,
        "continues": clip.continues,
        "split": split_of(recording, plan.recipe, plan.pseudonyms),
        "redaction": redaction_of(recording, plan.recipe).value,
        "delay": _delay(recording),
        "painted": float(painted.mean()),
        "painted_peak": float(painted.max()),
        **{name: _mean(score[span]) for name, score in selection.scores.items()},
    }
    return row, members.pack(key, dict(zip(names, content, strict=True)))
