"""The `Game` object, through which a user's script starts, plays and records a game."""

import random
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Literal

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
from playshard.capture.bots.scripts.take import Take
from playshard.capture.record.session import SessionSettings
from playshard.errors import PlayshardError, UsageError
from playshard.extract.hud.profiles import load_profile
from playshard.schemas.channels import MOUSE, POINTER
from playshard.schemas.geometry import Box, Placement
from playshard.schemas.keys import check_keys, key_channel
from playshard.schemas.profile import Hud, Profile
from playshard.schemas.recording import Tags, recording_id
from playshard.schemas.state import GivenState
from playshard.schemas.time import DEFAULT_FPS

Area = tuple[int, int, int, int]  # x, y, width, height

# Seconds between two checks that the game is alive and drawing.
POLL_SECONDS = 0.1

# A game that looks at the keys once a frame sees a press this long at 15 frames a second.
TAP_SECONDS = 0.07

# How many seconds to wait for a picture or a text by default. A first start may compile shaders.
TIMEOUT = 60.0

# A picture that stands still for this long is a hang. No game stalls so long to load in mid-play.
HANG_SECONDS = 10.0

# A software display is not grabbed faster than this.
MAX_FPS = 120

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
        self._take: Take | None = None
        self._recording = ExitStack()
        self._has_picture = False  # The recording has shown more than one colour.
        self._hang_after: float | None = None

    def launch(self, *command: str | PathLike[str], env: Mapping[str, str] | None = None) -> None:
        """Start the game, in place of the one that runs. `env` adds to its environment."""
        self.quit()
        self._program = Program([*map(str, command)], self._display, self.home, env or {})
        self._output, self._last_picture = self._program.output, self._display.grab()

    def quit(self) -> None:
        """End the game. A recording that was not stopped is dropped."""
        self._take = None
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
        if self._take:
            self._take.require("mouse_dx")
        self._display.move_pointer(right, down)
        if self._take:
            self._take.log_input("mouse_dx", right)
            self._take.log_input("mouse_dy", down)
            self._take.log_pointer()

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
        state: GivenState = (),
        fps: float | Literal["game"] = DEFAULT_FPS,
    ) -> None:
        """Start to record the screen, with `keys` and `mouse` as its channels.

        No other input is allowed meanwhile. `hud` is a profile's name or file, and tells a build
        where names are. `delay` is the seconds from an input to the screen; without it, a build
        measures them. A picture that stays the same for `hang_after` seconds is a hang; give None
        for a game that waits for its player. `state` names the values to `log`. `fps="game"`
        first watches how often the game draws, and records at that rate.
        """
        if self._take or not self._program:
            cause = "a recording is running" if self._take else "no game is running"
            raise UsageError("start_recording", cause, "Call it after launch or stop_recording.")
        if hud is not None and not isinstance(hud, Profile):
            hud = load_profile(Path(hud))
        if hud and hud.size != self._display.size:
            cause = f"the profile is for {hud.size} and the display is {self._display.size}"
            raise UsageError("start_recording", cause, f"Give generate --size {hud.size}.")
        if fps != "game" and not (isinstance(fps, int | float) and 1 <= fps <= MAX_FPS):
            raise UsageError(f"fps={fps!r}", "not a rate", f'Give 1 to {MAX_FPS}, or "game".')
        channels = [
            *(key_channel(key) for key in check_keys(keys)),
            *(MOUSE + POINTER if mouse else ()),
        ]
        settings = SessionSettings(
            id=recording_id(self._job.id(), "take", len(self.recordings)),
            name=map or "take",
            source="generate",
            fps=self._display.windows.drawing_rate() if fps == "game" else fps,
            display=self._display.name,
            channels=channels,
            tags=Tags(game=game, map=map),
            hud=Hud(profile=hud, placement=Placement(), origin=hud.digest) if hud else None,
            crash_safe=False,
        )
        take = Take(self.scratch, settings, self._display, state, delay)
        take.log_pointer()
        for key in self._held:
            take.require(_channel(key))
            take.log_input(_channel(key), 1)
        self._hang_after, self._has_picture = hang_after, False
        self._program.forget_stillness()
        self._take = self._recording.enter_context(take)

    def log(self, name: str, value: float) -> None:
        """Note that one of the recording's state values has this value now.

        A level or a flag holds until it is logged again. An amount counts each time.
        """
        self._running("log").log_state(name, value)

    def stop_recording(self, terminal: bool | None = None) -> Path:
        """Finish the recording, and return its folder, which lies in `scratch` for now.

        `terminal` marks it as a whole episode: one that the game ended, or with False a limit.
        """
        take = self._running("stop_recording")
        assert self._program
        self.wait(take.period)  # The last frame is then no older than what the script has seen.
        folder, self._take = take.stop(terminal), None
        self._recording.close()
        if not self._has_picture and _is_one_colour(self._display.grab()):
            remedy = "Wait for the game's picture before start_recording."
            raise PlayshardError(self._program.name, "its screen was of one colour", remedy)
        if not terminal:  # A game that is over may well stand still.
            self._wait_until_it_draws()
        self.recordings.append(folder.path)
        return folder.path

    def check(self) -> None:
        """Raise if the game has died, or has hung during a recording."""
        if self._program:
            self._program.check_alive()
            self._look()
        if self._take:
            self._take.log_pointer()
            self._check_drawing()
            self._take.check()

    @property
    def is_recording(self) -> bool:
        return self._take is not None

    def quit_with_evidence(self, error: Exception) -> FailureSnapshot:
        """End the game, and return what it showed and printed up to this error."""
        screen, lines = self._last_picture, None
        if isinstance(error, NotSeenError):
            screen, lines = error.screen, error.lines
        elif self._program and self._program.is_running and self._display.server.poll() is None:
            screen = self._display.grab()
        self.quit()
        return FailureSnapshot(screen, lines, self._output.text() if self._output else "")

    def _running(self, call: str) -> Take:
        if not self._take:
            raise UsageError(call, "nothing is being recorded", "Start a recording.")
        return self._take

    def _look(self) -> None:
        """Focus the game's window, and keep its latest picture, which a crash takes away."""
        if time.monotonic() - self._looked >= POLL_SECONDS:
            self._display.windows.focus()
            picture, self._looked = self._display.grab(), time.monotonic()
            if picture[::SPARSE, ::SPARSE, :3].any():
                self._last_picture = picture
            self._has_picture = self._has_picture or not _is_one_colour(picture)

    def _wait_until_it_draws(self) -> None:
        """Raise if the game froze just now, and has not yet been still for long enough to tell."""
        assert self._program
        self._program.forget_stillness()
        self.wait(POLL_SECONDS)
        while self._hang_after and self._check_drawing() > POLL_SECONDS / 2:
            self.wait(POLL_SECONDS)
        self.check()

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
            if take := self._take:
                take.require(_channel(key))
                if down and key in MOUSE_BUTTONS:
                    take.log_pointer(clicks=True)
            self._display.set_key(key, down)
            if take:
                take.log_input(_channel(key), down)
            (self._held.add if down else self._held.discard)(key)


def _is_one_colour(screen: Pixels) -> bool:
    return bool((screen[..., :3] == screen[0, 0, :3]).all())


def _channel(key: str) -> str:
    return key if key in MOUSE_BUTTONS else key_channel(key).name
