"""Run one live recording, on a thread that grabs, one that encodes and one that writes.

Pictures and inputs go in, and a recording's folder comes out.
"""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

import av
from mss.exception import ScreenShotError

from playshard.capture.record.clock import now
from playshard.capture.record.freezes import FreezeWatch
from playshard.capture.record.inputlog import InputLog
from playshard.capture.record.intake import Intake, Shot
from playshard.capture.record.obs.feed import ObsFeed
from playshard.capture.record.screen import Screen, open_screen
from playshard.capture.record.spool import GrowingRecording
from playshard.errors import PlayshardError, explain
from playshard.media.live import Fragment, live_encoding, live_writer
from playshard.recordings.drafts import UnnamedError
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.journal import FrameRow
from playshard.schemas.channels import Channel
from playshard.schemas.geometry import Box, Size
from playshard.schemas.profile import Hud
from playshard.schemas.recording import Player, Recording, Tags, View, WayIn
from playshard.schemas.time import SECOND, Nanos

Item = TypeVar("Item")

# A disk may stall for this many fragments, about three seconds, before frames are dropped.
BACKLOG_FRAGMENTS = 8

# A folder that could not be renamed is tried again after this many fragments, about ten seconds.
PUBLISH_EVERY = 25

# An MP4 frame lasts 6.6 hours at most, so the video's own clock skips the rest of a longer pause.
LONGEST_STILL: Nanos = 3600 * SECOND


@dataclass(frozen=True)
class SessionSettings:
    """What a session records, and what its recording says of itself."""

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


class Session:
    """One live recording, which runs from `with` until `stop`.

    Leaving the block without `stop` discards a recording that has not yet appeared.

    `look` is asked before and after each grab. It gives the box to grab, or None while neither
    picture nor input may be stored. `inputs` is a log that devices already write to. A `feed` takes
    the place of the screen, and does its own looking. All times are those of `now`.
    """

    now = staticmethod(now)

    def __init__(
        self,
        root: Path,
        settings: SessionSettings,
        look: Callable[[], Box | None] | None = None,
        inputs: InputLog | None = None,
        feed: ObsFeed | None = None,
    ) -> None:
        if feed:
            self.size = feed.size
        else:
            with open_screen(settings.display) as screen:
                box = settings.box or screen.monitors()[0]
                self.size = _grabbed_size(screen, box)
        self._settings, self._look, self.feed = settings, look or (lambda: box), feed
        self.encoding = live_encoding(self.size, settings.fps)
        width, height = self.size
        view = View(
            video="p1.mp4", width=width, height=height, frames=0, fps=settings.fps, hud=settings.hud
        )
        self._recording = settings.tags.apply(
            Recording(
                id=settings.id,
                source=settings.source,
                people=settings.people,
                views=(view,),
                players=(Player(),),
            )
        )
        self.inputs = inputs or InputLog()
        self.inputs.declare(settings.channels)
        self.watch = FreezeWatch()
        self.spool = GrowingRecording(root, settings.name, self._recording)
        self.ending = threading.Event()  # set by `stop`, and by a failure
        self._failure: BaseException | None = None
        # Freezes are sought only in a person's play. Grabs of a script's private display never
        # freeze, and its bot may well keep pressing against a wall.
        watch = self.watch if settings.source == "record" else None
        self._intake = Intake(settings.fps, self.inputs, watch, self.ending)
        self.tally = self._intake.tally
        self._fragments: queue.Queue[Fragment | None] = queue.Queue(BACKLOG_FRAGMENTS)
        self._encoded: deque[FrameRow] = deque()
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
        """The number of dropped and repeated frames together, and that of the repeated ones."""
        repeated = self.tally.repeats.lost(self._settings.fps)
        return self.tally.dropped + repeated, repeated

    def log(self, name: str, time: Nanos, value: float, player: int = 0) -> None:
        """Log that a channel took this value at `time`. Every channel starts at 0."""
        self.inputs.add(name, time, value, player)

    def stop(self) -> RecordingFolder:
        """Finish the recording and return its folder, or raise what ended it early."""
        self._join()
        if not self._failure and not self.spool.size:
            cause = "no frame was recorded, so nothing was stored"
            raise PlayshardError(self._settings.name, cause, "Keep the game in front, unpaused.")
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
        """Call `work`. If it raises, keep the error for `stop` and end the recording."""
        try:
            work()
        except Exception as error:
            self._failure = self._failure or error
            self.ending.set()

    def _consume(
        self, source: "queue.Queue[Item | None]", work: Callable[[Iterator[Item]], None]
    ) -> None:
        """Give `work` a queue's items up to the closing None. If it fails, discard the rest."""
        items = iter(source.get, None)
        self._guarded(lambda: work(items))
        deque(items, maxlen=0)  # After a failure, the stage before must not wait for this one.

    def _grabbing(self) -> None:
        if self.feed:
            self._guarded(partial(self._intake.receive, self.feed))
        else:
            self._guarded(partial(self._intake.grab, self._settings.display, self._look))
        self.inputs.judge(now(), allowed=False)
        self._intake.shots.put(None)

    def _encoding(self) -> None:
        self._consume(self._intake.shots, self._encode)
        self._fragments.put(None)

    def _writing(self) -> None:
        self._consume(self._fragments, self._write)

    def _encode(self, shots: Iterator[Shot]) -> None:
        """Encode the frames, and queue each finished fragment of video for the writing thread."""
        last: Nanos | None = None
        position = 0
        try:
            with live_writer(
                self.size, self._settings.fps, self.encoding, self._fragments.put
            ) as out:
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
        """Append each fragment to the recording, and publish it early if it is crash-safe."""
        for number, fragment in enumerate(fragments):
            self._append(fragment)
            if self._settings.crash_safe and number % PUBLISH_EVERY == 0:
                with suppress(UnnamedError):  # It is kept meanwhile, even through a crash.
                    self.spool.publish()
        self._append(Fragment(b"", 0), last=True)

    def _append(self, fragment: Fragment, last: bool = False) -> None:
        """Write one fragment of video, with its frames' times and the inputs passed so far."""
        channels, count, rows = self.inputs.take(last)
        known = self._recording
        if (channels, count) != (known.channels, len(known.players)):
            players = (known.players[0], *[Player()] * (count - 1))
            self._recording = known.replace(channels=channels, players=players)
        frames = [self._encoded.popleft() for _ in range(fragment.frames)]
        if self._settings.source == "record":
            self.watch.add_inputs(channels, rows)
        self.spool.append(self._recording, fragment.data, frames, rows)


def _grabbed_size(screen: Screen, box: Box) -> Size:
    """Return the size of a grab of `box` in physical pixels, or raise if it is off the screen."""
    with suppress(ScreenShotError):
        if screen.holds(box):
            height, width, _ = screen.grab(box).shape
            return Size(width, height)
    raise screen.off_screen(box)
