"""Read keys and mouse on X11, and report them to `Controls`.

XInput 2's raw events are what the devices sent, and arrive even when a game has grabbed them.
"""

import select
import struct
import threading
import time
from contextlib import ExitStack, closing, suppress
from functools import cache
from typing import Any

from Xlib.display import Display
from Xlib.error import ConnectionClosedError, XError
from Xlib.ext import ge, xinput

from playshard.capture.record.clock import now
from playshard.capture.record.controls import WAKE_SECONDS, Controls
from playshard.capture.record.desktop.x11_keys import keys_by_code
from playshard.capture.record.desktop.x11_pointer import PointerReader, server_time
from playshard.errors import UsageError

NOTCHES = {4: 1, 5: -1}

# python-xlib leaves raw events unparsed: time, detail, source device, and the length of the mask.
# The mask follows, then each set axis after acceleration, then each before it.
RAW_EVENT = struct.Struct("=2xIIHH8x")
FIXED_POINT = struct.Struct("=iI")

# Before version 2.1, a game that locks the pointer gets raw events all to itself.
VERSION = (2, 2)

# Events bear the server's times, so a fast mouse's can be read several at once, which costs less.
GATHER_SECONDS = 0.004


def listen(controls: Controls, ending: threading.Event) -> None:
    """Report what is held now, and then every key and mouse event, until `ending` is set."""
    with suppress(ConnectionClosedError), ExitStack() as stack:
        display = stack.enter_context(closing(Display()))
        for extension in (xinput.extname, *(PointerReader.EXTENSIONS if controls.mouse else ())):
            if not display.has_extension(extension):
                remedy = "Use a display that has it, or leave out --keys and --mouse."
                raise UsageError("display", f"it lacks the extension {extension}", remedy)
        raw = _RawEventReader(display, controls)
        pointers = [stack.enter_context(closing(PointerReader(controls)))] if controls.mouse else []
        controls.listening.set()
        while not ending.is_set():
            for pointer in pointers:
                pointer.read()
            while display.pending_events():
                raw.handle(display.next_event())
            select.select([display, *pointers], [], [], WAKE_SECONDS)
            time.sleep(GATHER_SECONDS if pointers else 0)


class _RawEventReader:
    """A subscriber to a display's raw keys, motion and wheel, which passes them to `Controls`."""

    def __init__(self, display: Any, controls: Controls) -> None:
        self._display, self._controls = display, controls
        self._absolute = cache(self._reports_positions)
        self._names = keys_by_code(display)
        opcode = display.display.get_extension_major(xinput.extname)
        major, minor = VERSION
        xinput.XIQueryVersion(
            display=display.display, opcode=opcode, major_version=major, minor_version=minor
        )
        mask = xinput.RawKeyPressMask | xinput.RawKeyReleaseMask
        if controls.mouse:
            mask |= xinput.RawButtonPressMask | xinput.RawMotionMask
        display.screen().root.xinput_select_events(
            [(xinput.AllMasterDevices, mask), (xinput.AllDevices, xinput.HierarchyChangedMask)]
        )
        keys = display.query_keymap()
        for code, name in self._names.items():
            controls.key(name, code, bool(keys[code // 8] >> code % 8 & 1), now())

    def handle(self, event: Any) -> None:
        if event.type == ge.GenericEventCode and event.evtype == xinput.HierarchyChanged:
            self._absolute.cache_clear()
        elif event.type == ge.GenericEventCode:
            self._raw(event.evtype, bytes(event.data))

    def _raw(self, kind: int, data: bytes) -> None:
        """Decode one raw XInput event, and report its key, motion or turn of the wheel."""
        stamp, detail, device, mask_words = RAW_EVENT.unpack_from(data)
        when, controls = server_time(stamp), self._controls
        if kind in (xinput.RawKeyPress, xinput.RawKeyRelease):
            if detail in self._names:
                controls.key(self._names[detail], detail, kind == xinput.RawKeyPress, when)
        elif kind == xinput.RawMotion:
            values = RAW_EVENT.size + 4 * mask_words
            mask = int.from_bytes(data[RAW_EVENT.size : values], "little")
            raw = FIXED_POINT.iter_unpack(data[values + FIXED_POINT.size * mask.bit_count() :])
            moved = [name for bit, name in enumerate(("dx", "dy")) if mask >> bit & 1]
            for name, (whole, fraction) in zip(moved, raw, strict=False):
                if self._absolute(device):
                    controls.point(device, name, whole + fraction / 2**32, when)
                else:
                    controls.move(name, whole + fraction / 2**32, when)
        elif detail in NOTCHES:
            controls.move("wheel", NOTCHES[detail], when)

    def _reports_positions(self, device: int) -> bool:
        """Return whether a pointing device gives absolute positions, as a tablet does."""
        with suppress(XError):  # It was unplugged just now.
            for part in self._display.xinput_query_device(device).devices[0].classes:
                if part.type == xinput.ValuatorClass and part.number == 0:
                    return bool(part.mode == xinput.ModeAbsolute)
        return False
