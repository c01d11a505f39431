"""Find walking routes for the explorer bot.

A map's sectors go in, and routes over a grid come out.
"""

from collections import deque
from collections.abc import Callable, Sequence, Set
from functools import lru_cache
from math import ceil
from typing import Any

import cv2
import numpy as np

from playshard.arrays import Doubles, Indices
from playshard.capture.bots.doom.engines import EngineSettings, running
from playshard.schemas.geometry import Size

Point = tuple[float, float]

# The side of a grid square in map units, which is half a player's width.
SQUARE = 16
# A player's height, and the highest step that it climbs, in map units.
HEIGHT, CLIMB = 56, 24


class Terrain:
    """A map as a grid of squares, each with the height at which a player can stand on it.

    Squares are numbered row by row. A closed door counts as open, and a lift as fixed.
    """

    def __init__(self, sectors: Sequence[Any]) -> None:
        edges = [np.array([(e.x1, e.y1, e.x2, e.y2) for e in s.lines]) for s in sectors]
        corners = np.concatenate([part.reshape(-1, 2) for part in edges])
        # A margin, so that every square of the map has neighbours.
        self._origin = corners.min(axis=0) - 2 * SQUARE
        self._width, rows = (ceil(side / SQUARE) + 3 for side in corners.max(axis=0) - self._origin)
        floor = np.full((rows, self._width), np.inf, np.float32)
        ceiling, walls = np.full_like(floor, np.inf), np.zeros(floor.shape, np.uint8)
        doors = np.zeros(floor.shape, np.int32)
        for number, (sector, outline) in enumerate(zip(sectors, edges, strict=True), 1):
            lines = (outline.reshape(-1, 2, 2) - self._origin) / SQUARE
            inside = _inside(lines)
            floor[inside] = sector.floor_height
            if sector.ceiling_height > sector.floor_height:
                ceiling[inside] = sector.ceiling_height
            else:
                doors[inside] = number
            solid = lines[np.array([edge.is_blocking for edge in sector.lines], bool)]
            cv2.polylines(walls, list(np.rint(solid).astype(np.int32)), False, 1)
        # A player stands on the highest floor under any part of it.
        body = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
        stand = np.asarray(cv2.dilate(floor, body))
        stand[(cv2.dilate(walls, body) > 0) | (cv2.erode(ceiling, body) < stand + HEIGHT)] = np.inf
        self._stand: list[float] = stand.ravel().tolist()
        self._doors = doors.ravel()

    def square(self, place: Point) -> int:
        """Return the number of the square that holds a point, given in map units."""
        column, row = (round((place[axis] - self._origin[axis]) / SQUARE) for axis in (0, 1))
        return int(min(max(row * self._width + column, 0), len(self._stand) - 1))

    def centre(self, square: int) -> Point:
        row, column = divmod(square, self._width)
        return float(self._origin[0] + column * SQUARE), float(self._origin[1] + row * SQUARE)

    def obstacle(self, squares: Sequence[int]) -> set[int]:
        """Return the squares to avoid after a walk over `squares` got stuck.

        They are a whole door if the walk crosses one, or else its first two squares and their
        neighbours.
        """
        if door := self._doors[list(squares)].max():
            return set(np.flatnonzero(self._doors == door).tolist())
        return {square + step for square in squares[:2] for step in (0, *self._steps)}

    def route(
        self, place: Point, height: float, wanted: Callable[[int], bool], avoid: Set[int]
    ) -> list[int]:
        """Return the squares of the shortest walk from `place` to a `wanted` square.

        The list is empty if there is no such walk. `height` is that of the floor under the player,
        in map units.
        """
        start, stand, steps = self.square(place), self._stand, self._steps
        # A player can be closer to a wall than any open square is.
        near = [start + a + b for a in (0, *steps) for b in (0, *steps)]
        near = [s for s in near if 0 <= s < len(stand) and stand[s] <= height + CLIMB]
        near.sort(key=lambda s: sum(abs(a - b) for a, b in zip(self.centre(s), place, strict=True)))
        came_from: dict[int, int] = {square: -1 for square in near if square not in avoid}
        queue = deque(came_from)
        while queue:
            if wanted(here := queue.popleft()):
                walk = []
                while here >= 0:
                    walk.append(here)
                    here = came_from[here]
                return walk[::-1]
            reach = stand[here] + CLIMB
            for step in steps:
                there = here + step
                if stand[there] <= reach and there not in came_from and there not in avoid:
                    came_from[there] = here
                    queue.append(there)
        return []

    @property
    def _steps(self) -> tuple[int, ...]:
        return (1, -1, self._width, -self._width)


@lru_cache(maxsize=4)
def map_terrain(config: str, level: str) -> Terrain:
    """Return the terrain of one map of a scenario.

    It starts an engine just for this, because an engine that lists the sectors does so on every
    tick.
    """
    with running(EngineSettings(config, level, Size(160, 120), 1, 1, 0), sectors=True) as game:
        states = game.states()
        assert states, "a scenario's first frame comes before its end"
        return Terrain(states[0].sectors)


def _inside(lines: Doubles) -> tuple[Indices, Indices]:
    """Return the rows and columns of the squares that a sector's `[n, 2, 2]` lines enclose."""
    if not len(lines):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    (left, top), (right, bottom) = lines.min(axis=(0, 1)).astype(int), lines.max(axis=(0, 1))
    # A little off the grid, on which most corners lie.
    y, x = np.arange(top, bottom)[:, None] + 0.01, np.arange(left, right) + 0.01
    inside = np.zeros((len(y), len(x)), bool)
    for (x1, y1), (x2, y2) in lines[lines[:, 0, 1] != lines[:, 1, 1]]:
        inside ^= ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) * (x2 - x1) / (y2 - y1))
    rows, columns = np.nonzero(inside)
    return rows + top, columns + left
