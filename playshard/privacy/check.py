"""Looking for names and faces in a finished clip.

The check reads single frames of the dataset itself, whole and at another scale, and follows
nothing. It shares with the build only the models, and the rules for what a reading's words
are.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from playshard.arrays import Pixels
from playshard.media.picture import Picture
from playshard.privacy.faces import LARGE, SURE
from playshard.privacy.phrases import phrases_in
from playshard.privacy.quantities import WordKind, is_like_label
from playshard.privacy.redact import Spared
from playshard.privacy.wording import Wording, shows_name
from playshard.schemas.geometry import Box, Size
from playshard.vision.faces import find_faces
from playshard.vision.networks import Planes
from playshard.vision.reading import LEGIBLE, LIKELY, outlines_in, read_outline
from playshard.vision.text_lines import find_lines

# Pictures are enlarged towards this height, within these factors. A build enlarges less.
SEARCHED_HEIGHT, ENLARGEMENTS = 600, (1.15, 3)
# Words with this many surely read letters are a leak on any one frame. Scenery is now and then read
# as fewer, or taken for another script, so such a line must stand in its place on two frames.
LETTERS = 4
# A line that is fewer pixels high counts only if some letters are made out in it.
SMALL = 16
# Such small letters are often misread, so it takes this many of them on one frame.
LETTERS_IF_SMALL = 6
# In radians.
TILTED = 0.1
# Faces are sought in a picture with this shorter side, in one of this many of the chosen frames.
FACE_SIDE, FACE_EVERY = 544, 4
# A small face needs this score. The portraits on OpenArena's scoreboard have up to 0.82.
SMALL_FACE = 0.85

UNREAD_TEXT = "text shows that the check cannot read"


@dataclass(frozen=True)
class Watchlist:
    """What to look for in one view."""

    names: Sequence[str]  # that the user gave
    is_player: Callable[[str], bool]  # whether some words of a text have a player's pseudonym
    spared: Spared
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
    before = list[Wording]()  # the unsure lines of the chosen frame before
    for frame in chosen:
        long_numbers.append({})
        unsure = []
        for line in _lines(frames[frame]):
            outline, text = line.reading.outline, line.reading.text
            box, has_words = outline.box, WordKind.OTHER in line.kinds
            if watch.is_player(text) or any(shows_name(text, name) for name in watch.names):
                yield Leak(frame, box, f"a player's name can be read in {text!r}")
            elif (
                not (watch.people and line.is_text)
                or _is_kept(box, watch)
                or phrases_in(watch.spared.words).cover(line)
            ):
                continue
            elif _letters_of_names(line) >= (
                LETTERS if outline.height >= SMALL else LETTERS_IF_SMALL
            ):
                yield Leak(frame, box, f"the words {text!r} can be read")
            elif _letters_of_names(line) >= LETTERS - 1 or (
                has_words and _may_be_unread_name(line)
            ):
                unsure.append(line)
                if any(outline.is_like(one.reading.outline) for one in before):
                    cause = f"the word {text!r} can be read" if line.is_legible else UNREAD_TEXT
                    yield Leak(frame, box, cause)
            elif WordKind.LONG_NUMBER in line.kinds:
                cause = f"the long number {text!r} can be read, and never changes"
                long_numbers[-1][line.digits] = Leak(frame, box, cause)
        before = unsure
    for digits, leak in long_numbers[0].items():
        if all(digits in others for others in long_numbers):
            yield leak
    if watch.people:
        yield from _faces(frames, chosen, watch)


def _lines(rgb: Pixels) -> Iterator[Wording]:
    """Yield a picture's lines, each with the score that the small detector gives it in place."""
    planes = Planes.of(Picture.from_array(rgb))
    scale = float(np.clip(SEARCHED_HEIGHT / len(rgb), *ENLARGEMENTS))
    finds = find_lines(planes, scale)
    for outline in outlines_in(planes, scale):
        reading = read_outline(planes, outline)
        scores = [find.score for find in finds if outline.span_of(find.outline)]
        # A tilted line is also scored when turned level. Icons, which that favours, are level.
        scores += [reading.score] if abs(outline.angle) > TILTED else []
        yield Wording(replace(reading, score=max(scores, default=0.0)))


def _letters_of_names(line: Wording) -> int:
    """Count the surely read letters of the words that are neither quantities nor their labels."""
    return sum(
        sum(map(str.isalpha, word.text))
        for word, kind in zip(line.words, line.kinds, strict=True)
        if kind is WordKind.OTHER and word.confidence >= LEGIBLE and not is_like_label(word.text)
    )


def _may_be_unread_name(line: Wording) -> bool:
    """Tell whether a line may be in another script, or in letters too small for the reader."""
    is_label = is_like_label(line.reading.text) or line.reading.text.endswith((":", ";"))
    is_word = line.letters >= LETTERS - 1 and not is_label
    return line.reading.score >= LIKELY and (line.reading.outline.height >= SMALL or is_word)


def _is_kept(box: Box, watch: Watchlist) -> bool:
    return any(kept.grown(box.height).holds(box) for kept in watch.spared.boxes)


def _faces(frames: Pixels, chosen: Sequence[int], watch: Watchlist) -> Iterator[Leak]:
    """Yield the faces with room for a head around them, in one place on two chosen frames."""
    size, pairs = Size(frames.shape[2], frames.shape[1]), list(pairwise(chosen))
    scale = min(FACE_SIDE / min(size), ENLARGEMENTS[1])
    for frame, later in sorted({*pairs[::FACE_EVERY], *pairs[-1:]}):
        for box, score in find_faces(frames[frame], scale):
            head, least = (
                box.grown(box.height // 2),
                SURE if box.height >= LARGE * min(size) else SMALL_FACE,
            )
            if score >= least and head.within(size) == head and not _is_kept(box, watch):
                again = find_faces(frames[later][head.grown(box.height).within(size).slices], scale)
                if any(face.score >= SURE for face in again):
                    yield Leak(frame, box, "a face can be seen")
