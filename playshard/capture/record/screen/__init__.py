"""Grab the screen on any system.

A box of the desktop goes in, and BGRA physical pixels come out.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from mss.exception import ScreenShotError

from playshard.arrays import Pixels
from playshard.capture.record.screen.copying import CopyingGrabber
from playshard.capture.record.screen.duplication import DuplicationGrabber
from playshard.capture.record.screen.interface import Grabber
from playshard.capture.record.window import USE_OBS
from playshard.errors import UsageError
from playshard.schemas.geometry import Box

USE_DESKTOP = "Run the command on the desktop that shows the game."


@dataclass(frozen=True)
class Screen:
    """An open screen, for the thread that opened it. Boxes are in the desktop's coordinates."""

    _desktop: CopyingGrabber
    grabber: Grabber

    def monitors(self) -> list[Box]:
        """Return the box of the whole desktop, and then that of each monitor."""
        return self._desktop.monitors()

    def primary(self) -> int:
        """Return the index in `monitors` of the primary monitor, on which games open."""
        return self._desktop.primary()

    def holds(self, box: Box) -> bool:
        """Return whether a box lies wholly on the desktop."""
        desktop = self.monitors()[0]
        inside = box.right <= desktop.right and box.bottom <= desktop.bottom
        return inside and box.x >= desktop.x and box.y >= desktop.y

    def off_screen(self, box: Box) -> UsageError:
        """Return the error for a box that does not lie wholly on the desktop."""
        remedy = f"Stay within {','.join(map(str, self.monitors()[0]))} (X,Y,W,H)."
        return UsageError(
            f"region {','.join(map(str, box))}", "it is not all on the screen", remedy
        )

    def grab(self, box: Box) -> Pixels:
        """Return the pixels in a box as `[height, width, 4]` BGRA, without the pointer."""
        return self.grabber.grab(box).pixels


@contextmanager
def open_screen(display: str | None = None) -> Iterator[Screen]:
    """Open the screen with this system's best way of grabbing it.

    `display` names an X display other than the user's own.
    """
    if sys.platform == "darwin":
        from playshard.capture.record.desktop.macos import require_screen_permission

        require_screen_permission()
    elif sys.platform != "win32" and not display:
        _require_x11()
    try:
        copying = CopyingGrabber(display)
    except ScreenShotError as error:
        subject = f"display {display or os.environ.get('DISPLAY', '')}".strip()
        raise UsageError(subject, f"it cannot be opened ({error})", USE_DESKTOP) from None
    with closing(copying):
        if sys.platform == "win32":
            with closing(DuplicationGrabber(copying)) as duplication:
                yield Screen(copying, duplication)
        else:
            yield Screen(copying, copying)


def on_wayland() -> bool:
    named = os.environ.get("WAYLAND_DISPLAY") or os.environ.get("XDG_SESSION_TYPE") == "wayland"
    return bool(named) and sys.platform not in ("win32", "darwin")


def _require_x11() -> None:
    # XWayland's own display opens, but its picture is black.
    if on_wayland():
        cause = "Wayland lets no program read the screen or the keys of another"
        raise UsageError("screen", cause, f"Log in to an X11 session, or {USE_OBS}.")
    if not os.environ.get("DISPLAY"):
        raise UsageError("screen", "there is no display (DISPLAY is not set)", USE_DESKTOP)
