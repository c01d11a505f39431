"""The `Grabber` protocol, which every way of grabbing the screen provides."""

from dataclasses import dataclass
from typing import Protocol

from playshard.arrays import Pixels
from playshard.schemas.geometry import Box
from playshard.schemas.time import Nanos


@dataclass(frozen=True)
class Grab:
    """One picture of the screen, and since when it has been shown."""

    # `[height, width, 4]` BGRA, without the pointer, and never written to again. On a Retina
    # display, or after a change of the monitor's mode, its size is not that of the box.
    pixels: Pixels
    since: Nanos  # by `clock.now`: from when on this picture is known to have been on the screen


class Grabber(Protocol):
    """A way of grabbing the screen. Only the thread that made it may use it."""

    @property
    def method(self) -> str:
        """The name of the method by which the last grab was made, such as "GDI"."""

    def grab(self, box: Box) -> Grab:
        """Return what a box of the screen shows during the call, or raise `ScreenShotError`."""

    def close(self) -> None: ...
