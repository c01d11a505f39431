"""Notice a capture that seems frozen or black, so that `record` can warn while there is time.

Pictures and inputs go in, and the spans of time in which the capture was frozen come out. Play can
stand still, in a menu or against a wall. But then the player holds a control, or a press changes
some pixel. A freeze is a picture that answers none of several presses, for seconds.

A player who walks into a wall in a game of turns looks the same, so a freeze is never stored.
"""

import math
import threading
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from dataclasses import dataclass

import cv2

from playshard.arrays import Pixels
from playshard.recordings.journal import Row
from playshard.schemas.channels import POINTER, Channel, Kind
from playshard.schemas.time import MILLISECOND, SECOND, Nanos

# A freeze lasts at least this long, which is longer than a fade between scenes or a hitch.
STILL_FOR: Nanos = 3 * SECOND
# A few presses may do nothing, so it takes this many unanswered ones to show a freeze.
UNANSWERED = 4
# Presses within this long of each other, such as a chord, count as one.
INTERVAL = 250 * MILLISECOND
# A game answers within this long.
ANSWER: Nanos = SECOND
# A stick that is held against a wall trembles by less than this.
DELIBERATE = 0.3
# The pointer is not in the picture, so mouse motion may go unanswered. It counts only in a game
# whose picture has changed on more than this share of the frames, as it does where a mouse looks.
LIVELY_SHARE = 0.5
# No colour value of a black picture is above this.
BLACK = 8
# A moving picture differs within every so many rows, which saves comparing all of them.
ROW_STEP = 16


@dataclass(frozen=True)
class Freeze:
    """A span of time in which the capture showed one picture although the player gave input."""

    since: Nanos  # the first frame that showed the picture
    until: Nanos  # the last one so far


class FreezeWatch:
    """A detector of freezes, which is fed a recording's pictures and inputs.

    Both are on one clock, may come from any thread, and may lag by seconds. Pictures may have any
    size and rate. `tolerance` is the number of levels by which two captures of one picture can
    differ, as they do after compression.
    """

    def __init__(self, tolerance: int = 0) -> None:
        self._tolerance, self._lock = tolerance, threading.Lock()
        self._picture: Pixels | None = None
        self._since = self._until = self._repeats = 0
        self._frames = self._changes = 0  # before the present picture
        self._values: dict[tuple[int, str], float] = {}
        self._presses: list[Nanos] = []  # rising, one for each interval
        self._motions: list[Nanos] = []
        self._freezes: list[Freeze] = []
        self._frozen = False

    @property
    def current(self) -> Freeze | None:
        """The freeze that the latest picture is a part of, or None."""
        with self._lock:
            return self._freezes[-1] if self._frozen else None

    @property
    def freezes(self) -> list[Freeze]:
        """All freezes so far. Each begins with its first frame, well before it could be noticed."""
        with self._lock:
            return list(self._freezes)

    def add_picture(self, time: Nanos, pixels: Pixels) -> None:
        """Take the next captured picture, and check whether it starts or extends a freeze.

        `pixels` are grey, or have the colours in their last axis. They are kept, and must not be
        written to.
        """
        with self._lock:
            if not self._is_same(pixels):
                self._begin(time, pixels)
            self._until, self._repeats = time, self._repeats + 1
            self._judge()

    def add_inputs(self, channels: Iterable[Channel], rows: Iterable[Row]) -> None:
        """Note the presses and mouse motion in these rows, and check for a freeze."""
        kinds = {channel.name: channel.kind for channel in channels if channel not in POINTER}
        with self._lock:
            for row in rows:
                if row.name in kinds and not math.isnan(row.value):
                    self._add_input(row, kinds[row.name])
            self._judge()

    def _add_input(self, row: Row, kind: Kind) -> None:
        control = row.player, row.name
        if kind.is_movement:
            if row.value:
                _note(self._motions, row.time)
        elif abs(row.value - self._values.setdefault(control, row.value)) >= DELIBERATE:
            self._values[control] = row.value
            if not kind.is_binary or row.value:
                _note(self._presses, row.time)

    def _is_same(self, pixels: Pixels) -> bool:
        if self._picture is None or self._picture.shape != pixels.shape:
            return False
        return self._picture is pixels or all(
            cv2.norm(self._picture[::step], pixels[::step], cv2.NORM_INF) <= self._tolerance
            for step in (ROW_STEP, 1)
        )

    def _begin(self, time: Nanos, pixels: Pixels) -> None:
        """Start to time a new picture, and forget the inputs from before it."""
        if self._picture is not None:
            self._frames, self._changes = self._frames + self._repeats, self._changes + 1
        self._picture, self._since, self._repeats, self._frozen = pixels, time, 0, False
        for moments in (self._presses, self._motions):
            del moments[: bisect_left(moments, time)]

    def _judge(self) -> None:
        """Extend the current freeze, or start one if the picture has ignored enough input."""
        if self._frozen:
            self._freezes[-1] = Freeze(self._since, self._until)
        elif self._picture is not None and self._until - self._since >= STILL_FOR:
            lively = self._changes > LIVELY_SHARE * self._frames
            if self._unanswered(self._presses) or (lively and self._unanswered(self._motions)):
                self._frozen = True
                self._freezes.append(Freeze(self._since, self._until))

    def _unanswered(self, moments: list[Nanos]) -> bool:
        """Return whether the present picture has failed to answer enough of these inputs."""
        count = bisect_right(moments, self._until - ANSWER) - bisect_left(moments, self._since)
        return count >= UNANSWERED


def is_black(pixels: Pixels) -> bool:
    """Return whether a grey or colour picture is all black. Alpha is ignored."""
    colours = pixels[..., :3] if pixels.ndim == 3 else pixels
    return bool(colours.max() <= BLACK)


def _note(moments: list[Nanos], time: Nanos) -> None:
    """Insert a time into a sorted list, unless the list has one within `INTERVAL` of it."""
    if bisect_right(moments, time - INTERVAL) == bisect_left(moments, time + INTERVAL):
        insort(moments, time)
