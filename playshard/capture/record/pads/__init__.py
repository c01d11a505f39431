"""Gamepads, wheels and pedals. Every back end reports them in the terms of `events`."""

import sys
from typing import Literal, TypeAlias

from playshard.capture.record.pads.events import Backend
from playshard.errors import UsageError

BackendName: TypeAlias = Literal["sdl", "inputs"]


def open_backend(name: BackendName) -> Backend:
    """On macOS, pads answer only the main thread."""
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
