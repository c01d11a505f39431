"""One line of text for as long as it shows: where it is, and when to read it again."""

import re
from collections.abc import Sequence
from dataclasses import replace

from playshard.schemas.time import MILLISECOND, SECOND, Nanos
from playshard.vision.changes import GreyFrame
from playshard.vision.following import THERE, UNMOVED, Template
from playshard.vision.outlines import Outline
from playshard.vision.reading import LIKELY, Reading, with_margins
from playshard.vision.text_lines import TextLine

# A line is read again this soon if it changed at a stroke, and this late if it did so by degrees.
SOON, LATE = 500 * MILLISECOND, 4 * SECOND
# While a line comes into view, part of it may be missing for this long.
COMING_INTO_VIEW: Nanos = 200 * MILLISECOND
# A line that the small detector no longer sees is trusted while its strokes correlate this well.
UNCHANGED = 0.95
# The small detector has seen a line if it has passed over less than this share of it.
UNSEEN_SHARE = 0.4
# A line floats if its surroundings keep less than this share of its own likeness, this many times.
FLOATING, FLOATING_LOOKS = 0.5, 3
# A long number is a score only if it is seen to change, so it is read again soon.
LONG_NUMBER = re.compile(r"[1-9]\d{4}")


class FollowedLine:
    """A reading, and the middle of its outline on each frame that shows it."""

    def __init__(self, reading: Reading, frame: GreyFrame) -> None:
        self.reading, self.place = reading, reading.outline
        self.places = {(frame.time, self.place.x, self.place.y)}
        self._has_letters = reading.has_letters and reading.may_be_text
        # A name can take the place of one word or number in a row, and leave the others.
        self._is_watched = self._has_letters or (len(reading.words) > 1 and reading.may_be_text)
        self._scores, self._floated = [reading.score], list[bool]()
        self._surroundings: Template | None = None
        self.renew(frame)

    @property
    def summary(self) -> Reading:
        """The reading, with the mean of the higher half of its scores, and whether it floats."""
        better = sorted(self._scores)[len(self._scores) // 2 :]
        floats = sum(self._floated) >= max(FLOATING_LOOKS, len(self._floated) / 2)
        return replace(self.reading, score=sum(better) / len(better), floats=floats)

    def renew(self, frame: GreyFrame) -> None:
        """Note that the line reads the same in this frame."""
        self.read_at = self._tried_at = self._seen_at = frame.time
        self._as_read = Template.of(frame, self.place)
        self._template = self._as_read  # from the last frame in which a detector saw the line
        self.is_lost = False  # its strokes are not in the latest frame
        self.is_missing = False  # it has letters, and was lost in the latest frame only
        self.is_due = False  # it is being read again
        self._is_seen, self._was_lost, self._is_outdated = True, False, False

    def follow_to(self, frame: GreyFrame) -> None:
        """Follow the line to the next frame."""
        if self.is_lost:
            place = self.place if self._template.likeness(frame, self.place) > THERE else None
        else:
            place = self._template.follow(frame, self.place)
        self.is_missing = self._has_letters and not (place or self.is_lost)
        self.place, self.is_lost = place or self.place, not place
        self._is_seen |= not self.is_lost
        self._was_lost |= self.is_lost
        self._add(frame.time, self.place)

    def wants_search(self, frame: GreyFrame) -> bool:
        """Tell whether its place is to be searched even if nothing has changed there of late."""
        if self.is_lost or frame.time < self._tried_at + SOON:
            return self.is_lost
        if self._is_watched:
            return self._looks_otherwise(frame)
        return not self.reading.was_read and frame.time < self.read_at + LATE

    def note_search(self, frame: GreyFrame, finds: Sequence[TextLine]) -> None:
        """Note what the small detector found in the line's row, and decide on reading it again."""
        gaps = self._core.gaps_between(with_margins(find.outline) for find in finds)
        self._is_seen = sum(gap.width for gap in gaps) < UNSEEN_SHARE * self.place.width
        score = max(find.score for find in finds) if self._is_seen else 0.0
        if self._should_be_read(frame, score):
            self._tried_at, self.is_due = frame.time, True
            self._is_outdated = self._looks_otherwise(frame)
        elif not (self._is_seen or self.reading.was_read):
            self._is_outdated = frame.time >= self.read_at + SOON
        if self._is_seen:
            self._seen_at = frame.time
            self._note_surroundings(frame)
            self._template = Template.of(frame, self.place)
            # The score of a much longer find is that of what stands beside this line.
            if all(find.outline.width < 2 * self.place.width for find in finds):
                self._scores.append(score)

    def reads_as(self, reading: Reading) -> bool:
        own = self.reading
        is_alike = (own.text, own.was_read) == (reading.text, reading.was_read)
        return (
            is_alike
            and own.may_be_text >= reading.may_be_text
            and not reading.outline.gaps_between([self.place])
        )

    def has_ended(self, readings: Sequence[Reading]) -> bool:
        """Tell whether the line is gone, or these readings have taken its place.

        A reading that finds nothing ends it only if it no longer looks as it did when it was read.
        """
        there = [reading for reading in readings if self.place.span_of(reading.outline)]
        if self._is_outdated:
            return True
        if self.is_lost:
            return bool(there) or not self._is_seen
        rivals = [one.outline for one in there if one.may_be_text or not self.reading.may_be_text]
        return bool(rivals) and not self._core.gaps_between(rivals)

    def follow_back(self, frames: Sequence[GreyFrame]) -> None:
        """Follow a new line through the frames that led up to it, for as long as it shows."""
        place = self.place
        for frame in reversed(frames if self.reading.was_read else ()):
            if not (earlier := self._template.follow(frame, place)):
                break
            # What stands still in the outline, such as an icon that the line has passed, stays.
            if self.read_at - frame.time > COMING_INTO_VIEW and self._template.is_partly_gone(
                frame, earlier
            ):
                break
            self._add(frame.time, place := earlier)

    def hold(self, times: Sequence[Nanos]) -> None:
        """Add, for each of these times, the place where a detector last saw the line.

        That covers it on frames in which following it may have erred.
        """
        for time in times:
            self._add(time, self._template.outline)

    @property
    def _core(self) -> Outline:
        """The line's place without its margins above and below."""
        return self.place.grown(0, -self.place.height / 5)

    def _note_surroundings(self, frame: GreyFrame) -> None:
        """Note whether a line that cannot be read has moved without what was around it."""
        if self.reading.has_legible_word:
            return
        around = self.place.grown(self.place.height, self.place.height)
        if self._surroundings and self.place != self._template.outline:
            own = self._template.likeness(frame, self.place)
            self._floated.append(self._surroundings.likeness(frame, around) < FLOATING * own)
        self._surroundings = Template.of(frame, around)

    def _looks_otherwise(self, frame: GreyFrame) -> bool:
        """Tell whether letters are gone, or the line has changed and is no longer detected."""
        if self._as_read.is_partly_gone(frame, self.place):
            return True
        is_unseen = frame.time - self._seen_at >= 2 * SOON
        return is_unseen and self._as_read.likeness(frame, self.place) < UNCHANGED

    def _should_be_read(self, frame: GreyFrame, score: float) -> bool:
        reading, waited = self.reading, frame.time - self._tried_at
        if self._has_letters and self.is_lost and not score:
            return True  # It may only be too faint for the small detector.
        if score >= LIKELY and not reading.may_be_text:
            return True
        if waited < SOON:
            return False
        if self._is_watched:
            return self._looks_otherwise(frame)
        if not score:
            return False
        if not reading.was_read or (self._was_lost and reading.score >= LIKELY):
            return True
        is_late = waited >= LATE or bool(LONG_NUMBER.search(reading.text))
        return is_late and self._as_read.likeness(frame, self.place) < UNMOVED

    def _add(self, time: Nanos, place: Outline) -> None:
        self.places.add((time, place.x, place.y))
