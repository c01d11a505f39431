"""The tilted rectangle around a line of text."""

from collections.abc import Iterable
from itertools import pairwise
from math import atan2, ceil, cos, hypot, sin
from typing import NamedTuple

import numpy as np

from playshard.arrays import Doubles, Floats
from playshard.schemas.geometry import Box

# A line whose ends differ in height by less than this share of its own height counts as level.
LEVEL = 0.25
# In line heights: a narrow letter's width, and how far a covered line may stick out above or below.
LETTER, OVERHANG = 0.5, 0.2
# From one search to the next, a name tag grows or shrinks by less than this share.
GROWTH = 0.2


class Outline(NamedTuple):
    """A rectangle by its middle, its size and its angle, in radians clockwise from level."""

    x: float
    y: float
    width: float
    height: float
    angle: float = 0.0

    @classmethod
    def of_corners(cls, corners: Floats | Doubles) -> "Outline":
        """Return the outline of four corners, which run clockwise from the top left."""
        one, two, three, four = corners
        (right, down), across = (two - one + three - four) / 2, (four - one + three - two) / 2
        x, y = corners.mean(axis=0).tolist()
        return cls(x, y, hypot(right, down), hypot(*across), atan2(down, right)).levelled()

    @property
    def aspect(self) -> float:
        return self.width / self.height

    @property
    def box(self) -> Box:
        """The smallest upright box that holds the outline."""
        along, across = abs(cos(self.angle)), abs(sin(self.angle))
        right = (self.width * along + self.height * across) / 2
        down = (self.width * across + self.height * along) / 2
        return Box.around(self.x - right, self.y - down, self.x + right, self.y + down)

    def levelled(self) -> "Outline":
        """Return a level outline in place of one that is nearly so, or too short to tell."""
        rise = self.width * abs(sin(self.angle))
        if rise > LEVEL * self.height:
            return self
        return Outline(self.x, self.y, self.width, self.height + rise / 2)

    def grown(self, along: float, across: float) -> "Outline":
        """Return the outline with these margins at both ends, and above and below."""
        return self._replace(width=self.width + 2 * along, height=self.height + 2 * across)

    def scaled(self, factor: float) -> "Outline":
        x, y, width, height, angle = self
        return Outline(factor * x, factor * y, factor * width, factor * height, angle)

    def part(self, start: float, stop: float) -> "Outline":
        """Return the part between two distances from the left end."""
        x, y = self.point((start + stop - self.width) / 2, 0)
        return Outline(x, y, stop - start, self.height, self.angle)

    def point(self, along: float, across: float) -> tuple[float, float]:
        """Return the point that lies this far along and below the outline's middle."""
        right, down = cos(self.angle), sin(self.angle)
        return self.x + along * right - across * down, self.y + along * down + across * right

    def offset_of(self, other: "Outline") -> tuple[float, float]:
        """Return how far along and below this outline's middle the other's middle lies."""
        right, down, x, y = cos(self.angle), sin(self.angle), other.x - self.x, other.y - self.y
        return x * right + y * down, y * right - x * down

    def span_of(self, other: "Outline") -> tuple[float, float] | None:
        """Return from where to where another line lies in this one's row, or None if it does not.

        Distances are from the left end. A line of a very different size is not in the row.
        """
        along, across = self.offset_of(other)
        low, high = sorted((self.height, other.height))
        apart = abs(sin(self.angle - other.angle)) * min(self.width, other.width) / 2
        if abs(across) + apart > 0.45 * high or high > 2 * low:
            return None
        start = along + (self.width - other.width) / 2
        return (start, start + other.width) if -other.width < start < self.width else None

    def gaps_between(self, others: Iterable["Outline"]) -> list["Outline"]:
        """Return the parts of this line, wider than a letter, that none of the others covers."""
        gaps, reached = [], 0.0
        spans = [span for one in others if (span := self.span_of(one)) and self._fits_in(one)]
        if not spans:
            return [self]
        for start, stop in [*sorted(spans), (self.width, self.width)]:
            if start - reached > LETTER * self.height:
                gaps.append(self.part(reached, start))
            reached = max(reached, stop)
        return gaps

    def is_like(self, other: "Outline") -> bool:
        """Tell whether another outline could be of the same line, if that has grown a little."""
        along, _ = self.offset_of(other)
        is_as_wide = abs(other.width / self.width - 1) < GROWTH and self.span_of(other) is not None
        return is_as_wide and abs(along) < LETTER * self.height

    def heightened(self, other: "Outline") -> "Outline":
        """Return the outline, made higher as far as needed to cover another line of its row."""
        _, across = self.offset_of(other)
        needed = 2 * abs(across) + (1 - OVERHANG) * other.height
        return self._replace(height=max(self.height, needed))

    def _fits_in(self, other: "Outline") -> bool:
        _, across = other.offset_of(self)
        return abs(across) + (self.height - other.height) / 2 <= OVERHANG * self.height

    def boxes(self) -> list[Box]:
        """Return upright boxes that cover the outline closely: a stair of them, if it is tilted."""
        steps = ceil(3 * self.width * abs(sin(self.angle)) / self.height) if self.angle else 1
        ends = np.linspace(0, self.width, steps + 1).tolist()
        return [self.part(start, stop).box for start, stop in pairwise(ends)]
