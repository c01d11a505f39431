"""Turn any system's key and mouse events into rows of the input log, and act on hotkeys.

A key that was not asked for goes no further than here.
"""

import threading
from collections.abc import Callable, Hashable, Mapping, Sequence

from playshard.capture.record.inputlog import InputLog
from playshard.schemas.channels import MOUSE
from playshard.schemas.keys import key_channel
from playshard.schemas.time import Nanos

# Ctrl and Alt with a function key would leave the desktop on Linux.
MODIFIERS = ("ctrl", "shift")
PAUSE_KEY, STOP_KEY = "f9", "f10"

# How long a listener waits for an event before it looks whether the recording has ended.
WAKE_SECONDS = 0.2


def hotkey(key: str) -> str:
    """Return a hotkey's name for messages, such as `Ctrl+Shift+F9`."""
    return "+".join(name.title() for name in (*MODIFIERS, key))


class Controls:
    """The receiver of a system's raw key and mouse events, which logs those that were asked for.

    `hotkeys` gives the function to call when a key is pressed together with `MODIFIERS`.
    """

    def __init__(
        self,
        log: InputLog,
        keys: Sequence[str],
        mouse: bool,
        hotkeys: Mapping[str, Callable[[], None]],
    ) -> None:
        self._log, self._hotkeys, self.mouse = log, hotkeys, mouse
        self._channels = {key: key_channel(key) for key in keys}
        self._down: dict[str, set[Hashable]] = {key: set() for key in (*keys, *MODIFIERS, *hotkeys)}
        self._buttons: set[str] = set()
        self._positions: dict[tuple[Hashable, str], float] = {}
        self.listening = threading.Event()
        log.guard_against_typing(self._channels.values())
        log.declare([*self._channels.values(), *(MOUSE if mouse else ())])

    @property
    def keys(self) -> list[str]:
        """The keys that a listener must report: those to log, the hotkeys and their modifiers."""
        return list(self._down)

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
        """Log that a key went down or up, and act on it if it completes a hotkey.

        `code` tells keys of one name apart: Shift is down while either Shift key is.
        """
        held = self._down[name]
        before = bool(held)
        (held.add if down else held.discard)(code)
        if bool(held) == before:
            return
        if name in self._channels:
            self._log.add(self._channels[name].name, time, float(down))
        if down and name in self._hotkeys and all(self._down[key] for key in MODIFIERS):
            self._hotkeys[name]()

    def other_letter(self, code: Hashable, time: Nanos) -> None:
        """Tell the typing guard that a letter or punctuation mark outside `keys` went down."""
        if self._channels:
            self._log.note_letter(time, code)

    def button(self, name: str, down: bool, time: Nanos) -> None:
        """Log that the mouse button `left`, `right` or `middle` went down or up."""
        if self.mouse:
            (self._buttons.add if down else self._buttons.discard)(name)
            self._log.add(f"mouse_{name}", time, float(down))

    def move(self, name: str, amount: float, time: Nanos) -> None:
        """Log a movement of the mouse. `name` is dx, dy or wheel."""
        if self.mouse and amount:
            self._log.add(f"mouse_{name}", time, amount)

    def point(self, device: Hashable, name: str, position: float, time: Nanos) -> None:
        """Log the movement since a device's last position, for one that reports positions.

        Tablets and the mice of virtual machines do.
        """
        self.move(name, position - self._positions.get((device, name), position), time)
        self._positions[device, name] = position
