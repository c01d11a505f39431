"""A bot that heads for where it has not been, opens doors and shoots what it sees.

It knows only what the player could: the depth of the view, the things in it and its own position.
"""

import random
from collections import Counter
from collections.abc import Sequence
from math import atan, cos, degrees, dist, radians, sin
from typing import Any

from playshard.capture.bots.doom.engines import VARIABLES, Action
from playshard.schemas.channels import Channel

Point = tuple[float, float]

X, Y, ANGLE, AMMO = map(list(VARIABLES).index, ("position_x", "position_y", "angle", "ammo"))

# Map units. A player is 32 wide and a corridor 64 to 128.
CELL = 64
# One level of the depth buffer.
DEPTH_UNIT = 7.0
# A wall nearer than this is in the way.
ARMS_LENGTH = 56
# Looking further ahead than this finds places that are seen but cannot be reached.
SIGHT = 448
# Further away, a pistol mostly misses.
RANGE = 700

# Where depth is sampled, from the left edge of the view (1) to its right edge (-1).
RAYS = (0.95, 0.7, 0.45, 0.22, 0.0, -0.22, -0.45, -0.7, -0.95)
# Just below the horizon, so that a low wall counts and the floor does not.
EYE_LINE = 0.46

# Ticks. A door takes about 30 to open far enough, and the first 10 to be seen moving.
CHOOSE_EVERY, STUCK_AFTER, LONGEST_FIGHT = 6, 14, 140
# Degrees that the turning keys give in a tick, at a walk.
TURN_RATE = 3.5


class Explorer:
    def __init__(self, channels: Sequence[Channel], repeat: int, chance: random.Random) -> None:
        self._names = [channel.name for channel in channels]
        self._repeat, self._chance = repeat, chance
        # Where a scenario forbids turning, stepping aside is the way to aim.
        self._turn = "turn" if "turn_left" in self._names else "move"
        self._visits: Counter[tuple[int, int]] = Counter()
        self._tick = self._choose_at = self._fought = 0
        self._heading = 0.0
        self._anchor: tuple[int, Point] = (0, (0.0, 0.0))

    def __call__(self, state: Any) -> Action:
        values = state.game_variables.tolist()
        place, angle = (values[X], values[Y]), values[ANGLE]
        self._tick += self._repeat
        self._visits[_cell(place)] += self._repeat
        bearing = self._enemy(state, place) if values[AMMO] else None
        self._fought = max(self._fought + (-1 if bearing is None else 1) * self._repeat, 0)
        # One that will not die is behind bars; walking on for a while gets past it.
        if bearing is not None and self._fought % (2 * LONGEST_FIGHT) < LONGEST_FIGHT:
            self._anchor = (self._tick, place)
            keys = self._fight(bearing)
        else:
            keys = self._roam(state, place, angle)
        return [float(name in keys) for name in self._names]

    def _enemy(self, state: Any, place: Point) -> float | None:
        """Degrees to the left at which the nearest living enemy is seen."""
        half = state.screen_buffer.shape[1] / 2
        seen = [
            (away, degrees(atan(1 - (label.x + label.width / 2) / half)))
            for label in state.labels
            if label.object_category in ("Monster", "Player")
            and label.height > label.width / 2  # Corpses lie flat.
            and 0
            < (away := dist(place, (label.object_position_x, label.object_position_y)))
            < RANGE
        ]
        return min(seen)[1] if seen else None

    def _fight(self, bearing: float) -> set[str]:
        keys = self._steer(bearing, TURN_RATE * self._repeat / 2)
        if abs(bearing) < 2 * TURN_RATE + self._repeat:
            keys.add("attack")
        return keys

    def _roam(self, state: Any, place: Point, angle: float) -> set[str]:
        since, anchor = self._anchor
        if dist(place, anchor) > CELL / 4:
            self._anchor = (self._tick, place)
        elif self._tick - since > STUCK_AFTER and self._tick >= self._choose_at:
            # What stops us may be invisible, like a ledge, so what lies beyond it loses its appeal.
            for reach in range(CELL, SIGHT, CELL):
                self._visits[_cell(_ahead(place, angle, reach))] += STUCK_AFTER
            turn = self._chance.choice((-1, 1)) * self._chance.uniform(50, 150)
            self._heading = angle + turn
            self._choose_at = self._tick + round(abs(turn) / (2 * TURN_RATE)) + CHOOSE_EVERY
            self._anchor = (self._choose_at, place)
        if self._tick >= self._choose_at:
            self._heading = self._best_heading(state.depth_buffer, place, angle)
            self._choose_at = self._tick + CHOOSE_EVERY
        error = (self._heading - angle + 180) % 360 - 180
        keys = self._steer(error, TURN_RATE * self._repeat) | {"speed"}
        if abs(error) < 50:
            keys.add("move_forward")
        # Held down it works once, and pressed again too soon it closes the door.
        if self._tick - self._anchor[0] in range(4, 4 + self._repeat):
            keys.add("use")
        return keys

    def _best_heading(self, depth: Any, place: Point, angle: float) -> float:
        row = depth[int(len(depth) * EYE_LINE)]

        def appeal(ray: float) -> tuple[float, float]:
            heading = angle + degrees(atan(ray))
            free = min(int(row[int((1 - ray) / 2 * len(row))]) * DEPTH_UNIT, SIGHT)
            cells = (_cell(_ahead(place, heading, r)) for r in range(ARMS_LENGTH, int(free), CELL))
            novelty = sum(1 / (1 + self._visits[cell]) + 0.02 for cell in cells)
            # Straight on wins a tie, which also walks us up to a closed door.
            return novelty * self._chance.uniform(0.8, 1.2) - 0.01 * abs(ray), heading

        return max(map(appeal, RAYS))[1]

    def _steer(self, error: float, tolerance: float) -> set[str]:
        if abs(error) <= tolerance:
            return set()
        return {f"{self._turn}_{'left' if error > 0 else 'right'}"}


def _cell(place: Point) -> tuple[int, int]:
    return int(place[0] // CELL), int(place[1] // CELL)


def _ahead(place: Point, heading: float, reach: float) -> Point:
    return place[0] + reach * cos(radians(heading)), place[1] + reach * sin(radians(heading))
