"""Format commands that the user can copy into a shell."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from playshard.locations import is_remote

WINDOWS = os.name == "nt"


def command_line(words: Sequence[object], windows: bool = WINDOWS) -> str:
    """Quote and join a command's words for a POSIX shell, or for both cmd.exe and PowerShell."""
    if not windows:
        return shlex.join(map(str, words))

    def quoted(word: str) -> str:
        return word if re.fullmatch(r"[\w.:/\\-]*", word) else f'"{word}"'

    # PowerShell takes a line that begins with a quote for text, so the drive stays outside.
    program = "\\".join(map(quoted, str(words[0]).split("\\")))
    return " ".join([program, *(quoted(str(word)) for word in words[1:])])


def build_command(recordings: Path, *options: str) -> str:
    """Return a `playshard build` command for these recordings that works from any folder."""
    place = recordings if is_remote(recordings) else recordings.absolute()
    return command_line(["playshard", "build", place, "-o", "dataset", *options])
