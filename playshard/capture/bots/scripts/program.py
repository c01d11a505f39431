"""Run a game's processes, keep what they print, and tell whether the game is alive and drawing."""

import os
import shutil
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np

from playshard.capture.bots import guard
from playshard.capture.bots.episodes import GameStoppedError
from playshard.capture.bots.program_folder import program_folder
from playshard.capture.bots.scripts.display import VirtualDisplay
from playshard.errors import UsageError

# These would lead a game to the user's own desktop, or to settings that hold the user's name.
PERSONAL = (
    "WAYLAND_DISPLAY",
    "XDG_SESSION_TYPE",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "SDL_VIDEODRIVER",
)
# The names of playshard's own settings and secrets begin with these.
OURS = ("PLAYSHARD_", "OPENBLAS_NUM_THREADS", "ORT_DISABLE_TELEMETRY")

REMEDY = "Check that it runs by hand; finished episodes are kept."

# The start tells of drivers and settings, and the end of what went wrong.
START_BYTES = 32 << 10
END_BYTES = 96 << 10

# This much of the output's last line fits into a message.
LAST_LINE_CHARACTERS = 200

# The pipe closes with the game, unless a program that escaped the guard holds it.
CLOSE_SECONDS = 2.0


class Output:
    """What a game prints, read from a pipe on a thread until the pipe closes.

    Some games print an error for every frame, so only the start and the end are kept.
    """

    def __init__(self, pipe: IO[bytes]) -> None:
        self._kept = b"", 0  # with the number of bytes left out of it; replaced at once
        self._reader = threading.Thread(target=self._read, args=[pipe], daemon=True)
        self._reader.start()

    def text(self) -> str:
        """Return the kept output. Call it when the game has ended."""
        self._reader.join(CLOSE_SECONDS)
        kept, left_out = self._kept
        note = f"\n[{left_out:,} bytes left out]\n".encode() if left_out else b""
        return (kept[:START_BYTES] + note + kept[START_BYTES:]).decode(errors="replace")

    def last_line(self) -> str:
        return self.text().strip().rpartition("\n")[2][-LAST_LINE_CHARACTERS:]

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            while more := os.read(pipe.fileno(), END_BYTES):
                kept, left_out = self._kept
                kept += more
                excess = max(len(kept) - START_BYTES - END_BYTES, 0)
                self._kept = kept[:START_BYTES] + kept[START_BYTES + excess :], left_out + excess


class Program:
    """A game that was launched on a private display, with all the processes that it starts."""

    def __init__(
        self, command: Sequence[str], display: VirtualDisplay, home: Path, env: Mapping[str, str]
    ) -> None:
        self.name, self._display = Path(command[0]).name, display
        # Debian keeps games in a folder that only a desktop's PATH has.
        found = shutil.which(command[0], path=os.pathsep.join([*os.get_exec_path(), "/usr/games"]))
        if not found:
            raise UsageError(command[0], "no such program", "Install it, or give its full path.")
        with ExitStack() as stack:
            self._programs = stack.enter_context(program_folder())
            inherited = {
                name: value
                for name, value in self._programs.environment.items()
                if name == guard.MARK or not (name in PERSONAL or name.startswith(OURS))
            }
            self._process = subprocess.Popen(
                [Path(found).absolute(), *command[1:]],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=home,
                env={**inherited, "DISPLAY": display.name, "HOME": str(home), **env},
            )
            self._stack = stack.pop_all()
        assert self._process.stdout
        self.output = Output(self._process.stdout)
        self._picture, self._moved = display.grab(), time.monotonic()

    @property
    def is_running(self) -> bool:
        # A launcher may end and leave the game running.
        return self._process.poll() is None or bool(guard.members(self._programs.folder))

    def check_alive(self) -> None:
        """Raise `GameStoppedError` if the game or its display has ended."""
        if self._display.server.poll() is not None:
            raise GameStoppedError(self.name, "its display ended", REMEDY)
        if not self.is_running:
            cause = f"the game ended with status {self._process.returncode}"
            if last := self.output.last_line():
                cause += f" after printing {last!r}"
            raise GameStoppedError(self.name, cause, REMEDY)

    def still_seconds(self) -> float:
        """Grab the screen, and return the seconds since a call last found it changed."""
        if not np.array_equal(picture := self._display.grab(), self._picture):
            self._picture, self._moved = picture, time.monotonic()
        return time.monotonic() - self._moved

    def forget_stillness(self) -> None:
        """Start the count of `still_seconds` again from now."""
        self._picture, self._moved = self._display.grab(), time.monotonic()

    def end(self) -> None:
        self._stack.close()
        self._process.kill()
        self._process.wait()
