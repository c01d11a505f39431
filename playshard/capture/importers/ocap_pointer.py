"""Place ocap's pointer, which is logged in the desktop's pixels, within the captured picture."""

from array import array
from collections.abc import Mapping
from typing import Any

import numpy as np

from playshard.capture.importers.control_events import ControlEvents
from playshard.capture.pointer import PointerTrack
from playshard.schemas.geometry import Box, Size
from playshard.schemas.pointer import Cursor
from playshard.schemas.time import Nanos

# A window's logged box includes an unseen border of up to this many pixels, which a capture lacks.
# It lies left, right and below, and also above if the window is maximized.
WIDEST_BORDER = 16


class OcapPointer:
    """What an ocap file's messages say of the pointer, and of where the picture was."""

    def __init__(self) -> None:
        self._places = array("q")  # each as its time, x, y, and whether a button went down there
        self._windows: list[tuple[Nanos, Box]] = []  # the one in front, once a second
        self._captured: Size | None = None  # before it was scaled for the video

    @property
    def has_places(self) -> bool:
        return bool(self._places)

    def take(self, topic: str, time: Nanos, fields: dict[str, Any]) -> None:
        if topic in ("mouse", "mouse/state") and "x" in fields:
            is_press = bool(fields.get("pressed"))
            self._places.extend([time, round(fields["x"]), round(fields["y"]), is_press])
        elif topic == "window" and "rect" in fields:
            self._windows.append((time, Box.around(*fields["rect"])))
        elif topic == "screen" and not self._captured:
            shape = fields.get("source_shape") or fields.get("original_shape")
            self._captured = Size(*map(int, shape)) if shape else None

    def add_to(self, tracks: Mapping[str, ControlEvents], video: Size) -> list[str]:
        """Add the rows of the pointer's channels to their tracks. Returns notes for the user."""
        size = self._captured or video
        found = [(time, box) for time, frame in self._windows if (box := _content(frame, size))]
        times, boxes = zip(*sorted(found or [(0, Box(0, 0, *size))]), strict=True)
        places = np.reshape(self._places, (-1, 4))
        places = places[np.argsort(places[:, 0], kind="stable")]
        latest = (np.searchsorted(times, places[:, 0], "right") - 1).clip(0)
        track = PointerTrack(lambda name, time, value: tracks[name].add(time, value))
        for row, box in zip(places, latest, strict=True):
            time, x, y, is_press = row.tolist()
            track.see(time, (x, y), boxes[box], Cursor.SYSTEM)
            if is_press:
                track.press(time)
        note = "no window has the video's size, so the pointer is placed as on the primary monitor"
        return [] if found else [note]


def _content(frame: Box, size: Size) -> Box | None:
    """Return where a capture of this size lies in a window, or None if it is not of that window."""
    wider, higher = frame.width - size.width, frame.height - size.height
    # The video's sides may have been rounded up to even numbers.
    fits = -1 <= wider <= 2 * WIDEST_BORDER and -1 <= higher <= 2 * WIDEST_BORDER
    border = (wider + 1) // 2
    is_maximized = higher >= wider - 1
    return Box(frame.x + border, frame.y + border * is_maximized, *size) if fits else None
