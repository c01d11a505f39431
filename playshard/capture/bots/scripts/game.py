"""The `Game` object, through which a user's script starts, plays and records a game."""

import random
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

import numpy as np

from playshard.arrays import Pixels
from playshard.capture.bots.episodes import Episode, GameStoppedError
from playshard.capture.bots.scripts.display import MOUSE_BUTTONS, VirtualDisplay
from playshard.capture.bots.scripts.failures import FailureSnapshot
from playshard.capture.bots.scripts.program import Output, Program
from playshard.capture.bots.scripts.searches import (
    NotSeenError,
    PictureSearch,
    ScreenSearch,
    TextSearch,
)
from playshard.capture.pointer import PointerTrack
from playshard.capture.record.session import Session, SessionSettings
from playshard.errors import UsageError
from playshard.extract.hud.profiles import load_profile
from playshard.schemas.channels import MOUSE, POINTER
from playshard.schemas.geometry import Box, Placement
from playshard.schemas.keys import check_keys, key_channel
from playshard.schemas.profile import Hud, Profile
from playshard.schemas.recording import Tags, recording_id
from playshard.schemas.time import nanos

Area = tuple[int, int, int, int]  # x, y, width, height

# Seconds between two checks that the game is alive and drawing.
POLL_SECONDS = 0.1

# A game that looks at the keys once a frame sees a press this long at 15 frames a second.
TAP_SECONDS = 0.07

# How many seconds to wait for a picture or a text by default. A first start may compile shaders.
TIMEOUT = 60.0

# A picture that stands still for this long is a hang. No game stalls so long to load in mid-play.
HANG_SECONDS = 10.0

# Every so many rows and columns are enough to tell whether the screen is black.
SPARSE = 3


class Game:
    """A game on a private display, as a script's `play` function is given it for one episode.

    Any call that takes time raises if the game has died or hung, and the episode then starts anew.
    """

    def __init__(
        self, episode: Episode, display: VirtualDisplay, home: Path, scratch: Path
    ) -> None:
        self.episode = episode.index
        self.random = random.Random(episode.seed)
        self.home = home  # the game's HOME and working folder, empty at first
        self.scratch = scratch  # takes recordings until the episode is over
        self.recordings: list[Path] = []
        self._job, self._display = episode, display
        self._program: Program | None = None
        self._output: Output | None = None  # of the last game that was launched
        self._last_picture = display.grab()  # the last one with anything in it
        self._looked = 0.0
        self._held: set[str] = set()
        self._session: Session | None = None
        self._pointer: PointerTrack | None = None
        self._recording = ExitStack()
        self._channels: set[str] = set()
        self._delay: float | None = None
        self._hang_after: float | None = None

    def launch(self, *command: str | PathLike[str], env: Mapping[str, str] | None = None) -> None:
        """Start the game, in place of the one that runs. `env` adds to its environment."""
        self.quit()
        self._program = Program([*map(str, command)], self._display, self.home, env or {})
        self._output, self._last_picture = self._program.output, self._display.grab()

    def quit(self) -> None:
        """End the game. A recording that was not stopped is dropped."""
        self._session = None
        self._recording.close()
        program, self._program = self._program, None
        if program:
            program.end()
        if self._display.server.poll() is None:
            self.release()

    def hold(self, *keys: str) -> None:
        """Put keys or mouse buttons down until `release`."""
        self._set([key.lower() for key in keys if key.lower() not in self._held], True)

    def release(self, *keys: str) -> None:
        """Let go of these keys or mouse buttons. With none given, let go of all that are down."""
        self._set(sorted(self._held & {key.lower() for key in keys or self._held}), False)

    def press(self, *keys: str, seconds: float = TAP_SECONDS) -> None:
        """Hold keys or mouse buttons down for `seconds`, and then release them."""
        self.hold(*keys)
        self.wait(seconds)
        if keys:
            self.release(*keys)

    def move_mouse(self, right: int, down: int) -> None:
        """Move the pointer by so many pixels to the right and down."""
        self._require("mouse_dx")
        self._display.move_pointer(right, down)
        self._log("mouse_dx", right)
        self._log("mouse_dy", down)
        self._log_pointer()

    def point_at(self, x: int, y: int) -> None:
        """Move the pointer to this pixel of the display."""
        now_x, now_y = self._display.pointer()
        self.move_mouse(x - now_x, y - now_y)

    def play_randomly(
        self,
        orders: Sequence[Iterable[str]],
        seconds: float,
        each: tuple[float, float] = (0.2, 1.0),
    ) -> None:
        """Play for `seconds` by holding one random set of keys from `orders` after another.

        Each is held for between `each[0]` and `each[1]` seconds. The orders are drawn from
        `random`; list one twice to make it twice as likely.
        """
        start, planned = time.monotonic(), 0.0
        while planned < seconds:
            order = self.random.choice(orders)
            keys = {key.lower() for key in ([order] if isinstance(order, str) else order)}
            self._set(sorted(self._held - keys), False)
            self.hold(*sorted(keys))
            planned = min(planned + self.random.uniform(*each), seconds)
            self.wait(start + planned - time.monotonic())
        self.release()

    def wait(self, seconds: float) -> None:
        """Sleep for `seconds`, and raise if the game dies or hangs meanwhile."""
        end = time.monotonic() + seconds
        self.check()
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, POLL_SECONDS))
            self.check()

    def screenshot(self) -> Pixels:
        """Return the whole screen as `[height, width, 3]` RGB."""
        return np.ascontiguousarray(self._display.grab()[..., 2::-1])

    def wait_for_picture(
        self, path: str | PathLike[str], within: Area | None = None, timeout: float = TIMEOUT
    ) -> Box:
        """Wait until the picture in a file shows at its own size, and return where it is."""
        return self._wait_for(PictureSearch(Path(path)), within, timeout)

    def wait_for_text(self, text: str, within: Area | None = None, timeout: float = TIMEOUT) -> Box:
        """Wait until a line with these whole words is on the screen, and return where it is.

        A small area `within` is read much sooner.
        """
        return self._wait_for(TextSearch(text), within, timeout)

    def start_recording(
        self,
        keys: Iterable[str] = (),
        mouse: bool = False,
        *,
        game: str | None = None,
        map: str | None = None,
        hud: Profile | str | PathLike[str] | None = None,
        delay: float | None = None,
        hang_after: float | None = HANG_SECONDS,
    ) -> None:
        """Start to record the screen, with `keys` and `mouse` as its channels.

        No other input is allowed meanwhile. `hud` is a profile's name or file, and tells a build
        where names are. `delay` is the seconds from an input to the screen; without it, a build
        measures them. A picture that stays the same for `hang_after` seconds is a hang; give None
        for a game that waits for its player.
        """
        if self._session or not self._program:
            cause = "a recording is running" if self._session else "no game is running"
            raise UsageError("start_recording", cause, "Call it after launch or stop_recording.")
        if hud is not None and not isinstance(hud, Profile):
            hud = load_profile(Path(hud))
        if hud and hud.size != self._display.size:
            cause = f"the profile is for {hud.size} and the display is {self._display.size}"
            raise UsageError("start_recording", cause, f"Give generate --size {hud.size}.")
        channels = [
            *(key_channel(key) for key in check_keys(keys)),
            *(MOUSE + POINTER if mouse else ()),
        ]
        settings = SessionSettings(
            id=recording_id(self._job.id(), "take", len(self.recordings)),
            name=map or "take",
            source="generate",
            fps=self._job.source.fps,
            display=self._display.name,
            channels=channels,
            tags=Tags(game=game, map=map),
            hud=Hud(profile=hud, placement=Placement(), origin=hud.digest) if hud else None,
            crash_safe=False,
        )
        self._channels = {channel.name for channel in channels}
        self._delay, self._hang_after = delay, hang_after
        self._session = session = Session(self.scratch, settings)
        self._pointer = PointerTrack(session.log) if mouse else None
        self._log_pointer()
        for key in self._held:
            self._require(_channel(key))
            self._log(_channel(key), 1)
        self._program.forget_stillness()
        self._recording.enter_context(session)

    def stop_recording(self) -> Path:
        """Finish the recording, and return its folder.

        The folder lies in `scratch` until the episode is over.
        """
        if not self._session or not self._program:
            raise UsageError("stop_recording", "nothing is being recorded", "Start a recording.")
        self.check()
        folder, self._session = self._session.stop(), None
        self._recording.close()
        # A game that froze just now has not yet been still for long enough to tell.
        self._program.forget_stillness()
        self.wait(POLL_SECONDS)
        while self._hang_after and self._check_drawing() > POLL_SECONDS / 2:
            self.wait(POLL_SECONDS)
        self.check()
        tags = Tags(delay=None if self._delay is None else nanos(self._delay))
        self.recordings.append(folder.update(tags.apply(folder.recording)).path)
        return folder.path

    def check(self) -> None:
        """Raise if the game has died, or has hung during a recording."""
        if self._program:
            self._program.check_alive()
            self._remember_picture()
        if self._session:
            self._log_pointer()
            self._check_drawing()
            if self._session.ending.is_set():
                self._session.stop()  # Raises what ended it.

    @property
    def is_recording(self) -> bool:
        return self._session is not None

    def quit_with_evidence(self, error: Exception) -> FailureSnapshot:
        """End the game, and return what it showed and printed up to this error."""
        screen, lines = self._last_picture, None
        if isinstance(error, NotSeenError):
            screen, lines = error.screen, error.lines
        elif self._program and self._program.is_running and self._display.server.poll() is None:
            screen = self._display.grab()
        self.quit()
        return FailureSnapshot(screen, lines, self._output.text() if self._output else "")

    def _remember_picture(self) -> None:
        """Keep the latest screen that is not black, since a crashed game's window is gone."""
        if time.monotonic() - self._looked >= POLL_SECONDS:
            picture, self._looked = self._display.grab(), time.monotonic()
            if picture[::SPARSE, ::SPARSE, :3].any():
                self._last_picture = picture

    def _check_drawing(self) -> float:
        """Return for how many seconds the picture has stood still, or raise if it has hung."""
        assert self._program
        still = self._program.still_seconds()
        if self._hang_after and still > self._hang_after:
            cause = f"the game hung: its picture stood still for {self._hang_after:g} s"
            remedy = "If it may do so, give start_recording a longer hang_after, or None."
            raise GameStoppedError(self._program.name, cause, remedy)
        return still

    def _wait_for(self, search: ScreenSearch, within: Area | None, timeout: float) -> Box:
        """Repeat a search until it finds its box, or raise after `timeout` seconds."""
        size = self._display.size
        area = Box(*(within or (0, 0, *size))).within(size)
        if not area.area:
            raise UsageError(within, f"not on the {size} display", "Give x, y, width and height.")
        end = time.monotonic() + timeout
        while True:
            self.check()
            # However long a look takes, the last one is at the screen as it is after the limit.
            last, screen = time.monotonic() >= end, self._display.grab()
            if box := search.look(screen, area, last):
                return box
            if last:
                self.check()
                name = self._program.name if self._program else "the game"
                raise search.failure(name, timeout, screen)
            time.sleep(POLL_SECONDS)

    def _set(self, keys: Sequence[str], down: bool) -> None:
        for key in keys:
            self._require(_channel(key))
            if down and key in MOUSE_BUTTONS and self._session and self._pointer:
                self._log_pointer()
                self._pointer.press(Session.now())
            self._display.set_key(key, down)
            self._log(_channel(key), down)
            (self._held.add if down else self._held.discard)(key)

    def _require(self, channel: str) -> None:
        """Raise if a recording is running and lacks this channel.

        An input that is not logged would make frames that their labels cannot explain.
        """
        if self._session and channel not in self._channels:
            remedy = "Name the key in start_recording, or give it mouse=True."
            raise UsageError(channel, "this input is no channel of the recording", remedy)

    def _log(self, channel: str, value: float) -> None:
        if self._session:
            self._session.log(channel, Session.now(), float(value))

    def _log_pointer(self) -> None:
        """Log where the pointer is now. The game may have moved it, or hidden its cursor."""
        if self._session and self._pointer:
            time, display = Session.now(), self._display
            self._pointer.see(
                time, display.pointer(), Box(0, 0, *display.size), display.cursor.look()
            )


def _channel(key: str) -> str:
    return key if key in MOUSE_BUTTONS else key_channel(key).name
