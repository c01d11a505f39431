"""Read wheels and pedals through Windows' multimedia library, which shares them with the game.

SDL would open them through DirectInput: exclusively, and with a reset of their force feedback.
"""

import ctypes
import struct
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

from playshard.capture.record.pads.events import centred, hat

# JOYCAPSW: vendor, product, the ranges of X, Y and Z, buttons, the ranges of R, U and V, flags.
CAPS = struct.Struct("=2H64x7I8x7I12x584x")
# JOYINFOEX: size, flags, the six axes, buttons, the hat's angle.
INFO = struct.Struct("=9I4xI8x")
# Every device has X and Y. The first flags are for Z, R, U and V.
HAS_HAT = 0x10
RETURN_ALL, RETURN_HAT, RETURN_ANY_ANGLE = 0xFF, 0x40, 0x200
MOST_BUTTONS = 32
# A hat's angle is in hundredths of a degree, clockwise from up. At rest it is more than a turn.
TURN, QUARTER = 36000, 9000


@dataclass(frozen=True)
class SharedDevice:
    """A wheel, pedal set or joystick that is read without taking it from the game."""

    number: int
    ranges: dict[int, tuple[int, int]]  # of the axes that it has, by their place among the six
    buttons: int
    has_hat: bool

    def state(self) -> dict[str, float] | None:
        """Return the value of each axis, button and hat direction, or None if unplugged."""
        flags = RETURN_ALL | RETURN_ANY_ANGLE if self.has_hat else RETURN_ALL & ~RETURN_HAT
        info = ctypes.create_string_buffer(INFO.pack(INFO.size, flags, *[0] * 8), INFO.size)
        if _library().joyGetPosEx(self.number, info):
            return None
        _, _, *positions, pressed, angle = INFO.unpack(info.raw)
        state = {
            f"axis_{number}": centred(positions[place], *limits)
            for number, (place, limits) in enumerate(self.ranges.items())
        }
        state |= {f"button_{bit}": float(pressed >> bit & 1) for bit in range(self.buttons)}
        return state | hat(0, _directions(angle)) if self.has_hat else state


def find_shared(vendor: int, product: int, taken: Collection[int]) -> SharedDevice | None:
    """Return a connected device with these USB ids whose number is not `taken`, or None."""
    library = _library()
    library.joyConfigChanged(0)  # Else it lists only what was there when it was first asked.
    for number in range(library.joyGetNumDevs()):
        caps = ctypes.create_string_buffer(CAPS.size)
        if number in taken or library.joyGetDevCapsW(ctypes.c_size_t(number), caps, CAPS.size):
            continue
        *values, flags = CAPS.unpack(caps.raw)
        if values[:2] != [vendor, product]:
            continue
        limits, buttons = values[2:8] + values[9:], values[8]
        ranges = {
            place: (limits[2 * place], limits[2 * place + 1])
            for place in range(6)
            if place < 2 or flags >> (place - 2) & 1
        }
        device = SharedDevice(number, ranges, min(buttons, MOST_BUTTONS), bool(flags & HAS_HAT))
        if device.state():
            return device
    return None


def _directions(angle: int) -> int:
    """Convert a hat's angle, in hundredths of a degree, to bits for up, right, down and left."""
    if angle >= TURN:
        return 0
    away = [(angle - way * QUARTER) % TURN for way in range(4)]
    return sum(1 << way for way in range(4) if min(away[way], TURN - away[way]) < QUARTER)


@cache
def _library() -> Any:
    return vars(ctypes)["WinDLL"]("winmm")
