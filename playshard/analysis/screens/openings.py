"""Finding each time that a screen opens, with no knowledge of the game.

A screen's edges come together from nowhere, stand, and go together to nowhere. Those of scenery
that the camera rests on stand too, but they slide in or out. Play's own, such as its HUD, are told
by being there most of the time.
"""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from playshard.analysis.screens.edges import CELLS, CLEAR, FAINT, EdgeSet, Signs, Sketch, signs_of
from playshard.arrays import Flags
from playshard.schemas.screens import EDGE_PLACES

# In sketches: a screen stands this long, and takes up to the second number to come.
STANDS, FADES = 4, 3
# Where none is known to show, it takes this long to be sure of one.
LASTS = 6
# Fewer edges in a cell stand by chance.
EDGES_IN_CELL = 8
# A screen fills a tenth of the cells. Messages and tips are smaller.
FEWEST_CELLS = CELLS // 10
# Where a screen is known to show, one word such as "Paused" will do.
FEWEST_CELLS_IF_KNOWN = 3
# A cell is scenery if this share of its edges is in a shifted neighbouring picture. Further
# shifts are tried, as for the layers of a backdrop, while each explains the second share of all.
SLID, WORTH_ANOTHER_SHIFT = 0.6, 0.1
# Where less than this share of the edges is left, they are scenery that no shift quite explains,
# unless they have a panel's border: a level line of this length with this many of them.
NOT_SLID, BORDER, BORDER_EDGES = 0.85, 30, 21
# This many sketches are remembered, which is a minute.
REMEMBERED = 300
# In finding play's own edges, a still picture counts as one in which this share of them changes.
STILL_WEIGHT = 0.02


@dataclass(frozen=True)
class Opening:
    """One time that a screen showed."""

    first: int  # the frames of the first and the last sketch that show it
    last: int
    edges: EdgeSet
    sketch: Sketch  # one of those
    # One that a recording begins or ends with is not seen to come and go, and may be scenery.
    is_sure: bool


def usual_edges(pictures: Iterable[Signs]) -> Signs:
    """Return the edges that are there for most of the time in which the picture changes."""
    sums, total, before = np.zeros(EDGE_PLACES, np.float32), 0.0, None
    for signs in pictures:
        change = 0 if before is None else np.count_nonzero(signs != before) / EDGE_PLACES
        sums += np.float32(change + STILL_WEIGHT) * signs
        total, before = total + change + STILL_WEIGHT, signs
    return np.asarray(np.sign(sums) * (2 * np.abs(sums) > total), np.int8)


def openings_in(
    sketches: Iterable[Sketch], usual: Signs, known: Collection[int] = ()
) -> Iterator[Opening]:
    """Yield the openings in a view's sketches.

    `known` are frames on which some screen is known to show. There it may be small and brief.
    """
    finder = _Finder(usual, known)
    for sketch in sketches:
        yield from finder.add(sketch)
    yield from finder.finish()


class _Finder:
    """Is shown sketch after sketch, and notes since when each edge has stood."""

    def __init__(self, usual: Signs, known: Collection[int]) -> None:
        self._usual, self._known = usual, known
        self._recent = deque[Sketch](maxlen=REMEMBERED)
        self._count = 0
        self._sign = np.zeros(EDGE_PLACES, np.int8)
        self._since = np.zeros(EDGE_PLACES, np.int32)  # the number of the sketch
        self._first_frame = np.zeros(EDGE_PLACES, np.int32)
        self._was_missing = np.zeros(EDGE_PLACES, bool)

    def add(self, sketch: Sketch) -> list[Opening]:
        """Return the openings whose edges both this sketch and the one before it lack."""
        steps, age = sketch.steps(), self._count - self._since
        self._recent.append(sketch)
        self._count += 1
        is_missing = self._sign * steps < FAINT
        is_gone = is_missing & self._was_missing
        found = list(self._openings(is_gone, 2))
        # An edge that has stood outlasts one sketch in which a pointer hides it.
        self._was_missing = is_missing & ~is_gone & (age >= STANDS) & (self._sign != 0)
        is_new, clear = is_missing & ~self._was_missing, signs_of(steps, CLEAR)
        np.copyto(self._sign, clear * (clear != self._usual), where=is_new)
        np.copyto(self._since, self._count - 1, where=is_new)
        np.copyto(self._first_frame, sketch.frame, where=is_new)
        return found

    def finish(self) -> list[Opening]:
        """Return the openings that last to the end."""
        return list(self._openings((self._sign != 0) & (self._count - self._since >= STANDS), 0))

    def _openings(self, is_gone: Flags, since_then: int) -> Iterator[Opening]:
        """Group by when they came the edges that the last `since_then` sketches lack."""
        places = np.flatnonzero(is_gone)
        while len(places) >= FEWEST_CELLS_IF_KNOWN * EDGES_IN_CELL:
            since = self._since[places]
            starts, counts = np.unique(since, return_counts=True)
            is_own = np.abs(since - starts[np.argmax(counts)]) < FADES
            edges = EdgeSet(places[is_own], self._sign[places[is_own]])
            if opening := self._opening(edges, since_then):
                yield opening
            if len(edges) < FEWEST_CELLS_IF_KNOWN * EDGES_IN_CELL:
                break
            places = places[~is_own]

    def _opening(self, edges: EdgeSet, since_then: int) -> Opening | None:
        """Return what is left of these edges without scenery, if that is a screen."""
        start, first = _median(self._since, edges), _median(self._first_frame, edges)
        # These count in the recent sketches, so the first is negative if it is long past.
        start_row = start - self._count + len(self._recent)
        stop_row = len(self._recent) - since_then
        last = self._recent[stop_row - 1].frame
        is_known = any(first <= frame <= last for frame in self._known)
        if not is_known and stop_row - start_row < LASTS:
            return None
        fewest = FEWEST_CELLS_IF_KNOWN if is_known else FEWEST_CELLS
        edges = standing = edges[edges.in_each_cell()[edges.cells] >= EDGES_IN_CELL]
        rows = (start_row - 1, stop_row, start_row - 2, stop_row + 1)
        neighbours = [self._recent[row] for row in rows if 0 <= row < len(self._recent)]
        for neighbour in neighbours:
            if edges.cell_count >= fewest:
                edges = _without_scenery(edges, neighbour, fewest)
        if not neighbours or edges.cell_count < fewest:
            return None
        if len(edges) < NOT_SLID * len(standing) and edges.most_in_line(BORDER) < BORDER_EDGES:
            return None
        middle = self._recent[max((start_row + stop_row) // 2, 0)]
        # Scenery that came to rest just before the screen opened no longer counts.
        return Opening(
            _median(self._first_frame, edges), last, edges, middle, bool(start and since_then)
        )


def _median(values: NDArray[np.int32], edges: EdgeSet) -> int:
    return int(np.sort(values[edges.places])[len(edges) // 2])


def _without_scenery(edges: EdgeSet, neighbour: Sketch, fewest_cells: int) -> EdgeSet:
    """Remove the cells whose edges a neighbouring picture has too, until too few are left."""
    signs = neighbour.signs()
    while edges.cell_count >= fewest_cells:
        agreement = edges.best_shifted(signs)[edges.places] * edges.signs
        has_slid = np.bincount(edges.cells, agreement, CELLS) >= SLID * edges.in_each_cell()
        if has_slid[edges.cells].mean() < WORTH_ANOTHER_SHIFT:
            break
        edges = edges[~has_slid[edges.cells]]
    return edges
