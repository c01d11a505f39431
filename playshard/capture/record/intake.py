"""Take in a live recording's pictures, from the screen or from OBS, and queue them for the encoder.

Inputs are allowed into the log only while pictures may be stored. Dropped and repeated frames are
counted here for the status line.

`RepeatCounter` asks what share of a sample of the pixels changed, to count repeats amid motion,
whereas `freezes.py` asks whether any pixel changed, to warn of a frozen capture.
"""

import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from mss.exception import ScreenShotError

from playshard.arrays import Pixels
from playshard.capture.record.clock import SleepWatch, now
from playshard.capture.record.freezes import FreezeWatch
from playshard.capture.record.inputlog import InputLog
from playshard.capture.record.obs.feed import ObsFeed
from playshard.capture.record.screen import open_screen
from playshard.errors import PlayshardError
from playshard.media.picture import Picture
from playshard.schemas.geometry import Box
from playshard.schemas.time import MILLISECOND, SECOND, Nanos, exact_rate
from playshard.timing.repeats import MOVING, SAME, captures_per_picture

# Frames wait at most this long for the encoder; then new ones are dropped. A crash loses those that
# wait.
BACKLOG_SECONDS = 0.4

# Grabs fail for a moment while the display changes its mode or Windows asks for consent.
GRAB_PATIENCE: Nanos = 10 * SECOND

# A frame gets the time at which it appeared, but at most this share of a period before its grab. It
# was on the screen then too, and so no step between two frames looks like a lost frame.
EARLIEST = 0.4

# A picture that stands for longer than this may show a player who stands still, and is not counted.
# A build tells the two apart by the controls.
LONGEST_REPEAT: Nanos = 350 * MILLISECOND
SAMPLED_ROWS = 48
# A game that draws fewer frames a second is struggling, which its player should hear.
FLUENT_FPS = 20


class RepeatCounter:
    """A live count of the grabs for which the game had drawn no new picture."""

    def __init__(self) -> None:
        self._lengths: Counter[int] = Counter()
        self._before: Pixels = np.empty(0, np.uint8)
        self._since: Nanos | None = None  # when motion led to the present picture
        self._length = 0

    def add(self, time: Nanos, pixels: Pixels) -> None:
        """Compare a grab with the one before, and count how many grabs each picture lasts."""
        step = max(len(pixels) // SAMPLED_ROWS, 1)
        shade = pixels[..., 1] if pixels.ndim == 3 else pixels
        sample, before = shade[::step, ::step].copy(), self._before
        self._before, self._length = sample, self._length + 1
        change = float(np.mean(sample != before)) if sample.shape == before.shape else 1.0
        if change > SAME:
            if change > MOVING and self._since is not None and time - self._since <= LONGEST_REPEAT:
                self._lengths[self._length] += 1
            self._since, self._length = time if change > MOVING else None, 0

    def lost(self, fps: float) -> int:
        """Return how many grabs so far repeated a picture for longer than is usual in this game.

        A game that steadily draws at a half or a third of the rate `fps` loses none.
        """
        lengths = Counter(dict(self._lengths))  # A copy, since another thread counts on.
        usual = captures_per_picture(lengths, fps)
        usual = usual if fps / usual >= FLUENT_FPS else 1
        return max(sum((length - usual) * count for length, count in lengths.items()), 0)


@dataclass
class FrameCounts:
    """A recording's counts of stored, dropped and repeated frames, and its latest picture."""

    frames: int = 0
    dropped: int = 0
    repeats: RepeatCounter = field(default_factory=RepeatCounter)
    latest: Pixels | None = None  # BGRA or grey; None during a pause


@dataclass(frozen=True)
class Shot:
    """One captured frame on its way to the encoder.

    `cut` says that play was interrupted before it.
    """

    time: Nanos
    picture: Picture
    pixels: Pixels  # to look at: BGRA or grey
    cut: bool


class Intake:
    """The first stage of a recording, which queues its pictures in `shots`.

    Either `grab` or `receive` runs on a thread until `ending` is set.
    """

    def __init__(
        self, fps: float, inputs: InputLog, watch: FreezeWatch | None, ending: threading.Event
    ) -> None:
        self._fps, self._inputs, self._watch, self._ending = fps, inputs, watch, ending
        self.tally = FrameCounts()
        self.shots: queue.Queue[Shot | None] = queue.Queue(max(2, round(BACKLOG_SECONDS * fps)))

    def grab(self, display: str | None, look: Callable[[], Box | None]) -> None:
        """Grab the screen at the recording's rate and queue each picture, until it ends.

        `look` gives the box to grab, or None while nothing may be stored.
        """
        tally, cut, working = self.tally, False, now()
        sleep = SleepWatch()
        lead, taken = round(EARLIEST * SECOND / self._fps), 0
        with open_screen(display) as screen:
            for missed in self._beats():
                box, grab, began = look(), None, now()
                try:
                    grab = screen.grabber.grab(box) if box else None
                    working = began
                except ScreenShotError as error:
                    if began - working > GRAB_PATIENCE:
                        remedy = "Start the command again once the display is back."
                        raise PlayshardError("screen", f"grabs fail ({error})", remedy) from None
                grab = grab if look() == box else None
                tally.latest = grab.pixels if grab else None
                self._inputs.judge(began, allowed=grab is not None)
                cut |= sleep.slept() or grab is None
                if grab:
                    # After a pause, the inputs are known only from `began` on.
                    earliest = began - lead if tally.frames and not cut else began
                    taken = max(grab.since, earliest, taken + MILLISECOND)
                    tally.dropped += 0 if cut else missed
                    picture = Picture.from_array(grab.pixels, "bgra")
                    if self._offer(Shot(taken, picture, grab.pixels, cut)):
                        cut = False
        self._inputs.judge(now(), allowed=not cut and look() is not None)

    def receive(self, feed: ObsFeed) -> None:
        """Queue the pictures that OBS sends, and end the recording when they stop."""
        cut = False
        for delivery in feed.deliveries(self._ending):
            self._inputs.judge(delivery.time, allowed=delivery.picture is not None)
            if picture := delivery.picture:
                self.tally.latest = grey = picture.brightness(feed.size)
                self.tally.dropped += 0 if cut else delivery.missed
                if self._offer(Shot(delivery.time, picture, grey, cut)):
                    cut = False
            else:
                self.tally.latest, cut = None, True
        self._ending.set()

    def _offer(self, shot: Shot) -> bool:
        """Queue a frame for the encoder. Returns False if it was dropped for lack of room."""
        self.tally.repeats.add(shot.time, shot.pixels)
        if self._watch:
            self._watch.add_picture(shot.time, shot.pixels)
        try:
            self.shots.put_nowait(shot)
        except queue.Full:
            self.tally.dropped += 1
            return False
        self.tally.frames += 1
        return True

    def _beats(self) -> Iterator[int]:
        """Sleep until each frame is due, and yield how many were missed since the last."""
        period, origin, last = SECOND / float(exact_rate(self._fps)), now(), -1
        while True:
            # Unlike a wait on an event, `sleep` is exact to a millisecond on Windows too.
            time.sleep(max(origin + (last + 1) * period - now(), 0) / SECOND)
            if self._ending.is_set():
                return
            # A grab more than half a period late would be taken for the next beat's.
            beat = round((now() - origin) / period)
            time.sleep(max(origin + beat * period - now(), 0) / SECOND)
            yield beat - last - 1
            last = beat
