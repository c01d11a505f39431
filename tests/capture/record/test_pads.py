"""Pads by SDL's virtual devices and by an emulated event device. Both give one layout."""

import ctypes
import struct
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import inputs
import psutil
import pytest

from playshard.capture.record.clock import now
from playshard.capture.record.inputlog import InputLog
from playshard.capture.record.pads import open_backend
from playshard.capture.record.pads.seats import Seats
from playshard.capture.record.pads.xinput import XInputPads
from playshard.schemas.channels import GAMEPAD
from tests.capture.record.stage import recorder, values_of
from tests.capture.record.virtual_pad import RELEASED, VirtualDevice, sdl2
from tests.support import PLAYSHARD, need_program, wait_for


class Bench:
    def __init__(self, backend):
        self.log, self._backend, self._held = InputLog(), backend, {}
        self._seats = Seats(self.log)

    def held(self):
        """What is off zero, by player and channel."""
        self._seats.apply(self._backend.poll(0))
        self.log.judge(now(), allowed=True)
        self.channels, self.players, self.rows = self.log.take()
        self._held |= {(row.player, row.name): row.value for row in self.rows}
        return {key: value for key, value in self._held.items() if value}


@pytest.fixture
def bench():
    with closing(open_backend("sdl")) as backend:
        yield Bench(backend)
    sdl2.SDL_Quit()


def test_a_pad_has_the_xbox_layout_with_up_positive_and_no_dead_zone(bench):
    pad = VirtualDevice()
    assert bench.held() == {} and bench.channels == GAMEPAD
    for part in (("axis", 1, -32768), ("axis", 2, 1000), ("axis", 5, 32767), ("button", 9, 1)):
        pad.set(*part)
    assert bench.held() == {
        (0, "left_y"): 1,
        (0, "right_x"): 1000 / 32767,
        (0, "right_trigger"): 1,
        (0, "left_bumper"): 1,
    }


def test_what_is_held_at_the_start_is_down_and_unplugging_releases_it(bench):
    pad = VirtualDevice()
    pad.set("button", 3, 1)
    pad.set("axis", 0, 32767)
    sdl2.SDL_FlushEvents(sdl2.SDL_JOYAXISMOTION, sdl2.SDL_LASTEVENT)
    assert bench.held() == {(0, "y"): 1, (0, "left_x"): 1}
    pad.unplug()
    assert bench.held() == {}
    VirtualDevice().set("button", 1, 1)
    assert bench.held() == {(0, "b"): 1} and bench.players == 1


def test_a_tap_between_two_polls_is_kept(bench):
    pad = VirtualDevice()
    bench.held()
    pad.set("button", 0, 1)
    pad.set("button", 0, 0)
    assert bench.held() == {}
    assert [(row.name, row.value) for row in bench.rows] == [("a", 1), ("a", 0)]


def test_pads_become_players_in_the_order_in_which_they_are_used(bench):
    idle, used = VirtualDevice(), VirtualDevice()
    bench.held()
    used.set("button", 0, 1)
    idle.set("axis", 0, 2000)
    assert bench.held() == {(0, "a"): 1} and bench.players == 1
    idle.set("button", 1, 1)
    assert bench.held() == {(0, "a"): 1, (1, "b"): 1, (1, "left_x"): 2000 / 32767}
    assert bench.players == 2


def test_a_wheel_has_plain_axes_and_its_pedal_returns_to_rest_when_unplugged(bench):
    wheel = VirtualDevice(sdl2.SDL_JOYSTICK_TYPE_WHEEL, axes=2, buttons=1, hats=1)
    wheel.set("axis", 1, RELEASED)
    assert bench.held() == {(0, "joy1_axis_1"): -1}
    for part in (("axis", 0, 16384), ("axis", 1, 32767), ("button", 0, 1), ("hat", 0, 8)):
        wheel.set(*part)
    assert bench.held() == {
        (0, "joy1_axis_0"): 16384 / 32767,
        (0, "joy1_axis_1"): 1,
        (0, "joy1_button_0"): 1,
        (0, "joy1_hat_0_left"): 1,
    }
    wheel.unplug()
    assert bench.held() == {(0, "joy1_axis_1"): -1}


def test_xinput_states_come_out_in_the_same_layout(monkeypatch):
    pad, plugged = inputs.XinputGamepad(buttons=0x8001, l_thumb_y=32767, left_trigger=51), {0}

    def get_state(slot, state):
        ctypes.cast(state, ctypes.POINTER(inputs.XinputState)).contents.gamepad = pad
        return 0 if slot in plugged else inputs.XINPUT_ERROR_DEVICE_NOT_CONNECTED

    monkeypatch.setattr(inputs.devices, "xinput", SimpleNamespace(XInputGetState=get_state))
    bench = Bench(XInputPads())
    start = {(0, "left_y"): 1, (0, "left_trigger"): 0.2}
    assert bench.held() == start | {(0, "y"): 1, (0, "dpad_up"): 1}
    pad.buttons = 0x0100
    assert bench.held() == start | {(0, "left_bumper"): 1}
    plugged.clear()
    assert bench.held() == {}


DEVICE = """\
P: /devices/usb1/input/input9/event9
N: input/event9
E: DEVNAME=/dev/input/event9
E: SUBSYSTEM=input
A: dev=13:73
L: device=..

P: /devices/usb1/input/input9
E: SUBSYSTEM=input
A: name=Emulated pad
"""
# Seconds, type, code, value: A is tapped, the stick pushed up, the trigger pulled, the hat left.
EVENTS = [
    (0.0, 0, 0, 0),
    (0.7, 1, 0x130, 1),
    (0.701, 1, 0x130, 0),
    (0.8, 3, 1, -32768),
    (0.9, 3, 5, 1023),
    (1.0, 3, 0x10, -1),
]


def emulated_pad(folder):
    """The command line with an Xbox pad's event device, on which X is held from the start."""

    def bits(codes, size):
        return f"{size} {sum(1 << code for code in codes).to_bytes(size, 'little').hex().upper()}"

    ranges = {0: (-32768, 32767), 1: (-32768, 32767), 5: (0, 1023), 0x10: (-1, 1)}
    answers = [
        "@DEV /dev/input/event9",
        f"EVIOCGID 0 {struct.pack('4H', 3, 0x045E, 0x02EA, 1).hex().upper()}",
        f"EVIOCGBIT(1) {bits([0x130, 0x131, 0x133, 0x134], 96)}",
        f"EVIOCGBIT(3) {bits(ranges, 8)}",
        f"EVIOCGKEY {bits([0x133], 96)}",
        *(
            f"EVIOCGABS{f'({code})' if code else ''} 0 "
            + struct.pack("3i12x", 0, *limits).hex().upper()
            for code, limits in ranges.items()
        ),
    ]
    events = [f"E: {time:.6f} {kind:04x} {code:04x} {value}" for time, kind, code, value in EVENTS]
    for name, lines in (("device", [DEVICE]), ("ioctl", answers), ("events", events)):
        (folder / name).write_text("\n".join(lines) + "\n")
    # umockdev's own links lead out of the emulation, so this one is made as udev makes it.
    link = 'cd "$UMOCKDEV_DIR/dev/input"; mkdir by-id; ln -s ../event9 by-id/usb-Pad-event-joystick'
    node, start = "/dev/input/event9", ("sh", "-c", f'({link}); exec "$@"', "sh")
    return [
        *(need_program("umockdev-run"), "-d", folder / "device", "-i", f"{node}={folder}/ioctl"),
        *("-e", f"{node}={folder}/events", "--", *start, *PLAYSHARD),
    ]


def test_inputs_reads_an_event_device_until_it_is_unplugged(display, tmp_path):
    options = ("--region", "0,0,64,48", "--pad-backend", "inputs")
    with recorder(tmp_path / "out", *options, program=emulated_pad(tmp_path)) as recording:

        def took(name):
            return values_of(recording.folder().log(0)[name])

        wait_for(lambda: took("dpad_left") == [0, 1])
        [command] = psutil.Process(recording.process.pid).children()
        [link] = Path(command.environ()["UMOCKDEV_DIR"], "dev/input/by-id").iterdir()
        link.unlink()
        wait_for(lambda: took("dpad_left") == [0, 1, 0])
        log = recording.end().log(0)
    used = {name for name, series in log.items() if values_of(series) != [0]}
    assert used == {"a", "x", "left_y", "right_trigger", "dpad_left"}
    assert all(values_of(log[name]) == [0, 1, 0] for name in used)
