"""A private folder for one episode's programs, which end with the episode or with this process."""

import atexit
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from playshard.capture.bots import guard
from playshard.environment import variable


@dataclass(frozen=True)
class ProgramFolder:
    folder: Path

    @property
    def environment(self) -> dict[str, str]:
        """A program that is started with this belongs to the folder, and so do its children."""
        return {**os.environ, guard.MARK: str(self.folder)}

    def end_programs(self) -> None:
        guard.end_members(self.folder)

    def also_remove(self, *paths: Path) -> None:
        """Name files outside the folder that a killed program would leave behind."""
        with (self.folder / guard.LEFTOVERS).open("a", encoding="utf-8") as listing:
            listing.writelines(f"{path}\n" for path in paths)


@contextmanager
def program_folder() -> Iterator[ProgramFolder]:
    folder = Path(tempfile.mkdtemp(dir=_guarded_folder()))
    try:
        yield ProgramFolder(folder)
    finally:
        guard.clear(folder)


@contextmanager
def adopting(programs: ProgramFolder) -> Iterator[None]:
    """Take on the programs that other people's code starts meanwhile."""
    with variable(guard.MARK, str(programs.folder)):
        yield


@cache
def _guarded_folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="playshard-"))
    # In a session of its own, so that a signal to our whole group leaves it to clean up.
    process = subprocess.Popen(
        [sys.executable, "-P", guard.__file__, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env={name: value for name, value in os.environ.items() if name != guard.MARK},
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    atexit.register(process.communicate)
    return folder
