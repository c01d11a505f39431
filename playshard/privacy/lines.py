"""A line of text as one frame shows it, and how it compares with the lines of other frames."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import chain

import numpy as np

from playshard.arrays import Integers
from playshard.schemas.geometry import Box
from playshard.vision.numbers import Spelling
from playshard.vision.text_lines import CELL, TALLEST, TINY, TextLine

# With the first score a line is text, and with the second if the reader sees signs in it.
CERTAIN, LIKELY = 0.94, 0.75
# So is any line in which the reader counts this many letters, and gives one this chance.
SPELLED_LETTERS, SPELLED = 4, 0.98
# The detector is less sure of tiny text, and a mistake there costs little paint.
LIKELY_IF_TINY = 0.58
# Any line is likely text if the reader gives a letter in it this chance.
LETTERS = 0.6
# In line heights: how much of a line's ends the detector can miss, if it is unsure of it.
UNSURE_MARGIN = 1.0
# The edges of a line that stands still waver by this share of its height, or by a cell.
WAVER = 1 / 8
# It does so on this share of the frames around, which is a seventh of a second, and on this many.
STILL_SHARE, STILL_FRAMES = 0.12, 3
# Lines of one font differ in height by less than this factor.
SAME_FONT = 1.4


class LineKind(Enum):
    SCENERY = auto()
    HARMLESS = auto()
    NAME = auto()


@dataclass(eq=False)
class Sighting:
    """One line of text in one frame, and what it was judged to be."""

    line: TextLine
    spelling: Spelling
    kind: LineKind | None = None
    lasts: bool = False  # it may show in the frames around, where it was not found
    missing: int = 0  # pixels before it, in which its first word may have been missed

    @cached_property
    def is_text(self) -> bool:
        score, spelling = self.line.score, self.spelling
        is_spelled = (
            spelling.text.count("x") >= SPELLED_LETTERS and spelling.letter_chance > SPELLED
        )
        return score >= CERTAIN or (score >= LIKELY and spelling.signs >= 2) or is_spelled

    @cached_property
    def is_likely(self) -> bool:
        least = LIKELY if self.line.box.height > TINY else LIKELY_IF_TINY
        return self.line.score >= least or self.has_letters

    @property
    def has_letters(self) -> bool:
        return self.spelling.signs > 0 and self.spelling.letter_chance > LETTERS

    @property
    def is_shape(self) -> bool:
        """Whether it is a large shape such as a dial, since letters of that size would be read."""
        line = self.line
        return line.box.height > TALLEST and line.score < CERTAIN and self.spelling.signs < 2

    @property
    def cover(self) -> Box:
        """The box to paint, which is wider where the detector may have missed the line's ends."""
        box = self.line.box
        more = (
            round(UNSURE_MARGIN * box.height)
            if self.line.score < LIKELY and box.height > TINY
            else 0
        )
        before = max(more, self.missing)
        return Box(box.x - before, box.y, before + box.width + more, box.height)


@dataclass(frozen=True)
class Track:
    """What stands in one line's place on the frames around it, the line itself included."""

    frames: int
    peers: list[Sighting]  # they overlap it and are about as high
    twins: set[Sighting]  # they have its four edges; a tiny line that spans frames counts once

    @property
    def is_steady(self) -> bool:
        """Whether it has a twin on most of the frames."""
        return 2 * sum(peer in self.twins for peer in self.peers) > self.frames

    def stands_still(self, trait: Callable[[Sighting], bool], share: float = 0) -> bool:
        """Tell whether enough twins have the trait, and make up this share of the peers."""
        count = sum(map(trait, self.twins))
        enough = count >= max(STILL_SHARE * self.frames, STILL_FRAMES)
        return enough and count >= share * len(set(self.peers))


def tracks(lines: Sequence[Sighting], others: Sequence[Sighting], frames: int) -> Iterator[Track]:
    """Yield the track of each line among `others`, which are all lines on that many frames."""
    mine, theirs = _edges(lines)[:, None], _edges(others)[None]
    shared = np.minimum(mine[..., 2:], theirs[..., 2:]) - np.maximum(mine[..., :2], theirs[..., :2])
    height = np.maximum(mine[..., 3] - mine[..., 1], theirs[..., 3] - theirs[..., 1])
    in_place = (shared[..., 0] > 0) & (shared[..., 1] > 0.6 * height)
    for own, row in zip(mine, in_place, strict=True):
        peers = np.flatnonzero(row)
        waver = np.abs(theirs[0, peers] - own).max(axis=1)
        twins = peers[waver <= max(WAVER * (own[0, 3] - own[0, 1]), CELL)]
        yield Track(
            frames, [others[i] for i in peers.tolist()], {others[i] for i in twins.tolist()}
        )


def _edges(lines: Sequence[Sighting]) -> Integers:
    edges = np.fromiter(chain.from_iterable(one.line.box for one in lines), np.int64).reshape(-1, 4)
    edges[:, 2:] += edges[:, :2]
    return edges


def is_level(one: Box, other: Box) -> bool:
    """Tell whether two lines share a row, and their left end, right end or middle."""
    slack = max(one.height / 3, 3)
    left, right = one.x - other.x, one.right - other.right
    level = abs(one.y + one.bottom - other.y - other.bottom) <= 1.5 * slack
    return level and min(abs(left), abs(right), abs(left + right) / 2) <= slack


def same_place(one: Box, other: Box) -> bool:
    """Tell whether two lines have one font size and one anchor, as names that take turns do."""
    return 1 / SAME_FONT < other.height / one.height < SAME_FONT and is_level(one, other)


def same_line(one: Box, other: Box) -> bool:
    return one.shared_area(other) > 0.6 * max(one.area, other.area)


def has_moved(before: Box, after: Box) -> bool:
    """Tell whether these are one line that has moved, so that its old place needs no paint."""
    alike = 0.8 < after.width / before.width < 1.25 and 0.7 < after.height / before.height < 1.4
    return (
        alike
        and after.grown(4 * after.height).shared_area(before) > 0
        and not is_level(before, after)
    )


def is_covered(box: Box, boxes: Sequence[Box]) -> bool:
    inner = box.grown(-max(box.height // 6, 1))
    left, top, right, bottom = inner.x, inner.y, inner.right, inner.bottom
    return any(
        x <= left and y <= top and x + width >= right and y + height >= bottom
        for x, y, width, height in boxes
    )
