"""Run `playshard record`: open the devices, record until told to stop, and upload if need be.

A `Request` goes in. The recording's folder comes out, and any failure that ended it.
"""

import logging
import math
import re
import secrets
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path

from playshard.capture.record.clock import now
from playshard.capture.record.controls import PAUSE_KEY, STOP_KEY, Controls, hotkey
from playshard.capture.record.desktop import this_desktop
from playshard.capture.record.inputlog import InputLog
from playshard.capture.record.obs.client import Client
from playshard.capture.record.obs.feed import ObsFeed
from playshard.capture.record.obs.sources import sources_for
from playshard.capture.record.obs.studio import open_feed, open_obs
from playshard.capture.record.pads import BackendName, open_backend
from playshard.capture.record.pads.seats import Seats
from playshard.capture.record.screen import Screen, on_wayland, open_screen
from playshard.capture.record.session import Session, SessionSettings
from playshard.capture.record.status import Status, dropped_text
from playshard.capture.record.window import SETTLE, DesktopWindow, Gate, Pause, find_window
from playshard.errors import PlayshardError, UsageError
from playshard.locations import is_remote
from playshard.recordings.drafts import prepare_root, publish
from playshard.schemas.geometry import Box
from playshard.schemas.recording import Tags
from playshard.schemas.time import SECOND

logger = logging.getLogger(__name__)

# How long the main thread waits for a pad before it looks whether to stop.
WAIT_SECONDS = 0.05

# Slower than this, the frames that a crash takes would span more than a second.
MIN_FPS, MAX_FPS = 5, 240
ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")

HOTKEYS = f"{hotkey(PAUSE_KEY)} pauses; {hotkey(STOP_KEY)} or Ctrl-C stops."
ON_WAYLAND = (
    "Wayland tells no program the keys, the mouse or the focus of another. So only pads are "
    "logged, the hotkeys do not work and nothing pauses. Pick the game's window in the dialog."
)


@dataclass(frozen=True)
class Request:
    """The user's options for `playshard record`."""

    # A monitor's number, a region or a window's title. None is the primary monitor.
    target: int | Box | str | None = None
    fps: float = 30.0
    seconds: float | None = None
    keys: tuple[str, ...] = ()
    mouse: bool = False
    pad_backend: BackendName = "sdl"
    tags: Tags = field(default_factory=Tags)
    obs_port: int | None = None  # of the OBS that captures the picture

    def __post_init__(self) -> None:
        if not MIN_FPS <= self.fps <= MAX_FPS:
            raise UsageError(f"--fps {self.fps:g}", "out of range", f"Give {MIN_FPS} to {MAX_FPS}.")
        if self.seconds is not None and not 0 < self.seconds < math.inf:
            raise UsageError(f"--seconds {self.seconds:g}", "not a duration", "Give more than 0.")


def chosen_target(
    monitor: int | None, region: str | None, window: str | None
) -> int | Box | str | None:
    """Return what to record: a monitor's number, a region's box, a window's title, or None.

    Raises if more than one of the options is given.
    """
    if sum(choice is not None for choice in (monitor, region, window)) > 1:
        raise UsageError("--monitor, --region, --window", "more than one is given", "Choose one.")
    if window is not None:
        if not window.strip():
            raise UsageError("--window", "the title is empty", "playshard devices lists them.")
        return window
    if region is None:
        return monitor
    numbers = re.fullmatch(r"(-?\d+),(-?\d+),(\d+),(\d+)", region.replace(" ", ""))
    if not numbers or min((box := Box(*map(int, numbers.groups())))[2:]) < 2:
        remedy = "Write it as in 0,0,1280,720, with sides of 2 pixels or more."
        raise UsageError(f"--region {region}", "not a region", remedy)
    return box


def record(root: Path, request: Request) -> Iterator[Path | PlayshardError]:
    """Record until told to stop. Yields the recording, then any failure that ended it."""
    with ExitStack() as stack:
        # First, so that Ctrl-C still ends its prompt for a password.
        obs = stack.enter_context(open_obs(request.obs_port)) if request.obs_port else None
        devices = _OpenDevices(request, stack)
        prepare_root(root)
        box = devices.await_picture()
        feed = devices.feed = stack.enter_context(devices.feed_of(obs, box)) if obs else None
        name = f"{request.tags.game or 'play'} {time.strftime('%Y%m%d %H%M%S')}"
        settings = SessionSettings(
            secrets.token_hex(16), name, "record", request.fps, box, tags=request.tags
        )
        session = stack.enter_context(Session(root, settings, devices.gate.look, devices.log, feed))
        logger.info(
            f"Recording {session.size} at {request.fps:g} fps with {session.encoding.codec}. "
            + ("Ctrl-C stops." if devices.on_wayland else HOTKEYS)
        )
        status = Status(session, devices.gate, devices.seats)
        display = threading.Thread(target=status.show, args=[session.ending], daemon=True)
        display.start()
        began = now()
        devices.poll_pads(until=session.ending.is_set)
        session.ending.set()
        ended = now()
        display.join()
        if devices.gate.pause is Pause.CLOSED:
            logger.info("The window was closed.")
        outcomes = _finish(session)
    if devices.controls and (forgotten := devices.controls.forgotten.names(began, ended)):
        logger.warning(
            f"keys that were used throughout play are not in the recording: {', '.join(forgotten)}."
            f" To log them next time, give --keys {','.join([*request.keys, *forgotten])}"
        )
    yield from outcomes
    if feed and feed.failure:
        if not isinstance(feed.failure, PlayshardError):
            raise feed.failure
        yield feed.failure
    if devices.listener.done():
        devices.listener.result()


def record_then_upload(
    record: Callable[[Path], Iterable[Path | PlayshardError]], root: Path
) -> Iterator[Path | PlayshardError]:
    """Call `record` with `root`, or if that is a bucket, with a local folder that is then uploaded.

    Only a disk keeps each second safe. Yields each recording's final folder, and each failure.
    """
    if not is_remote(root):
        yield from record(root)
        return
    prepare_root(root)
    staging = user_data_path("playshard", appauthor=False) / "recordings"
    logger.info(f"Until it is uploaded, the recording is in {staging}")
    for outcome in list(record(staging)):
        if isinstance(outcome, PlayshardError):
            yield outcome
        else:
            publish(outcome, root / outcome.name)
            yield root / outcome.name


class _OpenDevices:
    """The screen, the keys and the pads of one recording, which stay open until `stack` closes."""

    def __init__(self, request: Request, stack: ExitStack) -> None:
        self._request, self._stopped = request, False
        stack.enter_context(_on_ending_signals(self._stop))
        self.log = InputLog()
        self.on_wayland = bool(request.obs_port) and on_wayland()  # to windows, keys and the mouse
        self._window: DesktopWindow | None = None
        self.listener: Future[None] = Future()
        self.controls: Controls | None = None
        self.feed: ObsFeed | None = None
        if self.on_wayland:
            if isinstance(request.target, int | Box):
                cause, remedy = "on Wayland, a dialog asks what to record", "Leave them out."
                raise UsageError("--monitor, --region", cause, remedy)
            logger.warning(ON_WAYLAND)
            self.gate = Gate(lambda: Box(0, 0, 0, 0), settle=0)
        else:
            screen = stack.enter_context(open_screen())
            self.gate, self._window = _open_gate(request.target, screen, stack)
            hotkeys = {PAUSE_KEY: self._pause, STOP_KEY: self._stop}
            self.controls = Controls(
                self.log, request.keys, request.mouse, hotkeys, self._picture, bool(self._window)
            )
            self.gate.look()  # So that the pointer has its place from the first frame on.
            self.listener = stack.enter_context(_listen(self.controls))
        self._pads = stack.enter_context(closing(open_backend(request.pad_backend)))
        self.seats = Seats(self.log)
        self.seats.apply(self._pads.poll(0))

    def await_picture(self) -> Box:
        """Wait until the target is in plain view, and return its box.

        A window in the background may be minimized, and has its size only once it is back.
        """

        def in_view() -> bool:
            self.log.judge(now(), allowed=False)
            return self.gate.look() is not None

        if not self.gate.look():
            if self.gate.pause is not Pause.SETTLING:
                logger.info(f"Waiting, because {self.gate.pause}. Bring it to the front.")
            self.poll_pads(until=in_view)
        if not self.gate.box:
            cause = f"nothing was recorded ({self.gate.pause})"
            raise PlayshardError(self._request.target, cause, "Bring the window to the front.")
        return self.gate.box

    def feed_of(self, obs: Client, box: Box) -> AbstractContextManager[ObsFeed]:
        """Return a context within which OBS captures `box` and sends us its frames."""
        sources, fps = sources_for(obs, self._window, self.on_wayland), self._request.fps
        return open_feed(obs, sources, box, fps, self.gate.look, lambda: self._stopped)

    def poll_pads(self, until: Callable[[], bool]) -> None:
        """Read the pads until `until` holds, time is up or the person stops."""
        began, seconds = now(), self._request.seconds
        # Without its listener, every key would be logged as it last was.
        while not (
            self._stopped or self.gate.pause is Pause.CLOSED or self._listener_failed() or until()
        ):
            if seconds and now() - began >= seconds * SECOND:
                return
            self.seats.apply(self._pads.poll(WAIT_SECONDS))

    def _picture(self) -> Box | None:
        """Return the part of the desktop that the stored picture shows."""
        box, feed = self.gate.place, self.feed
        if not (box and feed):
            return box
        sides = zip(box.size, feed.size, feed.source_size, strict=True)
        return Box(box.x, box.y, *(round(side * stored / whole) for side, stored, whole in sides))

    def _listener_failed(self) -> bool:
        return self.listener.done() and self.listener.exception() is not None

    def _pause(self) -> None:
        self.gate.held = not self.gate.held

    def _stop(self) -> None:
        self._stopped = True  # Not an event, whose lock a signal handler could find taken.


def _finish(session: Session) -> list[Path | PlayshardError]:
    """Stop a session and log its summary. Returns its folder if one was stored, and any failure."""
    try:
        folder = session.stop()
    except PlayshardError as error:
        return [session.spool.path, error] if session.spool.published else [error]
    frames, megabytes = folder.recording.views[0].frames, session.spool.size / 1e6
    logger.info(f"{frames:,} frames, {dropped_text(session)}, {megabytes:,.1f} MB.")
    if not folder.recording.channels:
        logger.warning("there was no pad, and neither --keys nor --mouse, so it has no actions.")
    return [folder.path]


def _open_gate(
    target: int | Box | str | None, screen: Screen, stack: ExitStack
) -> tuple[Gate, DesktopWindow | None]:
    """Return the gate for a monitor, a region or a window's title, and the window if it is one."""
    if isinstance(target, str):
        desktop = this_desktop()
        window = find_window(desktop.windows(), target)
        watcher = stack.enter_context(closing(desktop.watch(window)))

        def sight() -> Box | Pause:
            seen = watcher.sight()
            return Pause.OFF_SCREEN if isinstance(seen, Box) and not screen.holds(seen) else seen

        return Gate(sight, SETTLE), window
    monitors = screen.monitors()
    target = screen.primary() if target is None else target
    if isinstance(target, int) and not 1 <= target < len(monitors):
        remedy = "playshard devices lists the monitors."
        raise UsageError(f"--monitor {target}", "there is no such monitor", remedy)
    box = monitors[target] if isinstance(target, int) else target
    if not screen.holds(box):
        raise screen.off_screen(box)
    return Gate(lambda: box, settle=0), None


@contextmanager
def _listen(controls: Controls) -> Iterator["Future[None]"]:
    """Listen to keys and mouse on a thread within the block, and yield that thread's future.

    If only the hotkeys depend on it, a failure to start is just a warning.
    """
    ending = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        try:
            listener = thread.submit(this_desktop().listen, controls, ending)
            while not controls.listening.wait(WAIT_SECONDS) and not listener.done():
                pass
            if listener.done() and (error := listener.exception()):
                if controls.logs or not isinstance(error, PlayshardError):
                    raise error
                logger.warning(f"the hotkeys will not work. {error}")
                listener = Future()
            yield listener
        finally:
            ending.set()


@contextmanager
def _on_ending_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` on Ctrl-C and the other signals that end a program, within the block."""
    if threading.current_thread() is not threading.main_thread():
        raise UsageError("record", "it needs the main thread", "Call it from there.")
    numbers = [getattr(signal, name) for name in ENDING_SIGNALS if hasattr(signal, name)]
    # Under nohup, a closed terminal is meant to change nothing.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        numbers.remove(signal.SIGHUP)
    before = {number: signal.signal(number, lambda *_: stop()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
