"""Search a screen for what a script waits for.

A BGRA screen goes in, and a box or None comes out.
"""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import chain, cycle
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from playshard.arrays import Pixels
from playshard.capture.bots.episodes import GameStoppedError
from playshard.capture.bots.scripts.spelling import Phrase
from playshard.capture.bots.scripts.text import Line, find_phrase, read_lines
from playshard.errors import UsageError
from playshard.schemas.geometry import Box

# Two pictures are the same if they differ by less than this root mean square, of 255. It is more
# than dithering or a JPEG adds, and less than other letters do.
SAME_PICTURE = 12.0

# The scale of each look in turn. Large, ornate letters are found at half their size. Small ones are
# found at twice theirs, but that takes four times as long.
SCALES = (1.0, 0.5, 1.0, 2.0)

REMEDY = "Wait for something that is on that screen, or for longer; finished episodes are kept."


class NotSeenError(GameStoppedError):
    """A wait timed out.

    The error holds the last screen that was searched, and the text read on it.
    """

    screen: Pixels
    lines: Sequence[Line] | None = None


class ScreenSearch(Protocol):
    """A search for one thing, which is repeated on screen after screen."""

    def look(self, screen: Pixels, area: Box, last: bool) -> Box | None:
        """Return where the thing is within `area` of the screen, or None.

        `last` says that there will be no further look, so that every way should be tried.
        """

    def failure(self, game: str, timeout: float, screen: Pixels) -> NotSeenError:
        """Return the error to raise when the thing has not appeared within `timeout` seconds."""


class PictureSearch:
    """A search for the picture in a file, at its own size."""

    def __init__(self, path: Path) -> None:
        if not path.is_file() or (picture := cv2.imread(str(path))) is None:
            raise UsageError(path, "not a picture", "Give a PNG, cut from game.screenshot().")
        self._path, self._picture = path, picture
        self._searched = np.empty(0, np.uint8)

    def look(self, screen: Pixels, area: Box, last: bool) -> Box | None:
        height, width, _ = self._picture.shape
        if height > area.height or width > area.width:
            cause = "it is larger than the area to search"
            raise UsageError(self._path, cause, "Cut out a part of it.")
        if np.array_equal(screen[area.slices], self._searched):
            return None
        self._searched = screen[area.slices]
        bgr = cv2.cvtColor(self._searched, cv2.COLOR_BGRA2BGR)
        least, _, (x, y), _ = cv2.minMaxLoc(cv2.matchTemplate(bgr, self._picture, cv2.TM_SQDIFF))
        same = least / self._picture.size < SAME_PICTURE**2
        return Box(area.x + x, area.y + y, width, height) if same else None

    def failure(self, game: str, timeout: float, screen: Pixels) -> NotSeenError:
        error = NotSeenError(game, f"{self._path} did not appear in {timeout:g} s", REMEDY)
        error.screen = screen
        return error


class TextSearch:
    """A search for a phrase by OCR, at another scale on each look."""

    def __init__(self, text: str) -> None:
        self._text, self._phrase, self._turns = text, Phrase(text), cycle(SCALES)
        # The latest of each, by its scale.
        self._searched: dict[float, Pixels] = {}
        self._lines: dict[float, list[Line]] = {}

    def look(self, screen: Pixels, area: Box, last: bool) -> Box | None:
        part = screen[area.slices]
        for scale in dict.fromkeys(SCALES) if last else (next(self._turns),):
            if scale in self._searched and np.array_equal(part, self._searched[scale]):
                continue
            self._searched[scale] = part
            self._lines[scale] = lines = [
                replace(line, box=line.box.moved(area.x, area.y))
                for line in read_lines(part, scale)
            ]
            if box := find_phrase(self._phrase, lines):
                return box
        return None

    def failure(self, game: str, timeout: float, screen: Pixels) -> NotSeenError:
        lines = self._lines[SCALES[0]]
        texts = {line.text.casefold(): line.text for line in lines}
        for line in chain(*self._lines.values()):
            if line.text.casefold() not in texts:
                texts[line.text.casefold()] = line.text
                lines = [*lines, line]
        cause = f"{self._text!r} did not appear in {timeout:g} s"
        if nearest := get_close_matches(self._text.casefold(), texts, n=1):
            cause += f" (the nearest text was {texts[nearest[0]]!r})"
        error = NotSeenError(game, cause, REMEDY)
        error.screen, error.lines = screen, lines
        return error
