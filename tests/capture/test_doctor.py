"""The checks on a real X server and without one, and checks that go wrong."""

import os
import socket
import sys
import time
from types import SimpleNamespace

import pytest

from playshard.capture.doctor import checks, run
from playshard.capture.doctor.run import CheckResult, CheckStatus, run_checks
from playshard.capture.record.obs.client import PASSWORD_VARIABLE
from playshard.errors import PlayshardError
from playshard.schemas.geometry import Size
from tests.capture.record.obs_stand_in import StandIn, serving
from tests.capture.record.stage import Pane, x_server
from tests.capture.record.virtual_pad import VirtualDevice, sdl2


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(checks, "TRIAL_FRAMES", 2)
    monkeypatch.setattr(checks, "TRIAL_SIZE", Size(64, 48))
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE"):
        monkeypatch.delenv(name, raising=False)


def tried(*names, obs_port=None):
    return run_checks({name: checks.all_checks(obs_port)[name] for name in names}, isolated=False)


def test_a_desktop_passes_and_nothing_is_named_or_opened(monkeypatch):
    VirtualDevice(sdl2.SDL_JOYSTICK_TYPE_WHEEL, axes=2)
    monkeypatch.setattr(sdl2, "SDL_JoystickNameForIndex", lambda _: b"Kim's wheel")
    monkeypatch.delattr(sdl2, "SDL_JoystickOpen")
    with x_server("320x240") as name:
        monkeypatch.setenv("DISPLAY", name)
        assert "all black" in tried("picture").findings["picture"].detail
        pane = Pane(name, "Kim's game", (0, 0, 50, 50), 0x808080)
        result = tried("system", "picture", "rate", "encoder", "pads", "keys")
        pane.close()
    sdl2.SDL_Quit()
    assert result.ok and "Kim" not in str(result)
    assert result.findings["picture"] == CheckResult(CheckStatus.OK, "320x240 by X11, 1 monitor")
    assert "0000:0000 with plain axes" in result.findings["pads"].detail


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("DISPLAY", "", "there is no display"),
        ("DISPLAY", "kims-machine", "cannot be opened"),
    ],
)
def test_without_a_screen_each_failure_has_its_remedy(monkeypatch, variable, value, cause):
    monkeypatch.setenv(variable, value)
    result = tried("picture", "rate", "keys")
    assert [failure.subject for failure in result.failures] == ["picture", "keys"]
    assert all(cause in one.cause and "desktop" in one.remedy for one in result.failures)
    assert result.findings["rate"].outcome is CheckStatus.SKIPPED and "kim" not in str(result)


def test_obs_is_needed_only_on_wayland(monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        assert tried("OBS", obs_port=port).findings["OBS"].outcome is CheckStatus.SKIPPED
        monkeypatch.setenv("WAYLAND_DISPLAY", "kims-wayland")
        result = tried("picture", "rate", "keys", "OBS", obs_port=port)
    (failure,) = result.failures
    assert failure.subject == "OBS" and "WebSocket Server Settings" in failure.remedy
    assert "no keys or mouse" in result.findings["keys"].detail and "kim" not in str(result)


def test_obs_is_asked_for_its_version_and_its_password_is_not_told(monkeypatch):
    monkeypatch.delenv(PASSWORD_VARIABLE, raising=False)
    studio = StandIn("windows", [], password="kims secret")
    with serving(studio.handle) as port:
        assert PASSWORD_VARIABLE in tried("OBS", obs_port=port).findings["OBS"].remedy
        monkeypatch.setenv(PASSWORD_VARIABLE, "kims guess")
        refused = str(tried("OBS", obs_port=port))
        monkeypatch.setenv(PASSWORD_VARIABLE, "kims secret")
        assert tried("OBS", obs_port=port).findings["OBS"] == CheckResult(
            CheckStatus.OK, "version 31.0.3"
        )
    assert "refused the password" in refused and "kim" not in refused


def test_a_pad_that_may_not_be_read_is_a_failure(monkeypatch, tmp_path):
    (tmp_path / "js0" / "device" / "event9").mkdir(parents=True)
    (tmp_path / "event9").touch()
    monkeypatch.setattr(checks, "JOYSTICKS", tmp_path)
    monkeypatch.setattr(checks, "DEVICES", tmp_path)
    monkeypatch.setattr(checks, "sys", SimpleNamespace(platform="linux"))
    assert tried("permissions").ok
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert "the group input" in tried("permissions").failures[0].remedy


def test_macos_names_the_permission_that_is_missing(monkeypatch):
    quartz = SimpleNamespace(
        CGPreflightScreenCaptureAccess=lambda: True, CGPreflightListenEventAccess=lambda: False
    )
    monkeypatch.setitem(sys.modules, "Quartz", quartz)
    monkeypatch.setattr(checks, "sys", SimpleNamespace(platform="darwin"))
    assert tried("permissions").failures[0].cause == "this terminal lacks Input Monitoring"


def test_what_a_broken_part_says_is_not_repeated():
    def raising(error):
        def check():
            raise error

        return check

    errors = [
        OSError(13, "Denied", "/home/kim/x"),
        ImportError("/home/kim/libSDL2.so is broken", name="sdl2"),
        PlayshardError("/home/kim", "it did not start (no (such) file: /home/kim)", "Try again."),
    ]
    result = run_checks({str(n): raising(error) for n, error in enumerate(errors)}, isolated=False)
    assert [failure.cause for failure in result.failures] == [
        *("it raised PermissionError", "sdl2 cannot be loaded", "it did not start")
    ]
    assert "kim" not in str(result)


@pytest.mark.long
def test_a_check_that_crashes_or_hangs_costs_no_other(monkeypatch):
    monkeypatch.setattr(run, "PATIENCE_SECONDS", 10)
    fine = CheckResult(CheckStatus.OK, "fine")
    result = run_checks(
        {"crash": lambda: os._exit(9), "hang": lambda: time.sleep(600), "last": lambda: fine}
    )
    assert [failure.subject for failure in result.failures] == ["crash", "hang"]
    assert result.findings["last"] == fine
