"""List the gamepads, monitors and windows that can be recorded, for `playshard devices`."""

from dataclasses import dataclass
from typing import NamedTuple

from playshard.capture.record.desktop import this_desktop
from playshard.capture.record.pads import BackendName, list_pads
from playshard.capture.record.screen import open_screen
from playshard.errors import PlayshardError
from playshard.results import Result
from playshard.schemas.geometry import Box


class Device(NamedTuple):
    """One gamepad, monitor or window, as `playshard devices` prints it."""

    kind: str  # "pad", "monitor 1", ... or "window"
    detail: str  # a pad's layout, or a place as X,Y,W,H
    name: str


@dataclass(frozen=True, kw_only=True)
class DevicesResult(Result):
    """The devices that were found, and the failure if the display could not be opened."""

    devices: list[Device]


def list_devices(backend: BackendName) -> DevicesResult:
    """Return the gamepads, monitors and windows. Pads are listed even where there is no display."""
    devices = [Device("pad", pad.layout, pad.name) for pad in list_pads(backend)]
    try:
        with open_screen() as screen:
            monitors = screen.monitors()[1:]
            for number, box in enumerate(monitors, 1):
                is_default = len(monitors) > 1 and number == screen.primary()
                name = "primary" if is_default else ""
                devices.append(Device(f"monitor {number}", _place(box), name))
            for window in this_desktop().windows():
                devices.append(Device("window", _place(window.box), window.title))
    except PlayshardError as error:
        return DevicesResult(devices=devices, failures=[error])
    return DevicesResult(devices=devices)


def _place(box: Box) -> str:
    return ",".join(map(str, box))
