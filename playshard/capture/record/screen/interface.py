"""What every way of grabbing the screen provides."""

from dataclasses import dataclass
from typing import Protocol

from playshard.arrays import Pixels
from playshard.schemas.geometry import Box
from playshard.schemas.time import Nanos


@dataclass(frozen=True)
class Grab:
    # `[height, width, 4]` BGRA, without the pointer, and never written to again. On a Retina
    # display, or after a change of the monitor's mode, its size is not that of the box.
    pixels: Pixels
    since: Nanos  # by `clock.now`: from when on this picture is known to have been on the screen


class Grabber(Protocol):
    """For the thread that made it."""

    @property
    def method(self) -> str:
        """What the last grab was made with."""

    def grab(self, box: Box) -> Grab:
        """What is on the screen during the call. If that is unknown, a `ScreenShotError`."""

    def close(self) -> None: ...
