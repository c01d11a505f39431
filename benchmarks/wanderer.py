"""A ViZDoom policy whose moving, strafing and turning vary each by itself, whatever it sees."""

import random

# Each hand's choices, with their odds. It never holds two keys that cancel.
HANDS = (
    {"move_forward": 5, "move_backward": 2, "": 3},
    {"move_left": 1, "move_right": 1, "": 2},
    {"turn_left": 1, "turn_right": 1, "": 2},
    {"speed": 1, "": 1},
    {"attack": 1, "use": 1, "": 8},
)
# Of choosing anew on a tick: a choice lasts 0.4 s on average.
CHANGE_ODDS = 1 / 14

held = [""] * len(HANDS)


def act(seen):
    for hand, odds in enumerate(HANDS):
        if seen.step == 0 or random.random() < CHANGE_ODDS:
            (held[hand],) = random.choices(list(odds), list(odds.values()))
    return [name in held for name in seen.channels]
