"""A script that plays a shooter roughly as a person does: it aims, flicks, and turns from walls."""

import math
import random
import time

import cv2
import numpy as np
from Xlib import X

from tests.capture.record.stage import Hands

TICK = 0.008
# At OpenArena's default sensitivity.
COUNTS_PER_DEGREE = 1 / 0.11
# Each hand's choices with their odds, and how long one is held at most.
KEYS = (
    ({"w": 7, "s": 1, "": 2}, 1.6),
    ({"a": 1, "d": 1, "": 3}, 0.9),
    ({"space": 1, "": 9}, 0.6),
    ({"Control_L": 1, "": 5}, 1.0),
)
# A near wall's texture is magnified: its finest detail is below this share of the coarser.
BLURRED = 0.38


class Player:
    def __init__(self, hands: Hands, chance: random.Random) -> None:
        self._hands, self._chance = hands, chance
        self._screen = hands.display.screen()
        self._held, self._until = [""] * len(KEYS), [0.0] * len(KEYS)
        self._pitch = 0.0  # in counts below the horizon

    def respawned(self) -> None:
        self._pitch = 0.0

    def roam(self, seconds: float) -> None:
        end, chance = time.monotonic() + seconds, self._chance
        while (left := end - time.monotonic()) > 0:
            on_left, ahead, on_right = self._sharpness()
            side = 1 if on_right > on_left else -1
            gesture = chance.choices(("aim", "rest", "sweep", "flick"), (5, 2, 2, 1))[0]
            if ahead < BLURRED and chance.random() < 0.6:
                self._turn(side * chance.uniform(50, 130), chance.uniform(0.4, 0.9))
            elif gesture == "sweep":
                self._turn(side * chance.uniform(15, 70), chance.uniform(0.5, 1.2))
            elif gesture == "flick":
                self._turn(
                    chance.choice((-1, 1)) * chance.uniform(15, 80), chance.uniform(0.18, 0.4)
                )
            else:
                self._aim(min(chance.uniform(0.3, 1.0), left), 0.8 if gesture == "aim" else 0)
        for hand in range(len(KEYS)):
            self._hold(hand, "")

    def _turn(self, degrees: float, seconds: float) -> None:
        """With a hand's bell of speed, ending near the horizon."""
        goal = np.array([degrees, self._chance.gauss(0, 7)]) * COUNTS_PER_DEGREE - (0, self._pitch)
        start, done, share = time.monotonic(), np.zeros(2), 0.0
        while share < 1:
            share = min((time.monotonic() - start) / seconds, 1)
            step = np.rint(goal * (1 - math.cos(math.pi * share)) / 2 - done)
            done += step
            self._tick(*map(int, step))

    def _aim(self, seconds: float, unrest: float) -> None:
        end, right, down = time.monotonic() + seconds, 0.0, 0.0
        while time.monotonic() < end:
            right = 0.96 * right + self._chance.gauss(0, unrest)
            down = 0.96 * down + self._chance.gauss(0, unrest / 4)
            self._tick(round(right), round(down))

    def _tick(self, right: int, down: int) -> None:
        if right or down:
            self._hands.move(right, down)
            self._pitch += down
        for hand, (odds, longest) in enumerate(KEYS):
            if time.monotonic() > self._until[hand]:
                self._hold(hand, self._chance.choices(list(odds), list(odds.values()))[0])
                self._until[hand] = time.monotonic() + self._chance.uniform(0.15, longest)
        time.sleep(TICK)

    def _hold(self, hand: int, key: str) -> None:
        if key != self._held[hand]:
            for symbol, down in ((self._held[hand], False), (key, True)):
                if symbol:
                    self._hands.key(symbol, down)
            self._held[hand] = key

    def _sharpness(self) -> list[float]:
        """Of the left, middle and right of a strip above the weapon."""
        width, rows = self._screen.width_in_pixels, self._screen.height_in_pixels // 6
        strip = self._screen.root.get_image(0, 2 * rows, width, rows, X.ZPixmap, 0xFFFFFFFF)
        light = np.frombuffer(strip.data, np.uint8).reshape(rows, width, 4)[..., :3].mean(axis=2)
        fine, coarse = (np.abs(light - cv2.blur(light, (side, side))) for side in (3, 11))
        thirds = zip(*(np.array_split(one, 3, axis=1) for one in (fine, coarse)), strict=True)
        return [float(one.mean() / (other.mean() + 0.1)) for one, other in thirds]
