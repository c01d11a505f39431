"""Save the screen, the game's output and the traceback of a failed try, for the script's author.

They go into the user's log folder, apart from recordings, so that no build, import or upload takes
them along.
"""

import logging
import tempfile
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
from platformdirs import user_log_path

from playshard.arrays import Pixels
from playshard.capture.bots.episodes import GameStoppedError
from playshard.capture.bots.scripts.text import Line, read_lines
from playshard.errors import PlayshardError, explain
from playshard.files import remove_folder, write_atomically

logger = logging.getLogger(__name__)

# A run gives up after nine failed tries in a row, so this holds those of several runs.
FOLDERS_KEPT = 30

PREFIX = "failure-"


@dataclass(frozen=True)
class FailureSnapshot:
    """What a game showed and had printed when its script failed."""

    screen: Pixels  # BGRA
    lines: Sequence[Line] | None  # None: the screen has not been read yet
    output: str


def save_failure(error: PlayshardError, name: str, evidence: FailureSnapshot) -> PlayshardError:
    """Write a failure's files to a new log folder, and return an error that names the folder."""
    root = user_log_path("playshard", appauthor=False) / "scripts"
    try:
        root.mkdir(parents=True, exist_ok=True)
        prefix = f"{PREFIX}{time.strftime('%Y%m%d-%H%M%S')}-{name}-"
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=root))  # Only its owner can open it.
        _write(folder, error, evidence)
        for old in sorted(set(root.glob(f"{PREFIX}*")) - {folder})[: 1 - FOLDERS_KEPT]:
            remove_folder(old)
        cause = f"{error.cause}; see {folder} for the screen, its text and the game's output"
    except OSError as refusal:
        logger.warning(f"No screenshot of the failure is kept. {explain(refusal, root)}")
        cause = error.cause
    kind = GameStoppedError if isinstance(error, GameStoppedError) else PlayshardError
    return kind(error.subject, cause, error.remedy)


def _write(folder: Path, error: PlayshardError, evidence: FailureSnapshot) -> None:
    screen = evidence.screen[..., :3]
    write_atomically(folder / "screen.png", cv2.imencode(".png", screen)[1].tobytes())
    _write_text(folder / "output.txt", evidence.output)
    # What a script raises itself is the context of our error.
    trace = traceback.format_exception(error.__context__ or error)
    _write_text(folder / "error.txt", f"{error}\n\n{''.join(trace)}")
    lines = evidence.lines
    if lines is None:
        lines = read_lines(evidence.screen) if screen.any() else []
    rows = [f"{tuple(line.box)}\t{line.text}\n" for line in lines]
    _write_text(folder / "text.txt", "".join(rows) or "No text was read.\n")


def _write_text(path: Path, text: str) -> None:
    write_atomically(path, text.encode(errors="replace"))
