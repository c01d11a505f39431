"""Counting, while recording, the grabs for which the game had drawn no new picture."""

from collections import Counter

import numpy as np

from playshard.arrays import Pixels
from playshard.schemas.time import MILLISECOND, Nanos
from playshard.timing.repeats import MOVING, SAME, captures_per_picture

# A picture that stands for longer may be a player who stands still. A build asks the controls.
LONGEST: Nanos = 350 * MILLISECOND
SAMPLED_ROWS = 48
# A game that draws fewer frames a second is struggling, which its player should hear.
FLUENT_FPS = 20


class RepeatCounter:
    def __init__(self) -> None:
        self._lengths: Counter[int] = Counter()
        self._before: Pixels = np.empty(0, np.uint8)
        self._since: Nanos | None = None  # when motion led to the present picture
        self._length = 0

    def add(self, time: Nanos, pixels: Pixels) -> None:
        step = max(len(pixels) // SAMPLED_ROWS, 1)
        shade = pixels[..., 1] if pixels.ndim == 3 else pixels
        sample, before = shade[::step, ::step].copy(), self._before
        self._before, self._length = sample, self._length + 1
        change = float(np.mean(sample != before)) if sample.shape == before.shape else 1.0
        if change > SAME:
            if change > MOVING and self._since is not None and time - self._since <= LONGEST:
                self._lengths[self._length] += 1
            self._since, self._length = time if change > MOVING else None, 0

    def lost(self, fps: float) -> int:
        """A game that steadily draws at a half or a third of the rate loses none."""
        lengths = Counter(dict(self._lengths))  # A copy, since another thread counts on.
        usual = captures_per_picture(lengths, fps)
        usual = usual if fps / usual >= FLUENT_FPS else 1
        return max(sum((length - usual) * count for length, count in lengths.items()), 0)
