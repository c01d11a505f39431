"""Start a private X display, grab its screen and send it keys and mouse movements.

No person's screen is on it, and no injected key leaves it.
"""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from Xlib import XK, X
from Xlib.display import Display as Connection
from Xlib.error import ConnectionClosedError
from Xlib.ext import xtest

from playshard.arrays import Pixels
from playshard.capture.bots.episodes import GameStoppedError
from playshard.capture.bots.program_folder import program_folder
from playshard.capture.bots.scripts.windows import Windows
from playshard.capture.record.desktop.x11_keys import keys_by_code
from playshard.capture.record.desktop.x11_pointer import BUTTONS, CursorWatch
from playshard.capture.record.screen import Screen, open_screen
from playshard.errors import UsageError
from playshard.schemas.geometry import Box, Size

MOUSE_BUTTONS = {f"mouse_{name}": number for number, name in BUTTONS.items()}


@dataclass(frozen=True)
class VirtualDisplay:
    """A running Xvfb server, with the means to grab its screen and to inject input."""

    name: str
    size: Size
    server: "subprocess.Popen[bytes]"
    cursor: CursorWatch
    windows: Windows
    _screen: Screen
    _connection: Any

    def grab(self) -> Pixels:
        """Return the whole screen as `[height, width, 4]` BGRA."""
        return self._screen.grab(Box(0, 0, *self.size))

    def set_key(self, key: str, down: bool) -> None:
        """Press or release a key or a mouse button, and wait until the server has taken it."""
        if key in MOUSE_BUTTONS:
            self._send(X.ButtonPress if down else X.ButtonRelease, MOUSE_BUTTONS[key])
        else:
            self._send(X.KeyPress if down else X.KeyRelease, self._keycode(key))

    def move_pointer(self, right: int, down: int) -> None:
        self._send(X.MotionNotify, True, x=right, y=down)

    def pointer(self) -> tuple[int, int]:
        place = self._connection.screen().root.query_pointer()
        return place.root_x, place.root_y

    def _keycode(self, key: str) -> int:
        """Return the code of a key by our name for it, or by X's, such as page_up."""
        for code, name in keys_by_code(self._connection).items():
            if name == key:
                return code
        for symbol in (key, key.title()):
            if (keysym := XK.string_to_keysym(symbol)) and (
                code := self._connection.keysym_to_keycode(keysym)
            ):
                return int(code)
        remedy = "Use a name such as a, 1, f1, space, enter, up, page_up or mouse_left."
        raise UsageError(f"key {key!r}", "unknown", remedy)

    def _send(self, kind: int, detail: int, **place: int) -> None:
        xtest.fake_input(self._connection, kind, detail, **place)
        self._connection.sync()


@contextmanager
def private_display(size: Size) -> Iterator[VirtualDisplay]:
    """Run an Xvfb display of this size until the block ends."""
    with ExitStack() as stack:
        programs = stack.enter_context(program_folder())
        # The server picks a free number itself, and writes it when it is ready.
        command = f"Xvfb -displayfd 1 -screen 0 {size}x24 -nolisten tcp -noreset"
        server = subprocess.Popen(
            command.split(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=programs.environment,
        )
        stack.enter_context(server)
        stack.callback(programs.end_programs)
        assert server.stdout
        if not (number := server.stdout.readline().strip().decode()):
            raise GameStoppedError("Xvfb", "it did not start", f"Try it by hand: {command}")
        name = f":{number}"
        screen = stack.enter_context(open_screen(name))
        connection = stack.enter_context(_connected(name))
        windows = Windows(stack.enter_context(_connected(name)))
        # A game would take the repeats of a held key for presses that the log does not have.
        connection.change_keyboard_control(auto_repeat_mode=X.AutoRepeatModeOff)
        yield VirtualDisplay(
            name, size, server, CursorWatch(connection), windows, screen, connection
        )


@contextmanager
def _connected(display: str) -> Iterator[Any]:
    connection = Connection(display)
    try:
        yield connection
    finally:
        with suppress(ConnectionClosedError):
            connection.close()
