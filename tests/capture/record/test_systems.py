"""Pads and keys on Windows and macOS, against stand-ins for those systems' libraries.

SDL is the real one, with virtual devices. Only what its drivers do on those systems is added.
"""

import ctypes
import importlib.util
import struct
import sys
import threading
from contextlib import closing, nullcontext
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

import playshard
from playshard.capture.record import controls as controls_module
from playshard.capture.record.inputlog import InputLog
from playshard.capture.record.pads import open_backend, sdl, winmm
from playshard.capture.record.pads.events import Changed, Plugged, Unplugged
from playshard.schemas.time import MILLISECOND, NEVER
from tests.capture.record.virtual_pad import VirtualDevice, sdl2

WHEEL = 0x046D, 0xC24F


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
    """Each wait takes the next step: the keys that are then down, and the raw input that comes."""

    def __init__(self, steps, ending):
        self._steps, self._ending, self._down, self._inputs = list(steps), ending, (), []
        self.time, self.CreateWindowExW = 0, Mock(return_value=1)

    def __getattr__(self, name):
        return Mock(return_value=1)

    def MsgWaitForMultipleObjects(self, count, handles, wait_for_all, milliseconds, mask):
        self._down, self._inputs = self._steps.pop(0)
        self.time += (1 if self._inputs else milliseconds) * MILLISECOND
        if not self._steps:
            self._ending.set()

    def PeekMessageW(self, message, *_):
        message._obj.message = 0xFF
        return bool(self._inputs)

    def GetRawInputData(self, handle, command, data, size, header):
        kind, body = self._inputs.pop(0)
        data.raw = struct.pack("IIPP", kind, 0, 0, 0) + body
        return len(body)

    def GetAsyncKeyState(self, code):
        return -0x8000 if code in self._down else 0


def test_what_is_released_on_the_secure_desktop_does_not_stick(monkeypatch):
    def key(code, scan):
        return 1, struct.pack("=4HII", scan, 0, 0, code, 0x100, 0)

    left_click = 0, struct.pack("=H2xHHIiiI", 0, 1, 0, 0, 0, 0, 0)
    down = {ord("W"), 0x11, 0xA2, 1}
    steps = [
        ((), [key(ord("W"), 0x11), key(0x11, 0x1D), left_click]),  # The state lags the events.
        *[(down, [])] * 4,
        *[((), [])] * 5,  # There, Windows says that all is up, and sends nothing.
    ]
    user32 = User32(steps, ending := threading.Event())
    spec = importlib.util.find_spec("playshard.capture.record.desktop.win32_input")
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        windows.setattr(ctypes, "WinDLL", lambda *_, **__: user32, raising=False)
        spec.loader.exec_module(listener := importlib.util.module_from_spec(spec))
    listener.now = lambda: user32.time
    controls = controls_module.Controls(log := InputLog(), ["w", "ctrl"], True, {})
    listener.listen(controls, ending)
    log.judge(NEVER, allowed=True)
    rows = log.take(last=True)[2]
    for name in ("key_w", "key_ctrl", "mouse_left"):
        changes = [(row.time // MILLISECOND, row.value) for row in rows if row.name == name]
        assert changes[-2:] == [(1, 1), (201, 0)]
