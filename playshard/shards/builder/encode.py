"""The second pass over a video, for one unit: it paints the frames and encodes the clips."""

import hashlib
import json
import zlib
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from playshard.analysis.table import Analysis
from playshard.arrays import Floats
from playshard.errors import PlayshardError
from playshard.files import atomic_file, write_atomically
from playshard.media.jpeg import encode_jpeg
from playshard.media.picture import Picture, one_thread
from playshard.media.reader import Video
from playshard.privacy.paint import boxes_to_paint
from playshard.privacy.redact import redaction_of
from playshard.schemas.geometry import Box, Size
from playshard.schemas.manifest import TableRow
from playshard.schemas.time import Nanos
from playshard.shards import members
from playshard.shards.builder.framing import Painted
from playshard.shards.builder.plan import drops_digest
from playshard.shards.builder.pointers import with_cursors
from playshard.shards.builder.units import Unit, UnitClips, cut_recording
from playshard.shards.masks import box_array, painted_shares

# Left-out frames include menus and lobbies. At this height not even a headline can be read.
EXAMPLE_HEIGHT, EXAMPLE_QUALITY = 24, 95

# What is painted on each frame, in the game's pixels, by the frame's time in the video.
BoxesByTime = dict[Nanos, list[Box]]


@dataclass(frozen=True)
class UnitResult:
    """What one unit has made."""

    # Rows of the index, with offsets into the unit's piece. A clip that the dataset has already is
    # not in the piece, and its row has only the columns that need no picture.
    clips: list[TableRow]
    source: TableRow  # the recording's row of the sources table, the same from each of its units
    examples: dict[str, str]  # by reason, a tiny JPEG of a left-out frame, in Base64

    @classmethod
    def find(cls, unit: Unit) -> "UnitResult | None":
        """Return the result that an interrupted build left for this unit, if it is whole."""
        receipt = _receipt(unit)
        if not (receipt.exists() and unit.piece.exists()):
            return None
        done = cls(**json.loads(receipt.read_bytes()))
        new = [row for row in done.clips if row.get("inputs") not in unit.earlier]
        if not all("size" in row for row in new):
            return None
        return done if unit.piece.stat().st_size == sum(row["size"] for row in new) else None


def count_unit(unit: Unit) -> UnitResult:
    """Return what the unit's whole recording would give, without encoding anything."""
    (clips,) = cut_recording(unit, 1)
    return UnitResult(clips.rows, _source_row(unit, clips), {})


@one_thread()
def run_unit(unit: Unit) -> UnitResult:
    """Encode a unit's new clips into its piece, and store the result for a build that resumes."""
    clips, examples = UnitClips.of(unit), dict[str, str]()
    boxes = [_boxes(unit, clips, view) for view in range(unit.entry.form.views)]
    for clip, arrays in clips.each():
        clip["inputs"] = _digest_of_inputs(unit, clip, arrays, boxes)
    rows = [clip for clip in clips.rows if clip["inputs"] in unit.earlier]
    new = clips.only([clip["inputs"] not in unit.earlier for clip in clips.rows])
    views = [_frames(unit, new, view, own, examples) for view, own in enumerate(boxes)]
    if "cursors" in new.arrays:
        seats = np.array([unit.folder.recording.view_of(p) for p in range(unit.plan.shape.players)])
        views = [
            with_cursors(frames, new.arrays["cursors"][:, seats == view], unit.plan.shape.size)
            for view, frames in enumerate(views)
        ]
    names = [name.removesuffix(".npy") for name in members.label_members(unit.plan.shape)]
    with atomic_file(unit.piece) as piece:
        for clip, arrays in new.each():
            row, data = _encode_clip(unit, clip, [arrays[name] for name in names], views)
            rows.append(
                row | {"offset": piece.tell(), "size": len(data), "crc32": zlib.crc32(data)}
            )
            piece.write(data)
    # This takes the examples after the last clip. A frame may be left out for being broken.
    with suppress(PlayshardError):
        next(views[0], None)
    done = UnitResult(rows, _source_row(unit, clips), examples)
    write_atomically(_receipt(unit), json.dumps(asdict(done)).encode())
    return done


def _digest_of_inputs(
    unit: Unit, clip: TableRow, arrays: dict[str, NDArray[Any]], boxes: Sequence[BoxesByTime]
) -> str:
    """Return a digest of all that decides a clip's bytes."""
    digest = hashlib.sha256(f"{unit.plan.fingerprint(unit.entry)} {clip['key']}".encode())
    for name in sorted(arrays.keys() - {"unseen"}):
        digest.update(arrays[name].tobytes())
    for own, times in zip(boxes, arrays["times"].T.tolist(), strict=True):
        digest.update(json.dumps([own[time] for time in times]).encode())
    return digest.hexdigest()[:16]


def _frames(
    unit: Unit, clips: UnitClips, view: int, boxes: BoxesByTime, examples: dict[str, str]
) -> Iterator[Painted]:
    """Yield the painted frames of all the clips in turn, and add to `examples` on the way."""
    times, uses = clips.decoded_times(view), Counter(clips.arrays["times"][:, view].tolist())
    if not len(times):
        return
    pictures = Video(unit.folder.video(view)).at(times)
    painted = unit.framing(view).painted(pictures, map(boxes.__getitem__, times.tolist()))
    for time, frame in zip(times.tolist(), painted, strict=True):
        for reason in (why for why, when in clips.examples.items() if when == time and not view):
            examples[reason] = _example(frame[0], unit.plan.shape.size)
        yield from repeat(frame, uses[time])


def _boxes(unit: Unit, clips: UnitClips, view: int) -> BoxesByTime:
    """Return all that is to be painted on one view's frames of the clips and examples."""
    rules, framing, times = unit.paint_rules(view), unit.framing(view), clips.decoded_times(view)
    always = framing.in_game(rules.always)
    boxes = dict.fromkeys(times.tolist(), always)
    if not rules.scan:
        return boxes
    analysis, search = Analysis(unit.folder, view), framing.name_search
    unseen = np.unique(clips.arrays["times"][clips.arrays["unseen"][:, view], view])
    for own, spared in ((np.setdiff1d(times, unseen), rules.spared), (unseen, rules.spared_unseen)):
        if len(own):
            in_game = spared.moved(-search.area.x, -search.area.y)
            found = boxes_to_paint(analysis, search, own, in_game, rules.players)
            boxes.update(zip(own.tolist(), (always + one for one in found), strict=True))
    return boxes


def _example(picture: Picture, size: Size) -> str:
    small = Size(max(round(EXAMPLE_HEIGHT * size.width / size.height), 2), EXAMPLE_HEIGHT)
    return b64encode(encode_jpeg(picture.rgb(small), EXAMPLE_QUALITY)).decode()


def _receipt(unit: Unit) -> Path:
    return unit.piece.with_suffix(".json")


def _source_row(unit: Unit, clips: UnitClips) -> TableRow:
    recording, pseudonyms = unit.folder.recording, unit.plan.pseudonyms
    return {
        "recording": pseudonyms.recording(recording.id),
        "fingerprint": unit.plan.fingerprint(unit.entry),
        "method": unit.plan.method(recording.may_show_people),
        "profile": unit.plan.profile_digest(recording.game),
        "drops": drops_digest(unit.drops),
        "excluded": [],
        "players": pseudonyms.players(recording),
        **clips.counts,
        "people": recording.may_show_people,
        "kept_boxes": [
            [view, *box]
            for view in range(len(recording.views))
            for box in unit.framing(view).in_dataset(unit.paint_rules(view).spared.boxes)
        ],
    }


def _noting_boxes(frames: Iterable[Painted], noted: list[list[Box]]) -> Iterator[Picture]:
    for picture, boxes in frames:
        noted.append(boxes)
        yield picture


def _encode_clip(
    unit: Unit, place: TableRow, labels: Sequence[Floats], views: list[Iterator[Painted]]
) -> tuple[TableRow, bytes]:
    """Encode the next clip from each view's frames. Returns its row of the index and its bytes."""
    plan, recording = unit.plan, unit.folder.recording
    count, key, fps = place["frames"], place["key"], plan.shape.fps_of(place)
    facts = {
        "game": recording.game,
        "map": recording.map,
        "recording": place["recording"],
        "players": plan.pseudonyms.players(recording),
        "source": recording.source,
        "labels": recording.labels and recording.labels.value,
        "start": place["start"],
        "frames": count,
    }
    channels = [channel.name for channel in plan.shape.channels]
    described = facts | {"fps": fps, "channels": channels, "state": plan.shape.state}
    noted: list[list[list[Box]]] = [[] for _ in views]
    content = [
        members.encode_view(_noting_boxes(islice(view, count), boxes), plan.shape, fps, plan.recipe)
        for view, boxes in zip(views, noted, strict=True)
    ]
    boxes = box_array(noted)
    content += map(members.encode_array, labels)
    content.append(members.encode_array(boxes))
    content.append(json.dumps(described).encode())
    names = members.member_names(plan.shape, plan.recipe.codec)
    painted = painted_shares(boxes, plan.shape.size)
    row = (
        facts
        | place
        | {
            "redaction": redaction_of(recording, plan.recipe, unit.profile).value,
            "painted": float(painted.mean()),
            "painted_peak": float(painted.max()),
        }
    )
    return row, members.pack(key, dict(zip(names, content, strict=True)))
