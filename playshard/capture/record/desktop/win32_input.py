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
from playshard.schemas.keys import VIRTUAL_KEYS, VIRTUAL_LETTERS
from playshard.schemas.time import MILLISECOND, Nanos

assert sys.platform == "win32"

user32 = ctypes.WinDLL("user32", use_last_error=True)
user32.CreateWindowExW.restype = wintypes.HWND

HWND_MESSAGE = wintypes.HWND(-3)
WM_INPUT, QS_ALLINPUT, PM_REMOVE = 0xFF, 0x4FF, 1
RIDEV_INPUTSINK, RID_INPUT = 0x100, 0x10000003
GENERIC_DESKTOP, USAGE_MOUSE, USAGE_KEYBOARD = 1, 2, 6
RIM_TYPEMOUSE, RIM_TYPEKEYBOARD = 0, 1
RI_KEY_BREAK, RI_KEY_E0, MOUSE_MOVE_ABSOLUTE, RI_MOUSE_WHEEL, WHEEL_DELTA = 1, 2, 1, 0x400, 120
MAPVK_VK_TO_VSC_EX = 4
KEY_IS_DOWN = 0x8000

# Each button's virtual key, and its flag for going down. The flag for going up is the next bit.
BUTTONS = {"left": (1, 0x1), "right": (2, 0x4), "middle": (4, 0x10)}
CODES = VIRTUAL_KEYS | {f"mouse_{name}": (code,) for name, (code, _) in BUTTONS.items()}

# A key that Windows says is up for this long has no event on its way. Either may come first.
EVENT_LAG: Nanos = 100 * MILLISECOND
HELD_WAKE_SECONDS = 0.025

RAWINPUTDEVICE = struct.Struct("HHIP")  # usage page, usage, flags, window
RAWINPUTHEADER = struct.Struct("IIPP")  # type, size, device, wParam
RAWKEYBOARD = struct.Struct("=HH2xH")  # scan code, flags, virtual key
RAWMOUSE = struct.Struct("=H2xHh4xii")  # flags, button flags, wheel, x, y


def listen(controls: Controls, ending: threading.Event) -> None:
    """Report what is held now, and then every key and mouse event, until `ending` is set."""
    window = wintypes.HWND(
        user32.CreateWindowExW(0, "STATIC", None, 0, 0, 0, 0, 0, HWND_MESSAGE, None, None, None)
    )
    try:
        _register(window, [USAGE_KEYBOARD, *[USAGE_MOUSE] * controls.mouse])
        _report_held(controls)
        controls.listening.set()
        names = {code: name for name in controls.keys for code in VIRTUAL_KEYS[name]}
        message, down_at = wintypes.MSG(), dict[str, Nanos]()
        while not ending.is_set():
            wait = int(1000 * (HELD_WAKE_SECONDS if controls.held else WAKE_SECONDS))
            user32.MsgWaitForMultipleObjects(0, None, False, wait, QS_ALLINPUT)
            while user32.PeekMessageW(ctypes.byref(message), None, 0, 0, PM_REMOVE):
                if message.message == WM_INPUT:
                    _report(wintypes.HANDLE(message.lParam), names, controls)
                user32.DispatchMessageW(ctypes.byref(message))  # This frees the input's data.
            down_at = _release_stuck(controls, down_at)
    finally:
        user32.DestroyWindow(window)


def _register(window: wintypes.HWND, usages: list[int]) -> None:
    devices = b"".join(
        RAWINPUTDEVICE.pack(GENERIC_DESKTOP, usage, RIDEV_INPUTSINK, window.value or 0)
        for usage in usages
    )
    if not user32.RegisterRawInputDevices(devices, len(usages), RAWINPUTDEVICE.size):
        cause = f"Windows refused raw input ({ctypes.FormatError(ctypes.get_last_error())})"
        raise PlayshardError("keyboard", cause, "Run the command on the game's own desktop.")


def _report_held(controls: Controls) -> None:
    """Report the keys and mouse buttons that are down when listening starts."""
    for name in controls.keys:
        # A modifier's first code stands for both of its keys, whose own codes follow.
        for code in VIRTUAL_KEYS[name][-2:]:
            scan = user32.MapVirtualKeyW(code, MAPVK_VK_TO_VSC_EX)
            down = bool(user32.GetAsyncKeyState(code) & KEY_IS_DOWN)
            controls.key(name, _side(name, scan & 0xFF, scan > 0xFF), down, now())
    for name, (code, _) in BUTTONS.items():
        if user32.GetAsyncKeyState(code) & KEY_IS_DOWN:
            controls.button(name, True, now())


def _release_stuck(controls: Controls, before: dict[str, Nanos]) -> dict[str, Nanos]:
    """Release the controls that are down for us, but that Windows has long reported as up.

    No raw input comes from the secure desktop: the lock screen, Ctrl+Alt+Del or a consent prompt.
    Returns when each held control was last believed to be down, which is the next call's `before`.
    """
    down_at, time = {}, now()
    for name in controls.held:
        if any(user32.GetAsyncKeyState(code) & KEY_IS_DOWN for code in CODES[name]):
            down_at[name] = time
        elif name in before and time - before[name] >= EVENT_LAG:
            controls.release(name, time)
        # A game that captures the mouse may keep its buttons out of that state altogether.
        elif name in before or name in VIRTUAL_KEYS:
            down_at[name] = before.get(name, time)
    return down_at


def _side(name: str, scan: int, extended: bool) -> tuple[int, bool] | None:
    """Return what tells a left modifier from its right twin, or None for any other key.

    Raw input gives both one virtual key, but their scan codes differ.
    """
    return (scan, extended) if len(VIRTUAL_KEYS[name]) > 1 else None


def _report(handle: wintypes.HANDLE, names: dict[int, str], controls: Controls) -> None:
    """Decode one raw input message, and pass its key or mouse events to `controls`."""
    when, data = now(), ctypes.create_string_buffer(64)
    size = wintypes.UINT(len(data))
    if user32.GetRawInputData(handle, RID_INPUT, data, ctypes.byref(size), RAWINPUTHEADER.size) < 0:
        return
    kind, _, device, _ = RAWINPUTHEADER.unpack_from(data)
    if kind == RIM_TYPEKEYBOARD:
        scan, flags, code = RAWKEYBOARD.unpack_from(data, RAWINPUTHEADER.size)
        if name := names.get(code):
            side = _side(name, scan, bool(flags & RI_KEY_E0))
            controls.key(name, side, not flags & RI_KEY_BREAK, when)
        elif code in VIRTUAL_LETTERS and not flags & RI_KEY_BREAK:
            controls.other_letter(code, when)
    elif kind == RIM_TYPEMOUSE:
        flags, buttons, wheel, x, y = RAWMOUSE.unpack_from(data, RAWINPUTHEADER.size)
        for name, amount in (("dx", x), ("dy", y)):
            if flags & MOUSE_MOVE_ABSOLUTE:
                controls.point(device, name, amount, when)
            else:
                controls.move(name, amount, when)
        for name, (_, pressed) in BUTTONS.items():
            if buttons & pressed:
                controls.button(name, True, when)
            if buttons & pressed << 1:
                controls.button(name, False, when)
        if buttons & RI_MOUSE_WHEEL:
            controls.move("wheel", wheel / WHEEL_DELTA, when)
