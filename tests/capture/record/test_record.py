"""The command, on a real X server."""

import os
import re
import signal
import time

import numpy as np
import pytest

from playshard.keyboard.typing_guard import HOLD
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.time import SECOND
from tests.capture.record.lamps import trial
from tests.capture.record.stage import (
    WITH_PAD,
    Hands,
    Pane,
    X,
    pictures_of,
    recorder,
    values_of,
)
from tests.support import playshard, wait_for

SMALL = ("--region", "0,0,160,120")


@pytest.mark.long
def test_effects_show_where_the_alignment_rule_puts_them(display, tmp_path):
    fps, delay = 15, 0.12
    result = trial(display, tmp_path, 64, delay, fps)
    assert result.logged == result.presses
    assert abs(result.measured - delay) < 0.5 / fps
    assert np.mean(result.errors == 0) >= 0.7  # The benchmark asks for more, of an idle machine.
    assert np.mean(abs(result.errors) <= 1) >= 0.95


def test_a_region_is_recorded_at_its_size_with_its_colours_and_tags(display, tmp_path):
    pane = Pane(display, "Game", (100, 50, 101, 75), 0xC03060)
    tags = ("--game", "Rally", "--map", "Alps", "--player", "Kim")
    done = playshard("record", "-o", tmp_path, "--region", "100,50,101,75", "--seconds", 1, *tags)
    [path] = tmp_path.iterdir()
    assert done.stdout == f"{path}\n" and "no actions" in done.stderr
    assert {file.name for file in path.iterdir()} == {
        *("recording.json", "p1.mp4", "p1.frames.parquet", "p1.log.parquet")
    }
    folder = RecordingFolder.open(path)
    recording = folder.recording
    assert (recording.game, recording.map, recording.players[0].name) == ("Rally", "Alps", "Kim")
    pictures = np.array(list(pictures_of(folder)), int)
    assert pictures.shape == (recording.views[0].frames, 75, 101, 3)
    assert np.abs(pictures - (0xC0, 0x30, 0x60)).max() <= 4
    pane.close()


def test_only_listed_keys_are_logged_and_one_held_at_the_start_is_down(display, tmp_path):
    hands = Hands(display)
    hands.key("w", True)
    with recorder(tmp_path, *SMALL, "--keys", "W,shift,up") as recording:
        recording.go_on(1)
        time.sleep(HOLD / SECOND)  # Until W counts as held, three other letters would be typing.
        for symbol in ("p", "a", "s", "Up", "Up"):
            hands.tap(symbol)
        for symbol, down in (("Shift_L", 1), ("Shift_R", 1), ("Shift_L", 0), ("w", 0)):
            hands.key(symbol, down)
        hands.click(1)
        recording.go_on()
        folder = recording.end()
    log = folder.log(0)
    assert {name: values_of(series) for name, series in log.items()} == {
        "key_w": [0, 1, 0],
        "key_shift": [0, 1],
        "key_up": [0, 1, 0, 1, 0],
    }
    assert log["key_w"].at(folder.frames(0).time[:1]) == 1


def test_raw_motion_arrives_while_a_game_locks_the_pointer(display, tmp_path):
    pane, hands = Pane(display, "Game", (0, 0, 20, 20), 0x808080), Hands(display)
    mode = X.GrabModeAsync
    mask = X.PointerMotionMask | X.ButtonPressMask
    assert not pane.window.grab_pointer(False, mask, mode, mode, pane.window, 0, X.CurrentTime)
    with recorder(tmp_path, *SMALL, "--mouse") as recording:
        recording.go_on(1)
        for _ in range(10):
            hands.move(50, -30)
        hands.move(0, 7)
        for button in (3, 4, 4, 5):
            hands.click(button)
        recording.go_on()
        log = recording.end().log(0)
    moved = [np.nansum(log[f"mouse_{name}"].value) for name in ("dx", "dy", "wheel")]
    assert moved == [500, -293, 1]
    assert values_of(log["mouse_right"]) == [0, 1, 0]


def test_hotkeys_pause_and_stop(display, tmp_path):
    hands = Hands(display)

    def hotkey(key):
        for symbol in ("Control_L", "Shift_L", key):
            hands.key(symbol, True)
        for symbol in (key, "Shift_L", "Control_L"):
            hands.key(symbol, False)

    with recorder(tmp_path, *SMALL, "--keys", "w") as recording:
        recording.go_on(1)
        hands.tap("F10")
        hotkey("F9")
        wait_for(lambda: "paused" in recording.said())
        hands.tap("w")
        hotkey("F9")
        recording.go_on(30)
        hotkey("F10")
        folder = recording.end(how=None)
    assert folder.frames(0).cut.sum() == 1
    assert values_of(folder.log(0)["key_w"]) == [0]


def test_a_stall_is_counted_and_shifts_no_later_label(display, tmp_path):
    pane = Pane(display, "Game", (0, 0, 160, 120), 0x202020)
    with recorder(tmp_path, *SMALL, program=WITH_PAD) as recording:
        recording.go_on(1)
        recording.process.send_signal(signal.SIGSTOP)
        time.sleep(1)
        recording.process.send_signal(signal.SIGCONT)
        recording.go_on(30)
        recording.pad("button", 0, 1)
        pane.window.fill_rectangle(pane.window.create_gc(foreground=0xFFFFFF), 0, 0, 160, 120)
        pane.display.sync()
        recording.go_on(30)
        folder = recording.end()
        dropped = int(re.findall(r"(\d+) dropped", recording.said())[-1])
    times = folder.frames(0).time
    assert np.diff(times).max() > 0.9 * SECOND and dropped >= 28
    assert abs(len(times) + dropped - np.ptp(times) * 30 / SECOND) <= 3
    lit = next(t for t, p in zip(times, pictures_of(folder), strict=True) if p.mean() > 128)
    pressed = folder.log(0)["a"]
    assert abs(lit - pressed.time[pressed.value == 1][0]) < SECOND / 2


def test_a_black_picture_and_silence_are_pointed_out(display, tmp_path):
    with recorder(tmp_path, *SMALL, "--fps", 5) as recording:
        wait_for(lambda: "no input arrives" in recording.said())
        assert "the picture is black" in recording.said()
        assert recording.end(how=signal.SIGTERM).recording.views[0].frames


def test_devices_lists_monitors_and_windows(display):
    pane = Pane(display, "Rally \x1b[2J", (10, 20, 300, 200), 0)
    lines = [line.split() for line in playshard("devices").stdout.splitlines()]
    assert ["monitor", "1", "0,0,640,480"] in lines
    assert ["window", "10,20,300,200", "Rally", r"\x1b[2J"] in lines
    pane.close()


@pytest.mark.parametrize(
    ("options", "environment", "message"),
    [
        ((), {"DISPLAY": ""}, "there is no display"),
        ((), {"DISPLAY": "nonsense"}, "cannot be opened"),
        ((), {"WAYLAND_DISPLAY": "wayland-0"}, "record with OBS"),
        (("--monitor", 2), {}, "no such monitor"),
        (("--region", "600,0,100,100"), {}, "not all on the screen"),
        (("--region", "1,2,3"), {}, "not a region"),
        (("--window", "Absent"), {}, "playshard devices"),
        (("--window", "A", "--monitor", 1), {}, "Choose one"),
        (("--keys", "w,hyper"), {}, "key 'hyper'"),
        (("--fps", "nan"), {}, "out of range"),
    ],
)
def test_wrong_use_says_the_way_out(display, tmp_path, options, environment, message):
    done = playshard("record", "-o", tmp_path, *options, status=2, env=os.environ | environment)
    assert message in done.stderr and not list(tmp_path.iterdir())
