"""Give an episode's programs a private folder, and end them with the episode or with this process.

A program belongs to a folder by a variable in its environment. `guard.py` does the cleaning up.
"""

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
    """A temporary folder, and the programs that were started for it."""

    folder: Path

    @property
    def environment(self) -> dict[str, str]:
        """The environment variables that make a program and its children belong to the folder."""
        return {**os.environ, guard.MARK: str(self.folder)}

    def end_programs(self) -> None:
        guard.end_members(self.folder)

    def also_remove(self, *paths: Path) -> None:
        """Register files elsewhere, which a killed program leaves, for removal with the folder."""
        with (self.folder / guard.LEFTOVERS).open("a", encoding="utf-8") as listing:
            listing.writelines(f"{path}\n" for path in paths)


@contextmanager
def program_folder() -> Iterator[ProgramFolder]:
    """Make a `ProgramFolder`. When the block ends, end its programs and remove it."""
    folder = Path(tempfile.mkdtemp(dir=_guarded_folder()))
    try:
        yield ProgramFolder(folder)
    finally:
        guard.clear(folder)


@contextmanager
def adopting(programs: ProgramFolder) -> Iterator[None]:
    """Make all programs that are started within the block belong to `programs`.

    This is for programs that a library or a user's code starts.
    """
    with variable(guard.MARK, str(programs.folder)):
        yield


@cache
def _guarded_folder() -> Path:
    """Return the parent of all program folders. The first call starts its guard process."""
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
