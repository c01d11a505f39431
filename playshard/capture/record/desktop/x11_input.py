"""Read keys and mouse on X11 by XInput 2, and report them to `Controls`.

Raw events are what the devices sent, and arrive even when a game has grabbed them.
"""

import select
import struct
import threading
import time
from contextlib import closing, suppress
from functools import cache
from typing import Any

from Xlib import XK, X
from Xlib.display import Display
from Xlib.error import ConnectionClosedError, XError
from Xlib.ext import ge, xinput

from playshard.capture.record.clock import ago, now
from playshard.capture.record.controls import WAKE_SECONDS, Controls
from playshard.errors import UsageError
from playshard.schemas.time import MILLISECOND, Nanos

KEYSYMS = {
    "enter": ("Return", "KP_Enter"),
    "backspace": ("BackSpace",),
    "shift": ("Shift_L", "Shift_R"),
    "ctrl": ("Control_L", "Control_R"),
    "alt": ("Alt_L", "Alt_R"),
}
BUTTONS = {1: "left", 2: "middle", 3: "right"}
NOTCHES = {4: 1, 5: -1}

# python-xlib leaves raw events unparsed: time, detail, source device, and the length of the mask.
# The mask follows, then each set axis after acceleration, then each before it.
RAW_EVENT = struct.Struct("=2xIIHH8x")
FIXED_POINT = struct.Struct("=iI")

# Before version 2.1, a game that locks the pointer gets raw events all to itself.
VERSION = (2, 2)


def listen(controls: Controls, ending: threading.Event) -> None:
    """Report what is held now, and then every key and mouse event, until `ending` is set."""
    with suppress(ConnectionClosedError), closing(Display()) as display:
        if not display.has_extension(xinput.extname):
            remedy = "Use a display that has it, or leave out --keys and --mouse."
            raise UsageError("display", "it lacks the XInput 2 extension", remedy)
        reader = _RawEventReader(display, controls)
        controls.listening.set()
        while not ending.is_set():
            while display.pending_events():
                reader.handle(display.next_event())
            select.select([display], [], [], WAKE_SECONDS)


class _RawEventReader:
    """A subscriber to a display's raw input events, which passes them on to `Controls`."""

    def __init__(self, display: Any, controls: Controls) -> None:
        self._display, self._controls = display, controls
        self._absolute = cache(self._reports_positions)
        self._names = self._keymap()
        opcode = display.display.get_extension_major(xinput.extname)
        major, minor = VERSION
        xinput.XIQueryVersion(
            display=display.display, opcode=opcode, major_version=major, minor_version=minor
        )
        mask = xinput.RawKeyPressMask | xinput.RawKeyReleaseMask
        if controls.mouse:
            mask |= xinput.RawButtonPressMask | xinput.RawButtonReleaseMask | xinput.RawMotionMask
        root = display.screen().root
        root.xinput_select_events(
            [(xinput.AllMasterDevices, mask), (xinput.AllDevices, xinput.HierarchyChangedMask)]
        )
        keys, buttons = display.query_keymap(), root.query_pointer().mask
        for code, name in self._names.items():
            controls.key(name, code, bool(keys[code // 8] >> code % 8 & 1), now())
        for number, name in BUTTONS.items():
            if buttons & X.Button1Mask << number - 1:
                controls.button(name, True, now())

    def handle(self, event: Any) -> None:
        if event.type == X.MappingNotify:
            self._display.refresh_keyboard_mapping(event)
            before, self._names = self._names, self._keymap()
            for code, name in before.items() - self._names.items():
                self._controls.key(name, code, False, now())
        elif event.type == ge.GenericEventCode and event.evtype == xinput.HierarchyChanged:
            self._absolute.cache_clear()
        elif event.type == ge.GenericEventCode:
            self._raw(event.evtype, bytes(event.data))

    def _raw(self, kind: int, data: bytes) -> None:
        """Decode one raw XInput event, and report its key, button or motion."""
        stamp, detail, device, mask_words = RAW_EVENT.unpack_from(data)
        when, controls = _when(stamp), self._controls
        if kind in (xinput.RawKeyPress, xinput.RawKeyRelease):
            if detail in self._names:
                controls.key(self._names[detail], detail, kind == xinput.RawKeyPress, when)
            elif kind == xinput.RawKeyPress and _is_letter(
                self._display.keycode_to_keysym(detail, 0)
            ):
                controls.other_letter(detail, when)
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
        elif detail in BUTTONS:
            controls.button(BUTTONS[detail], kind == xinput.RawButtonPress, when)
        elif detail in NOTCHES and kind == xinput.RawButtonPress:
            controls.move("wheel", NOTCHES[detail], when)

    def _keymap(self) -> dict[int, str]:
        """Return the name of each wanted key by its key code, under the current keyboard layout."""
        return {
            code: name
            for name in self._controls.keys
            for symbol in KEYSYMS.get(name, (name, name.title()))
            if (keysym := XK.string_to_keysym(symbol))
            for code, _ in self._display.keysym_to_keycodes(keysym)
        }

    def _reports_positions(self, device: int) -> bool:
        """Return whether a pointing device gives absolute positions, as a tablet does."""
        with suppress(XError):  # It was unplugged just now.
            for part in self._display.xinput_query_device(device).devices[0].classes:
                if part.type == xinput.ValuatorClass and part.number == 0:
                    return bool(part.mode == xinput.ModeAbsolute)
        return False


def _is_letter(keysym: int) -> bool:
    """Return whether a keysym is a letter or a punctuation mark, in any script.

    Digits are not, nor are the keys that type nothing, which lie in one block.
    """
    return keysym > XK.XK_space and not (XK.XK_0 <= keysym <= XK.XK_9 or 0xFD00 <= keysym <= 0xFFFF)


def _when(stamp: int) -> Nanos:
    """Convert an X server's timestamp to our clock.

    The server counts whole milliseconds of the monotonic clock, in 32 bits.
    """
    # Rounded up, so that a key never seems to precede the change of focus before it.
    return ago((time.monotonic_ns() - (stamp + 1) * MILLISECOND) % (2**32 * MILLISECOND))
