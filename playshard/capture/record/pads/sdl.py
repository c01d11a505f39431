"""Pads by SDL, which knows the layout of hundreds of them."""

import ctypes
import time
import warnings
from collections.abc import Iterator
from typing import Any

from playshard.capture.record.clock import ago, now
from playshard.capture.record.pads.events import (
    POLL_SECONDS,
    Changed,
    Event,
    Plugged,
    Unplugged,
    stick,
    upright,
)
from playshard.errors import PlayshardError
from playshard.schemas.time import MILLISECOND, Nanos

with warnings.catch_warnings(action="ignore"):  # It announces which binaries it uses.
    import sdl2

HINTS = {
    b"SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS": b"1",  # The game has the focus, not we.
    b"SDL_JOYSTICK_THREAD": b"1",  # Else, without a window, Windows delivers no Xbox pad's input.
    b"SDL_GAMECONTROLLER_USE_BUTTON_LABELS": b"0",  # `a` is the lower button on Nintendo's too.
    b"SDL_LINUX_JOYSTICK_DEADZONES": b"0",
    b"SDL_NO_SIGNAL_HANDLERS": b"1",
}

# In the order of SDL's own numbers.
AXES = ("left_x", "left_y", "right_x", "right_y", "left_trigger", "right_trigger")
BUTTONS = (
    *("a", "b", "x", "y", "back", "guide", "start", "left_stick", "right_stick"),
    *("left_bumper", "right_bumper", "dpad_up", "dpad_down", "dpad_left", "dpad_right"),
)
HAT = ("up", "right", "down", "left")

PAD_BUTTON_EVENTS = (sdl2.SDL_CONTROLLERBUTTONDOWN, sdl2.SDL_CONTROLLERBUTTONUP)


class SdlPads:
    def __init__(self) -> None:
        for hint, value in HINTS.items():
            sdl2.SDL_SetHint(hint, value)
        if sdl2.SDL_InitSubSystem(sdl2.SDL_INIT_GAMECONTROLLER):
            cause = f"SDL did not start ({sdl2.SDL_GetError().decode(errors='replace')})"
            raise PlayshardError("gamepads", cause, "Try --pad-backend inputs.")
        # By SDL's instance id. A device is in one of the two.
        self._pads: dict[int, Any] = {}
        self._plain: dict[int, Any] = {}
        self._scan = True

    def poll(self, seconds: float) -> Iterator[Event]:
        # SDL's own wait, without a window, is a loop that asks every millisecond.
        time.sleep(min(seconds, POLL_SECONDS) if self._pads or self._plain else seconds)
        event = sdl2.SDL_Event()
        while sdl2.SDL_PollEvent(ctypes.byref(event)):
            age = (sdl2.SDL_GetTicks() - event.common.timestamp) * MILLISECOND
            yield from self._translate(event, ago(age))
        if self._scan:
            self._scan = False
            for index in range(sdl2.SDL_NumJoysticks()):
                yield from self._open(index)

    def close(self) -> None:
        for device in [*self._pads, *self._plain]:
            self._release(device)
        sdl2.SDL_QuitSubSystem(sdl2.SDL_INIT_GAMECONTROLLER)

    def _translate(self, event: Any, when: Nanos) -> Iterator[Event]:
        kind, device = event.type, event.jdevice.which
        if kind == sdl2.SDL_JOYDEVICEADDED:
            self._scan = True
        elif kind == sdl2.SDL_JOYDEVICEREMOVED:
            if self._release(device):
                yield Unplugged(device, when)
        elif device in self._pads:
            if kind == sdl2.SDL_CONTROLLERAXISMOTION:
                axis = AXES[event.caxis.axis]
                yield Changed(device, when, axis, upright(axis, stick(event.caxis.value)))
            elif kind in PAD_BUTTON_EVENTS and (number := event.cbutton.button) < len(BUTTONS):
                yield Changed(device, when, BUTTONS[number], float(event.cbutton.state))
        elif device in self._plain:
            if kind == sdl2.SDL_JOYAXISMOTION:
                yield Changed(device, when, f"axis_{event.jaxis.axis}", stick(event.jaxis.value))
            elif kind in (sdl2.SDL_JOYBUTTONDOWN, sdl2.SDL_JOYBUTTONUP):
                button = event.jbutton
                yield Changed(device, when, f"button_{button.button}", float(button.state))
            elif kind == sdl2.SDL_JOYHATMOTION:
                for control, value in _hat(event.jhat.hat, event.jhat.value).items():
                    yield Changed(device, when, control, value)

    def _open(self, index: int) -> Iterator[Plugged]:
        device = sdl2.SDL_JoystickGetDeviceInstanceID(index)
        if device in self._pads or device in self._plain:
            return
        name = (sdl2.SDL_JoystickNameForIndex(index) or b"unnamed").decode(errors="replace")
        standard = bool(sdl2.SDL_IsGameController(index))
        if handle := (sdl2.SDL_GameControllerOpen if standard else sdl2.SDL_JoystickOpen)(index):
            (self._pads if standard else self._plain)[device] = handle
            sdl2.SDL_JoystickUpdate()
            state = _pad_state(handle) if standard else _plain_state(handle)
            yield Plugged(device, now(), name, standard, state)

    def _release(self, device: int) -> bool:
        if device in self._pads:
            sdl2.SDL_GameControllerClose(self._pads.pop(device))
        elif device in self._plain:
            sdl2.SDL_JoystickClose(self._plain.pop(device))
        else:
            return False
        return True


def _pad_state(pad: Any) -> dict[str, float]:
    axis, button = sdl2.SDL_GameControllerGetAxis, sdl2.SDL_GameControllerGetButton
    state = {name: upright(name, stick(axis(pad, number))) for number, name in enumerate(AXES)}
    return state | {name: float(button(pad, number)) for number, name in enumerate(BUTTONS)}


def _plain_state(device: Any) -> dict[str, float]:
    state = {}
    for number in range(sdl2.SDL_JoystickNumAxes(device)):
        state[f"axis_{number}"] = stick(sdl2.SDL_JoystickGetAxis(device, number))
    for number in range(sdl2.SDL_JoystickNumButtons(device)):
        state[f"button_{number}"] = float(sdl2.SDL_JoystickGetButton(device, number))
    for number in range(sdl2.SDL_JoystickNumHats(device)):
        state |= _hat(number, sdl2.SDL_JoystickGetHat(device, number))
    return state


def _hat(number: int, bits: int) -> dict[str, float]:
    return {f"hat_{number}_{way}": float(bits >> bit & 1) for bit, way in enumerate(HAT)}
