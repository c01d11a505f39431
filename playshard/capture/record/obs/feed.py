"""Receive the frames that OBS sends, time them on our clock, and hold back what may not be stored.

Raw YUV frames come in on a socket, and `Delivery`s come out. `timecode.py` explains the marker by
which frames are timed.
"""

import socket
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from playshard.arrays import Pixels
from playshard.capture.record.clock import SleepWatch, now
from playshard.capture.record.obs.client import Client
from playshard.capture.record.obs.scene import STALL_SECONDS, ObsScene
from playshard.capture.record.obs.timecode import NUMBERS, Beat, colour_of, serial_of
from playshard.capture.record.obs.watchdog import drain
from playshard.errors import PlayshardError
from playshard.media.picture import Picture
from playshard.schemas.geometry import Box
from playshard.schemas.time import SECOND, Nanos

AGAIN = "Start the command again, and leave OBS alone meanwhile."


@dataclass(frozen=True)
class Delivery:
    """One frame from OBS with its time, or notice of a stretch in which nothing may be stored."""

    time: Nanos
    picture: Picture | None  # None: nothing may be stored from the last delivery up to `time`
    missed: int = 0  # frames since the last delivery that OBS repeated, or whose time is unknown


@dataclass(frozen=True)
class _MarkerRecord:
    """What is known of the frames whose marker shows one serial number."""

    answered: Nanos  # the first of them was begun just before this
    replaced: Nanos  # and the last before this
    spell: int | None  # counts the spells of plain view. None: they do not lie within one.


class ObsFeed:
    """The stream of timed frames from a recording OBS.

    `look` gives the game's box, or None while nothing may be stored. `failure` says what ended the
    frames early.
    """

    def __init__(
        self,
        client: Client,
        scene: ObsScene,
        rate: Fraction,
        link: socket.socket,
        look: Callable[[], Box | None],
    ) -> None:
        self._client, self._scene, self._link, self._look = client, scene, link, look
        self.size, self._period = scene.size, float(SECOND / rate)
        self.source_size = scene.source_size  # before an odd last row or column is cut off
        self.failure: Exception | None = None
        self._changed = threading.Condition()
        self._marks: dict[int, _MarkerRecord] = {}  # by serial number, modulo `NUMBERS`
        self._sent = self._marked = -1  # the latest serial numbers
        self._marking = True

    def deliveries(self, ending: threading.Event) -> Iterator[Delivery]:
        """Yield the frames until `ending` is set or OBS fails. A failure is kept in `failure`."""
        began, marker = now(), threading.Thread(target=self._mark, daemon=True)
        marker.start()
        try:
            yield from self._deliver(began, ending)
        except PlayshardError as error:
            self.failure = self.failure or error
        finally:
            self.close()
            marker.join()

    def close(self) -> None:
        self._marking = False
        drain(self._link)

    def _mark(self) -> None:
        """Give the marker a new serial number for each frame, and check the window each time.

        It runs on a thread of its own until the feed is closed.
        """
        try:
            box, spell, aimed = self._look(), 0, self._scene.aim(self._scene.aimed)
            sleep = SleepWatch()
            previous: tuple[Nanos, int | None] | None = None
            while self._marking:
                serial, began_in = self._sent + 1, spell if box else None
                updates = {self._scene.marker: {"color": colour_of(serial)}}
                if box and (aim := self._scene.aim(box)) != aimed:
                    updates[self._scene.game] = aimed = aim
                self._sent = serial
                self._client.update_at_next_frame(updates)
                answered = now()
                seen = self._look()
                if sleep.slept() or seen != box:
                    box, spell = seen, spell + 1
                if previous:
                    then, of_spell = previous
                    mark = _MarkerRecord(then, answered, spell if of_spell == spell else None)
                    with self._changed:
                        self._marks[(serial - 1) % NUMBERS], self._marked = mark, serial - 1
                        self._changed.notify()
                previous = answered, began_in
        except Exception as error:
            self.failure = self.failure or error
        finally:
            with self._changed:
                self._marking = False
                self._changed.notify()

    def _deliver(self, began: Nanos, ending: threading.Event) -> Iterator[Delivery]:
        """Read each frame's marker, and yield the pauses and the frames whose time is sure."""
        beat, shown, before = Beat(self._period), -1, np.empty(0, np.uint8)
        spell: int | None = None
        last, delivered = began, 0
        for index, frame in enumerate(self._frames()):
            if ending.is_set():
                return
            if now() - last > STALL_SECONDS * SECOND:
                raise PlayshardError("OBS", "what it sends is not our scene, or is late", AGAIN)
            serial = serial_of(self._marker_in(frame), self._sent)
            if serial is None or serial < shown or not (mark := self._await_mark(serial)):
                if self._marking:
                    continue
                return
            if fresh := serial > shown:
                beat.add(index, mark.answered)
            repeated = not fresh and np.array_equal(frame, before)
            shown, before, time = serial, frame, beat.time_of(index)
            # An answer that is a frame late leaves open whether OBS was late, or only the answer.
            earliest = max(mark.answered - self._period, last)
            if time is None or repeated or not earliest < time < mark.replaced:
                continue
            if mark.spell is None or mark.spell != spell:
                yield Delivery(time, None)
            if mark.spell is not None:
                picture = Picture.from_yuv420(frame, self._scene.canvas, self.size)
                yield Delivery(time, picture, index - delivered - 1)
            spell, last, delivered = mark.spell, time, index

    def _await_mark(self, serial: int) -> _MarkerRecord | None:
        """Wait for the record of a serial number and return it, or None if marking has stopped."""
        with self._changed:
            self._changed.wait_for(lambda: self._marked >= serial or not self._marking)
            return self._marks[serial % NUMBERS] if self._marked >= serial else None

    def _frames(self) -> Iterator[Pixels]:
        """Yield each raw frame from the socket, as one flat array of its Y, U and V planes."""
        width, height = self._scene.canvas
        self._link.settimeout(STALL_SECONDS)
        with self._link.makefile("rb") as stream:
            while True:
                frame = np.empty(width * height * 3 // 2, np.uint8)
                try:
                    whole = stream.readinto(frame.data) == len(frame)
                except OSError:
                    whole = False
                if not whole:
                    raise PlayshardError("OBS", "it has ended, or stopped its recording", AGAIN)
                yield frame

    def _marker_in(self, frame: Pixels) -> Pixels:
        """Return the Y, U and V values at the centre of a raw frame's marker."""
        (width, height), box = self._scene.canvas, self._scene.marker_box
        x, y, area = box.x + box.width // 2, box.y + box.height // 2, width * height
        chroma = area + y // 2 * (width // 2) + x // 2
        return frame[[y * width + x, chroma, chroma + area // 4]]
