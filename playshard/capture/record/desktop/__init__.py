"""Choose this operating system's code for listing windows and for reading raw keys and mouse."""

import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass

from playshard.capture.record.controls import Controls
from playshard.capture.record.window import DesktopWindow, Watcher


@dataclass(frozen=True)
class Desktop:
    """One system's functions for listing windows, watching one, and listening to keys and mouse."""

    windows: Callable[[], list[DesktopWindow]]
    watch: Callable[[DesktopWindow], Watcher]
    # Reports what is held, sets `listening`, and reports every change until the event is set.
    listen: Callable[[Controls, threading.Event], None]
    # Returns what the user's layout types with each key that has a character, by the key's name.
    characters: Callable[[], dict[str, str]]


def this_desktop() -> Desktop:
    """Return the functions for the running system: Windows, macOS, or else X11."""
    if sys.platform == "win32":
        from playshard.capture.record.desktop import win32, win32_input

        return Desktop(
            win32.windows, win32.Win32Watcher, win32_input.listen, win32_input.characters
        )
    elif sys.platform == "darwin":  # noqa: RET505  (mypy skips other systems only in this form)
        from playshard.capture.record.desktop import macos, macos_input

        return Desktop(macos.windows, macos.MacWatcher, macos_input.listen, macos_input.characters)
    else:
        from playshard.capture.record.desktop import x11, x11_input, x11_keys

        return Desktop(x11.windows, x11.X11Watcher, x11_input.listen, x11_keys.characters)
