"""Reading short lines, only to tell a number from a name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from playshard.arrays import Floats
from playshard.schemas.geometry import Box, Size
from playshard.vision.networks import GREY, Planes, run_network
from playshard.vision.text_lines import TINY

# What the reader spells, after its blank. Every other sign is an x, and | parts two numbers.
SIGNS = " 0123456789:./-%x|"
LETTER = SIGNS.index("x")
# It takes lines this high, side by side with a gap, and answers for every fourth column.
HEIGHT, GAP, STRIDE = 24, 24, 4
# In line heights: no counter or clock is longer than the first, and the second is a line's middle.
LONGEST, MIDDLE = 9, 5.5
# A line is a number only if no place in it is this likely a letter.
MAY_BE_LETTER = 0.35
# Health, ammo and speed have no more digits than this, and an account's number has more.
COUNTER_DIGITS = 4
# In line heights: the widest sign, the least step to another number, and a counter's icon.
WIDEST_SIGN, GAP_HEIGHTS, ICON = 0.9, 1.1, 1.6
CLOCK = re.compile(r"-?\d{1,3}(:\d\d){1,2}([:.]?\d{1,3})?")


@dataclass(frozen=True)
class Spelling:
    """What the number reader makes of one line."""

    text: str = ""
    letter_chance: float = 1.0
    sure: bool = False  # of every sign

    @cached_property
    def is_number(self) -> bool:
        """Whether it is a number. Unsure ones alone are not, since I, l and i are read as 1."""
        may_be_strokes = not self.sure and set(self.digits) == {"1"}
        return self.letter_chance < MAY_BE_LETTER and bool(self.digits) and not may_be_strokes

    @cached_property
    def is_word(self) -> bool:
        return self.text.count("x") >= 2 and self.letter_chance > 0.9

    @cached_property
    def digits(self) -> str:
        return re.sub(r"\D", "", self.text)

    @cached_property
    def is_short(self) -> bool:
        """Whether it has too few digits to name anybody, as 100, 007, 30/120 or a clock."""
        return all(map(_is_short, self.text.split("|")))

    @cached_property
    def signs(self) -> int:
        return len(self.text.replace("|", ""))


def _is_short(number: str) -> bool:
    parts = [re.sub(r"\D", "", part).lstrip("0") for part in number.split("/")]
    short = len(parts) <= 2 and max(map(len, parts)) <= COUNTER_DIGITS
    return short or bool(CLOCK.fullmatch(number))


def spell(planes: Planes, boxes: Sequence[Box]) -> list[Spelling]:
    """Read the line in each box. A long line is read whole only if its middle has digits."""
    spellings = _read(planes, [_middle(box) if _is_long(box) else box for box in boxes])
    for index, (box, middle) in enumerate(zip(boxes, spellings, strict=True)):
        if _is_long(box):
            may_be_counters = len(middle.digits) > middle.text.count("x")
            (spellings[index],) = (
                _read(planes, [box]) if may_be_counters else [Spelling("x" * middle.signs)]
            )
    return spellings


def _read(planes: Planes, boxes: Sequence[Box]) -> list[Spelling]:
    if not boxes:
        return []
    crops = [_crop(planes, box) for box in boxes]
    starts = np.cumsum([0, *(crop.size.width + GAP for crop in crops)]).tolist()
    luma = np.full((HEIGHT, starts[-1]), GREY, np.uint8)
    chroma = np.full((2, HEIGHT // 2, starts[-1] // 2), GREY, np.uint8)
    for start, crop in zip(starts, crops, strict=False):
        stop = start + crop.size.width
        luma[:, start:stop], chroma[..., start // 2 : stop // 2] = crop.luma, crop.chroma
    logits = run_network("number_reader", luma, chroma)
    chances = np.exp(logits - logits.max(axis=0))
    chances /= chances.sum(axis=0)
    spellings = []
    for start, crop, box in zip(starts, crops, boxes, strict=False):
        first, last = max(start // STRIDE - 1, 0), (start + crop.size.width) // STRIDE + 2
        spellings.append(_decoded(chances[:, first:last], box))
    return spellings


def _is_long(box: Box) -> bool:
    return box.width > LONGEST * box.height


def _middle(box: Box) -> Box:
    width = round(MIDDLE * box.height)
    return box._replace(x=box.x + (box.width - width) // 2, width=width)


def _crop(planes: Planes, box: Box) -> Planes:
    across, down = 0.25 * box.height, 0.08 * box.height
    wide = Box.around(box.x - across, box.y - down, box.right + across, box.bottom + down)
    wide = wide.within(planes.size)
    width = STRIDE * max(round(wide.width * HEIGHT / wide.height / STRIDE), 1)
    return planes.crop(wide).resized(Size(width, HEIGHT))


def _decoded(chances: Floats, box: Box) -> Spelling:
    best, signs, places, column = chances.argmax(axis=0).tolist(), "", [], 0
    for sign, run in groupby(best):
        length = len(list(run))
        if SIGNS[sign] not in " |":
            signs += SIGNS[sign]
            places.append(column + length / 2)
        column += length
    sure = all(chances[:, int(place)].max() > 0.8 for place in places)
    # The reader's own | does not say where it belongs, and the signs' places do.
    steps = np.diff(places) * STRIDE / HEIGHT
    gaps = steps > max(GAP_HEIGHTS, 1.8 * np.quantile(steps, 0.3) if len(steps) else 0)
    text = signs[:1] + "".join(
        "|" * int(gap) + sign for gap, sign in zip(gaps, signs[1:], strict=True)
    )
    # What it has passed over may be letters. Tiny text has no icons, and is easily misread.
    spare = box.width / box.height - WIDEST_SIGN * len(signs)
    unread = spare > (ICON * (text.count("|") + 1.5) if box.height > TINY else 0.5)
    letters = 0.5 if unread or (box.height <= TINY and not sure) else 0.0
    return Spelling(text, max(float(chances[LETTER].max()), letters), sure)
