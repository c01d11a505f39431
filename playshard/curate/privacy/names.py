"""Which of the lines that were found may be a name. All are, unless they behave like a counter."""

from collections import Counter, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from playshard.arrays import Flags, Integers
from playshard.curate.privacy.numbers import Spelling
from playshard.schemas.geometry import Box
from playshard.schemas.time import MILLISECOND, Nanos
from playshard.vision.text_lines import TextLine

# With the first score a line is text, and with the second if the reader sees signs in it. With
# less, it is text where such lines stand in its place in the frames around.
CERTAIN, LIKELY = 0.92, 0.68
# A line is judged by the frames this near to it, and by at least the next frame either way.
CONTEXT: Nanos = 600 * MILLISECOND
# Paint begins this many frames before a line is found and lasts as many after, as text fades.
FADE_FRAMES = 2
# A counter has a number in the same place on this share of the frames around, and on two or more.
STEADY = 0.25
# The detector often takes in a counter's icon, which reaches this many line heights beyond it.
ICON = 1.6
# Margins of the paint, in line heights: the detector's box can lack an outline or half a letter.
SIDE_MARGIN, TOP_MARGIN = 0.35, 0.1


@dataclass(frozen=True)
class Sighting:
    line: TextLine
    spelling: Spelling

    @property
    def is_text(self) -> bool:
        return self.line.score >= CERTAIN or (
            self.line.score >= LIKELY and self.spelling.signs >= 2
        )


@dataclass
class _Frame:
    time: Nanos
    seen: list[Sighting]
    counters: list[Box] = field(default_factory=list)
    names: list[Box] | None = None  # until it is judged


class NameFinder:
    """Is given frames in order, and asked about each when it has seen `LOOKAHEAD` beyond it."""

    LOOKAHEAD: Nanos = 2 * CONTEXT

    def __init__(self, keep: Sequence[Box], players: Collection[str]) -> None:
        self._keep, self._players = keep, players
        self._frames: deque[_Frame] = deque()
        self._counting: deque[Box] = deque(maxlen=16)  # where a long number was seen to count

    def add(self, time: Nanos, seen: Sequence[Sighting]) -> None:
        self._frames.append(_Frame(time, list(seen)))

    def add_since(self, time: Nanos, seen: Sequence[Sighting]) -> None:
        """Lines that may have appeared in any frame after this time."""
        for frame in self._frames:
            if frame.time > time:
                frame.seen += [
                    one for one in seen if all(one.line.box != old.line.box for old in frame.seen)
                ]

    def boxes_at(self, time: Nanos) -> list[Box]:
        while len(self._frames) > 2 and self._frames[1].time < time - self.LOOKAHEAD:
            self._frames.popleft()
        frames = list(self._frames)
        now = next(index for index, frame in enumerate(frames) if frame.time == time)
        names = {index: self._names(frames, index) for index in _around(frames, now)}
        before, after = (
            {box for i in names if side * (i - now) > 0 for box in names[i]} for side in (-1, 1)
        )
        boxes, tried, counters = list(names[now]), set(names[now]), frames[now].counters
        for index in sorted(names, key=lambda index: abs(index - now)):
            fading = abs(index - now) <= FADE_FRAMES and abs(frames[index].time - time) < CONTEXT
            for box in names[index]:
                if box in tried or _is_covered(box, boxes):
                    continue
                tried.add(box)
                lingers = fading and not any(_has_moved(box, other) for other in names[now])
                # A line that is there both before and after was missed in between.
                beyond = after if index < now else before
                missed = lingers or any(_same_line(box, other) for other in beyond)
                if missed and not any(2 * box.shared_area(one) > one.area for one in counters):
                    boxes.append(box)
        return [_with_margins(box) for box in boxes]

    def _names(self, frames: Sequence[_Frame], index: int) -> list[Box]:
        frame = frames[index]
        if frame.names is None:
            frame.names = []
            around = _around(frames, index)
            others = [one for i in around for one in frames[i].seen]
            for one, row in zip(frame.seen, _in_place(frame.seen, others), strict=True):
                peers = [others[i] for i in np.flatnonzero(row)]
                if one.is_text or sum(peer.is_text for peer in peers) >= max(0.2 * len(peers), 1):
                    harmless = self._is_harmless(one, peers, len(around))
                    (frame.counters if harmless else frame.names).append(one.line.box)
        return frame.names

    def _is_harmless(self, one: Sighting, peers: Sequence[Sighting], frames: int) -> bool:
        """`peers` are the lines in its place on that many frames, itself among them."""
        box = one.line.box
        if any(kept.grown(box.height // 2).holds(box) for kept in self._keep):
            return True
        words = sum(peer.spelling.is_word for peer in peers)
        if one.spelling.text in self._players or (
            one.spelling.is_word and words > 0.25 * len(peers)
        ):
            return False
        numbers = [peer for peer in peers if peer.spelling.is_number]
        # It may hold several counters, each of which the detector finds alone at times.
        places = Counter(n.line.box for n in numbers)
        level = {
            place: sum(count for other, count in places.items() if _is_level(place, other))
            for place in places
        }
        steady = [n for n in numbers if level[n.line.box] >= max(STEADY * frames, 2)]
        if len(steady) < 0.4 * len(peers):
            return False
        # A name that passes over a counter makes a longer line of it.
        reach = round((0.5 if one.spelling.is_word else ICON) * box.height)
        if (
            min(n.line.box.x for n in steady) - reach > box.x
            or max(n.line.box.right for n in steady) + reach < box.right
        ):
            return False
        spellings = [n.spelling for n in steady]
        if sum(s.is_short and s.text not in self._players for s in spellings) > 0.6 * len(
            spellings
        ):
            return True
        if not any(_is_level(box, place) for place in self._counting) and _counts(spellings):
            self._counting.append(box)
        return any(_is_level(box, place) for place in self._counting)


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
