"""Looking for names and faces in a finished clip, by other means than the build's.

Text is found and read by RapidOCR, and faces by scikit-image's cascade.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import cv2
import numpy as np

from playshard.arrays import Floats, Pixels
from playshard.extract.ocr import Words, find_and_read, open_ocr
from playshard.schemas.geometry import Box, Placement, Size
from playshard.vision.cascade import cascade_faces

# OCR needs letters of about ten pixels, so small pictures are enlarged towards this height.
READ_HEIGHT, MAX_ENLARGEMENT = 576, 3
# With this confidence a word is read, and with the second so surely that nothing else counts.
LEGIBLE, CERTAIN = 0.7, 0.95
# A line is drawn over the game if it is this alike a few frames on. The scene's lettering changes.
UNCHANGED, FRAMES_ON = 0.93, 3
# A line is a banner or a sign, not a name, if it is taller than this share of the picture and its
# strokes stand out by fewer grey levels than this.
LARGE, FAINT = 0.07, 45
# A reading this much like a name is that name. OCR gets one small letter in five wrong.
LIKE_A_NAME = 0.8
# A number with this many digits that never changes is an id.
ID_DIGITS = 6
# Faces are sought at this height, at which the cascade finds those of a fifteenth of it. That is
# slow, so it searches one in this many of the chosen frames, and in the others only what it found.
FACE_HEIGHT, FACE_EVERY = 360, 4


@dataclass(frozen=True)
class Watchlist:
    names: Sequence[str]  # that the user gave
    is_player: Callable[[str], bool]  # whether some words of a text have a player's pseudonym
    keep: Sequence[Box]  # where a profile keeps text
    people: bool  # False where an engine drew the picture, whose own words are no fault


def faults_in(frames: Pixels, chosen: Sequence[int], watch: Watchlist) -> Iterator[tuple[int, str]]:
    """Each frame and cause. `frames` is a view's whole clip, of which the `chosen` are read."""
    for frame in chosen:
        for box, words in _lines(frames[frame]):
            if cause := _fault(frames, frame, box, words, watch):
                yield frame, f"{cause} at x {box.x}, y {box.y}: {words.text!r}"
    if watch.people and (found := _face(frames, chosen)):
        frame, box = found
        yield frame, f"a face can be seen at x {box.x}, y {box.y}"


def _lines(rgb: Pixels) -> Iterator[tuple[Box, Words]]:
    size = Size(rgb.shape[1], rgb.shape[0])
    scale = float(np.clip(READ_HEIGHT / size.height, 1, MAX_ENLARGEMENT))
    large = Size(*(max(round(side * scale / 32), 1) * 32 for side in size))
    enlarged = np.asarray(cv2.resize(rgb, large, interpolation=cv2.INTER_CUBIC), np.uint8)
    for box, words in find_and_read(open_ocr("rapidocr", threads=1), enlarged):
        yield Placement.scaling(large, size).cover(box).within(size), words


def _fault(frames: Pixels, frame: int, box: Box, words: Words, watch: Watchlist) -> str | None:
    if watch.is_player(words.text) or any(_shows(words.text, name) for name in watch.names):
        return "a player's name can be read"
    if not watch.people or any(kept.grown(box.height).holds(box) for kept in watch.keep):
        return None
    is_large = box.height > LARGE * frames.shape[1]
    if (
        is_large
        and np.quantile(np.abs(_strokes(frames[frame][box.slices])).mean(axis=2), 0.9) < FAINT
    ):
        return None
    if (
        re.search(r"[^\W\d_]{3}", words.text)
        and words.confidence >= LEGIBLE
        and _keeps_its_shape(frames, frame, box)
    ):
        return "words can be read"
    if re.search(rf"[1-9]\d{{{ID_DIGITS - 1}}}", words.text) and words.confidence >= CERTAIN:
        ends = (_likeness(frames[frame][box.slices], frames[end][box.slices]) for end in (0, -1))
        return "a long number that never changes can be read" if min(ends) > UNCHANGED else None
    # OCR finds lines in scripts that it cannot read.
    unread = words.confidence < LEGIBLE and box.width > 2 * box.height and not is_large
    if unread and _stays_while_the_scene_moves(frames, frame, box):
        return "text that OCR cannot read stands"
    return None


def _shows(text: str, name: str) -> bool:
    line, wanted = _plain(text), _plain(name)
    if len(wanted) <= 4 or wanted.isdigit():  # It is within one letter of too much else.
        return wanted in map(_plain, [text, *text.split()])
    pieces = (line[at : at + len(wanted)] for at in range(max(len(line) - len(wanted), 0) + 1))
    return any(SequenceMatcher(None, wanted, piece).ratio() >= LIKE_A_NAME for piece in pieces)


def _plain(text: str) -> str:
    """Letters and digits only, without accents or case. Small print makes an m of rn."""
    signs = unicodedata.normalize("NFKD", text).casefold()
    return "".join(filter(str.isalnum, signs)).replace("rn", "m")


def _strokes(rgb: Pixels) -> Floats:
    pixels = rgb.astype(np.float32)
    return np.asarray(pixels - cv2.blur(pixels, (5, 5)), np.float32)


def _likeness(patch: Pixels, area: Pixels) -> float:
    """Of a patch's strokes and those at the best place in an area."""
    return float(cv2.matchTemplate(_strokes(area), _strokes(patch), cv2.TM_CCORR_NORMED).max())


def _others(frames: Pixels, frame: int) -> list[int]:
    around = (frame - FRAMES_ON, frame + FRAMES_ON)
    return [other for other in around if 0 <= other < len(frames)] or [frame]


def _keeps_its_shape(frames: Pixels, frame: int, box: Box) -> bool:
    area = box.grown(4 * box.height).within(Size(frames.shape[2], frames.shape[1])).slices
    patch = frames[frame][box.slices]
    return max(_likeness(patch, frames[other][area]) for other in _others(frames, frame)) > 0.75


def _stays_while_the_scene_moves(frames: Pixels, frame: int, box: Box) -> bool:
    patch = frames[frame][box.slices]
    stays = all(
        _likeness(patch, frames[other][box.slices]) > UNCHANGED for other in _others(frames, frame)
    )
    return stays and float(np.abs(_strokes(patch)).mean()) > 8


def _face(frames: Pixels, chosen: Sequence[int]) -> tuple[int, Box] | None:
    """A face that is in one place on most of the chosen frames, while the scene goes on."""
    size = Size(frames.shape[2], frames.shape[1])
    scale = min(FACE_HEIGHT / size.height, 2)
    for frame in chosen[::FACE_EVERY]:
        for box in _faces(frames[frame], scale, 0):
            place = box.grown(box.width // 3).within(size).slices
            again = (_faces(frames[other][place], scale, 0.7 * box.width) for other in chosen)
            if sum(map(bool, again)) > max(0.7 * len(chosen), 1):
                return frame, box
    return None


def _faces(rgb: Pixels, scale: float, narrowest: float) -> list[Box]:
    """Those that have the colour of skin."""
    grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None, fx=scale, fy=scale)
    boxes = []
    for face in cascade_faces(np.asarray(grey, np.uint8), round(narrowest * scale)):
        box = Placement(scale_x=1 / scale, scale_y=1 / scale).cover(face)
        red, green, blue = rgb[box.slices].mean(axis=(0, 1))
        if red > 1.05 * green and green >= 0.9 * blue:
            boxes.append(box)
    return boxes
