"""Grab the screen on Windows by Desktop Duplication, which unlike GDI sees fullscreen games.

DXcam does not publish a monitor's place, the time of a single grab or a loss of access, so this
module reads them from its internals.
"""

import importlib
import logging
import time
from contextlib import suppress
from functools import cache
from typing import Any, NoReturn

import numpy as np
from mss.exception import ScreenShotError

from playshard.capture.record.clock import ago, now
from playshard.capture.record.screen.interface import Grab, Grabber
from playshard.capture.record.window import USE_OBS
from playshard.schemas.geometry import Box
from playshard.schemas.time import MILLISECOND, SECOND, Nanos

logger = logging.getLogger(__name__)

METHOD = "Desktop Duplication"

# A new duplication has its first picture within a few refreshes of the monitor.
FIRST_PICTURE: Nanos = 250 * MILLISECOND
RETRY_SECONDS = 0.005

# The classes of DXcam that own COM objects, with the attributes that point to those.
COM_OWNERS = {"StageSurface": ("interface", "texture"), "DXGIDuplicator": ("duplicator",)}


class DuplicationGrabber:
    """The `Grabber` for Windows, which uses Desktop Duplication.

    It uses `fallback` where that does not work, as on some laptops with two graphics chips.
    """

    _has_worked = False  # in this process, whose threads each open the screen anew

    def __init__(self, fallback: Grabber) -> None:
        self._fallback, self._box, self.method = fallback, Box(0, 0, 0, 0), METHOD
        self._parts: list[_MonitorPart] = []

    def grab(self, box: Box) -> Grab:
        """Grab a box by duplication, or by the fallback if duplication has never worked."""
        try:
            if box != self._box:
                self.close()
                self._parts, self._box = _parts_of(box), box
            if self._parts:
                grab = _joined(box, self._parts)
                self.method, DuplicationGrabber._has_worked = METHOD, True
                return grab
        except Exception as error:  # COM's errors have no narrower base in common.
            self._release()
            # Once duplication has worked, do not fall back: GDI would give the desktop that lies
            # behind the game.
            if self._has_worked:
                raise ScreenShotError(f"{METHOD}: {error}") from None
            self._parts, self._box = [], box
        _warn_once()
        self.method = self._fallback.method
        return self._fallback.grab(box)

    def close(self) -> None:
        self._release()
        self._parts, self._box = [], Box(0, 0, 0, 0)

    def _release(self) -> None:
        for part in self._parts:
            part.release()


class _MonitorPart:
    """The part of a box that lies on one monitor, with the DXcam camera that grabs it.

    DXcam turns a rotated monitor's picture upright.
    """

    def __init__(self, adapter: int, output: int, monitor: Box, box: Box) -> None:
        self._numbers = adapter, output
        inside = box.moved(-monitor.x, -monitor.y).within(monitor.size)
        self.place = inside.moved(monitor.x - box.x, monitor.y - box.y)
        # A whole monitor stays whole when a fullscreen game changes its mode.
        self._region = None if box == monitor else (inside.x, inside.y, inside.right, inside.bottom)
        self._camera: Any = None
        self._latest: Grab | None = None

    def grab(self) -> Grab:
        if self._latest is None:
            self._latest = self._first()
        # Nothing comes while the screen is unchanged, and no new frame if only the pointer moved.
        elif (pixels := self._camera.grab(self._region)) is not None:
            duplicator = self._camera._duplicator
            if duplicator.accumulated_frames:
                # Its clock is the performance counter, as is Python's.
                age = time.perf_counter_ns() - round(duplicator.latest_frame_time * SECOND)
                self._latest = Grab(pixels, ago(age))
        return self._latest

    def release(self) -> None:
        camera, self._camera, self._latest = self._camera, None, None
        if camera:
            with suppress(Exception):  # What lost its access may fail once more.
                camera.release()

    def _first(self) -> Grab:
        """Create the camera, and wait for its first picture."""
        self._camera = _factory().create(*self._numbers, output_color="BGRA")
        # DXcam's own recovery blocks for as long as the screen is locked or the monitor is away.
        self._camera._recover_output = _access_lost
        deadline = now() + FIRST_PICTURE
        while (pixels := self._camera.grab(self._region)) is None:
            if now() > deadline:
                raise ScreenShotError("no picture arrives")
            time.sleep(RETRY_SECONDS)
        return Grab(pixels, now())


@cache
def _factory() -> Any:
    """Return DXcam's internal camera factory, which unlike `dxcam.create` leaves SIGTERM alone."""
    dxcam = importlib.import_module("dxcam")
    for name, pointers in COM_OWNERS.items():
        _release_only_once(getattr(dxcam.core, name), pointers)
    return vars(dxcam)["__factory"]


def _release_only_once(owner: Any, pointers: tuple[str, ...]) -> None:
    """Make a class of DXcam drop its COM pointers before its own `release` can reach them.

    A pointer releases its object when it is dropped. DXcam 0.3.0 also releases it by hand, which is
    an access violation: on closing, on each change of region, and whenever a camera fails to open.
    A version without that fault finds nothing left to release.
    """
    own_release = owner.release

    def release(self: Any) -> None:
        for name in pointers:
            setattr(self, name, None)
        own_release(self)

    owner.release = release


def _parts_of(box: Box) -> list[_MonitorPart]:
    """Split a box into a part for each monitor that it touches."""
    parts = []
    for adapter, outputs in enumerate(_factory().outputs):
        for number, output in enumerate(outputs):
            with suppress(Exception):  # One that was unplugged says so below, if it is needed.
                output.update_desc()
            edges = output.desc.DesktopCoordinates
            monitor = Box.around(edges.left, edges.top, edges.right, edges.bottom)
            if output.attached_to_desktop and monitor.shared_area(box):
                parts.append(_MonitorPart(adapter, number, monitor, box))
    return parts


def _joined(box: Box, parts: list[_MonitorPart]) -> Grab:
    """Grab each monitor's part of a box, and join them. What lies between monitors is black."""
    grabs = [part.grab() for part in parts]
    if parts[0].place.size == box.size:
        return grabs[0]
    pixels = np.zeros((box.height, box.width, 4), np.uint8)
    for part, grab in zip(parts, grabs, strict=True):
        pixels[part.place.slices] = grab.pixels
    return Grab(pixels, max(grab.since for grab in grabs))


def _access_lost() -> NoReturn:
    raise ScreenShotError("the screen is locked, or its mode has changed")


@cache
def _warn_once() -> None:
    logger.warning(
        f"{METHOD} does not work here, and GDI may not see a fullscreen game. "
        f"Set the game to a borderless window, or {USE_OBS}."
    )
