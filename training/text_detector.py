"""The detector of text that is drawn over a game.

For each cell of 8x8 pixels it gives 17 numbers. Sixteen are logits, one for each 2x2 pixels, that
say whether those lie in the middle band of a line. The last is the line's height h as log(h / 16).
"""

import random
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from playshard.arrays import Floats, Pixels
from training import scenes, strings
from training.backgrounds import Backgrounds
from training.fit import Batch, stacked
from training.lettering import set_line
from training.networks import Detector
from training.scenes import draw_numbered_dial

STEPS = 28_000
HEIGHT, WIDTH, BATCH = 160, 256, 6
# The middle band's share of a line's height. Bands keep apart lines that touch.
BAND = 0.6
# Text that stands out by fewer grey levels, or was recorded fewer pixels high, is taught neither
# as text nor as background.
FAINTEST, LOWEST = 14, 4
# From this many grey levels on, anybody can read it.
CLEAR = 45
DIAL_SHARE = 0.08
# This share of the examples is turned as a whole, by up to this many degrees either way.
TILTED_SHARE, STEEPEST = 0.15, 36
# Setting a line costs more than drawing it, so each is kept for some uses.
KEPT_LINES, NEW_SHARE = 6000, 0.04
SIZES = (*range(7, 25), *range(7, 19), *range(7, 11), *range(24, 40, 2), *range(40, 76, 6))


def network() -> Detector:
    return Detector((16, 32, 48, 64), 17)


def batches(chance: random.Random, backgrounds: Backgrounds) -> Iterator[Batch]:
    lines = _lines(chance)
    while True:
        yield stacked([_example(chance, backgrounds, lines) for _ in range(BATCH)])


def loss(output: Tensor, band: Tensor, weight: Tensor, height: Tensor) -> Tensor:
    logits = functional.pixel_shuffle(output[:, :16], 4)[:, 0]
    errors = functional.binary_cross_entropy_with_logits(logits, band, weight, reduction="none")
    # Nearly all background is easy, so the hardest of it counts again.
    background = (errors * (band == 0)).flatten()
    hardest = background.topk(len(background) // 20).values.mean()
    known = (height > 0).float()
    misses = (output[:, 16] - torch.log(height.clamp(min=1) / 16)).abs() * known
    return 4 * errors.mean() + 0.25 * hardest + 0.5 * misses.sum() / (known.sum() + 1)


def _lines(chance: random.Random) -> Iterator[Pixels]:
    kept: list[Pixels] = []
    while True:
        if len(kept) < KEPT_LINES // 4 or chance.random() < NEW_SHARE:
            language = strings.language(chance)
            text = chance.choice([strings.name, strings.name, strings.sentence])(chance, language)
            size = chance.choice(SIZES)
            if chance.random() < (0.5 if size >= 40 else 0.2):
                language, text = "en", strings.number(chance)
            if (ink := set_line(chance, text, language, size)) is not None:
                kept = [*kept[-KEPT_LINES:], ink]
        else:
            yield chance.choice(kept)


def _example(
    chance: random.Random, backgrounds: Backgrounds, lines: Iterator[Pixels]
) -> tuple[Pixels, Pixels, Floats, Floats, Floats]:
    picture = scenes.backdrop(chance, backgrounds, HEIGHT, WIDTH)
    for _ in range(chance.choice([0, 0, 0, 1, 3])):
        scenes.draw_skyline(chance, picture, backgrounds)
    for _ in range(chance.choice([0, 0, 1, 2, 4])):
        scenes.draw_instrument(chance, picture, backgrounds)
    for _ in range(chance.choice([0, 0, 1, 2])):
        scenes.draw_icon_row(chance, picture, backgrounds)
    if chance.random() < scenes.BRIGHT_SHARE:
        picture = scenes.brightened(chance, picture)
    if chance.random() < DIAL_SHARE:
        draw_numbered_dial(chance, picture)
    scale = chance.choice(scenes.RECORDED_SCALES)
    band, heights = np.zeros((2, HEIGHT, WIDTH), np.float32)
    weight, taken = np.ones((HEIGHT, WIDTH), np.float32), np.zeros((HEIGHT, WIDTH), bool)
    for _ in range(chance.choice([0, 2, 4, 6, 8])):
        style, ink = scenes.Style.chosen(chance), next(lines)
        if chance.random() < scenes.PLAIN_SHARE:
            style = scenes.Style.plain(chance)
            ink = max(ink, chance.choice([ink, next(lines)]), key=len)  # They are often larger.
        x, y = chance.randint(-40, WIDTH - 30), chance.randint(-2, HEIGHT - 6)
        for _ in range(chance.choice([1, 1, 1, 2, 4])):  # A block, such as a chat.
            height, width = ink.shape
            columns = slice(max(x, 0), max(x + width, 0))
            box = np.s_[max(y, 0) : y + height, columns]
            if taken[box].any() or not taken[box].size:
                break
            if width < 4 * height and chance.random() < 0.25:
                beside = x + width + chance.randint(1, height)
                if not taken[box[0], max(beside, 0) : max(beside + height, 0)].any():
                    scenes.draw_icon(chance, picture, backgrounds, beside, y, height)
            taken[box] = True
            contrast = style.draw(chance, picture, ink, x, y)
            if contrast < FAINTEST or scale * height < LOWEST:
                weight[box] = 0
            else:
                apart = np.abs(np.arange(HEIGHT) + 0.5 - y - height / 2)
                band[:, columns] += (BAND * height / 2 + 0.5 - apart).clip(0, 1)[:, None]
                heights[box] = height
                # A small line matters as much as a large one, and a clear short one as a long one.
                shortness = np.clip(7 * height / width, 1, 3) if contrast > CLEAR else 1
                weight[box] = np.clip(20 / height, 1, 2) * shortness
            y += height + chance.choice([0, 1, 2, 4, height // 2])
            ink = _of_height(lines, height)
    if chance.random() < TILTED_SHARE:
        degrees = chance.uniform(-STEEPEST, STEEPEST)
        picture, band, weight = (_turned(one, degrees) for one in (picture, band, weight))
        heights = _turned(heights, degrees, cv2.INTER_NEAREST)
    return (
        *scenes.recorded_smaller(chance, picture, scale),
        cv2.resize(band.clip(0, 1), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
        weight[::2, ::2],
        cv2.dilate(heights * (band > 0.5), np.ones((8, 8), np.uint8))[4::8, 4::8],
    )


def _turned(values: NDArray[Any], degrees: float, how: int = cv2.INTER_LINEAR) -> NDArray[Any]:
    turn = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), degrees, 1)
    return cv2.warpAffine(values, turn, (WIDTH, HEIGHT), flags=how, borderMode=cv2.BORDER_REFLECT)


def _of_height(lines: Iterator[Pixels], height: int) -> Pixels:
    """The nearest of a few."""
    return min((next(lines) for _ in range(4)), key=lambda ink: abs(len(ink) - height))
