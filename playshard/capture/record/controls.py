"""Turn any system's key and mouse events into rows of the input log, and act on hotkeys.

A key that was not asked for goes no further than here.
"""

import threading
from collections.abc import Callable, Hashable, Mapping, Sequence

from playshard.capture.pointer import Place, PointerTrack
from playshard.capture.record.inputlog import InputLog
from playshard.keyboard.forgotten_keys import ForgottenKeys
from playshard.schemas.channels import MOUSE, POINTER
from playshard.schemas.geometry import Box
from playshard.schemas.keys import KEYS, LETTER_KEYS, key_channel
from playshard.schemas.pointer import Cursor
from playshard.schemas.time import MILLISECOND, NEVER, Nanos

# Ctrl and Alt with a function key would leave the desktop on Linux.
MODIFIERS = ("ctrl", "shift")
PAUSE_KEY, STOP_KEY = "f9", "f10"

# How long a listener waits for an event before it looks at the cursor, and whether to end.
WAKE_SECONDS = 0.025
# A flick can take the pointer out of the window, but a game that looks with it fetches it sooner.
FETCHED_WITHIN: Nanos = 250 * MILLISECOND


def hotkey(key: str) -> str:
    """Return a hotkey's name for messages, such as `Ctrl+Shift+F9`."""
    return "+".join(name.title() for name in (*MODIFIERS, key))


class Controls:
    """The receiver of a system's raw key and mouse events, which logs those that were asked for.

    `hotkeys` gives the function to call when a key is pressed together with `MODIFIERS`. `picture`
    gives the part of the desktop that is captured. If that `is_window`, what the mouse does outside
    it is meant for another program.
    """

    def __init__(
        self,
        log: InputLog,
        keys: Sequence[str],
        mouse: bool,
        hotkeys: Mapping[str, Callable[[], None]],
        picture: Callable[[], Box | None] = lambda: None,
        is_window: bool = False,
    ) -> None:
        self._log, self._hotkeys, self.mouse = log, hotkeys, mouse
        self.picture, self._is_window = picture, is_window
        self._channels = {key: key_channel(key) for key in keys}
        self._down: dict[str, set[Hashable]] = {key: set() for key in KEYS}
        self._buttons: set[str] = set()
        self._positions: dict[tuple[Hashable, str], float] = {}
        self._pointer = PointerTrack(log.add)
        self._left_window = NEVER
        self.forgotten = ForgottenKeys(keys)
        self.listening = threading.Event()
        log.guard_against_typing(self._channels.values())
        log.declare([*self._channels.values(), *(MOUSE + POINTER if mouse else ())])

    @property
    def logs(self) -> bool:
        """Whether any key or the mouse is logged. If not, there are only hotkeys to listen for."""
        return self.mouse or bool(self._channels)

    @property
    def held(self) -> set[str]:
        """The keys that are down, and the buttons as mouse_left and so on."""
        keys = {name for name, codes in self._down.items() if codes}
        return keys | {f"mouse_{name}" for name in self._buttons}

    def release(self, name: str, time: Nanos) -> None:
        """Let go of a key or button in `held` that went up without an event."""
        if name in self._down:
            for code in list(self._down[name]):
                self.key(name, code, False, time)
        else:
            self.button(name.removeprefix("mouse_"), False, time)

    def key(self, name: str, code: Hashable, down: bool, time: Nanos) -> None:
        """Take the press or release of any key. Log it if it is listed, and act on a hotkey.

        `code` tells keys of one name apart: Shift is down while either Shift key is.
        """
        held = self._down[name]
        before = bool(held)
        (held.add if down else held.discard)(code)
        if bool(held) == before:
            return
        if name in self._channels:
            self._log.add(self._channels[name].name, time, float(down))
        elif down and self._channels and name in LETTER_KEYS:
            self._log.note_letter(time, name)
        if not down:
            self.forgotten.release(name, time)
        elif name in self._hotkeys and all(self._down[key] for key in MODIFIERS):
            self._hotkeys[name]()
        elif self._log.is_open:
            self.forgotten.press(name, time)

    def button(self, name: str, down: bool, time: Nanos) -> None:
        """Log that a mouse button, such as `left` or `back`, went down or up.

        A press takes the place at which the pointer was last seen. Of a click on another window,
        neither the press nor the release is logged.
        """
        if self.mouse and (not self._is_elsewhere(NEVER) if down else name in self._buttons):
            (self._buttons.add if down else self._buttons.discard)(name)
            self._log.add(f"mouse_{name}", self._pointer.press(time) if down else time, float(down))

    def move(self, name: str, amount: float, time: Nanos) -> None:
        """Log a movement of the mouse. `name` is dx, dy or wheel."""
        if self.mouse and amount and not self._is_elsewhere(time - FETCHED_WITHIN):
            self._log.add(f"mouse_{name}", time, amount)

    def point(self, device: Hashable, name: str, position: float, time: Nanos) -> None:
        """Log the movement since a device's last position, for one that reports positions.

        Tablets and the mice of virtual machines do.
        """
        self.move(name, position - self._positions.get((device, name), position), time)
        self._positions[device, name] = position

    def see_pointer(self, place: Place | None, cursor: Cursor, time: Nanos) -> None:
        """Log where on the desktop the pointer is. `place` is None while a game pins it.

        A listener calls this for each move, and at least every `WAKE_SECONDS`.
        """
        picture = self.picture()
        self._pointer.see(time, place, picture, cursor)
        is_outside = bool(place and picture and not picture.has_point(*place))
        is_away = self._is_window and is_outside and cursor is Cursor.SYSTEM
        self._left_window = min(self._left_window, time) if is_away else NEVER

    def _is_elsewhere(self, since: Nanos) -> bool:
        """Tell whether the pointer has been off the window since then, and is dragging nothing."""
        return self._left_window < since and not self._buttons
