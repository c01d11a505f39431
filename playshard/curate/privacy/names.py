"""Which text to paint, from what the frames around it show.

Text is a name unless it is shown to be harmless: it behaves like a counter or a clock, or a profile
says to keep it.
"""

from collections import Counter, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from playshard.arrays import Flags, Integers
from playshard.curate.privacy.numbers import ICON, Spelling
from playshard.schemas.geometry import Box
from playshard.schemas.time import MILLISECOND, Nanos
from playshard.vision.text_lines import TINY, TextLine

# With the first score a line is text, and with the second if the reader sees signs in it. Any
# line is text if, in this share of the frames around, text or a likely line stands in its place.
CERTAIN, LIKELY, VOUCHED = 0.94, 0.75, 0.5
# The detector is less sure of tiny text, and a mistake there costs little paint.
LIKELY_IF_TINY = 0.58
# Any line is likely text if the reader gives a letter in it this chance.
LETTERS = 0.6
# A line is judged by the frames this near to it, and by at least the next frame either way.
CONTEXT: Nanos = 600 * MILLISECOND
# Where a line has had this score, its paint begins this many frames early and lasts as many.
LASTING, FADE_FRAMES = 0.88, 2
# A counter has a number in the same place on this share of the frames around, and on two or more.
STEADY = 0.25
# This many places of counters are kept in mind, for when the scene makes one hard to read.
PLACES = 32
# Margins of the paint, in line heights: the detector's box can lack an outline or half a letter.
SIDE_MARGIN, TOP_MARGIN, UNSURE_MARGIN = 0.35, 0.14, 1.0


class Verdict(Enum):
    SCENERY = auto()
    HARMLESS = auto()
    NAME = auto()


@dataclass(eq=False)
class Sighting:
    line: TextLine
    spelling: Spelling
    verdict: Verdict | None = None
    lasts: bool = False  # it may show in the frames around, where it was not found

    @cached_property
    def is_text(self) -> bool:
        score = self.line.score
        return score >= CERTAIN or (score >= LIKELY and self.spelling.signs >= 2)

    @cached_property
    def is_likely(self) -> bool:
        least = LIKELY if self.line.box.height > TINY else LIKELY_IF_TINY
        has_letters = self.spelling.signs > 0 and self.spelling.letter_chance > LETTERS
        return self.line.score >= least or has_letters

    @property
    def cover(self) -> Box:
        """The detector finds only a part of a line that it is unsure of."""
        box = self.line.box
        more = (
            round(UNSURE_MARGIN * box.height)
            if self.line.score < LIKELY and box.height > TINY
            else 0
        )
        return Box(box.x - more, box.y, box.width + 2 * more, box.height)


@dataclass
class _Frame:
    time: Nanos
    seen: list[Sighting]

    def judged(self, verdict: Verdict) -> list[Sighting]:
        return [one for one in self.seen if one.verdict is verdict]


class NameFinder:
    """Is given frames in order, and asked about each when it has seen `LOOKAHEAD` beyond it."""

    LOOKAHEAD: Nanos = 2 * CONTEXT

    def __init__(self, keep: Sequence[Box], players: Collection[str]) -> None:
        self._keep, self._players = keep, players
        self._frames: deque[_Frame] = deque()
        self._counters: deque[Box] = deque(maxlen=PLACES)
        self._ended = False

    def add(self, time: Nanos, seen: Sequence[Sighting]) -> None:
        self._frames.append(_Frame(time, list(seen)))

    def add_since(self, time: Nanos, seen: Sequence[Sighting]) -> None:
        """Lines that may have appeared in any frame after this time."""
        for frame in self._frames:
            if frame.time > time:
                frame.seen += seen

    def end(self) -> None:
        """No more frames come."""
        self._ended = True

    def boxes_at(self, time: Nanos) -> list[Box]:
        while len(self._frames) > 2 and self._frames[1].time < time - self.LOOKAHEAD:
            self._frames.popleft()
        frames = list(self._frames)
        now = next(index for index, frame in enumerate(frames) if frame.time == time)
        around = _around(frames, now)
        for index in around:
            self._judge(frames, index)
        names = list(dict.fromkeys(one.cover for one in frames[now].judged(Verdict.NAME)))
        counters = [one.line.box for one in frames[now].judged(Verdict.HARMLESS)]
        sure = {
            i: [one.line.box for one in frames[i].judged(Verdict.NAME) if one.lasts] for i in around
        }
        before, after = (
            {box for i in sure if side * (i - now) > 0 for box in sure[i]} for side in (-1, 1)
        )
        boxes, tried = list(names), set(names)
        for index in sorted(around, key=lambda index: abs(index - now)):
            fading = abs(index - now) <= FADE_FRAMES and abs(frames[index].time - time) < CONTEXT
            for box in (box for box in sure[index] if box not in tried):
                tried.add(box)
                if _is_covered(box, boxes) or any(
                    2 * box.shared_area(one) > one.area for one in counters
                ):
                    continue
                lingers = fading and not any(_has_moved(box, other) for other in names)
                # A line that is there both before and after was missed in between.
                if lingers or any(
                    _same_line(box, other) for other in (after if index < now else before)
                ):
                    boxes.append(box)
        return [_with_margins(box) for box in boxes]

    def _judge(self, frames: Sequence[_Frame], index: int) -> None:
        if not (new := [one for one in frames[index].seen if one.verdict is None]):
            return
        around = _around(frames, index)
        others = [one for i in around for one in frames[i].seen]
        enough = min(VOUCHED * len(around), self._frames_to_an_end(frames, index))
        for one, row in zip(new, _in_place(new, others), strict=True):
            peers = [others[i] for i in np.flatnonzero(row)]
            if not _is_text(one, peers, enough):
                one.verdict = Verdict.SCENERY
            elif self._is_harmless(one, peers, len(around)):
                one.verdict = Verdict.HARMLESS
            else:
                one.verdict, box = Verdict.NAME, one.line.box
                clear = (peer.line.box for peer in peers if peer.line.score >= LASTING)
                one.lasts = one.line.score >= LIKELY and any(
                    _same_line(box, other) and _is_level(box, other) for other in clear
                )

    def _frames_to_an_end(self, frames: Sequence[_Frame], index: int) -> int:
        """On its shorter side, itself included. At a stretch's end a line can show in no more."""
        near = [i for i, one in enumerate(frames) if abs(one.time - frames[index].time) <= CONTEXT]
        before, after = index - near[0], near[-1] - index
        goes_on = near[-1] == len(frames) - 1 and not self._ended
        return 1 + (before if goes_on else min(before, after))

    def _is_harmless(self, one: Sighting, peers: Sequence[Sighting], frames: int) -> bool:
        """`peers` are the lines in its place on that many frames, itself among them."""
        box = one.line.box
        if any(kept.grown(box.height // 2).holds(box) for kept in self._keep):
            return True
        words = sum(peer.spelling.is_word for peer in peers)
        if one.spelling.text in self._players or (
            one.spelling.is_word and words > 0.4 * len(peers)
        ):
            return False
        if not self._is_on_counters(one):
            for place in self._counters_among(peers, frames):
                if not any(_is_covered(place, [known]) for known in self._counters):
                    self._counters.append(place)
        return self._is_on_counters(one)

    def _is_on_counters(self, one: Sighting) -> bool:
        """It may span several, and their icons. A name that passes over one makes a longer line."""
        box = one.line.box
        level = [
            c
            for c in self._counters
            if min(c.bottom, box.bottom) - max(c.y, box.y) > 0.6 * max(c.height, box.height)
        ]
        # Tiny text has no icons, and a label stands close to its number.
        reach = (ICON if box.height > TINY and not one.spelling.is_word else 0.5) * box.height
        covered = box.x
        for counter in sorted(level):
            if counter.x - reach <= covered:
                covered = max(covered, round(counter.right + reach))
        return covered >= box.right

    def _counters_among(self, peers: Sequence[Sighting], frames: int) -> list[Box]:
        """The places in which a short number stays, or a long one counts."""
        numbers = [peer for peer in peers if peer.spelling.is_number]
        found = []
        for place, _ in Counter(peer.line.box for peer in numbers).most_common(4):
            steady = [peer.spelling for peer in numbers if _is_level(place, peer.line.box)]
            if len(steady) >= max(STEADY * frames, 0.3 * len(peers), 2):
                short = sum(one.is_short and one.text not in self._players for one in steady)
                if short > 0.6 * len(steady) or _counts(steady):
                    found.append(place)
        return found


def _is_text(one: Sighting, peers: Sequence[Sighting], enough_frames: float) -> bool:
    if one.is_text or sum(peer.is_text for peer in peers) >= VOUCHED * len(peers):
        return True
    # Tiny or thin letters and rare scripts get low scores, but scenery does not keep its place.
    likely = (peer.line.box for peer in peers if peer.is_likely)
    return sum(_same_line(one.line.box, box) for box in likely) >= enough_frames


def _in_place(lines: Sequence[Sighting], others: Sequence[Sighting]) -> Flags:
    """`[lines, others]`: whether two overlap and are about equally high."""
    mine, theirs = _edges(lines)[:, None], _edges(others)[None]
    shared = np.minimum(mine[..., 2:], theirs[..., 2:]) - np.maximum(mine[..., :2], theirs[..., :2])
    height = np.maximum(mine[..., 3] - mine[..., 1], theirs[..., 3] - theirs[..., 1])
    return np.asarray((shared[..., 0] > 0) & (shared[..., 1] > 0.6 * height))


def _edges(lines: Sequence[Sighting]) -> Integers:
    edges = np.array([one.line.box for one in lines], np.int64).reshape(-1, 4)
    edges[:, 2:] += edges[:, :2]
    return edges


def _around(frames: Sequence[_Frame], index: int) -> list[int]:
    time = frames[index].time
    return [
        i for i, one in enumerate(frames) if abs(i - index) <= 1 or abs(one.time - time) <= CONTEXT
    ]


def _counts(spellings: Sequence[Spelling]) -> bool:
    """Whether a number runs up or down. An id that is misread now and then does neither."""
    sure = [spelling.digits for spelling in spellings if spelling.sure]
    steps = np.diff([float(digits) for digits in sure])
    one_way = (steps >= 0).all() or (steps <= 0).all()
    return bool(one_way and np.count_nonzero(steps) >= 2 and len(set(map(len, sure))) == 1)


def _is_level(one: Box, other: Box) -> bool:
    """Whether two lines stand in one place. A number keeps its left or right end, or its middle."""
    slack = max(one.height / 3, 3)
    left, right = one.x - other.x, one.right - other.right
    level = abs(one.y + one.bottom - other.y - other.bottom) <= 1.5 * slack
    return level and min(abs(left), abs(right), abs(left + right) / 2) <= slack


def _same_line(one: Box, other: Box) -> bool:
    return one.shared_area(other) > 0.6 * max(one.area, other.area)


def _has_moved(before: Box, after: Box) -> bool:
    """Whether this is one line that has gone on, so that its old place needs no paint."""
    alike = 0.8 < after.width / before.width < 1.25 and 0.7 < after.height / before.height < 1.4
    return (
        alike
        and after.grown(4 * after.height).shared_area(before) > 0
        and not _is_level(before, after)
    )


def _is_covered(box: Box, boxes: Sequence[Box]) -> bool:
    return any(other.grown(max(box.height // 6, 1)).holds(box) for other in boxes)


def _with_margins(box: Box) -> Box:
    side, top = 1 + SIDE_MARGIN * min(box.height, 20), 0.5 + TOP_MARGIN * box.height
    return Box.around(box.x - side, box.y - top, box.right + side, box.bottom + top)
