"""The explorer policy for ViZDoom. The engine's state goes in, and the buttons to hold come out."""

import random
from collections.abc import Sequence
from math import atan2, cos, degrees, dist, radians, sin
from typing import Any

from playshard.capture.bots.doom.engines import VARIABLES, Action, values_of
from playshard.capture.bots.doom.terrain import Point, Terrain
from playshard.schemas.channels import Channel

HEALTH, AMMO, X, Y, Z, ANGLE = map(
    list(VARIABLES).index, ("health", "ammo", "position_x", "position_y", "position_z", "angle")
)

# The map is divided into blocks this many map units wide. A block that was entered counts as seen.
BLOCK = 160
# Enemies beyond this many map units are ignored, since a pistol mostly misses them.
RANGE = 600
# Nearer than this an enemy is worth standing still for, to aim.
CLOSE = 300
# The bot aims this many squares ahead on its route. Further cuts corners, and nearer zigzags.
LOOK_AHEAD = 4

# After this many ticks without progress, the bot tries to open a door.
KNOCK_AFTER = 5
# After this many it takes another route. A door needs about 30 to let it through.
DOOR_PATIENCE = 45
# An enemy that is not dead after this many ticks is behind bars, and is ignored for as long.
LONGEST_FIGHT = 105
# Ticks of turning to find who hit us from behind: nearly a full circle.
LOOK_ROUND = 40
# Degrees that the turning keys give in a tick, at a walk.
TURN_RATE = 3.5
# Ticks over which a player's speed carries it on after the keys change.
MOMENTUM = 2


class Explorer:
    """A bot that walks to the nearest place where it has not been, opens doors and fights."""

    def __init__(
        self, terrain: Terrain, channels: Sequence[Channel], repeat: int, chance: random.Random
    ) -> None:
        self._terrain, self._repeat, self._chance = terrain, repeat, chance
        self._names = [channel.name for channel in channels]
        # Where a scenario forbids turning, stepping aside is the way to aim.
        self._turn = "turn" if "turn_left" in self._names else "move"
        self._seen: set[tuple[int, int]] = set()
        self._avoid: set[int] = set()
        self._route: list[int] = []
        self._before: Point | None = None
        self._stalled = self._fought = self._searching = 0
        self._health = 0.0
        self._shift = (chance.uniform(0, BLOCK), chance.uniform(0, BLOCK))

    def __call__(self, state: Any) -> Action:
        """Return 0 or 1 for each channel: fight an enemy, look for an attacker, or walk on."""
        values = values_of(state)
        place, angle = (values[X], values[Y]), values[ANGLE]
        self._seen.add(self._block(place))
        goal = self._goal(place, values[Z])
        before, self._before = self._before or place, place
        ahead = MOMENTUM / self._repeat
        x, y = (now + (now - then) * ahead for now, then in zip(place, before, strict=True))
        keys = self._walk(_bearing((x, y), goal, angle))

        enemy = self._enemy(state, place) if values[AMMO] else None
        hurt, self._health = values[HEALTH] < self._health, values[HEALTH]
        self._searching = 0 if enemy else LOOK_ROUND if hurt else self._searching - self._repeat
        self._fought = max(self._fought + self._repeat * (1 if enemy else -1), 0)
        if enemy and self._fought % (2 * LONGEST_FIGHT) < LONGEST_FIGHT:
            if dist(place, enemy) < CLOSE or self._turn == "move":
                keys, self._stalled = set(), 0
            keys |= self._shoot(_bearing(place, enemy, angle))
        elif self._searching > 0:
            keys |= {"speed", "turn_left"}
        else:
            keys |= {"speed"} | self._steer(_bearing(place, goal, angle), TURN_RATE * 4)
            # Held down it works once, and pressed again too soon it closes the door.
            if self._stalled in range(KNOCK_AFTER, KNOCK_AFTER + self._repeat):
                keys.add("use")
        return [float(name in keys) for name in self._names]

    def _shoot(self, bearing: float) -> set[str]:
        """Return the buttons that aim `bearing` degrees to the left, and fire once on target."""
        keys = self._steer(bearing, TURN_RATE * self._repeat / 2)
        if abs(bearing) < TURN_RATE + self._repeat:
            keys.add("attack")
        elif abs(bearing) > 4 * TURN_RATE * self._repeat:
            keys.add("speed")  # It doubles the rate of turning too.
        return keys

    def _goal(self, place: Point, height: float) -> Point:
        """Return the point to walk towards, after a new route if the last is done or blocked."""
        terrain, route = self._terrain, self._route
        away = [dist(place, terrain.centre(square)) for square in route[: 4 * LOOK_AHEAD]]
        passed = away.index(min(away)) if away else 0
        del route[:passed]
        self._stalled = 0 if passed else self._stalled + self._repeat
        if route and self._stalled > DOOR_PATIENCE:
            self._avoid |= terrain.obstacle(route[1 : 2 * LOOK_AHEAD] or route)
            route.clear()
        if len(route) < 2 or min(away) > BLOCK / 2 or not self._is_new(route[-1]):
            self._route = route = terrain.route(
                place,
                height,
                # The goal must be a block's width away: a shorter route would be walked, not run.
                lambda square: self._is_new(square) and dist(place, terrain.centre(square)) > BLOCK,
                self._avoid,
            )
            self._stalled = 0
        if not route:
            # All is seen, or seemed shut. The second time round, things may have changed.
            self._seen.clear()
            self._avoid.clear()
            self._shift = (self._chance.uniform(0, BLOCK), self._chance.uniform(0, BLOCK))
            return place[0] + self._chance.gauss(0, BLOCK), place[1] + self._chance.gauss(0, BLOCK)
        return terrain.centre(route[min(LOOK_AHEAD, len(route) - 1)])

    def _is_new(self, square: int) -> bool:
        return self._block(self._terrain.centre(square)) not in self._seen

    def _block(self, place: Point) -> tuple[int, int]:
        # The seed shifts the blocks, so that each episode takes another way.
        return int((place[0] + self._shift[0]) // BLOCK), int((place[1] + self._shift[1]) // BLOCK)

    def _enemy(self, state: Any, place: Point) -> Point | None:
        """Return where the nearest living enemy in view and in range stands, or None."""
        places = [
            (label.object_position_x, label.object_position_y)
            for label in state.labels
            if label.object_category in ("Monster", "Player")
            and label.height > label.width / 2  # Corpses lie flat.
        ]
        near = [other for other in places if 0 < dist(place, other) < RANGE]
        return min(near, key=lambda other: dist(place, other), default=None)

    def _walk(self, bearing: float) -> set[str]:
        """Return the buttons that move most nearly `bearing` degrees to the left of the view."""
        forward, left = cos(radians(bearing)), sin(radians(bearing))
        shares = {"forward": forward, "backward": -forward, "left": left, "right": -left}
        return {f"move_{way}" for way, share in shares.items() if share > sin(radians(22.5))}

    def _steer(self, bearing: float, tolerance: float) -> set[str]:
        """Return the button that turns towards `bearing`, or none within `tolerance` degrees."""
        if abs(bearing) <= tolerance:
            return set()
        return {f"{self._turn}_{'left' if bearing > 0 else 'right'}"}


def _bearing(place: Point, target: Point, angle: float) -> float:
    """Return how many degrees to the left `target` is for a player at `place` facing `angle`."""
    return (degrees(atan2(target[1] - place[1], target[0] - place[0])) - angle + 180) % 360 - 180
