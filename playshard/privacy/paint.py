"""Deciding from the analysis table which names and faces to paint on each frame."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from playshard.analysis.meter import Meter
from playshard.analysis.meters.faces import FaceMeter
from playshard.analysis.meters.text import StoredLine, TextMeter, lines_in
from playshard.analysis.table import Analysis
from playshard.arrays import Indices, Times
from playshard.media.reader import rows_at
from playshard.privacy.faces import faces_on_frames
from playshard.privacy.names import words_to_paint
from playshard.privacy.redact import Spared
from playshard.schemas.geometry import Box, Size

# Counts up whenever another version would paint differently, so that builds redo their clips.
METHOD = 8
# Paint begins this many frames before a line was seen, and lasts as many, since text fades.
FADE_FRAMES = 2
# In line heights: the paint's margin at each end of a line, where an outline can cut a letter.
END_MARGIN = 0.15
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
    def meters(self) -> list[Meter]:
        return [TextMeter(self.area, self.scale), FaceMeter(self.area)]


def boxes_to_paint(
    analysis: Analysis,
    search: NameSearch,
    times: Times,
    spared: Spared,
    players: Sequence[str],
) -> list[list[Box]]:
    """Return the names and faces on the frames at these rising times, in the area's pixels."""
    analysis.fill(search.meters, times)
    lines = lines_in(analysis.read_around(TextMeter(search.area, search.scale), times))
    names = names_on_frames(lines, analysis.times, spared, players)
    faces = faces_on_frames(analysis, search.area, times, spared.boxes)
    rows = rows_at(analysis.times, times).tolist()
    return [list(names[row]) + of_faces for row, of_faces in zip(rows, faces, strict=True)]


def names_on_frames(
    lines: Sequence[StoredLine], times: Times, spared: Spared, players: Sequence[str]
) -> defaultdict[int, list[Box]]:
    """Return the boxes of the words to paint by the frame's number, given all frames' times."""
    boxes = defaultdict[int, list[Box]](list)
    for line, parts in words_to_paint(lines, spared, players):
        read_at = line.reading.outline
        margins = 1 + END_MARGIN * read_at.height, 0.5
        cover = [box for part in parts for box in part.grown(*margins).boxes()]
        rights, downs = (
            np.rint(moved).astype(int) for moved in (line.x - read_at.x, line.y - read_at.y)
        )
        frames = rows_at(times, line.times)
        for right, down, own in _by_place(rights, downs, frames):
            moved = [box.moved(right, down) for box in cover]
            for frame in own:
                boxes[frame] += moved
    return boxes


def _by_place(
    rights: Indices, downs: Indices, frames: Indices
) -> Iterator[tuple[int, int, list[int]]]:
    """Yield each place of a line with its frames, and more where it stood as it came or went."""
    places = defaultdict[tuple[int, int], list[int]](list)
    steps = list(zip(rights.tolist(), downs.tolist(), strict=True))
    for place, frame in zip(steps, frames.tolist(), strict=True):
        places[place].append(frame)
    if len(places[steps[0]]) > FADE_FRAMES:
        places[steps[0]] += range(frames[0] - FADE_FRAMES, frames[0])
    if len(places[steps[-1]]) > FADE_FRAMES:
        places[steps[-1]] += range(frames[-1] + 1, frames[-1] + 1 + FADE_FRAMES)
    return ((*place, own) for place, own in places.items())
