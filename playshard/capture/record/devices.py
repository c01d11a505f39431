"""List the gamepads, keys, monitors and windows that can be recorded, for `playshard devices`."""

from dataclasses import dataclass
from typing import NamedTuple

from playshard.capture.record.desktop import this_desktop
from playshard.capture.record.pads import BackendName, list_pads
from playshard.capture.record.screen import open_screen
from playshard.errors import PlayshardError
from playshard.results import Result
from playshard.schemas.geometry import Box
from playshard.schemas.keys import CHARACTER_KEYS, KEY_ROWS


class Device(NamedTuple):
    """One gamepad, row of keys, monitor or window, as `playshard devices` prints it."""

    kind: str  # "pad", "keys", "monitor 1", ... or "window"
    detail: str  # a pad's layout, a row of the keyboard, or a place as X,Y,W,H
    name: str  # of keys: those that differ from a US keyboard, each as NAME=CHARACTER


@dataclass(frozen=True, kw_only=True)
class DevicesResult(Result):
    """The devices that were found, and the failure if the display could not be opened."""

    devices: list[Device]


def list_devices(backend: BackendName) -> DevicesResult:
    """Return the gamepads, keys, monitors and windows. Pads are listed even without a display."""
    devices = [Device("pad", pad.layout, pad.name) for pad in list_pads(backend)]
    try:
        with open_screen() as screen:
            devices += _key_rows(this_desktop().characters())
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


def _key_rows(typed: dict[str, str]) -> list[Device]:
    """Return each row of the keyboard in which the user's layout has characters of its own."""
    rows = []
    for title, signs in KEY_ROWS.items():
        names = [CHARACTER_KEYS[sign] for sign in signs]
        pairs = zip(names, signs, strict=True)
        if own := [f"{name}={typed[name]}" for name, us in pairs if typed.get(name, "") not in us]:
            rows.append(Device("keys", title, " ".join(own)))
    return rows or [Device("keys", "US layout", "")]


def _place(box: Box) -> str:
    return ",".join(map(str, box))
