"""The reader that tells a number from a name, and both from scenery. Train the detector first.

It spells out numbers, with `|` for a wide gap or an icon between two. Any other sign is an `x`.
"""

import random
import re
from collections.abc import Iterator

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from playshard.arrays import Pixels
from playshard.vision.networks import Planes
from playshard.vision.text_lines import find_lines
from training import scenes, strings
from training.backgrounds import Backgrounds
from training.fit import Batch, stacked
from training.lettering import set_line
from training.networks import Reader

STEPS, WITH_MUON = 10_700, True
SIGNS = "0123456789:./-%x|"
ALIKE = str.maketrans(",+", ".-")
HEIGHT, WIDTH, BATCH = 24, 128, 24
LONGEST = 16
# Of a batch, this many are what the detector has wrongly marked.
SCENERY = 5
FAINTEST, LOWEST = 20, 5
SIZES = (*range(7, 25), *range(7, 13), *range(24, 64, 3))
# Lines are drawn this many to a picture, which is then compressed as one.
ROWS, ROW_HEIGHT, SHEET_WIDTH = 6, 80, 288


# Its picture in YUV, its box in that, and its text.
Line = tuple[Pixels, tuple[int, int, int, int], str]


def network() -> Reader:
    return Reader(1 + len(SIGNS))


def batches(chance: random.Random, backgrounds: Backgrounds) -> Iterator[Batch]:
    """Each line is used several times, with other margins."""
    lines: list[Line] = []
    scenery: list[Line] = []
    while True:
        while len(lines) < 200 or len(scenery) < 20:
            lines += _sheet(chance, backgrounds)
            scenery += _mistakes(chance, backgrounds)
        lines = [*lines[-4000:], *_sheet(chance, backgrounds), *_sheet(chance, backgrounds)]
        scenery = [*scenery[-2000:], *_mistakes(chance, backgrounds)]
        chosen = chance.sample(lines, BATCH - SCENERY) + chance.sample(scenery, SCENERY)
        yield stacked([_example(chance, *line) for line in chosen])


def loss(output: Tensor, spelling: Tensor) -> Tensor:
    chances = output.permute(2, 0, 1).log_softmax(2)
    steps = torch.full((len(spelling),), len(chances))
    return functional.ctc_loss(chances, spelling, steps, (spelling > 0).sum(1), zero_infinity=True)


def _sheet(chance: random.Random, backgrounds: Backgrounds) -> list[Line]:
    picture, drawn = _backdrop(chance, backgrounds, ROWS * ROW_HEIGHT), []
    y, scale = 8, chance.choice(scenes.RECORDED_SCALES)
    while y < len(picture) - ROW_HEIGHT and len(drawn) < ROWS:
        text, language = _text(chance)
        size, style, seed = chance.choice(SIZES), scenes.Style.chosen(chance), chance.random()
        if chance.random() < scenes.PLAIN_SHARE:
            style = scenes.Style.plain(chance)
        ink = set_line(random.Random(seed), text, language, size)
        if ink is None or ink.shape[1] > SHEET_WIDTH - 100 or len(ink) > ROW_HEIGHT - 16:
            continue
        (height, width), left = ink.shape, 64
        right, beside = left + width, chance.random() * (1 if text.isdigit() else 2.5)
        if beside < 0.45:  # The detector often takes an icon for part of the line.
            _draw_emblem(
                chance, picture, backgrounds, right + chance.randint(0, height // 3), y, height
            )
            right += round(height * (1.35 if beside < 0.2 else chance.uniform(0, 1.2)))
        elif beside < 0.55:
            _draw_emblem(chance, picture, backgrounds, left - height - height // 5, y, height)
        shows = style.draw(chance, picture, ink, left, y) > FAINTEST
        if text.isdigit() and len(text) < 5 and not 0.2 <= beside < 0.8:
            second = str(chance.randrange(10 ** chance.randint(1, 3)))
            more = set_line(random.Random(seed), second, language, size)
            x = right + round(
                height * (chance.uniform(0, 0.7) if beside < 0.2 else chance.uniform(0.8, 1.5))
            )
            if more is not None and x + more.shape[1] < SHEET_WIDTH:
                shows &= style.draw(chance, picture, more, x, y) > FAINTEST
                text, right = f"{text}|{second}", x + more.shape[1]
        if 0.45 <= beside < 0.55:
            left -= round(height * chance.uniform(0, 1))
        if shows and scale * height >= LOWEST:
            drawn.append(((left, y, right - left, height), text))
        y += height + chance.randint(1, 4 + height // 2)
    yuv = _recorded(chance, picture[: min(y + 24, len(picture)) // 2 * 2], scale)
    return [(yuv, box, text) for box, text in drawn]


def _text(chance: random.Random) -> tuple[str, str]:
    kind = chance.random()
    if kind < 0.25:
        return str(chance.randrange(10 ** chance.randint(1, 3))), "en"
    if kind < 0.55:
        return strings.number(chance), "en"
    if kind < 0.65:
        return strings.near_number(chance), "en"
    language = strings.language(chance)
    part = chance.choice([np.s_[:5], np.s_[-6:], np.s_[:]])
    return strings.name(chance, language)[part].replace("|", "l"), language


def _draw_emblem(
    chance: random.Random, picture: Pixels, backgrounds: Backgrounds, x: int, y: int, side: int
) -> None:
    """An icon, a round thing such as a helmet, or the edge of a box."""
    kind = chance.random()
    if kind < 0.55:
        scenes.draw_icon(chance, picture, backgrounds, x, y, side)
    elif kind < 0.85:
        texture = cv2.resize(
            scenes.backdrop(chance, backgrounds, 96, 96), (side, side), interpolation=cv2.INTER_AREA
        )
        axes = round(side * chance.uniform(0.3, 0.5)), round(side * chance.uniform(0.35, 0.5))
        alpha = cv2.ellipse(
            np.zeros((side, side), np.float32),
            (side // 2, side // 2),
            axes,
            0,
            0,
            360,
            1,
            cv2.FILLED,
        )
        scenes.blend(picture, x, y, alpha, texture.astype(np.float32))
    else:
        corner = x + round(1.2 * side), y + side + side // 5
        cv2.rectangle(
            picture,
            (x + side // 4, y - side // 5),
            corner,
            scenes.colour(chance),
            chance.choice([1, 2, cv2.FILLED]),
        )


def _mistakes(chance: random.Random, backgrounds: Backgrounds) -> list[Line]:
    picture = _backdrop(chance, backgrounds, 192)
    for _ in range(chance.choice([0, 1, 3])):
        scenes.draw_skyline(chance, picture, backgrounds)
    for _ in range(chance.choice([0, 0, 2])):
        scenes.draw_instrument(chance, picture, backgrounds)
    if chance.random() < 0.1:  # A row of weapons.
        side, y = chance.randint(12, 40), chance.randrange(150)
        for x in range(chance.randrange(60), SHEET_WIDTH, round(side * chance.uniform(1, 1.5))):
            scenes.draw_icon(chance, picture, backgrounds, x, y, side)
    yuv = _recorded(chance, picture, chance.choice(scenes.RECORDED_SCALES))
    luma, blue, red = cv2.split(yuv)
    marked = (line.box for line in find_lines(Planes(luma, (blue, red)), 1))
    return [
        (yuv, (box.x, box.y, min(box.width, 6 * box.height), box.height), "") for box in marked
    ][:4]


def _backdrop(chance: random.Random, backgrounds: Backgrounds, height: int) -> Pixels:
    picture = scenes.backdrop(chance, backgrounds, height, SHEET_WIDTH)
    return scenes.brightened(chance, picture) if chance.random() < scenes.BRIGHT_SHARE else picture


def _recorded(chance: random.Random, picture: Pixels, scale: float) -> Pixels:
    luma, chroma = scenes.recorded_smaller(chance, picture, scale)
    return np.dstack([luma[0], *(cv2.resize(plane, luma.shape[:0:-1]) for plane in chroma)])


def _example(
    chance: random.Random, yuv: Pixels, box: tuple[int, int, int, int], text: str
) -> tuple[Pixels, Pixels, np.typing.NDArray[np.int64]]:
    x, y, width, height = box
    above, below = (round(height * chance.uniform(-0.06, 0.35)) for _ in range(2))
    before, after = (round(height * chance.uniform(0, 0.7)) for _ in range(2))
    line = yuv[max(y - above, 0) : y + height + below, max(x - before, 0) : x + width + after]
    wide = round(line.shape[1] * HEIGHT / len(line) * chance.uniform(0.85, 1.15))
    method = cv2.INTER_AREA if len(line) > HEIGHT else cv2.INTER_LINEAR
    line = cv2.resize(line, (min(max(wide, 4), WIDTH), HEIGHT), interpolation=method)
    line = np.pad(line, ((0, 0), (0, WIDTH - line.shape[1]), (0, 0)), constant_values=128)
    chroma = cv2.resize(line[..., 1:], (WIDTH // 2, HEIGHT // 2), interpolation=cv2.INTER_AREA)
    signs = re.sub(r"[^0-9:./%|-]", "x", text.translate(ALIKE).replace(" ", ""))[:LONGEST]
    spelling = np.zeros(LONGEST, np.int64)
    spelling[: len(signs)] = [1 + SIGNS.index(sign) for sign in signs]
    return line[None, ..., 0], chroma.transpose(2, 0, 1), spelling
