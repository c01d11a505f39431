"""Pads, keys and the pointer on Windows and macOS, against stand-ins for those systems' libraries.

SDL is the real one, with virtual devices. Only what its drivers do on those systems is added.
"""

import ctypes
import importlib.util
import struct
import sys
import threading
from collections import defaultdict
from contextlib import closing, nullcontext
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

import playshard
from playshard.capture.record import controls as controls_module
from playshard.capture.record.inputlog import InputLog
from playshard.capture.record.pads import open_backend, sdl, winmm
from playshard.capture.record.pads.events import Changed, Plugged, Unplugged
from playshard.schemas.geometry import Box
from playshard.schemas.pointer import CURSOR, Cursor
from playshard.schemas.time import MILLISECOND, NEVER
from tests.capture.record.virtual_pad import VirtualDevice, sdl2

WHEEL = 0x046D, 0xC24F
PICTURE, CLICKED_AT = Box(100, 50, 100, 100), (125, 75)


@pytest.fixture(autouse=True)
def fresh_sdl(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    yield
    sdl2.SDL_Quit()


def on(monkeypatch, platform):
    monkeypatch.setattr(sdl, "sys", SimpleNamespace(platform=platform))


def pads_listed():
    return [device.detail for device in playshard.devices().devices if device.kind == "pad"]


def test_the_driver_that_may_give_only_triggers_is_off_when_sdl_starts(monkeypatch):
    def start(flags, real=sdl2.SDL_InitSubSystem):
        # As RAWINPUT_JoystickInit asks.
        raw_input.append(sdl2.SDL_GetHintBoolean(sdl2.SDL_HINT_JOYSTICK_RAWINPUT, True))
        return real(flags)

    raw_input = []
    monkeypatch.setattr(sdl2, "SDL_InitSubSystem", start)
    open_backend("sdl").close()
    assert raw_input == [False]


def test_macos_finds_a_pad_that_only_its_run_loop_announces(monkeypatch):
    def run_loop(mode, seconds, return_after_source):
        turns.append(mode)
        if len(turns) == 2:
            VirtualDevice()
        return 3  # kCFRunLoopRunTimedOut

    turns, names = [], {"kCFRunLoopDefaultMode": "default", "kCFRunLoopRunFinished": 1}
    on(monkeypatch, "darwin")
    quartz = SimpleNamespace(CFRunLoopRunInMode=run_loop, **names)
    monkeypatch.setitem(sys.modules, "Quartz", quartz)
    monkeypatch.setitem(sys.modules, "objc", SimpleNamespace(autorelease_pool=nullcontext))
    assert pads_listed() == ["Xbox layout"]
    sdl2.SDL_Quit()
    turns.clear()
    with closing(open_backend("sdl")) as pads:
        assert [type(event) for _ in range(3) for event in pads.poll(0)][:1] == [Plugged]
    assert turns == ["default"] * 3


class Multimedia:
    """winmm with a wheel as its device 2: X, Y and R, three buttons and a hat."""

    def __init__(self):
        self.axes, self.buttons, self.angle = [32768, 65535, 0, 65535, 0, 0], 0, 0xFFFF
        self.plugged, self._listed = True, False

    def joyConfigChanged(self, flags):
        self._listed = True

    def joyGetNumDevs(self):
        return 16

    def joyGetDevCapsW(self, number, caps, size):
        if size != 728 or number.value != 2 or not self._listed:
            return 165  # JOYERR_PARMS
        ranges = (0, 65535) * 3
        struct.pack_into("=2H", caps, 0, *WHEEL)
        struct.pack_into("=19I", caps, 68, *ranges, 3, 10, 1000, *ranges, 0x12, 6, 3, 32)
        return 0

    def joyGetPosEx(self, number, info):
        if struct.unpack_from("=I", info) != (52,) or number != 2 or not self.plugged:
            return 167  # JOYERR_UNPLUGGED
        struct.pack_into("=9I", info, 8, *self.axes, self.buttons, 0, self.angle)
        return 0


@pytest.fixture
def wheel(monkeypatch):
    """On DirectInput, where each of SDL's opens acquires it and resets its force feedback."""
    VirtualDevice(sdl2.SDL_JOYSTICK_TYPE_WHEEL, axes=3, buttons=3, hats=1)
    on(monkeypatch, "win32")
    wheel = Multimedia()
    wheel.resets = Mock(wraps=sdl2.SDL_JoystickOpen)
    monkeypatch.setattr(winmm, "_library", lambda: wheel)
    for name in ("SDL_JoystickOpen", "SDL_GameControllerOpen"):
        monkeypatch.setattr(sdl2, name, wheel.resets)
    monkeypatch.setattr(sdl2, "SDL_JoystickGetDeviceGUID", lambda _: sdl2.SDL_JoystickGUID())
    monkeypatch.setattr(sdl2, "SDL_JoystickGetDeviceVendor", lambda _: WHEEL[0])
    monkeypatch.setattr(sdl2, "SDL_JoystickGetDeviceProduct", lambda _: WHEEL[1])
    return wheel


@pytest.mark.parametrize("platform", ["win32", "linux"])
def test_listing_opens_no_wheel(wheel, monkeypatch, platform):
    on(monkeypatch, platform)
    assert pads_listed() == ["plain axes"] and not wheel.resets.called


def test_a_wheel_is_recorded_without_taking_its_force_feedback(wheel):
    with closing(open_backend("sdl")) as pads:
        [plugged] = pads.poll(0)
        assert not plugged.standard and len(plugged.state) == 3 + 3 + 4
        assert {name for name, value in plugged.state.items() if value} == {"axis_1", "axis_2"}
        wheel.axes[0], wheel.axes[3], wheel.buttons, wheel.angle = 65535, 0, 0b100, 31500
        changes = {e.control: e.value for e in pads.poll(0) if isinstance(e, Changed)}
        assert changes == {"axis_0": 1, "axis_2": -1, "button_2": 1, "hat_0_up": 1, "hat_0_left": 1}
        wheel.plugged = False
        assert [type(event) for event in pads.poll(0)] == [Unplugged]
    assert not wheel.resets.called


def test_a_failed_open_is_announced_once_and_tried_again(monkeypatch, caplog):
    def refuse(index):
        sdl2.SDL_SetError(b"IDirectInputDevice8::Acquire() DirectX error 0x80070005")

    VirtualDevice()
    monkeypatch.setattr(sdl, "RETRY", 0)
    with closing(open_backend("sdl")) as pads:
        with monkeypatch.context() as refusing:
            refusing.setattr(sdl2, "SDL_GameControllerOpen", refuse)
            assert not [*pads.poll(0), *pads.poll(0)]
        assert caplog.text.count("0x80070005), so it is not recorded") == 1
        assert [type(event) for event in pads.poll(0)] == [Plugged]


class User32:
    """Each wait takes the next step: the keys that are then down, and the raw input that comes.

    A step may also give the cursor's flags, its place and the side of the box that it is kept in.
    """

    def __init__(self, steps, ending):
        self._steps, self._ending, self._down, self._inputs = list(steps), ending, (), []
        self._cursor = 1, (0, 0), 1000
        self.time, self.CreateWindowExW = 0, Mock(return_value=1)

    def __getattr__(self, name):
        return Mock(return_value=1)

    def MsgWaitForMultipleObjects(self, count, handles, wait_for_all, milliseconds, mask):
        self._down, self._inputs, *cursor = self._steps.pop(0)
        self._cursor = cursor or self._cursor
        self.time += (1 if self._inputs else milliseconds) * MILLISECOND
        if not self._steps:
            self._ending.set()

    def PeekMessageW(self, message, *_):
        message._obj.message, message._obj.pt = 0xFF, CLICKED_AT
        return bool(self._inputs)

    def GetRawInputData(self, handle, command, data, size, header):
        kind, body = self._inputs.pop(0)
        data.raw = struct.pack("IIPP", kind, 0, 0, 0) + body
        return len(body)

    def GetAsyncKeyState(self, code):
        return -0x8000 if code in self._down else 0

    def MapVirtualKeyW(self, code, kind):
        return 0xFF

    def GetCursorInfo(self, info):
        (size,), (flags, place, _) = struct.unpack_from("I", info), self._cursor
        struct.pack_into("IIPii", info, 0, size, flags, 7, *place)
        return size == 24

    def GetClipCursor(self, box):
        box._obj.right = box._obj.bottom = self._cursor[2]

    def GetSystemMetrics(self, index):
        return 1000


def raw_key(code, scan, flags=0):
    return 1, struct.pack("=4HII", scan, flags, 0, code, 0x100, 0)


def raw_buttons(flags):
    return 0, struct.pack("=H2xHHIiiI", 0, flags, 0, 0, 0, 0, 0)


def loaded_as(platform, name, monkeypatch):
    """Return a new copy of a listener's module, as that system would import it."""
    spec = importlib.util.find_spec(f"playshard.capture.record.desktop.{name}")
    with monkeypatch.context() as system:
        system.setattr(sys, "platform", platform)
        spec.loader.exec_module(listener := importlib.util.module_from_spec(spec))
    return listener


def changes_by(listener, keys, ending):
    """Run a listener, and return each name's rows after its first, as milliseconds and value."""
    controls = controls_module.Controls(log := InputLog(), keys, True, {}, lambda: PICTURE)
    listener.listen(controls, ending)
    log.judge(NEVER, allowed=True)
    changes = defaultdict(list)
    for row in log.take(last=True)[2]:
        changes[row.name].append((row.time // MILLISECOND, row.value))
    return {name: rows[1:] for name, rows in changes.items()}


def on_windows(monkeypatch, steps, keys=()):
    user32 = User32(steps, ending := threading.Event())
    monkeypatch.setattr(ctypes, "WinDLL", lambda *_, **__: user32, raising=False)
    listener = loaded_as("win32", "win32_input", monkeypatch)
    listener.now = lambda: user32.time
    return changes_by(listener, keys, ending)


def test_what_is_released_on_the_secure_desktop_does_not_stick(monkeypatch):
    down = {ord("W"), 0x11, 0xA2, 1}
    steps = [
        # The state lags the events.
        ((), [raw_key(ord("W"), 0x11), raw_key(0x11, 0x1D), raw_buttons(1)]),
        *[(down, [])] * 4,
        *[((), [])] * 5,  # There, Windows says that all is up, and sends nothing.
    ]
    changes = on_windows(monkeypatch, steps, ["w", "ctrl"])
    for name in ("key_w", "key_ctrl", "mouse_left"):
        assert changes[name] == [(1, 1), (201, 0)]


def test_windows_names_a_key_by_its_place_and_keeps_it_down_by_its_letter(monkeypatch):
    french_z, up, pause = raw_key(ord("Z"), 0x11), raw_key(0x26, 0x48, 2), raw_key(0x13, 0x1D, 4)
    down = {ord("Z"), 0x26}
    steps = [(down, [french_z, up, pause]), *[(down, [])] * 9]
    changes = on_windows(monkeypatch, steps, ["w", "z", "up", "numpad_8", "ctrl"])
    pressed = {name: rows for name, rows in changes.items() if name.startswith("key_") and rows}
    assert pressed == {"key_w": [(1, 1)], "key_up": [(1, 1)]}


def test_windows_gives_a_click_its_place_and_tells_a_hidden_cursor_from_a_pinned_one(monkeypatch):
    steps = [
        ((5,), [raw_buttons(0x40)], 1, (180, 60), 1000),
        ((5,), [], 0, (190, 60), 1000),
        ((5,), [], 0, (190, 60), 500),
        ((5,), [], 0, (150, 100), 1),
    ]
    changes = on_windows(monkeypatch, steps)
    assert changes["mouse_back"] == [(1, 1)]
    assert changes["pointer_x"] == [(1, 0.25), (1, 0.8), (26, 0.9)]
    assert changes[CURSOR][1:] == [(26, Cursor.HIDDEN), (51, Cursor.CONFINED)]
    assert changes["pointer_shown"][1:] == [(1, 1), (76, 0)]


def test_macos_gives_places_keys_and_a_pointer_that_is_cut_off_from_the_mouse(monkeypatch):
    class Quartz:
        """Each constant is a number of its own, and an event is a mapping of its fields."""

        def __getattr__(self, name):
            return (
                numbers.setdefault(name, len(numbers)) if name[0] == "k" else Mock(return_value=1)
            )

        def CGEventTapCreate(self, where, order, options, mask, receive, context):
            self.receive = receive
            return 1

        def CFRunLoopRunInMode(self, *_):
            kind, event = events.pop(0)
            self.receive(None, getattr(self, f"kCGEvent{kind}"), event, None)
            events or ending.set()

        def CGEventGetIntegerValueField(self, event, field):
            return next((value for key, value in event.items() if numbers.get(key) == field), 0)

        def CGEventGetLocation(self, event):
            return SimpleNamespace(x=event["x"] if event != 1 else 0, y=100)

        CGEventSourceKeyState = CGEventSourceButtonState = CGEventSourceFlagsState = Mock(
            return_value=0
        )

    numbers, ending = {}, threading.Event()
    events = [
        ("OtherMouseDown", {"x": 125.5, "kCGMouseEventButtonNumber": 4}),
        *[("MouseMoved", {"x": 150, "kCGMouseEventDeltaX": 3})] * 2,
        *[("KeyDown", {"kCGKeyboardEventKeycode": code}) for code in (0x0D, 0x29, 0x32, 0x5B)],
    ]
    monkeypatch.setitem(sys.modules, "Quartz", Quartz())
    monkeypatch.setitem(sys.modules, "objc", SimpleNamespace(autorelease_pool=nullcontext))
    keys = ["w", "semicolon", "grave", "numpad_8"]
    changes = changes_by(loaded_as("darwin", "macos_input", monkeypatch), keys, ending)
    values = {name: [value for _, value in rows] for name, rows in changes.items()}
    assert values["pointer_x"] == [0.255, 0.5] and values["pointer_shown"] == [0, 1, 0]
    assert [values[name] for name in ("mouse_forward", *(f"key_{key}" for key in keys))] == [
        [1]
    ] * 5
