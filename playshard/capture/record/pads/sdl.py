"""Read pads with SDL, which knows the layout of hundreds of them."""

import ctypes
import logging
import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any

from playshard.capture.record.clock import ago, now
from playshard.capture.record.pads.events import (
    DISCOVERY_POLLS,
    DISCOVERY_SECONDS,
    POLL_SECONDS,
    Changed,
    Event,
    ListedPad,
    Plugged,
    Unplugged,
    hat,
    stick,
    upright,
)
from playshard.capture.record.pads.winmm import SharedDevice, find_shared
from playshard.errors import PlayshardError
from playshard.schemas.time import MILLISECOND, SECOND, Nanos

with warnings.catch_warnings(action="ignore"):  # It announces which binaries it uses.
    import sdl2

logger = logging.getLogger(__name__)

HINTS = {
    b"SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS": b"1",  # The game has the focus, not we.
    b"SDL_JOYSTICK_THREAD": b"1",  # Else, without a window, Windows announces no new pad.
    # Through that driver, only an Xbox pad's triggers may arrive. XInput then takes the pad.
    b"SDL_JOYSTICK_RAWINPUT": b"0",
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

PAD_BUTTON_EVENTS = (sdl2.SDL_CONTROLLERBUTTONDOWN, sdl2.SDL_CONTROLLERBUTTONUP)

# This byte of a device's GUID names SDL's driver. On Windows, zero is DirectInput.
DRIVER_BYTE = 14
# How often to try again with a device that did not open.
RETRY: Nanos = 2 * SECOND


class SdlPads:
    """The `Backend` that reads gamepads and plain joysticks through SDL."""

    def __init__(self) -> None:
        for hint, value in HINTS.items():
            sdl2.SDL_SetHint(hint, value)
        if sdl2.SDL_InitSubSystem(sdl2.SDL_INIT_GAMECONTROLLER):
            cause = f"SDL did not start ({_last_error()})"
            raise PlayshardError("gamepads", cause, "Try --pad-backend inputs.")
        # Open devices by SDL's instance id: gamepads, plain joysticks, and those read through
        # `winmm`.
        self._pads: dict[int, Any] = {}
        self._plain: dict[int, Any] = {}
        self._shared: dict[int, tuple[SharedDevice, dict[str, float]]] = {}
        self._refused: set[int] = set()
        self._scan_at: Nanos | None = 0

    def listed(self) -> list[ListedPad]:
        """Return the devices that SDL finds, without opening any of them."""
        for _ in range(DISCOVERY_POLLS):
            _wait(DISCOVERY_SECONDS)
            sdl2.SDL_PumpEvents()
        return [_describe(index) for index in range(sdl2.SDL_NumJoysticks())]

    def poll(self, seconds: float) -> Iterator[Event]:
        # SDL's own wait, without a window, is a loop that asks every millisecond.
        _wait(min(seconds, POLL_SECONDS) if self._pads or self._plain or self._shared else seconds)
        event = sdl2.SDL_Event()
        while sdl2.SDL_PollEvent(ctypes.byref(event)):
            age = (sdl2.SDL_GetTicks() - event.common.timestamp) * MILLISECOND
            yield from self._translate(event, ago(age))
        yield from self._read_shared()
        if self._scan_at is not None and now() >= self._scan_at:
            self._scan_at = None
            for index in range(sdl2.SDL_NumJoysticks()):
                yield from self._open(index)

    def close(self) -> None:
        for device in [*self._pads, *self._plain, *self._shared]:
            self._release(device)
        sdl2.SDL_QuitSubSystem(sdl2.SDL_INIT_GAMECONTROLLER)

    def _translate(self, event: Any, when: Nanos) -> Iterator[Event]:
        """Yield our events for one SDL event, and note when a scan for new devices is due."""
        kind, device = event.type, event.jdevice.which
        if kind == sdl2.SDL_JOYDEVICEADDED:
            self._scan_at = 0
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
                for control, value in hat(event.jhat.hat, event.jhat.value).items():
                    yield Changed(device, when, control, value)

    def _read_shared(self) -> Iterator[Event]:
        """Poll the devices that are shared with the game, and yield their changes."""
        for device, (shared, before) in list(self._shared.items()):
            if state := shared.state():
                self._shared[device] = shared, state
                for control, value in state.items() - before.items():
                    yield Changed(device, now(), control, value)
            else:
                self._release(device)
                self._scan_at = now() + RETRY
                yield Unplugged(device, now())

    def _open(self, index: int) -> Iterator[Plugged]:
        """Open the device at SDL's `index`, if it is new, and yield its `Plugged` event.

        If it cannot be opened, warn once and try again later.
        """
        device = sdl2.SDL_JoystickGetDeviceInstanceID(index)
        if device in self._pads or device in self._plain or device in self._shared:
            return
        name, standard, _ = _describe(index)
        if _must_share(index):
            state, why = self._share(index, device), "Windows does not share it"
        else:
            state, why = self._take(index, device, standard), _last_error()
        if state is not None:
            yield Plugged(device, now(), name, standard, state)
            return
        self._scan_at = now() + RETRY
        if device not in self._refused:
            self._refused.add(device)
            cause = f"it cannot be opened ({why}), so it is not recorded"
            remedy = "Plug it in again, and close other programs that use it, but for the game."
            logger.warning(f"{PlayshardError(name, cause, remedy)}")

    def _take(self, index: int, device: int, standard: bool) -> dict[str, float] | None:
        """Open a device through SDL, and return its controls' values, or None on failure."""
        handle = (sdl2.SDL_GameControllerOpen if standard else sdl2.SDL_JoystickOpen)(index)
        if not handle:
            return None
        (self._pads if standard else self._plain)[device] = handle
        sdl2.SDL_JoystickUpdate()
        return _pad_state(handle) if standard else _plain_state(handle)

    def _share(self, index: int, device: int) -> dict[str, float] | None:
        """Open a device through `winmm`, and return its controls' values, or None on failure."""
        taken = [shared.number for shared, _ in self._shared.values()]
        if (shared := find_shared(*_model(index), taken)) and (state := shared.state()):
            self._shared[device] = shared, state
            return state
        return None

    def _release(self, device: int) -> bool:
        """Close a device, and return whether it was open."""
        if device in self._pads:
            sdl2.SDL_GameControllerClose(self._pads.pop(device))
        elif device in self._plain:
            sdl2.SDL_JoystickClose(self._plain.pop(device))
        elif device in self._shared:
            del self._shared[device]
        else:
            return False
        return True


def _wait(seconds: float) -> None:
    """Sleep for `seconds`. On macOS, run the main thread's event loop meanwhile."""
    if sys.platform == "darwin":
        import objc
        import Quartz

        # macOS announces Xbox pads, and updates them, only while the main thread's loop runs.
        with objc.autorelease_pool():
            ending = Quartz.CFRunLoopRunInMode(Quartz.kCFRunLoopDefaultMode, seconds, False)
        if ending != Quartz.kCFRunLoopRunFinished:  # A loop with nothing in it ends at once.
            return
    time.sleep(seconds)


def _describe(index: int) -> ListedPad:
    name = (sdl2.SDL_JoystickNameForIndex(index) or b"unnamed").decode(errors="replace")
    standard = bool(sdl2.SDL_IsGameController(index)) and not _must_share(index)
    return ListedPad(name, standard, "{:04x}:{:04x}".format(*_model(index)))


def _model(index: int) -> tuple[int, int]:
    """Return the USB vendor and product ids of the device at SDL's `index`."""
    return sdl2.SDL_JoystickGetDeviceVendor(index), sdl2.SDL_JoystickGetDeviceProduct(index)


def _must_share(index: int) -> bool:
    """Return whether a device must be read without SDL, to leave the game its force feedback."""
    on_windows = sys.platform == "win32"
    if not on_windows or sdl2.SDL_JoystickGetDeviceGUID(index).data[DRIVER_BYTE]:
        return False
    # SDL does not know every wheel as one, and has a pad's layout for some.
    is_wheel = sdl2.SDL_JoystickGetDeviceType(index) == sdl2.SDL_JOYSTICK_TYPE_WHEEL
    return is_wheel or not sdl2.SDL_IsGameController(index)


def _last_error() -> str:
    return str(sdl2.SDL_GetError().decode(errors="replace"))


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
        state |= hat(number, sdl2.SDL_JoystickGetHat(device, number))
    return state
