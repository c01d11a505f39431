"""Reading short lines, only to tell a number from a name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from playshard.arrays import Floats
from playshard.schemas.geometry import Box, Size
from playshard.vision.networks import GREY, Planes, run_network

# What the reader spells, after its blank. Every other sign is an x, and | parts two numbers.
SIGNS = " 0123456789:./-%x|"
LETTER = SIGNS.index("x")
# It takes lines this high, side by side with a gap, and answers for every fourth column.
HEIGHT, GAP, STRIDE = 24, 24, 4
# No counter or clock is longer than this many times its height.
LONGEST = 9
# A line is a number only if no place in it is this likely a letter.
MAY_BE_LETTER = 0.35
# Health, ammo and speed have no more digits than this, and an account's number has more.
COUNTER_DIGITS = 4
CLOCK = re.compile(r"-?\d{1,3}(:\d\d){1,2}([:.]?\d{1,3})?")


@dataclass(frozen=True)
class Spelling:
    text: str = ""
    letter_chance: float = 1.0
    sure: bool = False  # of every sign

    @property
    def is_number(self) -> bool:
        return self.letter_chance < MAY_BE_LETTER and bool(self.digits)

    @property
    def is_word(self) -> bool:
        return self.text.count("x") >= 2 and self.letter_chance > 0.9

    @property
    def digits(self) -> str:
        return re.sub(r"\D", "", self.text)

    @property
    def is_short(self) -> bool:
        """As 100, 007, 30/120 or a clock. It says too little to name anybody."""
        return all(map(_is_short, self.text.split("|")))

    @property
    def signs(self) -> int:
        return len(self.text.replace("|", ""))


def _is_short(number: str) -> bool:
    parts = [re.sub(r"\D", "", part).lstrip("0") for part in number.split("/")]
    short = len(parts) <= 2 and max(map(len, parts)) <= COUNTER_DIGITS
    return short or bool(CLOCK.fullmatch(number))


def spell(planes: Planes, boxes: Sequence[Box]) -> list[Spelling]:
    """Of a line that is too long to be a number, only the middle is read."""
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
        read = _decoded(chances[:, first:last])
        spellings.append(Spelling("x" * read.signs) if is_long(box) else read)
    return spellings


def is_long(box: Box) -> bool:
    return box.width > LONGEST * box.height


def _crop(planes: Planes, box: Box) -> Planes:
    across, down = 0.25 * box.height, 0.08 * box.height
    if is_long(box):
        across = 3 * box.height - box.width / 2
    wide = Box.around(box.x - across, box.y - down, box.right + across, box.bottom + down)
    wide = wide.within(planes.size)
    width = STRIDE * max(round(wide.width * HEIGHT / wide.height / STRIDE), 1)
    return planes.crop(wide).resized(Size(width, HEIGHT))


def _decoded(chances: Floats) -> Spelling:
    columns = zip(chances.argmax(axis=0).tolist(), chances.max(axis=0).tolist(), strict=True)
    signs = [
        (SIGNS[sign], max(chance for _, chance in run))
        for sign, run in groupby(columns, lambda column: column[0])
        if sign
    ]
    sure = all(chance > 0.8 for _, chance in signs)
    return Spelling("".join(sign for sign, _ in signs), float(chances[LETTER].max()), sure)
