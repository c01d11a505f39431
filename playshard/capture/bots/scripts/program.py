"""A game's processes, and the watchdog's two questions: is it there, and does it still draw?"""

import os
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from playshard.capture.bots import guard
from playshard.capture.bots.episodes import GameStoppedError
from playshard.capture.bots.program_folder import program_folder
from playshard.capture.bots.scripts.display import Display
from playshard.capture.bots.scripts.output import Output
from playshard.errors import UsageError

# These would lead a game to the user's own desktop, or to settings that hold the user's name.
PERSONAL = (
    "WAYLAND_DISPLAY",
    "XDG_SESSION_TYPE",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
)

REMEDY = "Check that it runs by hand; finished episodes are kept."


class Program:
    def __init__(
        self, command: Sequence[str], display: Display, home: Path, env: Mapping[str, str]
    ) -> None:
        self.name, self._display = Path(command[0]).name, display
        # Debian keeps games in a folder that only a desktop's PATH has.
        found = shutil.which(command[0], path=os.pathsep.join([*os.get_exec_path(), "/usr/games"]))
        if not found:
            raise UsageError(command[0], "no such program", "Install it, or give its full path.")
        with ExitStack() as stack:
            self._programs = stack.enter_context(program_folder())
            inherited = {k: v for k, v in self._programs.environment.items() if k not in PERSONAL}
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
        if self._display.server.poll() is not None:
            raise GameStoppedError(self.name, "its display ended", REMEDY)
        if not self.is_running:
            cause = f"the game ended with status {self._process.returncode}"
            if last := self.output.last_line():
                cause += f" after printing {last!r}"
            raise GameStoppedError(self.name, cause, REMEDY)

    def still_seconds(self) -> float:
        """For how long the picture has been the same whenever this was asked."""
        if not np.array_equal(picture := self._display.grab(), self._picture):
            self._picture, self._moved = picture, time.monotonic()
        return time.monotonic() - self._moved

    def forget_stillness(self) -> None:
        self._picture, self._moved = self._display.grab(), time.monotonic()

    def end(self) -> None:
        self._stack.close()
        self._process.kill()
        self._process.wait()
