"""Taking in a live recording's pictures, from the screen or from OBS, and judging the inputs."""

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

# Frames wait this long for the encoder at most; then new ones are dropped. A crash takes them.
BACKLOG_SECONDS = 0.4

# Grabs fail for a moment while the display changes its mode or Windows asks for consent.
GRAB_PATIENCE: Nanos = 10 * SECOND

# A frame has the time at which it appeared, but at most this share of a period before its grab.
# It was on the screen then too, and no step between two frames looks like a lost one.
EARLIEST = 0.4

# A picture that stands for longer may be a player who stands still. A build asks the controls.
LONGEST_REPEAT: Nanos = 350 * MILLISECOND
SAMPLED_ROWS = 48
# A game that draws fewer frames a second is struggling, which its player should hear.
FLUENT_FPS = 20


class RepeatCounter:
    def __init__(self) -> None:
        self._lengths: Counter[int] = Counter()
        self._before: Pixels = np.empty(0, np.uint8)
        self._since: Nanos | None = None  # when motion led to the present picture
        self._length = 0

    def add(self, time: Nanos, pixels: Pixels) -> None:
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
        """A game that steadily draws at a half or a third of the rate loses none."""
        lengths = Counter(dict(self._lengths))  # A copy, since another thread counts on.
        usual = captures_per_picture(lengths, fps)
        usual = usual if fps / usual >= FLUENT_FPS else 1
        return max(sum((length - usual) * count for length, count in lengths.items()), 0)


@dataclass
class FrameCounts:
    frames: int = 0
    dropped: int = 0
    repeats: RepeatCounter = field(default_factory=RepeatCounter)
    latest: Pixels | None = None  # BGRA or grey; None during a pause


@dataclass(frozen=True)
class Shot:
    time: Nanos
    picture: Picture
    pixels: Pixels  # to look at: BGRA or grey
    cut: bool


class Intake:
    """`grab` or `receive` fills `shots` until `ending` is set. Inputs count only while it does."""

    def __init__(
        self, fps: float, inputs: InputLog, watch: FreezeWatch | None, ending: threading.Event
    ) -> None:
        self._fps, self._inputs, self._watch, self._ending = fps, inputs, watch, ending
        self.tally = FrameCounts()
        self.shots: queue.Queue[Shot | None] = queue.Queue(max(2, round(BACKLOG_SECONDS * fps)))

    def grab(self, display: str | None, look: Callable[[], Box | None]) -> None:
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
        """Whether the encoder had room for it."""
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
        """Wait for each beat of the rate, and yield how many went by unused before it."""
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
