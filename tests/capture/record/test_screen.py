"""One contract for all grabbers, and what is particular to Windows, against stand-ins."""

import sys
from contextlib import closing
from itertools import pairwise
from types import SimpleNamespace

import mss
import numpy as np
import pytest
from mss.exception import ScreenShotError

from playshard.capture.record.clock import now
from playshard.capture.record.devices import list_devices
from playshard.capture.record.screen import copying, duplication, open_screen
from playshard.capture.record.session import Session, SessionSettings
from playshard.schemas.geometry import Box
from playshard.schemas.keys import key_channel
from playshard.schemas.time import MILLISECOND, SECOND
from tests.capture.record.dxcam_stand_in import Factory
from tests.capture.record.stage import Pane, pictures_of, x_server
from tests.support import wait_for

LEFT, MAIN = Box(-160, 20, 160, 100), Box(0, 0, 320, 240)
BOX = Box(30, 40, 51, 33)
RED, BLUE, WALLPAPER = 0xC03060, 0x2040E0, 0x55


@pytest.fixture
def windows(monkeypatch):
    """Two monitors on two graphics chips, the primary one second. GDI sees only the wallpaper."""
    gdi, factory = SimpleNamespace(CAPTUREBLT=0x40000000, flags=[]), Factory([LEFT], [MAIN])

    class Gdi:
        with_cursor = False

        def monitors(self):
            boxes = (LEFT.joined(MAIN), LEFT, MAIN)
            sides = ("left", "top", "width", "height")
            return [dict(zip(sides, box, strict=True), is_primary=box == MAIN) for box in boxes]

        def grab(self, monitor):
            gdi.flags.append(0xCC0020 | gdi.CAPTUREBLT)
            return bytearray([WALLPAPER]) * (4 * monitor["width"] * monitor["height"])

        def close(self):
            pass

    monkeypatch.setattr(mss.base, "_choose_impl", lambda **_: Gdi())
    monkeypatch.setitem(sys.modules, "mss.windows.gdi", gdi)
    monkeypatch.setitem(sys.modules, "dxcam", factory.module())
    for module in (copying, sys.modules[open_screen.__module__]):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(duplication.DuplicationGrabber, "_has_worked", False)
    duplication._warn_once.cache_clear()
    duplication._factory.cache_clear()
    factory.gdi, factory.main = gdi, factory.outputs[1][0]
    yield factory
    assert not factory.faults


@pytest.fixture(params=["X11", "Desktop Duplication"])
def desk(request):
    """A grabber, and a way to paint its screen."""
    if request.param == "X11":
        with x_server("320x240") as name, open_screen(name) as screen:
            panes = []

            def paint(box, colour):
                panes.append(Pane(name, "", box, colour))

            yield SimpleNamespace(grabber=screen.grabber, paint=paint)
    else:
        windows = request.getfixturevalue("windows")
        with open_screen() as screen:
            yield SimpleNamespace(grabber=screen.grabber, paint=windows.paint)
    assert screen.grabber.method == request.param


def colours(pixels):
    return set((pixels[..., :3] @ (1, 1 << 8, 1 << 16)).ravel().tolist())


def test_a_grab_is_exactly_its_box_in_bgra(desk):
    desk.paint(BOX.grown(5), BLUE)
    desk.paint(BOX, RED)
    pixels = desk.grabber.grab(BOX).pixels
    assert pixels.shape == (33, 51, 4) and pixels.dtype == np.uint8 and colours(pixels) == {RED}
    assert colours(desk.grabber.grab(BOX.moved(1, 0)).pixels) == {RED, BLUE}


def test_an_unchanged_screen_is_grabbed_again_and_a_change_spoils_no_earlier_grab(desk):
    desk.paint(BOX, RED)
    first, again = desk.grabber.grab(BOX), desk.grabber.grab(BOX)
    painted = now()
    desk.paint(BOX, BLUE)
    changed = desk.grabber.grab(BOX)
    assert [colours(grab.pixels) for grab in (first, again, changed)] == [{RED}, {RED}, {BLUE}]
    assert first.since <= again.since <= painted <= changed.since <= now()


def test_a_frame_has_the_time_of_its_presentation_whatever_the_pointer_does(windows):
    with open_screen() as screen:
        screen.grab(BOX)
        windows.paint(BOX, RED)
        windows.main.presented -= 2
        shown = screen.grabber.grab(BOX).since
        assert 2 * SECOND <= now() - shown < 5 * SECOND
        windows.main.pointer_moved = True
        assert screen.grabber.grab(BOX).since == shown


def test_a_region_across_monitors_and_adapters_is_joined(windows):
    windows.paint(LEFT, RED)
    windows.paint(MAIN, BLUE)
    with open_screen() as screen:
        pixels = screen.grab(Box(-10, 10, 30, 20))
    parts = pixels[:10, :10], pixels[10:, :10], pixels[:, 10:]
    assert [colours(part) for part in parts] == [{0}, {RED}, {BLUE}]
    assert all(camera.is_released for camera in windows.cameras.values())


def test_dxcam_itself_releases_twice_on_a_region_and_on_closing():
    factory = Factory([MAIN])
    camera = factory.create(0, 0)
    camera.grab((0, 0, 10, 10))
    assert len(factory.faults) == 1
    camera.release()
    assert len(factory.faults) == 3


@pytest.mark.parametrize("is_mended", [False, True])
def test_each_com_object_is_released_once_through_moves_and_a_locked_screen(windows, is_mended):
    windows.is_mended = is_mended
    with open_screen() as screen:
        for box in (BOX, BOX.moved(5, 5), MAIN):
            screen.grab(box)
        windows.main.lock(True)
        for _ in range(2):
            with pytest.raises(ScreenShotError):
                screen.grab(BOX)
    assert len(windows.objects) > 6 and not any(one.references for one in windows.objects)
    assert not windows.faults


def test_lost_access_gives_neither_an_old_picture_nor_the_desktop(windows):
    with open_screen() as screen:
        screen.grab(BOX)
        windows.main.lock(True)
        with pytest.raises(ScreenShotError, match="the screen is locked"):
            screen.grab(BOX)
    with open_screen() as screen:
        with pytest.raises(ScreenShotError, match="Access is denied"):
            screen.grab(BOX)
        windows.main.lock(False)
        windows.paint(BOX, RED)
        assert colours(screen.grab(BOX)) == {RED} and not windows.gdi.flags


def test_a_monitor_is_followed_into_the_mode_of_a_fullscreen_game(windows):
    with open_screen() as screen:
        screen.grab(MAIN)
        windows.main.set_mode(Box(0, 0, 160, 120))
        with pytest.raises(ScreenShotError):
            screen.grab(MAIN)
        assert screen.grab(MAIN).shape == (120, 160, 4)


@pytest.mark.parametrize("missing", ["library", "support"])
def test_without_duplication_gdi_grabs_with_a_warning_and_no_flicker(
    windows, monkeypatch, caplog, missing
):
    if missing == "library":
        monkeypatch.setitem(sys.modules, "dxcam", None)
    windows.main.lock(True)
    with open_screen() as screen:
        assert [screen.grab(BOX).max() for _ in range(2)] == [WALLPAPER] * 2
        assert screen.grabber.method == "GDI"
    assert windows.gdi.flags == [0xCC0020] * 2
    assert caplog.text.count("may not see a fullscreen game") == 1


def test_the_primary_monitor_need_not_be_the_first(windows, monkeypatch):
    with closing(copying.CopyingGrabber()) as grabber:
        assert grabber.monitors()[grabber.primary()] == MAIN
    desktop = SimpleNamespace(windows=list, characters=dict)
    monkeypatch.setattr("playshard.capture.record.devices.this_desktop", lambda: desktop)
    assert ("monitor 2", "0,0,320,240", "primary") in list_devices("sdl").devices


def test_a_fullscreen_game_is_recorded_in_order_and_a_locked_screen_is_a_pause(windows, tmp_path):
    def go_on():
        goal = session.tally.frames + 4
        wait_for(lambda: session.tally.frames >= goal)

    windows.paint(MAIN, RED)
    setup = SessionSettings("0" * 32, "play", "record", 30, MAIN, channels=[key_channel("w")])
    with Session(tmp_path, setup) as session:
        go_on()
        windows.main.lock(True)
        wait_for(lambda: session.tally.latest is None)
        session.log("key_w", session.now(), 1)
        session.log("key_w", session.now(), 0)
        windows.main.set_mode(Box(0, 0, 160, 120))
        windows.paint(MAIN, BLUE)
        windows.main.lock(False)
        go_on()
        folder = session.stop()
    frames, key = folder.frames(0), folder.log(0)["key_w"]
    assert all(later - earlier >= MILLISECOND for earlier, later in pairwise(frames.time))
    assert frames.cut.sum() == 1 and 1 not in key.value and not key.at(frames.time[frames.cut])
    is_blue = [picture[..., 2].min() > 200 for picture in pictures_of(folder)]
    assert is_blue == (np.cumsum(frames.cut) > 0).tolist()
