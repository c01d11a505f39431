"""One unit of a build: paint and encode a share of one recording's clips."""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice, repeat
from pathlib import Path

import numpy as np

from playshard.arrays import Floats, Times
from playshard.files import atomic_file, write_atomically
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.privacy.redact import Rules, redaction_of
from playshard.schemas.geometry import Box
from playshard.schemas.manifest import TableRow
from playshard.shards import members
from playshard.shards.builder.framing import Framing, Painted
from playshard.shards.builder.plan import Unit, drops_digest
from playshard.shards.builder.share import Share, shares
from playshard.shards.masks import box_array, painted_shares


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
    share = next(shares(unit, 1))
    return Done(share.clips, _source(unit, share), {})


def run_unit(unit: Unit) -> Done:
    share, rows, first = Share.of(unit), [], 0
    views = [_pictures(unit, view, times) for view, times in enumerate(share.arrays["times"].T)]
    names = ["actions", "confidence", *(["state"] if unit.plan.shape.state else [])]
    with atomic_file(unit.piece) as piece:
        for clip in share.clips:
            labels = [share.arrays[name][first : first + clip["frames"]] for name in names]
            row, data = _encode(unit, clip, labels, views)
            rows.append(
                row | {"offset": piece.tell(), "size": len(data), "crc32": zlib.crc32(data)}
            )
            piece.write(data)
            first += clip["frames"]
    done = Done(rows, _source(unit, share), share.examples)
    write_atomically(_receipt(unit), json.dumps(asdict(done)).encode())
    return done


def _receipt(unit: Unit) -> Path:
    return unit.piece.with_suffix(".json")


def _source(unit: Unit, share: Share) -> TableRow:
    recording, pseudonyms = unit.folder.recording, unit.plan.pseudonyms
    return {
        "recording": pseudonyms.recording(recording.id),
        "fingerprint": unit.plan.fingerprint(unit.entry),
        "method": unit.plan.method(recording.people),
        "drops": drops_digest(unit.drops),
        "excluded": [],
        "players": pseudonyms.players(recording),
        **share.counts,
        "people": recording.people,
        "kept_boxes": [
            [view, *box]
            for view in range(len(recording.views))
            for box in _framing(unit, view).in_dataset(
                Rules.of(recording, view, unit.plan.recipe).keep
            )
        ],
    }


def _framing(unit: Unit, view: int) -> Framing:
    return Framing.of(unit.folder.recording.views[view], unit.plan.recipe, unit.plan.shape.size)


def _pictures(unit: Unit, view: int, times: Times) -> Iterator[Painted]:
    """The frames of all the clips in turn, from one pass through the video."""
    distinct, repeats = np.unique(times, return_counts=True)
    frames = zip(distinct.tolist(), Video(unit.folder.video(view)).at(distinct), strict=True)
    rules = Rules.of(unit.folder.recording, view, unit.plan.recipe)
    painted = _framing(unit, view).painted(frames, rules)
    for frame, count in zip(painted, repeats.tolist(), strict=True):
        yield from repeat(frame, count)


def _noting_boxes(frames: Iterable[Painted], noted: list[list[Box]]) -> Iterator[Picture]:
    for picture, boxes in frames:
        noted.append(boxes)
        yield picture


def _encode(
    unit: Unit, place: TableRow, labels: Sequence[Floats], views: list[Iterator[Painted]]
) -> tuple[TableRow, bytes]:
    plan, recording = unit.plan, unit.folder.recording
    count, key = place["frames"], place["key"]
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
    described = facts | {"fps": plan.shape.fps, "channels": channels, "state": plan.shape.state}
    noted: list[list[list[Box]]] = [[] for _ in views]
    content = [
        members.encode_view(_noting_boxes(islice(view, count), boxes), plan.shape, plan.recipe)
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
            "redaction": redaction_of(recording, plan.recipe).value,
            "painted": float(painted.mean()),
            "painted_peak": float(painted.max()),
        }
    )
    return row, members.pack(key, dict(zip(names, content, strict=True)))
