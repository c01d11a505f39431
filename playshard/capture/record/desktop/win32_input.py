"""Read keys and mouse on Windows by Raw Input, and report them to `Controls`.

Unlike a hook, Raw Input cannot hold up the game.
"""

import ctypes
import struct
import sys
import threading
from ctypes import wintypes

from playshard.capture.record.clock import now
from playshard.capture.record.controls import WAKE_SECONDS, Controls
from playshard.errors import PlayshardError
from playshard.schemas.keys import CHARACTER_KEYS, EXTENDED, KEY_AT_SCAN_CODE, KEYS
from playshard.schemas.pointer import Cursor
from playshard.schemas.time import MILLISECOND, Nanos

assert sys.platform == "win32"

user32 = ctypes.WinDLL("user32", use_last_error=True)
user32.CreateWindowExW.restype = wintypes.HWND

HWND_MESSAGE = wintypes.HWND(-3)
WM_INPUT, QS_ALLINPUT, PM_REMOVE = 0xFF, 0x4FF, 1
RIDEV_INPUTSINK, RID_INPUT = 0x100, 0x10000003
GENERIC_DESKTOP, USAGE_MOUSE, USAGE_KEYBOARD = 1, 2, 6
RIM_TYPEMOUSE, RIM_TYPEKEYBOARD = 0, 1
RI_KEY_BREAK, RI_KEY_E0, RI_KEY_E1 = 1, 2, 4
MOUSE_MOVE_ABSOLUTE, RI_MOUSE_WHEEL, WHEEL_DELTA = 1, 0x400, 120
MAPVK_VSC_TO_VK_EX, MAPVK_VK_TO_VSC_EX = 3, 4
KEY_IS_DOWN = 0x8000
KEEP_KEYBOARD_STATE = 4  # or else asking what a dead key types would accent the user's next letter
CURSOR_SHOWING, CURSOR_SUPPRESSED = 1, 2
SM_CXVIRTUALSCREEN, SM_CYVIRTUALSCREEN = 78, 79
# A game that looks with the mouse may clip the pointer to a box of no more than this many pixels.
PIN_SIDE = 3

# Each button's virtual key, and its flag for going down. The flag for going up is the next bit.
BUTTONS = {
    **{"left": (1, 0x1), "right": (2, 0x4), "middle": (4, 0x10)},
    **{"back": (5, 0x40), "forward": (6, 0x100)},
}

# A key that Windows says is up for this long has no event on its way. Either may come first.
EVENT_LAG: Nanos = 100 * MILLISECOND

RAWINPUTDEVICE = struct.Struct("HHIP")  # usage page, usage, flags, window
RAWINPUTHEADER = struct.Struct("IIPP")  # type, size, device, wParam
RAWKEYBOARD = struct.Struct("=HH2xH")  # scan code, flags, virtual key
RAWMOUSE = struct.Struct("=H2xHh4xii")  # flags, button flags, wheel, x, y
CURSORINFO = struct.Struct("IIPii")  # size, flags, cursor, x, y


def listen(controls: Controls, ending: threading.Event) -> None:
    """Report what is held now, and then every key and mouse event, until `ending` is set."""
    window = wintypes.HWND(
        user32.CreateWindowExW(0, "STATIC", None, 0, 0, 0, 0, 0, HWND_MESSAGE, None, None, None)
    )
    try:
        _register(window, [USAGE_KEYBOARD, *[USAGE_MOUSE] * controls.mouse])
        reader = _Reader(controls)
        controls.listening.set()
        message, down_at = wintypes.MSG(), dict[str, Nanos]()
        while not ending.is_set():
            user32.MsgWaitForMultipleObjects(0, None, False, int(1000 * WAKE_SECONDS), QS_ALLINPUT)
            while user32.PeekMessageW(ctypes.byref(message), None, 0, 0, PM_REMOVE):
                if message.message == WM_INPUT:
                    reader.report(message)
                user32.DispatchMessageW(ctypes.byref(message))  # This frees the input's data.
            reader.look_at_pointer()
            down_at = reader.release_stuck(down_at)
    finally:
        user32.DestroyWindow(window)


def characters() -> dict[str, str]:
    """Return what each key of `CHARACTER_KEYS` types in the user's layout."""
    typed, no_modifiers = {}, bytes(256)
    for name in CHARACTER_KEYS.values():
        (scan,), text = KEYS[name].scan, ctypes.create_unicode_buffer(8)
        user32.ToUnicode(_virtual_key(scan), scan, no_modifiers, text, 8, KEEP_KEYBOARD_STATE)
        typed[name] = text.value[:1]
    return typed


def _register(window: wintypes.HWND, usages: list[int]) -> None:
    devices = b"".join(
        RAWINPUTDEVICE.pack(GENERIC_DESKTOP, usage, RIDEV_INPUTSINK, window.value or 0)
        for usage in usages
    )
    if not user32.RegisterRawInputDevices(devices, len(usages), RAWINPUTDEVICE.size):
        cause = f"Windows refused raw input ({ctypes.FormatError(ctypes.get_last_error())})"
        raise PlayshardError("keyboard", cause, "Run the command on the game's own desktop.")


def _virtual_key(scan: int) -> int:
    """Return the virtual key that the user's layout has at a scan code."""
    key = KEYS[name := KEY_AT_SCAN_CODE[scan]]
    # Asked about the number pad, Windows names the arrows.
    if name.startswith("numpad"):
        return key.virtual[0]
    return int(user32.MapVirtualKeyW(scan, MAPVK_VSC_TO_VK_EX))


def _is_down(virtual_key: int) -> bool:
    return bool(user32.GetAsyncKeyState(virtual_key) & KEY_IS_DOWN)


class _Reader:
    """A decoder of raw input for `Controls`. It begins by reporting what is already down."""

    def __init__(self, controls: Controls) -> None:
        self._controls, self._cursor, self._is_pinned = controls, Cursor.SYSTEM, False
        # By these Windows says whether a control is still down.
        self._virtual_keys = {f"mouse_{name}": {code} for name, (code, _) in BUTTONS.items()}
        for scan, name in KEY_AT_SCAN_CODE.items():
            self._virtual_keys.setdefault(name, set()).add(code := _virtual_key(scan))
            # Both Enter keys have one virtual key, and the second would never come up.
            controls.key(name, scan, _is_down(code) and scan != KEYS["enter"].scan[1], now())
        self.look_at_pointer()
        for name, (code, _) in BUTTONS.items():
            if _is_down(code):
                controls.button(name, True, now())

    def report(self, message: wintypes.MSG) -> None:
        """Decode one raw input message, and pass on its key or mouse events."""
        when, data = now(), ctypes.create_string_buffer(64)
        handle, size = wintypes.HANDLE(message.lParam), ctypes.byref(wintypes.UINT(len(data)))
        if user32.GetRawInputData(handle, RID_INPUT, data, size, RAWINPUTHEADER.size) < 0:
            return
        kind, _, device, _ = RAWINPUTHEADER.unpack_from(data)
        if kind == RIM_TYPEKEYBOARD:
            scan, flags, virtual_key = RAWKEYBOARD.unpack_from(data, RAWINPUTHEADER.size)
            self._report_key(scan, flags, virtual_key, when)
        elif kind == RIM_TYPEMOUSE:
            flags, buttons, wheel, x, y = RAWMOUSE.unpack_from(data, RAWINPUTHEADER.size)
            for name, amount in (("dx", x), ("dy", y)):
                if flags & MOUSE_MOVE_ABSOLUTE:
                    self._controls.point(device, name, amount, when)
                else:
                    self._controls.move(name, amount, when)
            if buttons:
                self._report_buttons(buttons, wheel, message.pt, when)

    def look_at_pointer(self) -> None:
        """Report where the pointer is now, and what the system does with its cursor."""
        info = ctypes.create_string_buffer(CURSORINFO.pack(CURSORINFO.size, 0, 0, 0, 0))
        if not (self._controls.mouse and user32.GetCursorInfo(info)):
            return  # The secure desktop does not tell.
        _, flags, shape, x, y = CURSORINFO.unpack_from(info)
        user32.GetClipCursor(ctypes.byref(clip := wintypes.RECT()))
        sides = clip.right - clip.left, clip.bottom - clip.top
        desktop = tuple(map(user32.GetSystemMetrics, (SM_CXVIRTUALSCREEN, SM_CYVIRTUALSCREEN)))
        # A suppressed cursor is one that a finger or a pen moves.
        if flags & CURSOR_SUPPRESSED or (flags & CURSOR_SHOWING and shape):
            self._cursor = Cursor.SYSTEM
        else:
            self._cursor = Cursor.HIDDEN if sides == desktop else Cursor.CONFINED
        self._is_pinned = max(sides) <= PIN_SIDE
        self._see(x, y, now())

    def release_stuck(self, before: dict[str, Nanos]) -> dict[str, Nanos]:
        """Release the controls that are down for us, but that Windows has long reported as up.

        No raw input comes from the secure desktop: the lock screen, Ctrl+Alt+Del or a consent
        prompt. Returns when each held control was last believed to be down, which is the next
        call's `before`.
        """
        down_at, time = {}, now()
        for name in self._controls.held:
            if any(map(_is_down, self._virtual_keys[name])):
                down_at[name] = time
            elif name in before and time - before[name] >= EVENT_LAG:
                self._controls.release(name, time)
            # A game that captures the mouse may keep its buttons out of that state altogether.
            elif name in before or name in KEYS:
                down_at[name] = before.get(name, time)
        return down_at

    def _report_key(self, scan: int, flags: int, virtual_key: int, when: Nanos) -> None:
        # A program that sends keys may give no scan code. The Pause key begins with that of Ctrl.
        scan = scan or user32.MapVirtualKeyW(virtual_key, MAPVK_VK_TO_VSC_EX)
        scan |= EXTENDED if flags & RI_KEY_E0 else 0
        if scan in KEY_AT_SCAN_CODE and not flags & RI_KEY_E1:
            name = KEY_AT_SCAN_CODE[scan]
            self._virtual_keys[name].add(virtual_key)  # The game's layout need not be ours.
            self._controls.key(name, scan, not flags & RI_KEY_BREAK, when)

    def _report_buttons(self, flags: int, wheel: int, place: wintypes.POINT, when: Nanos) -> None:
        """Report a message's buttons and wheel, at the place that the pointer had when it came."""
        self._see(place.x, place.y, when)
        for name, (_, pressed) in BUTTONS.items():
            if flags & pressed:
                self._controls.button(name, True, when)
            if flags & pressed << 1:
                self._controls.button(name, False, when)
        if flags & RI_MOUSE_WHEEL:
            self._controls.move("wheel", wheel / WHEEL_DELTA, when)

    def _see(self, x: int, y: int, when: Nanos) -> None:
        self._controls.see_pointer(None if self._is_pinned else (x, y), self._cursor, when)
