"""A dial with numerals. The detector is taught to pass them, as part of the instrument."""

import random

import cv2
import numpy as np

from training.arrays import Pixels
from training.lettering import set_line
from training.scenes import blend, colour


def draw_dial(chance: random.Random, picture: Pixels) -> None:
    middle = np.array([chance.randrange(picture.shape[1]), chance.randrange(len(picture))])
    radius, shade = chance.randint(36, 90), chance.randrange(60)
    face, paint = chance.sample([(shade,) * 3, (255 - shade,) * 3], 2)

    def point(turn: float, share: float) -> tuple[int, int]:
        x, y = middle + share * radius * np.array([np.cos(turn), np.sin(turn)])
        return round(x), round(y)

    cv2.circle(picture, point(0, 0), radius, face, cv2.FILLED, cv2.LINE_AA)
    cv2.circle(picture, point(0, 0), radius, colour(chance), chance.randint(1, 4), cv2.LINE_AA)
    count, step = chance.randint(8, 13), chance.choice([1, 10, 20, 20, 30, 40])
    turns = np.linspace(0.75 * np.pi, 2.25 * np.pi, 2 * count - 1) + chance.uniform(-0.4, 0.4)
    size = round(radius * chance.uniform(0.16, 0.24))
    font, ring = chance.random(), chance.uniform(0.6, 0.7)
    for tick, turn in enumerate(turns):
        ends = point(turn, 0.88 if tick % 2 else 0.83), point(turn, 0.95)
        cv2.line(picture, *ends, paint, 1, cv2.LINE_AA)
    for number, turn in enumerate(turns[::2]):
        if (ink := set_line(random.Random(font), str(number * step), "en", size)) is not None:
            x, y = point(turn, ring)
            blend(picture, x - ink.shape[1] // 2, y - len(ink) // 2, ink / np.float32(255), paint)
    needle = point(0, 0), point(chance.uniform(turns[0], turns[-1]), 0.85)
    needle_paint = chance.choice([paint, colour(chance)])
    cv2.line(picture, *needle, needle_paint, chance.randint(1, 3), cv2.LINE_AA)
