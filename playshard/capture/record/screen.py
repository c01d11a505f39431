"""Grabbing the screen, in physical pixels."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import mss
import numpy as np
from mss.exception import ScreenShotError

from playshard.arrays import Pixels
from playshard.capture.record.window import USE_OBS
from playshard.errors import UsageError
from playshard.schemas.geometry import Box


@dataclass(frozen=True)
class Screen:
    """An open screen, for the thread that opened it. Boxes are in the desktop's coordinates."""

    _mss: mss.MSS

    def monitors(self) -> list[Box]:
        """The whole desktop, then each monitor."""
        return [Box(m["left"], m["top"], m["width"], m["height"]) for m in self._mss.monitors]

    def holds(self, box: Box) -> bool:
        desktop = self.monitors()[0]
        inside = box.right <= desktop.right and box.bottom <= desktop.bottom
        return inside and box.x >= desktop.x and box.y >= desktop.y

    def grab(self, box: Box) -> Pixels:
        """`[height, width, 4]` BGRA. On a Retina display that is more pixels than `box` says."""
        try:
            return np.asarray(self._mss.grab((box.x, box.y, box.right, box.bottom)))
        except AssertionError:  # This is how mss meets an X server that has ended.
            raise ScreenShotError("the display is gone") from None


@contextmanager
def open_screen(display: str | None = None) -> Iterator[Screen]:
    """`display` names an X display other than the user's own."""
    if sys.platform == "darwin":
        from mss import darwin

        from playshard.capture.record.desktop.macos import require_screen_permission

        require_screen_permission()
        darwin.IMAGE_OPTIONS &= ~darwin.kCGWindowImageNominalResolution
    elif sys.platform != "win32" and not display:
        _require_x11()
    try:
        # On Windows this also makes the process aware of scaling, so that boxes are physical.
        grabber = mss.MSS(display=display) if display else mss.MSS()
    except ScreenShotError as error:
        subject = f"display {display or os.environ.get('DISPLAY', '')}".strip()
        remedy = f"Run the command on the desktop that shows the game, or {USE_OBS}."
        raise UsageError(subject, f"it cannot be opened ({error})", remedy) from None
    try:
        yield Screen(grabber)
    finally:
        with suppress(ScreenShotError):  # Closing reports once more that the display went away.
            grabber.close()


def _require_x11() -> None:
    # XWayland's own display opens, but its picture is black.
    if os.environ.get("WAYLAND_DISPLAY") or os.environ.get("XDG_SESSION_TYPE") == "wayland":
        cause = "Wayland lets no program read the screen or the keys of another"
        raise UsageError("screen", cause, f"Log in to an X11 session, or {USE_OBS}.")
    if not os.environ.get("DISPLAY"):
        remedy = f"Run the command on the desktop that shows the game, or {USE_OBS}."
        raise UsageError("screen", "there is no display (DISPLAY is not set)", remedy)
