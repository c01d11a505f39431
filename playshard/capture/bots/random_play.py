"""Hold random actions for a while, since a new action on every frame only trembles on the spot."""

import itertools
import random
from collections.abc import Callable, Iterator
from typing import TypeVar

Action = TypeVar("Action")

# About as long as people hold a key.
MEAN_HOLD_SECONDS = 0.3


def held_actions(draw: Callable[[], Action], fps: float, chance: random.Random) -> Iterator[Action]:
    """Yield an action for each frame without end, repeating each drawn one for a random while."""
    while True:
        frames = 1 + int(chance.expovariate(1 / MEAN_HOLD_SECONDS) * fps)
        yield from itertools.repeat(draw(), frames)
