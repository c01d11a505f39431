"""Finding a picture or a text on a screen. Screens are BGRA, as they are grabbed."""

from pathlib import Path

import cv2
import numpy as np

from playshard.arrays import Pixels
from playshard.errors import UsageError
from playshard.extract.ocr import find_and_read, open_ocr
from playshard.schemas.geometry import Box

# Root mean square, of 255: more than dithering or a JPEG adds, less than other letters do.
SAME_PICTURE = 12.0


def read_picture(path: Path) -> Pixels:
    """BGR."""
    if not path.is_file() or (picture := cv2.imread(str(path))) is None:
        raise UsageError(path, "not a picture", "Give a PNG, cut from game.screenshot().")
    return np.asarray(picture, np.uint8)


def find_picture(screen: Pixels, picture: Pixels) -> Box | None:
    height, width, _ = picture.shape
    if height > screen.shape[0] or width > screen.shape[1]:
        raise UsageError("the picture", "it is larger than the display", "Cut out a part of it.")
    errors = cv2.matchTemplate(cv2.cvtColor(screen, cv2.COLOR_BGRA2BGR), picture, cv2.TM_SQDIFF)
    least, _, (x, y), _ = cv2.minMaxLoc(errors)
    return Box(x, y, width, height) if least / picture.size < SAME_PICTURE**2 else None


def find_text(screen: Pixels, text: str) -> Box | None:
    """The line that holds `text`, whatever its case and spaces."""
    rgb = np.ascontiguousarray(screen[..., 2::-1])
    # One thread, so that the game keeps a core.
    lines = find_and_read(open_ocr(threads=1), rgb)
    return next((box for box, words in lines if _plain(text) in _plain(words.text)), None)


def _plain(text: str) -> str:
    return "".join(text.casefold().split())
