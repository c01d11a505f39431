"""One line of text from when it was read until it is gone: where it is, and when to read it again."""

import re
from collections.abc import Sequence
from dataclasses import replace

from playshard.schemas.time import MILLISECOND, SECOND, Nanos
from playshard.vision.changes import GreyFrame
from playshard.vision.following import THERE, UNMOVED, Template
from playshard.vision.outlines import Outline
from playshard.vision.reading import LIKELY, Reading

# A line is read again this soon if it changed at a stroke, and this late if it did so by degrees.
SOON, LATE = 500 * MILLISECOND, 4 * SECOND
# A long number is a score only if it is seen to change, so it is read again soon.
LONG_NUMBER = re.compile(r"[1-9]\d{4}")


class FollowedLine:
    """A reading, and the middle of its outline on each frame that shows it."""

    def __init__(self, reading: Reading, frame: GreyFrame) -> None:
        self.reading, self.place = reading, reading.outline
        self.places = {(frame.time, self.place.x, self.place.y)}
        self._has_letters = sum(map(str.isalpha, reading.text)) > 1
        self._scores = [reading.score]
        self.renew(frame)

    @property
    def summary(self) -> Reading:
        """The reading, with the small detector's mean score over the better half of its looks."""
        better = sorted(self._scores)[len(self._scores) // 2 :]
        return replace(self.reading, score=sum(better) / len(better))

    def renew(self, frame: GreyFrame) -> None:
        """Note that the line reads the same in this frame."""
        self.read_at = self._tried_at = frame.time
        # The second is from the last frame in which a detector saw the line.
        self._as_read = self._template = Template.of(frame, self.place)
        self.is_lost = False  # its strokes are not in the latest frame
        self.is_due = False  # it is being read again
        self._is_seen, self._was_lost = True, False

    def goes_missing_in(self, frame: GreyFrame) -> bool:
        """Follow the line to the next frame. Return whether it has letters and has just been lost."""
        if self.is_lost:
            place = self.place if self._template.likeness(frame, self.place) > THERE else None
        else:
            place = self._template.follow(frame, self.place)
        is_missed = self._has_letters and not (place or self.is_lost)
        self.place, self.is_lost = place or self.place, not place
        self._is_seen |= not self.is_lost
        self._was_lost |= self.is_lost
        self._add(frame.time, self.place)
        return is_missed

    def note_search(self, frame: GreyFrame, score: float) -> None:
        """Note the small detector's score in the line's place, and decide on reading it again."""
        self._is_seen, self.is_due = bool(score), self._is_due(frame, score)
        if self.is_due:
            self._tried_at = frame.time
        if score:
            self._template = Template.of(frame, self.place)
            self._scores.append(score)

    def reads_as(self, reading: Reading) -> bool:
        is_alike = (self.reading.text, self.reading.was_read) == (reading.text, reading.was_read)
        return is_alike and not reading.outline.gaps_between([self.place])

    def has_ended(self, readings: Sequence[Reading]) -> bool:
        """Tell whether the line is gone, or these readings have taken its place.

        While its strokes are there, a reading that finds nothing does not end it.
        """
        there = [reading for reading in readings if self.place.span_of(reading.outline)]
        if self.is_lost:
            return bool(there) or not self._is_seen
        rivals = [one.outline for one in there if one.may_be_text or not self.reading.may_be_text]
        return bool(rivals) and not self.place.grown(0, -self.place.height / 5).gaps_between(rivals)

    def follow_back(self, frames: Sequence[GreyFrame]) -> None:
        """Follow a new line through the frames that led up to it, for as long as it shows."""
        place = self.place
        for frame in reversed(frames if self.reading.was_read else ()):
            if not (earlier := self._template.follow(frame, place)):
                break
            self._add(frame.time, place := earlier)

    def hold(self, times: Sequence[Nanos]) -> None:
        """Put the line where it was last seen at these times too, in case it was followed wrongly."""
        for time in times:
            self._add(time, self._template.outline)

    def _is_due(self, frame: GreyFrame, score: float) -> bool:
        reading, waited = self.reading, frame.time - self._tried_at
        if not score:
            return self.is_lost and self._has_letters  # It may only be too faint to be found.
        if not reading.words and score >= LIKELY > reading.score:
            return True
        if waited < SOON:
            return False
        if not reading.was_read or (self._was_lost and reading.score >= LIKELY):
            return True
        if waited < LATE and not LONG_NUMBER.search(reading.text):
            return False
        return self._as_read.likeness(frame, self.place) < (THERE if self._has_letters else UNMOVED)

    def _add(self, time: Nanos, place: Outline) -> None:
        self.places.add((time, place.x, place.y))
