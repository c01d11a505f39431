"""Assign devices to players. A back end's events go in, and rows of the input log come out.

Each standard pad becomes a player. Wheels and pedals become extra channels of the first player.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import count

from playshard.capture.record.inputlog import InputLog
from playshard.capture.record.pads.events import Changed, Event, Plugged
from playshard.schemas.channels import GAMEPAD, Channel, Kind
from playshard.schemas.time import Nanos

# A pad is in somebody's hands once a control is this far from rest. Worn sticks drift by half that.
IN_USE = 0.4


@dataclass
class _SeatedDevice:
    """A device that is plugged in, with its current values, its values at rest and its seat."""

    name: str
    standard: bool
    state: dict[str, float]
    rest: dict[str, float]
    # The player of a standard pad. Of another device, its number among the first player's.
    seat: int | None = None
    used: bool = False


class Seats:
    """The assignment of devices to seats, which are the players' numbers from 0.

    Pads take the lowest free seat when first used, so an idle one adds no player. Until one is
    used, the first pad holds seat 0, and even its smallest movement is logged.
    """

    def __init__(self, log: InputLog) -> None:
        self._log = log
        self._devices: dict[Hashable, _SeatedDevice] = {}
        self._plain: dict[int, str] = {}  # every seat of a plain device so far, with its name

    def __len__(self) -> int:
        return len(self._devices)

    def apply(self, events: Iterable[Event]) -> None:
        """Seat new devices, log their controls' changes, and put unplugged ones to rest."""
        for event in events:
            if isinstance(event, Plugged):
                self._plug(event)
            elif isinstance(event, Changed):
                self._change(self._devices[event.device], event)
            else:
                device = self._devices.pop(event.device)
                self._write(device, device.rest, event.time)

    def _plug(self, event: Plugged) -> None:
        state = dict(event.state)
        # A pedal rests at one end of its axis, where 0 would mean half pressed.
        pedals = () if event.standard else [name for name in state if name.startswith("axis")]
        rest = {name: float(round(state[name])) if name in pedals else 0.0 for name in state}
        device = self._devices[event.device] = _SeatedDevice(
            event.name, event.standard, state, rest
        )
        if device.standard:
            self._seat_pad(device, event.time)
        else:
            self._seat_plain(device, event.time)

    def _change(self, device: _SeatedDevice, event: Changed) -> None:
        if device.state.get(event.control, event.value) != event.value:
            device.state[event.control] = event.value
            self._write(device, {event.control: event.value}, event.time)
            if device.standard and not device.used:
                self._seat_pad(device, event.time)

    def _seat_pad(self, pad: _SeatedDevice, time: Nanos) -> None:
        """Give a standard pad a seat if it is in use or seat 0 is free, displacing an idle pad."""
        pad.used = any(abs(value) >= IN_USE for value in pad.state.values())
        if pad.seat is not None:
            return
        holders = {d.seat: d for d in self._devices.values() if d.standard}
        seat = next(n for n in count() if n not in holders or (pad.used and not holders[n].used))
        if seat and not pad.used:
            return
        if idle := holders.get(seat):
            self._write(idle, idle.rest, time)
            idle.seat = None
        pad.seat = seat
        self._log.declare(GAMEPAD, seat)
        self._write(pad, {name: value for name, value in pad.state.items() if value}, time)

    def _seat_plain(self, device: _SeatedDevice, time: Nanos) -> None:
        """Give a wheel or another plain device a number N, and declare its `joyN_` channels."""
        # A number stays with its kind of device, so that a channel never changes its meaning.
        taken = {d.seat for d in self._devices.values() if not d.standard}
        device.seat = next(
            n for n in count(1) if n not in taken and self._plain.get(n, device.name) == device.name
        )
        self._plain[device.seat] = device.name
        for control, rest in device.rest.items():
            kind = Kind.AXIS if control.startswith("axis") else Kind.BUTTON
            self._log.declare([Channel(name=f"joy{device.seat}_{control}", kind=kind)], rest=rest)
        self._write(device, device.state, time)

    def _write(self, device: _SeatedDevice, values: dict[str, float], time: Nanos) -> None:
        """Log these values of a device's controls under its seat, if it has one."""
        if device.seat is None:
            return
        prefix, player = ("", device.seat) if device.standard else (f"joy{device.seat}_", 0)
        for control, value in values.items():
            self._log.add(prefix + control, time, value, player)
