"""Which text to paint, from what the frames around it show.

Text is a name unless it is shown to be harmless: it behaves like a counter or a clock, or a profile
says to keep it. Where names have stood, the faintest line is text.
"""

from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from playshard.privacy.lines import (
    LIKELY,
    STILL_FRAMES,
    LineKind,
    Sighting,
    Track,
    has_moved,
    is_covered,
    is_level,
    same_line,
    same_place,
    tracks,
)
from playshard.privacy.places import CounterPlaces, TextPlaces
from playshard.schemas.geometry import Box
from playshard.schemas.time import MILLISECOND, Nanos

# A line is text if, in this share of the frames around, text or a likely line stands in its place.
VOUCHED = 0.5
# A line is judged by the frames this near to it, and by at least the next frame either way.
CONTEXT: Nanos = 600 * MILLISECOND
# A name of two letters is this many times as wide as high.
NARROWEST = 1.3
# Where a line has had this score, its paint begins this many frames early and lasts as many.
LASTING, FADE_FRAMES = 0.88, 2
# A name that the detector barely finds is found late and lost early, by up to this long.
FAINT_FADE: Nanos = 300 * MILLISECOND
# Margins of the paint, in line heights: the detector's box can lack an outline or half a letter.
SIDE_MARGIN, TOP_MARGIN = 0.35, 0.14


@dataclass
class _FrameLines:
    time: Nanos
    seen: list[Sighting]

    def judged(self, kind: LineKind | None) -> list[Sighting]:
        return [one for one in self.seen if one.kind is kind]


class NameFinder:
    """Decides which lines are names. Add frames in order, `LOOKAHEAD` beyond the one asked for."""

    LOOKAHEAD: Nanos = 2 * CONTEXT

    def __init__(self, keep: Sequence[Box], players: Collection[str]) -> None:
        self._keep, self._players = keep, players
        self._frames: deque[_FrameLines] = deque()
        self._counters, self._names = CounterPlaces(players), TextPlaces()
        self._ended = False

    def add(self, time: Nanos, seen: Sequence[Sighting]) -> None:
        self._frames.append(_FrameLines(time, list(seen)))

    def end(self) -> None:
        """Note that no more frames will be added."""
        self._ended = True

    def boxes_at(self, time: Nanos) -> list[Box]:
        """Return the boxes to paint on the frame at this time. Times must rise."""
        while len(self._frames) > 2 and self._frames[1].time < time - self.LOOKAHEAD:
            self._frames.popleft()
        frames = list(self._frames)
        now = next(index for index, frame in enumerate(frames) if frame.time == time)
        around = _around(frames, now)
        while unjudged := [index for index in around if frames[index].judged(None)]:
            for index in unjudged:
                self._judge(frames, index)
        names = list(dict.fromkeys(one.cover for one in frames[now].judged(LineKind.NAME)))
        counters = [one.line.box for one in frames[now].judged(LineKind.HARMLESS)]
        sure = {
            i: [one.line for one in frames[i].judged(LineKind.NAME) if one.lasts] for i in around
        }
        before, after = (
            {line.box for i in sure if side * (i - now) > 0 for line in sure[i]} for side in (-1, 1)
        )
        boxes, tried = list(names), set(names)
        for index in sorted(around, key=lambda index: abs(index - now)):
            apart = abs(frames[index].time - time)
            near = abs(index - now) <= FADE_FRAMES and apart < CONTEXT
            for line in (line for line in sure[index] if line.box not in tried):
                box = line.box
                tried.add(box)
                if is_covered(box, boxes) or any(
                    2 * box.shared_area(one) > one.area for one in counters
                ):
                    continue
                fading = near or (line.score < LIKELY and apart <= FAINT_FADE)
                lingers = fading and not any(has_moved(box, other) for other in names)
                # A line that is there both before and after was missed in between.
                if lingers or any(
                    same_line(box, other) for other in (after if index < now else before)
                ):
                    boxes.append(box)
        return [_with_margins(box) for box in boxes]

    def _judge(self, frames: Sequence[_FrameLines], index: int) -> None:
        new, around = frames[index].judged(None), _around(frames, index)
        others = [one for i in around for one in frames[i].seen]
        enough = min(VOUCHED * len(around), self._frames_to_an_end(frames, index))
        for one, track in zip(new, tracks(new, others, len(around)), strict=True):
            box = one.line.box
            expected = self._names.holds(box)
            merged = enough < STILL_FRAMES and _holds_letters(one, frames[index].seen)
            is_text = _is_text(one, track, enough)
            if not (is_text or expected or merged or _keeps_its_place(box, track)):
                one.kind = LineKind.SCENERY
            elif self._is_harmless(one, track, is_text):
                one.kind = LineKind.HARMLESS
            else:
                one.kind = LineKind.NAME
                one.lasts = (
                    (expected and len(track.twins) > 1) or track.is_steady or _is_clear(one, track)
                )
                one.missing = self._names.room_before(box)
                if track.stands_still(lambda twin: twin.is_text):
                    self._names.learn(box)
                    if not expected:
                        _reconsider(box, track)

    def _frames_to_an_end(self, frames: Sequence[_FrameLines], index: int) -> int:
        """Count the nearby frames on this frame's shorter side, itself included.

        At the end of a stretch of play, a line cannot show in more frames than that.
        """
        near = [i for i, one in enumerate(frames) if abs(one.time - frames[index].time) <= CONTEXT]
        before, after = index - near[0], near[-1] - index
        goes_on = near[-1] == len(frames) - 1 and not self._ended
        return 1 + (before if goes_on else min(before, after))

    def _is_harmless(self, one: Sighting, track: Track, is_text: bool) -> bool:
        box = one.line.box
        if any(kept.grown(box.height // 2).holds(box) for kept in self._keep):
            return True
        if track.stands_still(lambda twin: twin.spelling.is_word, VOUCHED):
            self._counters.learn_word(box)
        words = sum(peer.spelling.is_word for peer in track.peers)
        if one.spelling.text in self._players or (
            one.spelling.is_word and words > 0.4 * len(track.peers)
        ):
            return False
        if self._counters.holds(one):
            return True
        places = self._counters.shown_by(box, track)
        if is_text:  # A counter's place shields what stands there later, so a doubt makes none.
            self._counters.learn(places)
        return self._counters.holds(one, places)


def _reconsider(place: Box, track: Track) -> None:
    """Reopen the lines that were judged before their place was known to show names."""
    for peer in track.peers:
        if same_place(place, peer.line.box):
            if peer.kind is LineKind.SCENERY:
                peer.kind = None
            elif peer.kind is LineKind.NAME:
                peer.lasts = True


def _is_text(one: Sighting, track: Track, enough_frames: float) -> bool:
    box, peers = one.line.box, track.peers
    if one.is_text or sum(peer.is_text for peer in peers) >= VOUCHED * len(peers):
        return True
    # Tiny text and rare scripts get low scores, but scenery does not keep its place for long.
    return sum(same_line(box, peer.line.box) for peer in peers if peer.is_likely) >= enough_frames


def _keeps_its_place(box: Box, track: Track) -> bool:
    """Tell whether an unsure line stands still to the pixel, as names do and scenery does not."""
    if box.width <= NARROWEST * box.height:
        return False
    if track.stands_still(lambda twin: twin.line.score >= LIKELY, VOUCHED):
        return True
    return track.is_steady and track.stands_still(lambda twin: "x" in twin.spelling.text, VOUCHED)


def _holds_letters(one: Sighting, seen: Sequence[Sighting]) -> bool:
    """Tell whether a clear line of letters lies within this one, which may be part scenery."""
    clear = (part for part in seen if part.line.score >= LASTING and not part.spelling.is_number)
    return any(part is not one and is_covered(part.line.box, [one.line.box]) for part in clear)


def _is_clear(one: Sighting, track: Track) -> bool:
    box = one.line.box
    clear = (peer.line.box for peer in track.peers if peer.line.score >= LASTING)
    return one.line.score >= LIKELY and any(
        same_line(box, other) and is_level(box, other) for other in clear
    )


def _around(frames: Sequence[_FrameLines], index: int) -> list[int]:
    time = frames[index].time
    return [
        i for i, one in enumerate(frames) if abs(i - index) <= 1 or abs(one.time - time) <= CONTEXT
    ]


def _with_margins(box: Box) -> Box:
    side, top = 1 + SIDE_MARGIN * min(box.height, 20), 0.5 + TOP_MARGIN * box.height
    return Box.around(box.x - side, box.y - top, box.right + side, box.bottom + top)
