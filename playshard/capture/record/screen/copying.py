"""Grab the screen with mss, which asks the system for a copy of the desktop."""

import importlib
import sys
from contextlib import suppress

import mss
import numpy as np
from mss.exception import ScreenShotError

from playshard.capture.record.clock import now
from playshard.capture.record.screen.interface import Grab
from playshard.schemas.geometry import Box

METHODS = {"win32": "GDI", "darwin": "Quartz"}


class CopyingGrabber:
    """The `Grabber` that works on every system, and also lists the monitors."""

    def __init__(self, display: str | None = None) -> None:
        if sys.platform == "darwin":
            from mss import darwin

            darwin.IMAGE_OPTIONS &= ~darwin.kCGWindowImageNominalResolution
        elif sys.platform == "win32":
            # With this flag, Windows hides the pointer for each grab, so that it flickers.
            vars(importlib.import_module("mss.windows.gdi"))["CAPTUREBLT"] = 0
        self.method = METHODS.get(sys.platform, "X11")
        # On Windows this also makes the process aware of scaling, so that boxes are physical.
        self._mss = mss.MSS(display=display) if display else mss.MSS()

    def monitors(self) -> list[Box]:
        """Return the box of the whole desktop, and then that of each monitor."""
        return [Box(m["left"], m["top"], m["width"], m["height"]) for m in self._mss.monitors]

    def primary(self) -> int:
        """Return the index in `monitors` of the primary one.

        On macOS, which marks none, it is the first.
        """
        return self._mss.monitors.index(self._mss.primary_monitor, 1)

    def grab(self, box: Box) -> Grab:
        began = now()
        try:
            pixels = np.asarray(self._mss.grab((box.x, box.y, box.right, box.bottom)))
        except AssertionError:  # This is how mss meets an X server that has ended.
            raise ScreenShotError("the display is gone") from None
        return Grab(pixels, (began + now()) // 2)

    def close(self) -> None:
        with suppress(ScreenShotError):  # Closing reports once more that the display went away.
            self._mss.close()
