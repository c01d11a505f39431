"""Find text cheaply, read it once, and follow it.

Frames go in. Each line that was seen comes out, with one reading and its place on each frame. There
are three searches:

- In each frame, our small detector searches where sharp edges appeared or a line went missing.
- A few times a second it sweeps all that has changed, which finds faint text too.
- Now and then the published detector searches the whole picture.

What they find is read, and followed both back and on. A line that changes is read again, and is a
new line if it reads otherwise.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from playshard.schemas.geometry import Box, Size
from playshard.schemas.time import MILLISECOND, SECOND, Nanos
from playshard.vision.changes import GreyFrame
from playshard.vision.followed_line import FollowedLine
from playshard.vision.networks import Planes
from playshard.vision.outlines import Outline
from playshard.vision.reading import (
    LIKELY,
    LONG_ASPECT,
    SUSPECT,
    Reading,
    outlines_in,
    read_outline,
    read_suspect,
    with_margins,
    without_margins,
)
from playshard.vision.text_lines import TINY, TextLine, find_lines

SWEEP_INTERVAL: Nanos = 190 * MILLISECOND
# This often a sweep also takes in what has changed slowly, and looks closer for tiny letters.
THOROUGH_INTERVAL: Nanos = SECOND
# The whole picture is searched this often. The frames between are kept, to follow lines back.
WHOLE_INTERVAL: Nanos = 5 * SECOND
# If those frames have this many pixels together, it is searched sooner.
KEPT_PIXELS = 250_000_000
# So it is when the screen has changed, if this long has passed.
WHOLE_PAUSE: Nanos = SECOND
# The screen has changed when this share of the picture does so at once, and then rests.
NEW_SCREEN = 0.1
# The first frames, and a new screen that stands still, are searched again this much more closely.
CLOSER = 1.5
# That look enlarges a picture up to this shorter side.
CLOSER_SIDE = 900
# A screen stands still if less than this share of it changes.
STILL = 0.03
# In its own heights: how far from a line that has gone missing even an unlikely find is read.
NEARBY = 3


class TextTracker:
    """Follows the text of consecutive frames, which the detectors see enlarged by `scale`."""

    def __init__(self, scale: float) -> None:
        self._scale = scale
        self._frames = deque[GreyFrame]()
        self._changes = deque([1.0] * 3, maxlen=3)  # shares of the picture, in the last frames
        self._swept: GreyFrame | None = None
        self._swept_thoroughly: GreyFrame | None = None
        self._searched_whole: GreyFrame | None = None
        self._wants_closer_look = False
        self._lines = list[FollowedLine]()
        self._planes: Planes | None = None

    def add(self, time: Nanos, planes: Planes) -> list[FollowedLine]:
        """Take the next frame, and return the lines that were first read in it.

        Their places go on growing with later frames.
        """
        small = planes.scaled(self._scale) if self._scale < 1 else planes
        frame = GreyFrame(time, small.luma.copy(), small.size.width / planes.size.width)
        before, self._planes = self._frames[-1] if self._frames else None, planes
        self._changes.append(float(frame.changed_since(before).mean()))
        most = KEPT_PIXELS // frame.luma.size
        while self._frames and (
            self._frames[0].time < time - WHOLE_INTERVAL or len(self._frames) > most
        ):
            self._frames.popleft()
        self._frames.append(frame)
        for line in self._lines:
            line.follow_to(frame)
        missing = [line.place.box for line in self._lines if line.is_missing]
        is_whole = self._is_whole_search_due()
        if before and self._swept and not is_whole and time - self._swept.time < SWEEP_INTERVAL:
            regions = frame.regions(frame.sharpened_since(before), missing)
            finds = _finds(planes, self._scale, regions)
            return self._take(self._read_news(planes, regions, finds, is_sweep=False), since=time)
        return self._sweep(planes, is_whole)

    def finish(self) -> list[FollowedLine]:
        """Search all of the last frame, and return the lines that were first read in it."""
        if not self._planes or self._frames[-1] is self._searched_whole:
            return []
        return self._sweep(self._planes, is_whole=True)

    def _is_whole_search_due(self) -> bool:
        if not self._searched_whole or self._searched_whole.time < self._frames[0].time:
            return True
        waited = self._frames[-1].time - self._searched_whole.time
        return waited >= WHOLE_PAUSE and self._is_new_screen()

    def _is_new_screen(self) -> bool:
        before, change, after = self._changes
        return change > NEW_SCREEN + 2 * max(before, after)

    def _sweep(self, planes: Planes, is_whole: bool) -> list[FollowedLine]:
        frame = self._frames[-1]
        wanted = [line.place.box for line in self._lines if line.wants_search(frame)]
        changed, tiny, last = frame.changed_since(self._swept), [], self._swept_thoroughly
        if not last or frame.time - last.time >= THOROUGH_INTERVAL:
            changed, self._swept_thoroughly = changed | frame.changed_since(last), frame
            tiny = self._tiny_finds(planes, frame.regions(changed, []))
        regions = frame.regions(changed, wanted)
        finds = _finds(planes, self._scale, regions) + tiny
        readings = self._read_news(planes, regions, finds, is_sweep=True)
        if scale := self._scale_of_whole_search(is_whole, planes.size):
            readings = self._read_whole(planes, scale, readings)
        lines = self._take(readings, since=self._swept.time + 1 if self._swept else frame.time)
        self._swept, self._searched_whole = frame, frame if is_whole else self._searched_whole
        return lines

    def _tiny_finds(self, planes: Planes, regions: Sequence[Box]) -> list[TextLine]:
        """Return the lines that are found only in a closer look, if a dataset could show such."""
        finds = _finds(planes, CLOSER, regions) if 1 <= self._scale < CLOSER else []
        return [find for find in finds if find.outline.height <= TINY and find.score >= LIKELY]

    def _scale_of_whole_search(self, is_due: bool, size: Size) -> float | None:
        """Return at which scale the published detector is to search this frame, if at all."""
        frame, last = self._frames[-1], self._searched_whole
        change = frame.changed_since(last).mean()
        if is_due:
            self._wants_closer_look |= not last or self._is_new_screen()
            return self._scale if change else None
        if self._wants_closer_look and last and (change < STILL or last is self._frames[0]):
            self._wants_closer_look = False
            return min(CLOSER * self._scale, max(CLOSER_SIDE / min(size), self._scale))
        return None

    def _read_news(
        self, planes: Planes, regions: Sequence[Box], finds: Sequence[TextLine], is_sweep: bool
    ) -> list[Reading]:
        """Read what is new among the finds, and what has changed in the regions searched."""
        frame = self._frames[-1]
        known = [line.place for line in self._lines]
        new = [find for find in finds if find.outline.gaps_between(known)]
        # A tag that jumps, or grows quickly, is lost and turns up nearby.
        nearby = [
            line.place.box.grown(round(NEARBY * line.place.height))
            for line in self._lines
            if line.is_missing
        ]
        suspects = [
            find
            for find in new
            if find.score >= LIKELY or any(box.shared_area(find.outline.box) for box in nearby)
        ]
        places = list[Outline]()
        for line in self._lines:
            if any(region.holds(line.place.box.within(planes.size)) for region in regions):
                own = [find for find in finds if find.outline.span_of(line.place)]
                line.note_search(frame, own)
                if line.is_due:
                    suspects += own
                    places += [line.place] if line.reading.may_be_text else []
        suspects.sort(key=lambda suspect: -suspect.outline.width)
        suspects += [TextLine(without_margins(place), 0.0) for place in places]
        readings, trusted = list[Reading](), self._trusted() if suspects else []
        for suspect in suspects:
            if suspect.outline.gaps_between(reading.outline for reading in readings):
                readings += read_suspect(planes, suspect, trusted)
        # Most unlikely finds are scenery and soon gone. Those that stay are read later.
        unlikely = (find for find in new if is_sweep and find not in suspects)
        return readings + [Reading(with_margins(find.outline), find.score) for find in unlikely]

    def _read_whole(
        self, planes: Planes, scale: float, readings: Sequence[Reading]
    ) -> list[Reading]:
        """Search the whole picture with the published detector, and add to the readings."""
        seen, new = [*self._trusted(), *readings], []
        known = [one.outline for one in seen if one.is_confirmed or one.has_legible_signs]
        for outline in outlines_in(planes, scale):
            if outline.gaps_between(known):
                reading = read_outline(planes, outline)
                scores = [one.score for one in seen if outline.span_of(one.outline)]
                # Scaled to the height of letters, a toolbar scores as high as a sentence does.
                scores += [reading.score] if outline.aspect <= LONG_ASPECT else []
                new.append(replace(reading, score=max(scores, default=0.0)))
        return [*readings, *new]

    def _trusted(self) -> list[Reading]:
        """Return the readings that still hold, each at its line's present place."""
        return [
            replace(line.reading, outline=line.place)
            for line in self._lines
            if line.reading.was_read and not (line.is_lost or line.is_due)
        ]

    def _take(self, readings: Sequence[Reading], since: Nanos) -> list[FollowedLine]:
        """Go on with the lines that still stand, end the others, and begin and return new ones.

        Frames from the time `since` on have not been searched as closely as this one.
        """
        frame, new, renewed = self._frames[-1], list[Reading](), set[FollowedLine]()
        for reading in readings:
            if same := next((line for line in self._lines if line.reads_as(reading)), None):
                same.renew(frame)
                same.reading = _as_confirmed(same.reading, reading.is_confirmed)
                renewed.add(same)
            elif not any(
                (one.text, one.is_confirmed) == (reading.text, reading.is_confirmed)
                and one.outline.is_like(reading.outline)
                for one in new
            ):
                new.append(reading)
        ended = [line for line in self._lines if line not in renewed and line.has_ended(readings)]
        begun = [FollowedLine(reading, frame) for reading in new]
        for line in begun:
            replaced = [one.read_at for one in ended if line.place.span_of(one.place)]
            line.follow_back([one for one in self._frames if all(one.time > at for at in replaced)])
        for line in (*ended, *begun):
            line.hold([one.time for one in self._frames if one.time >= since])
        self._lines = [line for line in self._lines if line not in ended] + begun
        confirmed = [line.place for line in ended if line.reading.is_confirmed]
        for line in self._lines:
            line.reading = _as_confirmed(line.reading, any(map(line.place.is_like, confirmed)))
            line.is_due = False
        return begun


def _finds(planes: Planes, scale: float, regions: Sequence[Box]) -> list[TextLine]:
    found = (find for region in regions for find in find_lines(planes, scale, region))
    return [find for find in found if find.score >= SUSPECT]


def _as_confirmed(reading: Reading, is_confirmed: bool) -> Reading:
    return replace(reading, is_confirmed=True) if is_confirmed else reading
