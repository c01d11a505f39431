"""List and watch windows on Windows. Boxes are in physical pixels once a screen has been opened."""

import ctypes
import sys
from collections.abc import Iterator
from ctypes import wintypes

from playshard.capture.record.window import DesktopWindow, Pause
from playshard.schemas.geometry import Box

assert sys.platform == "win32"

user32, dwmapi = ctypes.WinDLL("user32"), ctypes.WinDLL("dwmapi")
for _function in (user32.GetTopWindow, user32.GetWindow, user32.GetForegroundWindow):
    _function.restype = wintypes.HWND

GW_HWNDNEXT, GW_HWNDPREV = 2, 3
GWL_EXSTYLE = -20
CLICK_THROUGH = 0x80020  # WS_EX_LAYERED and WS_EX_TRANSPARENT
DWMWA_EXTENDED_FRAME_BOUNDS, DWMWA_CLOAKED = 9, 14

# The order can change during a walk and lead it in a circle. No desktop has this many windows.
LONGEST_WALK = 10_000


def windows() -> list[DesktopWindow]:
    """Return the visible windows that have a title, from front to back."""
    found = []
    for window in _walk(user32.GetTopWindow(None), GW_HWNDNEXT):
        title = ctypes.create_unicode_buffer(512)
        if _shown(window) and user32.GetWindowTextW(window, title, len(title)):
            found.append(DesktopWindow(window.value or 0, title.value, _content(window)))
    return found


class Win32Watcher:
    """The `Watcher` of one window on Windows."""

    def __init__(self, window: DesktopWindow) -> None:
        self._window = wintypes.HWND(window.handle)

    def sight(self) -> Box | Pause:
        window = self._window
        if not user32.IsWindow(window):
            return Pause.CLOSED
        if user32.GetForegroundWindow() != window.value:
            return Pause.UNFOCUSED
        if user32.IsIconic(window) or not _shown(window):
            return Pause.OFF_SCREEN
        box = _content(window)
        for above in _walk(user32.GetWindow(window, GW_HWNDPREV), GW_HWNDPREV):
            if _shown(above) and not _overlay(above) and box.shared_area(_outline(above)):
                return Pause.COVERED
        return box

    def close(self) -> None:
        """Do nothing, since this watcher holds no resources."""


def _walk(handle: int | None, direction: int) -> Iterator[wintypes.HWND]:
    """Yield a window, and then those behind it or in front of it in the stacking order."""
    for _ in range(LONGEST_WALK):
        if not handle:
            return
        yield (window := wintypes.HWND(handle))
        handle = user32.GetWindow(window, direction)


def _shown(window: wintypes.HWND) -> bool:
    """Return whether a window is really on the screen.

    Suspended apps and those on another virtual desktop count as visible, but are cloaked.
    """
    if not user32.IsWindowVisible(window):
        return False
    cloaked = wintypes.DWORD()
    dwmapi.DwmGetWindowAttribute(window, DWMWA_CLOAKED, ctypes.byref(cloaked), 4)
    return not cloaked.value


def _overlay(window: wintypes.HWND) -> bool:
    """Return whether a window is click-through, like the one that drivers keep above games."""
    return bool(user32.GetWindowLongW(window, GWL_EXSTYLE) & CLICK_THROUGH == CLICK_THROUGH)


def _content(window: wintypes.HWND) -> Box:
    """Return the box of a window's client area, in the desktop's coordinates."""
    inside, corner = wintypes.RECT(), wintypes.POINT()
    user32.GetClientRect(window, ctypes.byref(inside))
    user32.ClientToScreen(window, ctypes.byref(corner))
    return Box(corner.x, corner.y, inside.right, inside.bottom)


def _outline(window: wintypes.HWND) -> Box:
    """Return a window's box with its frame, but if possible without its invisible border."""
    edges = wintypes.RECT()
    result, size = ctypes.byref(edges), ctypes.sizeof(edges)
    if dwmapi.DwmGetWindowAttribute(window, DWMWA_EXTENDED_FRAME_BOUNDS, result, size):
        user32.GetWindowRect(window, result)
    return Box.around(edges.left, edges.top, edges.right, edges.bottom)
