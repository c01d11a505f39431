"""Read the pads that the `inputs` package finds on Linux, straight from their device files.

The package's own reads block, and tell neither an axis's range nor what is held. The device file
tells both.
"""

import fcntl
import logging
import os
import select
import struct
import sys
import time
from collections.abc import Iterator

import inputs

from playshard.capture.record.clock import ago, now
from playshard.capture.record.pads.events import (
    PAD_CHANNELS,
    Changed,
    Event,
    Plugged,
    Unplugged,
    centred,
    upright,
)
from playshard.errors import PlayshardError
from playshard.schemas.time import SECOND, Nanos

logger = logging.getLogger(__name__)

assert sys.platform == "linux"

# How often to look for a pad that was plugged in.
SCAN: Nanos = SECOND // 2

EV_SYN, EV_KEY, EV_ABS, SYN_DROPPED = 0, 1, 3, 3
EVIOCGID, EVIOCGKEY, EVIOCGBIT, EVIOCGABS = 0x02, 0x18, 0x20, 0x40
KEY_BYTES, ABS_BYTES = 96, 8
ABS_INFO = struct.Struct("3i12x")  # value, minimum, maximum

BTN_SOUTH, ABS_BRAKE = 0x130, 0x0A
BUTTONS = {
    **{BTN_SOUTH: "a", 0x131: "b", 0x133: "x", 0x134: "y"},
    **{0x136: "left_bumper", 0x137: "right_bumper", 0x13A: "back", 0x13B: "start", 0x13C: "guide"},
    **{0x13D: "left_stick", 0x13E: "right_stick"},
    **{0x220: "dpad_up", 0x221: "dpad_down", 0x222: "dpad_left", 0x223: "dpad_right"},
}
AXES = {0: "left_x", 1: "left_y", 2: "left_trigger", 3: "right_x", 4: "right_y", 5: "right_trigger"}
# Pads on the generic HID driver name their triggers brake and gas.
HID_AXES = {2: "right_x", 5: "right_y", ABS_BRAKE: "left_trigger", 0x09: "right_trigger"}
# For pads whose triggers are only switches.
TRIGGER_BUTTONS = {0x138: "left_trigger", 0x139: "right_trigger"}
HATS = {0x10: ("dpad_left", "dpad_right"), 0x11: ("dpad_up", "dpad_down")}
# Sony's and Nintendo's drivers give the upper button the code that Xbox pads give the left one.
SWAPS_X_AND_Y = (0x054C, 0x057E)


class EvdevPads:
    """The `Backend` for `--pad-backend inputs` on Linux."""

    def __init__(self) -> None:
        self._devices: dict[str, _EvdevDevice] = {}
        self._refused: set[str] = set()
        self._scanned = -SCAN

    def poll(self, seconds: float) -> Iterator[Event]:
        if now() - self._scanned >= SCAN:
            self._scanned = now()
            yield from self._scan()
        ready, _, _ = select.select(self._devices.values(), [], [], seconds)
        for device in ready:
            try:
                yield from device.read()
            except BlockingIOError:
                pass
            except OSError:
                yield self._unplug(device.path)

    def close(self) -> None:
        for path in list(self._devices):
            self._unplug(path)

    def _scan(self) -> Iterator[Event]:
        """Yield an event for each pad that has been plugged in or unplugged since the last scan."""
        try:
            found = {pad.get_char_device_path(): pad for pad in inputs.DeviceManager().gamepads}
        except OSError:  # A device left while it was being listed.
            return
        for path in self._devices.keys() - found.keys():
            yield self._unplug(path)
        for path in sorted(found.keys() - self._devices.keys()):
            try:
                yield self._plug(path, found[path].name)
            except OSError as error:
                if path not in self._refused:
                    self._refused.add(path)
                    cause = f"this pad cannot be read ({error.strerror})"
                    remedy = "Check its cable, and that your user is in the group input."
                    logger.warning(f"{PlayshardError(path, cause, remedy)}")

    def _plug(self, path: str, name: str) -> Plugged:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            device = _EvdevDevice(path, descriptor)
            state = device.state()
        except OSError:
            os.close(descriptor)
            raise
        self._devices[path] = device
        return Plugged(path, now(), name, device.standard, state)

    def _unplug(self, path: str) -> Unplugged:
        os.close(self._devices.pop(path).fileno())
        return Unplugged(path, now())


class _EvdevDevice:
    """One open event device, with the names of its buttons and axes."""

    def __init__(self, path: str, descriptor: int) -> None:
        self.path, self._descriptor = path, descriptor
        keys = self._bits(EVIOCGBIT + EV_KEY, KEY_BYTES)
        axes = self._bits(EVIOCGBIT + EV_ABS, ABS_BYTES)
        self._ranges = {code: self._axis(code)[1:] for code in axes}
        self.standard = BTN_SOUTH in keys
        if self.standard:
            names = AXES | HID_AXES if ABS_BRAKE in axes else AXES
            self._axes = {code: names[code] for code in axes if code in names}
            switches = {c: n for c, n in TRIGGER_BUTTONS.items() if n not in self._axes.values()}
            self._buttons = BUTTONS | switches
            if struct.unpack("4H", self._ioctl(EVIOCGID, 8))[1] in SWAPS_X_AND_Y:
                self._buttons |= {0x133: "y", 0x134: "x"}
        else:
            self._axes = {code: f"axis_{number}" for number, code in enumerate(axes)}
            self._buttons = {code: f"button_{number}" for number, code in enumerate(keys)}

    def fileno(self) -> int:
        return self._descriptor

    def state(self) -> dict[str, float]:
        """Ask the kernel for the current value of every control."""
        state = dict.fromkeys(PAD_CHANNELS if self.standard else self._buttons.values(), 0.0)
        for code in self._ranges:
            state |= self._translate(EV_ABS, code, self._axis(code)[0])
        for code in self._bits(EVIOCGKEY, KEY_BYTES):
            state |= self._translate(EV_KEY, code, 1)
        return state

    def read(self) -> Iterator[Changed]:
        """Yield the changes that wait in the device file, or every value after an overflow."""
        data = os.read(self.fileno(), 256 * inputs.EVENT_SIZE)
        if not data:
            raise OSError("the device is gone")
        for seconds, micros, kind, code, value in inputs.iter_unpack(data):
            when = ago(time.time_ns() - seconds * SECOND - micros * 1000)
            overflowed = (kind, code) == (EV_SYN, SYN_DROPPED)
            values = self.state() if overflowed else self._translate(kind, code, value)
            yield from (Changed(self.path, when, *change) for change in values.items())

    def _translate(self, kind: int, code: int, raw: int) -> dict[str, float]:
        """Convert one kernel event to the values of the controls that it sets, by name."""
        if kind == EV_KEY and code in self._buttons:
            return {self._buttons[code]: float(raw != 0)}
        if kind == EV_ABS and code in self._axes:
            name, (low, high) = self._axes[code], self._ranges[code]
            if name.endswith("trigger"):
                return {name: min(max((raw - low) / max(high - low, 1), 0.0), 1.0)}
            return {name: upright(name, centred(raw, low, high))}
        if kind == EV_ABS and code in HATS:
            return dict(zip(HATS[code], (float(raw < 0), float(raw > 0)), strict=True))
        return {}

    def _axis(self, code: int) -> tuple[int, ...]:
        """Return an axis's current value, minimum and maximum."""
        return ABS_INFO.unpack(self._ioctl(EVIOCGABS + code, ABS_INFO.size))

    def _bits(self, request: int, size: int) -> list[int]:
        """Make an ioctl request that returns a bit mask, and return the numbers of the set bits."""
        bits = int.from_bytes(self._ioctl(request, size), "little")
        return [code for code in range(8 * size) if bits >> code & 1]

    def _ioctl(self, request: int, size: int) -> bytes:
        """Make an ioctl request of the event device, and return the `size` bytes it reads."""
        return fcntl.ioctl(self, 2 << 30 | size << 16 | ord("E") << 8 | request, bytes(size))
