"""Deciding which of the faces in the analysis table are people's, and what to paint for them.

The model also marks the portraits that a game draws, and scores them as high as a real face of
their size. So a small face counts only with room for a head and shoulders around it, which those
on a toolbar or a status bar lack, and only in an inset or if it stays, as a passing figure doesn't.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from playshard.analysis.meter import VIDEO_TIME
from playshard.analysis.meters.faces import FaceMeter, FaceSighting, faces_in
from playshard.analysis.table import Analysis
from playshard.arrays import Times
from playshard.schemas.geometry import Box, Size
from playshard.schemas.time import Nanos

# A real face of twelve pixels can score as low as this. Scenery seldom does twice in one place.
LIKELY = 0.35
# A face with this score, and this share of the picture's height, needs no further proof.
SURE, LARGE = 0.7, 1 / 16
# One with no room for a neck needs this score. The head on Freedoom's status bar has up to 0.75.
SURE_AT_BOTTOM = 0.8
# The head reaches this far around a face, and a person sways this far, in heights of the face.
HEAD, SWAY = 0.5, 1.5
# A webcam's picture is seldom more than this many faces high.
INSET_FACES = 8
# A person who has turned away is taken to stay for this long.
STAY: Nanos = min(FaceMeter.context)


class _Cover(NamedTuple):
    """A box to paint from one time of the video to another."""

    box: Box
    first: Nanos
    last: Nanos


def faces_on_frames(
    analysis: Analysis, area: Box, times: Times, keep: Sequence[Box]
) -> Iterator[list[Box]]:
    """Yield the boxes that hide people on the frames at these times, in the area's pixels.

    A face within one of the boxes to `keep` is the game's own.
    """
    return boxes_over_people(analysis.read_parts(FaceMeter(area), times), area.size, times, keep)


def boxes_over_people(
    parts: Iterable[pa.Table], size: Size, times: Times, keep: Sequence[Box]
) -> Iterator[list[Box]]:
    """Yield what `faces_on_frames` does, given the parts of a table that `FaceMeter` has filled."""
    faces = [
        _held_across_parts(face, part)
        for part in parts
        for face in faces_in(part)
        if face.score >= LIKELY and not any(box.holds(face.box) for box in keep)
    ]
    covers = [cover for face in faces for cover in _covers(face, faces, size)]
    first, last = np.array([cover[1:] for cover in covers], np.int64).reshape(-1, 2).T
    for time in times:
        boxes = {cover.box for cover in compress(covers, (first <= time) & (time <= last))}
        yield sorted(box for box in boxes if not any(other.holds(box) for other in boxes - {box}))


def _held_across_parts(face: FaceSighting, part: pa.Table) -> FaceSighting:
    """Extend an inset past an end of its part, since the next part may show it with no face."""
    if not face.inset:
        return face
    start, end = part[VIDEO_TIME][0].as_py(), part[VIDEO_TIME][-1].as_py()
    first, last = face.first - STAY * (face.first == start), face.last + STAY * (face.last == end)
    return face._replace(first=first, last=last)


def _covers(face: FaceSighting, faces: Sequence[FaceSighting], size: Size) -> list[_Cover]:
    """Return what to paint for one of the faces, which is nothing if it is the game's own."""
    head, sway = (face.box.grown(round(reach * face.box.height)) for reach in (HEAD, SWAY))
    needed = SURE_AT_BOTTOM if head.bottom > size.height else SURE
    is_sure = face.score >= needed and face.box.height >= LARGE * min(size)
    if face.inset and (is_sure or _sits_in(face.inset, head, face, faces)):
        # The head is painted too, in case the inset's sides were those of a door behind it.
        return [_Cover(box, face.first, face.last) for box in (face.inset, head.within(size))]
    others = (one for one in faces if face.first <= one.time <= face.last and one.time != face.time)
    stays = any(other.box.shared_area(sway) for other in others)
    if not (is_sure or (stays and head.within(size) == head)):
        return []
    stay = STAY if stays else 0
    first, last = min(face.first, face.time - stay), max(face.last, face.time + stay)
    return [_Cover(sway.within(size), first, last)]


def _sits_in(inset: Box, head: Box, face: FaceSighting, faces: Sequence[FaceSighting]) -> bool:
    """Tell whether an unsure face is a person in an inset. In a large one it must be seen again."""
    again = (other for other in faces if other.time != face.time and other.box.shared_area(head))
    return inset.holds(head) and (inset.height <= INSET_FACES * face.box.height or any(again))
