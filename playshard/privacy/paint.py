"""Deciding from the analysis table which names and faces to paint on each frame."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from playshard.analysis.meter import VIDEO_TIME, Meter
from playshard.analysis.meters.faces import FaceMeter
from playshard.analysis.meters.text import TINY_TEXT_SCALE, TextMeter, TinyTextMeter, lines_in
from playshard.analysis.table import Analysis
from playshard.arrays import Times
from playshard.privacy.faces import faces_on_frames
from playshard.privacy.lines import Sighting, is_covered
from playshard.privacy.names import NameFinder
from playshard.schemas.geometry import Box, Size
from playshard.schemas.recording import recording_id, seat
from playshard.schemas.time import Nanos
from playshard.vision.numbers import Spelling
from playshard.vision.text_lines import TextLine

# Counts up whenever another version would paint differently, so that builds redo their clips.
METHOD = 6
# Text is sought in a picture whose shorter side is within these limits. Between them it is twice
# the dataset's: what is too small to find there is too small to read in a clip.
SMALLEST_SIDE, LARGEST_SIDE = 480, 1080
MAX_ENLARGEMENT = 2.0


@dataclass(frozen=True)
class NameSearch:
    """Where in a view's picture names and faces are sought, and how closely."""

    area: Box
    scale: float

    @classmethod
    def of(cls, area: Box, output: Size) -> "NameSearch":
        """Choose the search for an area that a dataset shows at the size `output`."""
        side = min(area.size)
        if side < SMALLEST_SIDE:
            return cls(area, min(SMALLEST_SIDE / side, MAX_ENLARGEMENT))
        wanted = 2 * max(output.width / area.width, output.height / area.height)
        return cls(area, min(max(wanted, SMALLEST_SIDE / side), LARGEST_SIDE / side, 1.0))

    @property
    def seeks_tiny_text(self) -> bool:
        """Whether the dataset could show text that is too small for the detector at this scale."""
        return 1 <= self.scale < TINY_TEXT_SCALE

    @property
    def meters(self) -> list[Meter]:
        tiny = [TinyTextMeter(self.area)] if self.seeks_tiny_text else []
        return [TextMeter(self.area, self.scale), FaceMeter(self.area), *tiny]


def boxes_to_paint(
    analysis: Analysis,
    search: NameSearch,
    times: Times,
    alone: Times,
    keep: Sequence[Box],
    players: Sequence[str],
) -> list[list[Box]]:
    """Return the names and faces on the frames at these rising times, in the area's pixels.

    The frames `alone` are among them, and are judged apart from their neighbours. Text in the boxes
    to `keep` is spared. Deciding takes as long as encoding, so the answer is stored beside the
    table, for a build that asks the same again.
    """
    stamps = [meter.stamp for meter in search.meters]
    question = recording_id(METHOD, search, stamps, keep, players, times.tolist(), alone.tolist())
    name = f"{seat(analysis.index)}.paint-{question}.parquet"
    if stored := analysis.scans.read(name):
        return _unpacked(stored["boxes"])
    analysis.fill(search.meters, times)
    names = dict[Nanos, list[Box]]()
    for own in (np.setdiff1d(times, alone), *(np.array([time]) for time in alone)):
        found = find_names(_text_on_frames(analysis, search, own), keep, players)
        names.update(zip(own.tolist(), found, strict=True))
    faces = faces_on_frames(analysis, search.area, times, keep)
    boxes = [names[time] + of_faces for time, of_faces in zip(times.tolist(), faces, strict=True)]
    numbers = [[number for box in frame for number in box] for frame in boxes]
    analysis.scans.write(name, pa.table({"boxes": pa.array(numbers, pa.list_(pa.int32()))}))
    return boxes


def find_names(
    frames: Iterable[tuple[Nanos, list[Sighting]]], keep: Sequence[Box], players: Sequence[str]
) -> Iterator[list[Box]]:
    """Yield the boxes of the names on each frame, given each frame's time and lines of text."""
    finder, waiting = NameFinder(keep, players), deque[Nanos]()
    for time, lines in frames:
        finder.add(time, lines)
        waiting.append(time)
        while len(waiting) > 2 and waiting[0] < time - finder.LOOKAHEAD:
            yield finder.boxes_at(waiting.popleft())
    finder.end()
    yield from map(finder.boxes_at, waiting)


def sightings_of(lines: Iterable[tuple[TextLine, Spelling]]) -> list[Sighting]:
    """Return one frame's lines without the shapes and the pieces of words among them."""
    seen = [Sighting(*line) for line in lines]
    words = [one.line.box for one in seen if one.has_letters and not one.spelling.digits]
    # Part of a letter, read alone, can pass for a digit, and would make its place a counter's.
    return [
        one
        for one in seen
        if not one.is_shape and not (one.spelling.is_number and is_covered(one.line.box, words))
    ]


def _text_on_frames(
    analysis: Analysis, search: NameSearch, times: Times
) -> Iterator[tuple[Nanos, list[Sighting]]]:
    """Yield each frame's lines, with the tiny ones that were found just before and after it."""
    tiny_times, tiny_lines = list[Nanos](), list[list[Sighting]]()
    if search.seeks_tiny_text:
        tiny = analysis.read_around(TinyTextMeter(search.area), times).drop_null()
        tiny_times = tiny[VIDEO_TIME].to_pylist()
        tiny_lines = [sightings_of(lines_in(cell)) for cell in tiny["tiny_text"]]
    table = analysis.read(TextMeter(search.area, search.scale), times)
    for time, cell in zip(table[VIDEO_TIME].to_pylist(), table["text"], strict=True):
        following = bisect_right(tiny_times, time)
        was_searched = following > 0 and tiny_times[following - 1] == time
        around = tiny_lines[max(following - 1, 0) : following + (not was_searched)]
        yield time, sightings_of(lines_in(cell)) + [one for lines in around for one in lines]


def _unpacked(column: pa.ChunkedArray) -> list[list[Box]]:
    lists = column.combine_chunks()
    boxes = list(map(Box._make, lists.flatten().to_numpy().reshape(-1, 4).tolist()))
    edges = (lists.offsets.to_numpy() // 4).tolist()
    return [boxes[start:stop] for start, stop in pairwise(edges)]
