"""Place ocap's pointer, which is logged in the desktop's pixels, within the captured picture."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from playshard.capture.importers.control_events import ControlEvents
from playshard.capture.pointer import PointerTrack
from playshard.schemas.geometry import Box, Size
from playshard.schemas.pointer import Cursor
from playshard.schemas.time import NEVER, Nanos

# A window's logged box includes an unseen border of up to this many pixels, which a capture lacks.
# It lies left, right and below, and also above if the window is maximized.
WIDEST_BORDER = 16


class OcapPointer:
    """What an ocap file's messages say of the pointer, and of where the picture was."""

    def __init__(self) -> None:
        # Each place's x and y, and whether a button went down there.
        self._places = ControlEvents(), ControlEvents(), ControlEvents()
        self._windows: list[tuple[Nanos, Box]] = []  # the one in front, whenever that changes
        self._captured: Size | None = None  # before it was scaled for the video

    @property
    def has_places(self) -> bool:
        return bool(self._places[0])

    def take(self, topic: str, time: Nanos, fields: dict[str, Any]) -> None:
        if topic in ("mouse", "mouse/state") and "x" in fields:
            place = round(fields["x"]), round(fields["y"]), bool(fields.get("pressed"))
            for events, value in zip(self._places, place, strict=True):
                events.add(time, value)
        elif topic == "window" and "rect" in fields:
            box = Box.around(*fields["rect"])
            if not self._windows or box != self._windows[-1][1]:
                self._windows.append((time, box))
        elif topic == "screen" and not self._captured:
            shape = fields.get("source_shape") or fields.get("original_shape")
            self._captured = Size(*map(int, shape)) if shape else None

    def add_to(self, tracks: Mapping[str, ControlEvents], video: Size) -> list[str]:
        """Add the rows of the pointer's channels to their tracks. Returns notes for the user."""
        size = self._captured or video
        found = [(time, box) for time, frame in self._windows if (box := _content(frame, size))]
        times, boxes = zip(*sorted(found or [(0, Box(0, 0, *size))]), strict=True)
        track = PointerTrack(lambda name, time, value: tracks[name].add(time, value))
        for time, x, y, is_press in self._in_order():
            track.see(time, (x, y), boxes[max(bisect_right(times, time) - 1, 0)], Cursor.SYSTEM)
            if is_press:
                track.press(time)
        note = "no window has the video's size, so the pointer is placed as on the primary monitor"
        return [] if found else [note]

    def _in_order(self) -> Iterator[tuple[Nanos, float, float, float]]:
        """Yield each place with its time, in order of time and without holding them all."""
        for start, stop in pairwise([-NEVER, *sorted(self._places[0].block_ends), NEVER]):
            parts = [events.series(start, stop) for events in self._places]
            times = parts[0].time
            within = (start <= times) & (times < stop)
            columns = (times, *(part.value for part in parts))
            yield from zip(*(column[within].tolist() for column in columns), strict=True)


def _content(frame: Box, size: Size) -> Box | None:
    """Return where a capture of this size lies in a window, or None if it is not of that window."""
    wider, higher = frame.width - size.width, frame.height - size.height
    # The video's sides may have been rounded up to even numbers.
    fits = -1 <= wider <= 2 * WIDEST_BORDER and -1 <= higher <= 2 * WIDEST_BORDER
    border = (wider + 1) // 2
    is_maximized = higher >= wider - 1
    return Box(frame.x + border, frame.y + border * is_maximized, *size) if fits else None
