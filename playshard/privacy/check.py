"""Looking for names and faces in a finished clip.

The check trusts nothing that the build decided. It reads single frames of the dataset itself, whole
and at another scale, and follows nothing.
"""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np

from playshard.arrays import Pixels
from playshard.media.picture import Picture
from playshard.privacy.faces import SURE
from playshard.privacy.quantities import WordKind
from playshard.privacy.wording import Wording
from playshard.schemas.geometry import Box, Size
from playshard.vision.faces import find_faces
from playshard.vision.networks import Planes
from playshard.vision.reading import outlines_in, read_outline

# Pictures are enlarged towards this height, within these factors. A build enlarges less.
READ_HEIGHT, ENLARGEMENTS = 600, (1.15, 3)
# A line is legible with this many surely read letters.
LETTERS = 3
# A line that the reader cannot read is in another script if it has this score and this shape, and
# is this many pixels high. Nothing lower can be read in any script, digits included.
SCRIPT_SCORE, SCRIPT_ASPECT, SCRIPT_HEIGHT = 0.93, 1.8, 12
# A reading this much like a name is that name. OCR gets one small letter in five wrong.
LIKE_A_NAME = 0.8
# Faces are sought in a picture with this shorter side, in one of this many of the chosen frames.
FACE_SIDE, FACE_EVERY = 544, 4


@dataclass(frozen=True)
class Watchlist:
    """What to look for in one view."""

    names: Sequence[str]  # that the user gave
    is_player: Callable[[str], bool]  # whether some words of a text have a player's pseudonym
    keep: Sequence[Box]  # where a profile keeps text
    people: bool  # False where an engine drew the picture, whose own words are no fault


@dataclass(frozen=True)
class Leak:
    """Something that should have been painted."""

    frame: int
    box: Box
    cause: str


def leaks_in(frames: Pixels, chosen: Sequence[int], watch: Watchlist) -> Iterator[Leak]:
    """Yield the leaks that the `chosen` frames of a clip show."""
    long_numbers: list[dict[str, Leak]] = []
    for frame in chosen:
        long_numbers.append({})
        for line in _lines(frames[frame]):
            box, text = line.reading.outline.box, line.reading.text
            if watch.is_player(text) or any(_shows(text, name) for name in watch.names):
                yield Leak(frame, box, f"a player's name can be read in {text!r}")
            elif not watch.people or any(kept.grown(box.height).holds(box) for kept in watch.keep):
                continue
            elif line.legible_letters >= LETTERS and WordKind.OTHER in line.kinds:
                yield Leak(frame, box, f"the words {text!r} can be read")
            elif _is_other_script(line):
                yield Leak(frame, box, "text shows that the check cannot read")
            elif WordKind.LONG_NUMBER in line.kinds and line.is_text:
                cause = f"the long number {text!r} can be read, and never changes"
                long_numbers[-1][line.digits] = Leak(frame, box, cause)
    for digits, leak in long_numbers[0].items():
        if all(digits in others for others in long_numbers):
            yield leak
    if watch.people and (found := _face(frames, chosen)):
        yield Leak(*found, "a face can be seen")


def _lines(rgb: Pixels) -> list[Wording]:
    scale = float(np.clip(READ_HEIGHT / len(rgb), *ENLARGEMENTS))
    planes = Planes.of(Picture.from_array(rgb))
    return [Wording(read_outline(planes, outline)) for outline in outlines_in(planes, scale)]


def _is_other_script(line: Wording) -> bool:
    outline = line.reading.outline
    is_line = outline.aspect >= SCRIPT_ASPECT and outline.height >= SCRIPT_HEIGHT
    is_unread = WordKind.OTHER in line.kinds or not line.reading.words
    return is_line and is_unread and line.reading.score >= SCRIPT_SCORE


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


def _face(frames: Pixels, chosen: Sequence[int]) -> tuple[int, Box] | None:
    """Look for a face with room for a head around it, in one place on two of the chosen frames."""
    size = Size(frames.shape[2], frames.shape[1])
    scale = min(FACE_SIDE / min(size), ENLARGEMENTS[1])
    for frame, later in list(pairwise(chosen))[::FACE_EVERY]:
        for box, score in find_faces(frames[frame], scale):
            head = box.grown(box.height // 2)
            if score >= SURE and head.within(size) == head:
                again = find_faces(frames[later][head.grown(box.height).within(size).slices], scale)
                if any(face.score >= SURE for face in again):
                    return frame, box
    return None
