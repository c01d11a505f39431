"""Where and when faces show, and the webcam's picture around each.

The face model is slow, so it *searches* few frames. Twice a second, a frame is *sampled* for its
straight edges, which say when a webcam's picture comes and goes. Boxes are in the area's pixels.
"""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import cv2
import numpy as np
import pyarrow as pa

from playshard.analysis.meter import Meter
from playshard.arrays import Flags, Pixels
from playshard.media.picture import Picture
from playshard.media.reframe import cropped
from playshard.schemas.geometry import Box, Placement, Size
from playshard.schemas.time import MILLISECOND, SECOND, Nanos
from playshard.vision.faces import Face, find_faces
from playshard.vision.insets import edges_of, inset_around, new_insets, shows_inset
from playshard.vision.networks import Planes

# The shorter side of the picture in which faces are sought, and of that in which edges are.
SEARCH_SIDE, EDGE_SIDE = 480, 240
MAX_ENLARGEMENT = 2
SAMPLE_INTERVAL: Nanos = 500 * MILLISECOND
# The whole picture is searched this often, and after a cut as soon as the second time has passed.
SEARCH_INTERVAL, AFTER_CUT = 10 * SECOND, 4 * SECOND
# At a cut, the points of this grid change by this many levels from one frame to the next.
CUT_GRID, CUT_LEVELS = Size(16, 12), 40
# Searches of new insets add up to no more than one whole picture in this time.
INSET_ALLOWANCE: Nanos = 20 * SECOND

_BOX = pa.list_(pa.int32())


class FaceSighting(NamedTuple):
    """What may be a face, in one searched frame."""

    time: Nanos
    box: Box
    score: float
    inset: Box | None
    # It may have shown from the search before to the search after, and as long as its inset did.
    first: Nanos
    last: Nanos


@dataclass
class _Sample:
    """A sampled frame, and the list in its row of the table, which is filled when the pass ends."""

    time: Nanos
    row: list[FaceSighting]
    packed_edges: Pixels
    faces: list[Face] = field(default_factory=list)


@dataclass
class FaceMeter(Meter):
    """Searches a pass's first and last frames for faces, some between, and insets that are new."""

    area: Box

    name = "faces"
    version = 2
    columns: ClassVar = {
        "faces": pa.list_(
            pa.struct(
                {
                    "time": pa.int64(),
                    "box": _BOX,
                    "score": pa.float32(),
                    "inset": _BOX,
                    **dict.fromkeys(("first", "last"), pa.int64()),
                }
            )
        )
    }
    # Paint for a face that was seen in one part of the table reaches this far into the others.
    context = 30 * SECOND, 30 * SECOND

    def __post_init__(self) -> None:
        scale = EDGE_SIDE / min(self.area.size)
        self._edge_size = Size(*(2 * round(side * scale / 2) for side in self.area.size))
        self._to_area = Placement.scaling(self._edge_size, self.area.size)
        self._samples: list[_Sample] = []
        self._search_times: list[Nanos] = []
        self._latest: tuple[Nanos, Picture, list[FaceSighting]] | None = None
        self._grid: Pixels | None = None
        self._next_search = self._next_inset = np.iinfo(np.int64).min

    @property
    def stamp(self) -> str:
        return f"{self.version} {self.area}"

    def measure(self, time: Nanos, picture: Picture) -> tuple[list[FaceSighting]]:
        row: list[FaceSighting] = []
        self._latest = time, picture, row
        if not self._samples or time >= self._samples[-1].time + SAMPLE_INTERVAL:
            self._sample(time, picture, row)
            if time >= self._next_search:
                self._search_all(picture)
            elif time >= self._next_inset and len(self._samples) > 2:
                self._search_new_insets(picture)
        before, self._grid = self._grid, picture.brightness(CUT_GRID)
        if before is not None and cv2.absdiff(before, self._grid).mean() > CUT_LEVELS:
            self._next_search = self._search_times[-1] + AFTER_CUT
        return (row,)

    def finish(self) -> None:
        if self._latest is None:
            return
        (time, picture, row), self._latest = self._latest, None
        if time > self._samples[-1].time:
            self._sample(time, picture, row)
        if time > self._search_times[-1]:
            self._search_all(picture)
        for index, sample in enumerate(self._samples):
            sample.row.extend(self._sighting(index, face) for face in sample.faces)

    def _sample(self, time: Nanos, picture: Picture, row: list[FaceSighting]) -> None:
        edges = edges_of(Planes.of(cropped(picture, self.area)).resized(self._edge_size))
        self._samples.append(_Sample(time, row, np.packbits(edges, axis=-1)))

    def _edges(self, sample: _Sample) -> Flags:
        count = self._edge_size.width + 1
        return np.unpackbits(sample.packed_edges, axis=-1, count=count).view(bool)

    def _search_all(self, picture: Picture) -> None:
        rgb, time = cropped(picture, self.area).rgb(), self._samples[-1].time
        self._search(rgb, Box(0, 0, *self.area.size))
        self._next_search = time + SEARCH_INTERVAL
        self._search_times.append(time)

    def _search_new_insets(self, picture: Picture) -> None:
        before, *since = map(self._edges, self._samples[-3:])
        if insets := new_insets(before, since):
            rgb = cropped(picture, self.area).rgb()
            # What a quiet stretch has not used is saved, up to one picture.
            self._next_inset = max(self._next_inset, self._samples[-1].time - INSET_ALLOWANCE)
            for inset in insets:
                self._search(rgb, box := self._to_area.cover(inset).within(self.area.size))
                self._next_inset += INSET_ALLOWANCE * box.area // self.area.area

    def _search(self, rgb: Pixels, part: Box) -> None:
        scale = min(SEARCH_SIDE / min(self.area.size), MAX_ENLARGEMENT)
        found = find_faces(rgb[part.slices], scale)
        self._samples[-1].faces += [Face(box.moved(part.x, part.y), score) for box, score in found]

    def _sighting(self, index: int, face: Face) -> FaceSighting:
        samples, searches, time = self._samples, self._search_times, self._samples[index].time
        first = searches[max(bisect_left(searches, time) - 1, 0)]
        last = searches[min(bisect_right(searches, time), len(searches) - 1)]
        # The game's own edges move on, and an inset's stay.
        around = samples[: max(index + 2, 3)][-3:]
        steady = np.mean([self._edges(sample) for sample in around], axis=0) > 0.5
        inner = Placement.scaling(self.area.size, self._edge_size).cover(face.box)
        if not (inset := inset_around(steady, inner.within(self._edge_size))):
            return FaceSighting(time, *face, None, first, last)
        first = min(first, self._first_without(inset, samples[index::-1]))
        last = max(last, self._first_without(inset, samples[index:]))
        # An edge is found to within a pixel.
        box = self._to_area.cover(inset.grown(1)).within(self.area.size)
        return FaceSighting(time, *face, box, first, last)

    def _first_without(self, inset: Box, samples: list[_Sample]) -> Nanos:
        """Return the time of the first of these samples that lacks the inset, or of the last."""
        lacking = (sample for sample in samples if not shows_inset(self._edges(sample), inset))
        return next(lacking, samples[-1]).time


def faces_in(part: pa.Table) -> list[FaceSighting]:
    """Return all that `FaceMeter` found in one part of a table."""
    found = part["faces"].combine_chunks().flatten().to_pylist()
    return [
        FaceSighting(**one | {name: one[name] and Box(*one[name]) for name in ("box", "inset")})
        for one in found
    ]
