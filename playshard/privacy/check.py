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
LEGIBLE, CERTAIN = 0.8, 0.95
# A line is drawn over the game if it is this alike in its place, a few and many frames on, while
# the picture changes by this many grey levels.
UNCHANGED, FRAMES_ON, FAR_ON, MOVING = 0.95, 3, 12, 2.0
# So it is if it keeps its shape this well while its surroundings do not. Paintwork moves with them.
SAME_SHAPE, OTHER_SURROUNDINGS = 0.8, 0.4
# OCR cannot read lower lines than this in any script, digits included.
SMALLEST_SCRIPT = 16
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
    """Yield the frame and the cause of each leak that the `chosen` frames of a clip show."""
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
    if (
        re.search(r"[^\W\d_]{3}", words.text)
        and words.confidence >= LEGIBLE
        and _is_drawn_over(frames, frame, box)
    ):
        return "words can be read"
    if re.search(rf"[1-9]\d{{{ID_DIGITS - 1}}}", words.text) and words.confidence >= CERTAIN:
        ends = (_likeness(frames[frame][box.slices], frames[end][box.slices]) for end in (0, -1))
        return "a long number that never changes can be read" if min(ends) > UNCHANGED else None
    # OCR finds lines in scripts that it cannot read.
    unread = words.confidence < LEGIBLE and box.width > 2 * box.height >= 2 * SMALLEST_SCRIPT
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
    """Reduce text to letters and digits without accents or case, and with rn read as m."""
    signs = unicodedata.normalize("NFKD", text).casefold()
    return "".join(filter(str.isalnum, signs)).replace("rn", "m")


def _strokes(rgb: Pixels) -> Floats:
    pixels = rgb.astype(np.float32)
    return np.asarray(pixels - cv2.blur(pixels, (5, 5)), np.float32)


def _likeness(patch: Pixels, area: Pixels) -> float:
    """Return how well a patch's strokes match those at the best place in an area."""
    return float(cv2.matchTemplate(_strokes(area), _strokes(patch), cv2.TM_CCORR_NORMED).max())


def _others(frames: Pixels, frame: int, distance: int) -> list[int]:
    return [other for other in (frame - distance, frame + distance) if 0 <= other < len(frames)]


def _is_drawn_over(frames: Pixels, frame: int, box: Box) -> bool:
    others = _others(frames, frame, FRAMES_ON)
    floats = (_floats(frames[frame], frames[other], box) for other in others)
    return _stays_while_the_scene_moves(frames, frame, box) or any(floats)


def _floats(picture: Pixels, other: Pixels, box: Box) -> bool:
    """Tell whether the line is in the other picture too, amid something else."""
    size = Size(picture.shape[1], picture.shape[0])
    area = box.grown(4 * box.height).within(size)
    fit = cv2.matchTemplate(
        _strokes(other[area.slices]), _strokes(picture[box.slices]), cv2.TM_CCORR_NORMED
    )
    _, best, _, (x, y) = cv2.minMaxLoc(fit)
    around = box.grown(box.height).within(size)
    there = Box(around.x + area.x + x - box.x, around.y + area.y + y - box.y, *around[2:])
    if best < SAME_SHAPE or there.within(size) != there:
        return False
    outside = np.ones((around.height, around.width), bool)
    outside[
        Box(box.x - around.x, box.y - around.y, *box[2:]).grown(2).within(Size(*around[2:])).slices
    ] = False
    one, two = _strokes(picture[around.slices])[outside], _strokes(other[there.slices])[outside]
    return float((one * two).sum()) < OTHER_SURROUNDINGS * float(
        np.linalg.norm(one) * np.linalg.norm(two)
    )


def _stays_while_the_scene_moves(frames: Pixels, frame: int, box: Box) -> bool:
    patch, others = (
        frames[frame][box.slices],
        _others(frames, frame, FRAMES_ON) + _others(frames, frame, FAR_ON),
    )
    stays = all(_likeness(patch, frames[other][box.slices]) > UNCHANGED for other in others)
    moves = any(cv2.absdiff(frames[frame], frames[other]).mean() > MOVING for other in others)
    return stays and moves and float(np.abs(_strokes(patch)).mean()) > 8


def _face(frames: Pixels, chosen: Sequence[int]) -> tuple[int, Box] | None:
    """Look for a face that stays in one place on most of the chosen frames as the scene moves."""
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
    """Return the faces that the cascade finds and that have the colour of skin."""
    grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None, fx=scale, fy=scale)
    boxes = []
    for face in cascade_faces(np.asarray(grey, np.uint8), round(narrowest * scale)):
        box = Placement(scale_x=1 / scale, scale_y=1 / scale).cover(face)
        red, green, blue = rgb[box.slices].mean(axis=(0, 1))
        if red > 1.05 * green and green >= 0.9 * blue:
            boxes.append(box)
    return boxes
