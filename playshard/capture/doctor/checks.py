"""The checks of `playshard doctor`. Each tries the code that `record` uses, and stores nothing.

Each imports that code itself, so that a library that does not load fails only its own check.
"""

import ctypes
import os
import platform
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from playshard.capture.doctor.run import Check, CheckResult, CheckStatus
from playshard.capture.record.clock import now
from playshard.capture.record.window import USE_OBS
from playshard.errors import PlayshardError
from playshard.progress import counted
from playshard.schemas.geometry import Size
from playshard.schemas.time import DEFAULT_FPS, SECOND

LIBRARIES = ("av", "mss", "pysdl2-dll", *(["dxcam"] if sys.platform == "win32" else []))

# Each rate is measured over this many frames, or for a second if that is shorter.
TRIAL_FRAMES = 30
TRIAL_SIZE = Size(1920, 1080)
SLOW_REMEDY = "Record a smaller window, or lower --fps."

# SDL passes over a pad that it may not read, and says nothing.
JOYSTICKS, DEVICES = Path("/sys/class/input"), Path("/dev/input")
MAC_SETTINGS = "System Settings > Privacy & Security"


def system() -> CheckResult:
    """Report the versions of the operating system, Python and the capture libraries."""
    release = platform.mac_ver()[0] or platform.release()
    # A kernel that somebody built can have their name after its number.
    name = f"{platform.system()} {release.partition('-')[0]} {platform.machine()}"
    libraries = [f"{library} {version(library)}" for library in LIBRARIES]
    return CheckResult(
        CheckStatus.OK, ", ".join([name, f"Python {platform.python_version()}", *libraries])
    )


def permissions() -> CheckResult:
    """Check that the operating system lets this user read the screen, the keys and the pads."""
    return {"win32": _on_windows, "darwin": _on_macos}.get(sys.platform, _on_linux)()


def picture() -> CheckResult:
    """Check that the primary monitor can be grabbed, and that its picture is not black."""
    from playshard.capture.record.freezes import is_black
    from playshard.capture.record.screen import on_wayland, open_screen

    if on_wayland():
        return CheckResult(
            CheckStatus.WARNING, "on Wayland only OBS gives one", "Use record --obs."
        )
    with open_screen() as screen:
        monitors = screen.monitors()[1:]
        pixels, method = screen.grab(monitors[screen.primary() - 1]), screen.grabber.method
    height, width, _ = pixels.shape
    detail = f"{width}x{height} by {method}, {counted(len(monitors), 'monitor')}"
    remedy = f"Set the game to a borderless window, or {USE_OBS}."
    if is_black(pixels):
        return CheckResult(CheckStatus.WARNING, f"{detail}, but it is all black", remedy)
    if method == "GDI":
        return CheckResult(
            CheckStatus.WARNING, f"{detail}, which may not see a fullscreen game", remedy
        )
    return CheckResult(CheckStatus.OK, detail)


def rate() -> CheckResult:
    """Check that the primary monitor can be grabbed as fast as `record` needs."""
    from playshard.capture.record.screen import open_screen

    try:
        with open_screen() as screen:
            box = screen.monitors()[screen.primary()]
            screen.grab(box)  # The first one sets things up.
            began, spent = now(), list[int]()
            while len(spent) < TRIAL_FRAMES and (start := now()) - began < SECOND:
                screen.grab(box)
                spent.append(now() - start)
                time.sleep(max(1 / DEFAULT_FPS - spent[-1] / SECOND, 0))
    except PlayshardError:
        return CheckResult(CheckStatus.SKIPPED, "there is no picture")
    return _speed("the primary monitor can be grabbed", len(spent), sum(spent))


def encoder() -> CheckResult:
    """Check that an H.264 encoder exists, and keeps up with full HD at the default rate."""
    from playshard.media.live import encodes, live_encoding, live_writer
    from playshard.media.picture import Picture

    encoding = live_encoding(TRIAL_SIZE, DEFAULT_FPS)
    if not encodes(encoding, TRIAL_SIZE, DEFAULT_FPS):
        remedy = "Run pip install --force-reinstall --only-binary av av."
        return CheckResult(CheckStatus.FAILED, "no encoder makes H.264", remedy)
    width, height = TRIAL_SIZE
    # Blocks of colour that scroll cost an encoder about as much as a game does.
    blocks = np.random.default_rng(0).integers(256, size=(height // 4, width // 8, 4), dtype="u1")
    scenery = blocks.repeat(8, axis=0).repeat(8, axis=1)
    began, frames = now(), 0
    with live_writer(TRIAL_SIZE, DEFAULT_FPS, encoding, lambda _: None) as writer:
        while frames < TRIAL_FRAMES and (not frames or now() - began < SECOND):
            writer.write(Picture.from_array(scenery[3 * frames :][:height], "bgra"))
            frames += 1
    return _speed(f"{encoding.codec} encodes {TRIAL_SIZE}", frames, now() - began)


def pads() -> CheckResult:
    """List the gamepads that are plugged in, by model only, since people give their pads names."""
    from playshard.capture.record.pads import list_pads

    found = [f"{pad.model} with {pad.layout}" for pad in list_pads("sdl")]
    return CheckResult(CheckStatus.OK, ", ".join(found) or "none is plugged in")


def keys() -> CheckResult:
    """Check that the keyboard and the mouse can be listened to."""
    from playshard.capture.record.controls import WAKE_SECONDS, Controls
    from playshard.capture.record.desktop import this_desktop
    from playshard.capture.record.inputlog import InputLog
    from playshard.capture.record.screen import on_wayland, open_screen

    if on_wayland():
        remedy = "Play with a pad, or log in to an X11 session."
        return CheckResult(CheckStatus.WARNING, "Wayland gives no keys or mouse", remedy)
    if sys.platform not in ("win32", "darwin"):
        with open_screen():  # Without X11 there are no keys either, and this says why.
            pass
    controls, ending = Controls(InputLog(), (), True, {}), threading.Event()
    with ThreadPoolExecutor(1) as thread:
        listener = thread.submit(this_desktop().listen, controls, ending)
        while not controls.listening.wait(WAKE_SECONDS) and not listener.done():
            pass
        ending.set()
        listener.result()
    return CheckResult(CheckStatus.OK, "keys and mouse can be read")


def obs(port: int) -> CheckResult:
    """Check whether OBS answers on this port.

    Its absence is a failure only on Wayland, which needs it.
    """
    from playshard.capture.record.obs.client import GoneError, NoPasswordError
    from playshard.capture.record.obs.studio import try_obs
    from playshard.capture.record.screen import on_wayland

    try:
        return CheckResult(CheckStatus.OK, f"version {try_obs(port).partition('-')[0]}")
    except NoPasswordError as error:
        return CheckResult(CheckStatus.WARNING, error.cause, error.remedy)
    except PlayshardError as error:
        if on_wayland():
            raise
        outcome = CheckStatus.SKIPPED if isinstance(error, GoneError) else CheckStatus.WARNING
        return CheckResult(
            outcome, error.cause.partition(" (")[0], f"For record --obs: {error.remedy}"
        )


def all_checks(obs_port: int) -> dict[str, Check]:
    """Return every check by its name, in the order of the report."""
    return {
        "system": system,
        "permissions": permissions,
        "picture": picture,
        "rate": rate,
        "encoder": encoder,
        "pads": pads,
        "keys": keys,
        "OBS": partial(obs, obs_port),
    }


def _speed(what: str, frames: int, spent: int) -> CheckResult:
    """Report the rate of `frames` in `spent` nanoseconds, and warn if it is too low to record."""
    fps = frames * SECOND / max(spent, 1)
    detail = f"{what} at {fps:,.0f} fps"
    if fps < DEFAULT_FPS:
        return CheckResult(
            CheckStatus.WARNING, f"{detail}, and record needs {DEFAULT_FPS:g}", SLOW_REMEDY
        )
    return CheckResult(CheckStatus.OK, detail)


def _on_windows() -> CheckResult:
    if vars(ctypes)["WinDLL"]("shell32").IsUserAnAdmin():
        return CheckResult(CheckStatus.OK, "administrator")
    return CheckResult(
        CheckStatus.OK, "an ordinary user, who gets no keys from an administrator's game"
    )


def _on_macos() -> CheckResult:
    import Quartz

    allowed = {
        "Screen Recording": Quartz.CGPreflightScreenCaptureAccess(),
        "Input Monitoring": Quartz.CGPreflightListenEventAccess(),
    }
    if missing := " and ".join(name for name in allowed if not allowed[name]):
        remedy = f"Allow it under {MAC_SETTINGS}, and open the terminal again."
        return CheckResult(CheckStatus.FAILED, f"this terminal lacks {missing}", remedy)
    return CheckResult(CheckStatus.OK, " and ".join(allowed))


def _on_linux() -> CheckResult:
    nodes = [DEVICES / event.name for event in JOYSTICKS.glob("js*/device/event*")]
    if refused := sum(node.exists() and not os.access(node, os.R_OK) for node in nodes):
        remedy = "Add your user to the group input, and log in again."
        return CheckResult(CheckStatus.FAILED, f"{counted(refused, 'pad')} cannot be read", remedy)
    return CheckResult(CheckStatus.OK, "nothing is refused")
