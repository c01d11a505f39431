"""One unit of a build: align, cut, paint and encode a share of one recording."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from playshard.curate.reasons import Reason
from playshard.curate.redact import boxes_to_paint
from playshard.files import atomic_file, write_atomically
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.schemas.time import SECOND
from playshard.shards import members
from playshard.shards.align import Steps, align
from playshard.shards.cut import Clip, cut_clips
from playshard.shards.plan import Unit

Row = dict[str, Any]


@dataclass(frozen=True)
class Done:
    """A unit's result."""

    clips: list[Row]  # index rows, with offsets into the unit's piece
    source: Row  # the recording's row of the sources table, the same from each of its units

    @classmethod
    def find(cls, unit: Unit) -> "Done | None":
        """What an interrupted build already finished."""
        receipt = _receipt(unit)
        if not (receipt.exists() and unit.piece.exists()):
            return None
        done = cls(**json.loads(receipt.read_bytes()))
        whole = unit.piece.stat().st_size == sum(row["size"] for row in done.clips)
        return done if whole else None


def run_unit(unit: Unit) -> Done:
    plan, recording = unit.plan, unit.folder.recording
    steps = align(unit.folder, plan.shape)
    clips, left_out = cut_clips(
        steps.cut, steps.faults, plan.recipe.clip_frames, plan.recipe.shortest_clip
    )
    shown = len(np.unique(steps.frame[:, 0]))
    left_out[Reason.RESAMPLED.value] = len(steps.frames[0]) - shown
    source = {
        "recording": plan.pseudonyms.recording(recording),
        "fingerprint": plan.fingerprint(recording),
        "frames": len(steps.frames[0]),
        "repeated": len(steps.frame) - shown,
        "left_out": dict(+left_out),
    }

    share = clips[len(clips) * unit.part // unit.parts : len(clips) * (unit.part + 1) // unit.parts]
    views = [_pictures(unit, steps, share, view) for view in range(plan.shape.views)]
    rows = []
    with atomic_file(unit.piece) as piece:
        for clip in share:
            row, data = _encode(unit, steps, clip, views)
            rows.append(
                row | {"offset": piece.tell(), "size": len(data), "crc32": zlib.crc32(data)}
            )
            piece.write(data)
    done = Done(rows, source)
    write_atomically(_receipt(unit), json.dumps(asdict(done)).encode())
    return done


def _receipt(unit: Unit) -> Path:
    return unit.piece.with_suffix(".json")


def _pictures(unit: Unit, steps: Steps, clips: list[Clip], view: int) -> Iterator[Picture]:
    """The frames of all the clips in turn, from one pass through the video."""
    boxes = boxes_to_paint(unit.folder, view, unit.plan.recipe)
    rows = np.concatenate([steps.frame[clip.steps, view] for clip in clips])
    for picture in Video(unit.folder.video(view)).at(steps.frames[view].video_time[rows]):
        if boxes:
            picture.paint_over(boxes)
        yield picture


def _encode(
    unit: Unit, steps: Steps, clip: Clip, views: list[Iterator[Picture]]
) -> tuple[Row, bytes]:
    plan, recording, span = unit.plan, unit.folder.recording, clip.steps
    count = span.stop - span.start
    facts = {
        "game": recording.game,
        "map": recording.map,
        "recording": plan.pseudonyms.recording(recording),
        "players": plan.pseudonyms.players(recording),
        "source": recording.source,
        "start": int(steps.time[span.start]) / SECOND,
        "frames": count,
    }
    channels = [channel.name for channel in plan.shape.channels]
    described = facts | {"fps": plan.shape.fps, "channels": channels, "state": plan.shape.state}
    content = [members.encode_view(islice(v, count), plan.shape, plan.recipe) for v in views]
    arrays = [steps.actions, steps.confidence, *([steps.state] if plan.shape.state else [])]
    content += [members.encode_array(array[span]) for array in arrays]
    content.append(json.dumps(described).encode())

    key = f"{facts['recording']}_{span.start:08d}"
    names = members.member_names(plan.shape, plan.recipe.codec)
    row = facts | {
        "key": key,
        "continues": clip.continues,
        "split": "train",
        "confidence": float(steps.confidence[span].mean()),
    }
    return row, members.pack(key, dict(zip(names, content, strict=True)))
