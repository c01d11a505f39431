"""Read gamepads, wheels and pedals. Every back end reports them with the types in `events.py`."""

import sys
from contextlib import closing
from typing import Literal, TypeAlias

from playshard.capture.record.pads.events import Backend, ListedPad, Plugged
from playshard.errors import UsageError

BackendName: TypeAlias = Literal["sdl", "inputs"]


def list_pads(name: BackendName) -> list[ListedPad]:
    """Return the pads that a back end finds, without disturbing a game that uses them."""
    if name == "sdl":
        from playshard.capture.record.pads.sdl import SdlPads

        with closing(SdlPads()) as pads:
            return pads.listed()
    with closing(open_backend(name)) as backend:
        plugged = [event for event in backend.poll(0) if isinstance(event, Plugged)]
    return [ListedPad(event.name, event.standard) for event in plugged]


def open_backend(name: BackendName) -> Backend:
    """Open the named back end for reading pads. On macOS, call it and poll on the main thread."""
    if name == "sdl":
        from playshard.capture.record.pads.sdl import SdlPads

        return SdlPads()
    if sys.platform == "win32":
        from playshard.capture.record.pads.xinput import XInputPads

        return XInputPads()
    if sys.platform == "linux":
        from playshard.capture.record.pads.evdev import EvdevPads

        return EvdevPads()
    raise UsageError("--pad-backend inputs", "it reads no pad on this system", "Use sdl.")
