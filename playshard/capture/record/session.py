"""One live recording: a thread that grabs, one that encodes and one that writes."""

import platform
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

import av
import numpy as np
from mss.exception import ScreenShotError

from playshard.arrays import Pixels
from playshard.capture.record.clock import SleepWatch, now
from playshard.capture.record.freezes import FreezeWatch
from playshard.capture.record.inputlog import InputLog
from playshard.capture.record.obs.feed import ObsFeed
from playshard.capture.record.repeat_counter import RepeatCounter
from playshard.capture.record.screen import Screen, open_screen
from playshard.capture.record.spool import Spool
from playshard.errors import PlayshardError, explain
from playshard.media.live import Fragment, live_encoding, live_writer
from playshard.media.picture import Picture
from playshard.recordings.drafts import UnnamedError
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.journal import FrameRow
from playshard.schemas.channels import Channel
from playshard.schemas.geometry import Box, Size
from playshard.schemas.profile import Hud
from playshard.schemas.recording import Player, Recording, Tags, View, WayIn, recording_id
from playshard.schemas.time import MILLISECOND, SECOND, Nanos, exact_rate

Item = TypeVar("Item")

# Frames wait this long for the encoder at most; then new ones are dropped. A crash takes them.
BACKLOG_SECONDS = 0.4

# A disk may stall for this many fragments, about three seconds, before frames are dropped.
BACKLOG_FRAGMENTS = 8

# Grabs fail for a moment while the display changes its mode or Windows asks for consent.
GRAB_PATIENCE: Nanos = 10 * SECOND

# A frame has the time at which it appeared, but at most this share of a period before its grab.
# It was on the screen then too, and no step between two frames looks like a lost one.
EARLIEST = 0.4

# A folder that could not be renamed is tried again after this many fragments, about ten seconds.
PUBLISH_EVERY = 25

# An MP4 frame lasts 6.6 hours at most, so the video's own clock skips the rest of a longer pause.
LONGEST_STILL: Nanos = 3600 * SECOND


@dataclass(frozen=True)
class Setup:
    """What is recorded, and what the recording says of itself."""

    id: str
    name: str  # of the folder
    source: WayIn
    fps: float
    box: Box | None = None  # default: the whole desktop
    display: str | None = None  # an X display other than the user's own
    channels: Sequence[Channel] = ()
    tags: Tags = field(default_factory=Tags)
    people: bool = True
    hud: Hud | None = None
    # True: the folder appears with its first frames and outlasts a crash. False: at `stop`.
    crash_safe: bool = True


@dataclass
class Tally:
    frames: int = 0
    dropped: int = 0
    repeats: RepeatCounter = field(default_factory=RepeatCounter)
    latest: Pixels | None = None  # BGRA or grey; None during a pause


@dataclass(frozen=True)
class _Shot:
    time: Nanos
    picture: Picture
    pixels: Pixels  # to look at: BGRA or grey
    cut: bool


class Session:
    """Records from `with` until `stop`. Leaving without `stop` discards what has not appeared.

    `look` is asked before and after each grab. It gives the box to grab, or None while neither
    picture nor input may be stored. `inputs` is a log that devices already write to.
    A `feed` takes the place of the screen, and does its own looking. All times are those of `now`.
    """

    now = staticmethod(now)

    def __init__(
        self,
        root: Path,
        setup: Setup,
        look: Callable[[], Box | None] | None = None,
        inputs: InputLog | None = None,
        feed: ObsFeed | None = None,
    ) -> None:
        if feed:
            self.size = feed.size
        else:
            with open_screen(setup.display) as screen:
                box = setup.box or screen.monitors()[0]
                self.size = _grabbed_size(screen, box)
        self._setup, self._look, self.feed = setup, look or (lambda: box), feed
        self.encoding = live_encoding(self.size, setup.fps)
        width, height = self.size
        view = View(
            video="p1.mp4", width=width, height=height, frames=0, fps=setup.fps, hud=setup.hud
        )
        self._recording = setup.tags.apply(
            Recording(
                id=setup.id,
                source=setup.source,
                people=setup.people,
                # Each way of capture has its own delay.
                rig=recording_id("rig", platform.node() + (" OBS" if feed else ""))[:12],
                views=(view,),
                players=(Player(),),
            )
        )
        self.tally, self.inputs = Tally(), inputs or InputLog()
        self.inputs.declare(setup.channels)
        self.watch = FreezeWatch()
        self.spool = Spool(root, setup.name, self._recording)
        self.ending = threading.Event()  # set by `stop`, and by a failure
        self._failure: BaseException | None = None
        self._shots: queue.Queue[_Shot | None] = queue.Queue(
            max(2, round(BACKLOG_SECONDS * setup.fps))
        )
        self._fragments: queue.Queue[Fragment | None] = queue.Queue(BACKLOG_FRAGMENTS)
        self._encoded: deque[FrameRow] = deque()
        self._written: Nanos = -1  # the time of the last frame on the disk
        self._journaled = 0  # freezes
        self._threads = [
            threading.Thread(target=stage, daemon=True)
            for stage in (self._grabbing, self._encoding, self._writing)
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._join()
        self.spool.close()

    @property
    def lost(self) -> tuple[int, int]:
        """The frames that were dropped or only repeat a picture, and the latter alone."""
        repeated = self.tally.repeats.lost(self._setup.fps)
        return self.tally.dropped + repeated, repeated

    def log(self, name: str, time: Nanos, value: float, player: int = 0) -> None:
        """A channel took this value at `time`. Every channel starts at 0."""
        self.inputs.add(name, time, value, player)

    def stop(self) -> RecordingFolder:
        """Finish the recording, or raise what ended it early."""
        self._join()
        if not self._failure and not self.spool.size:
            cause = "no frame was recorded, so nothing was stored"
            raise PlayshardError(self._setup.name, cause, "Keep the game in front, unpaused.")
        if not self._failure:
            self._guarded(self.spool.seal)
        if not self._failure:
            self._guarded(self.spool.publish)
        if isinstance(self._failure, OSError | PlayshardError):
            raise explain(self._failure, self.spool.path)
        if self._failure:
            raise self._failure
        return RecordingFolder.open(self.spool.path)

    def _join(self) -> None:
        self.ending.set()
        for thread in self._threads:
            thread.join()

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self._failure = self._failure or error
            self.ending.set()

    def _consume(
        self, source: "queue.Queue[Item | None]", work: Callable[[Iterator[Item]], None]
    ) -> None:
        items = iter(source.get, None)
        self._guarded(lambda: work(items))
        deque(items, maxlen=0)  # After a failure, the stage before must not wait for this one.

    def _grabbing(self) -> None:
        self._guarded(partial(self._receive, self.feed) if self.feed else self._grab)
        self.inputs.judge(now(), allowed=False)
        self._shots.put(None)

    def _encoding(self) -> None:
        self._consume(self._shots, self._encode)
        self._fragments.put(None)

    def _writing(self) -> None:
        self._consume(self._fragments, self._write)

    def _grab(self) -> None:
        tally, cut, working = self.tally, False, now()
        sleep = SleepWatch()
        lead, taken = round(EARLIEST * SECOND / self._setup.fps), 0
        with open_screen(self._setup.display) as screen:
            for missed in self._beats():
                box, grab, began = self._look(), None, now()
                try:
                    grab = screen.grabber.grab(box) if box else None
                    working = began
                except ScreenShotError as error:
                    if began - working > GRAB_PATIENCE:
                        remedy = "Start the command again once the display is back."
                        raise PlayshardError("screen", f"grabs fail ({error})", remedy) from None
                grab = grab if self._look() == box else None
                tally.latest = grab.pixels if grab else None
                self.inputs.judge(began, allowed=grab is not None)
                cut |= sleep.slept() or grab is None
                if grab:
                    # After a pause, the inputs are known only from `began` on.
                    earliest = began - lead if tally.frames and not cut else began
                    taken = max(grab.since, earliest, taken + MILLISECOND)
                    tally.dropped += 0 if cut else missed
                    picture = Picture.from_array(grab.pixels, "bgra")
                    if self._offer(_Shot(taken, picture, grab.pixels, cut)):
                        cut = False
        self.inputs.judge(now(), allowed=not cut and self._look() is not None)

    def _receive(self, feed: ObsFeed) -> None:
        cut = False
        for delivery in feed.deliveries(self.ending):
            self.inputs.judge(delivery.time, allowed=delivery.picture is not None)
            if picture := delivery.picture:
                self.tally.latest = grey = picture.brightness(self.size)
                self.tally.dropped += 0 if cut else delivery.missed
                if self._offer(_Shot(delivery.time, picture, grey, cut)):
                    cut = False
            else:
                self.tally.latest, cut = None, True
        self.ending.set()

    def _offer(self, shot: _Shot) -> bool:
        """Whether the encoder had room for it."""
        self.tally.repeats.add(shot.time, shot.pixels)
        # A script's own display is always grabbed truly, and its bot may well press at a wall.
        if self._setup.source == "record":
            self.watch.add_picture(shot.time, shot.pixels)
        try:
            self._shots.put_nowait(shot)
        except queue.Full:
            self.tally.dropped += 1
            return False
        self.tally.frames += 1
        return True

    def _beats(self) -> Iterator[int]:
        """Wait for each beat of the rate, and yield how many went by unused before it."""
        period, origin, last = SECOND / float(exact_rate(self._setup.fps)), now(), -1
        while True:
            # Unlike a wait on an event, `sleep` is exact to a millisecond on Windows too.
            time.sleep(max(origin + (last + 1) * period - now(), 0) / SECOND)
            if self.ending.is_set():
                return
            # A grab more than half a period late would be taken for the next beat's.
            beat = round((now() - origin) / period)
            time.sleep(max(origin + beat * period - now(), 0) / SECOND)
            yield beat - last - 1
            last = beat

    def _encode(self, shots: Iterator[_Shot]) -> None:
        last: Nanos | None = None
        position = 0
        try:
            with live_writer(self.size, self._setup.fps, self.encoding, self._fragments.put) as out:
                for shot in shots:
                    position += 0 if last is None else min(shot.time - last, LONGEST_STILL)
                    last = shot.time
                    # Before the frame goes in, because its fragment may come out at once.
                    self._encoded.append((shot.time, position, shot.cut))
                    out.write(shot.picture, position)
        except av.FFmpegError as error:
            cause, remedy = f"the encoder failed ({error.strerror})", "Start the command again."
            raise PlayshardError(self.encoding.codec, cause, remedy) from None

    def _write(self, fragments: Iterator[Fragment]) -> None:
        for number, fragment in enumerate(fragments):
            self._append(fragment)
            if self._setup.crash_safe and number % PUBLISH_EVERY == 0:
                with suppress(UnnamedError):  # It is kept meanwhile, even through a crash.
                    self.spool.publish()
        self._append(Fragment(b"", 0), last=True)

    def _append(self, fragment: Fragment, last: bool = False) -> None:
        channels, count, rows = self.inputs.take(last)
        known = self._recording
        if (channels, count) != (known.channels, len(known.players)):
            players = (known.players[0], *[Player()] * (count - 1))
            self._recording = known.replace(channels=channels, players=players)
        frames = [self._encoded.popleft() for _ in range(fragment.frames)]
        if self._setup.source == "record":
            self.watch.add_inputs(channels, rows)
            frames = self._cut_freezes(frames)
            noticed = self.watch.freezes[self._journaled :]
            rows += [freeze.row() for freeze in noticed]
            self._journaled += len(noticed)
        self.spool.append(self._recording, fragment.data, frames, rows)

    def _cut_freezes(self, frames: list[FrameRow]) -> list[FrameRow]:
        times = np.array([self._written, *(time for time, _, _ in frames)])
        frozen, self._written = np.zeros(len(times), bool), int(times[-1])
        for freeze in self.watch.freezes:
            frozen |= freeze.cuts(times)
        return [
            (time, position, cut or bool(is_frozen))
            for (time, position, cut), is_frozen in zip(frames, frozen[1:], strict=True)
        ]


def _grabbed_size(screen: Screen, box: Box) -> Size:
    """In physical pixels."""
    with suppress(ScreenShotError):
        if screen.holds(box):
            height, width, _ = screen.grab(box).shape
            return Size(width, height)
    raise screen.off_screen(box)
