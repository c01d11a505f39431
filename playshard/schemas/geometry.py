"""Sizes, boxes and placements in pixels. The origin is top left, and y grows downwards."""

import re
from math import ceil, floor, isclose
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BeforeValidator

from playshard.schemas.stored import Model

# Twice 8K in each direction. A header that claims more is refused before any memory is taken.
MAX_SIDE = 16384


class Size(NamedTuple):
    """A width and a height in pixels."""

    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"

    def has_shape_of(self, other: "Size") -> bool:
        """Tell whether the two have one aspect ratio, within what rounding a side can do."""
        return isclose(self.width * other.height, other.width * self.height, rel_tol=0.02)


def _parse_size(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not (match := re.fullmatch(r"\s*(\d+)\s*x\s*(\d+)\s*", value.lower())):
        raise ValueError("write the size as in 320x240")
    return Size(int(match[1]), int(match[2]))


def _possible(size: Size) -> Size:
    if not all(2 <= side <= MAX_SIDE for side in size):
        raise ValueError(f"each side must be 2 to {MAX_SIDE} pixels")
    return size


# A field that a person fills in: "320x240" or [320, 240].
WrittenSize = Annotated[Size, BeforeValidator(_parse_size), AfterValidator(_possible)]


class Box(NamedTuple):
    """A rectangle of whole pixels, by its top left corner and its size."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def around(cls, left: float, top: float, right: float, bottom: float) -> "Box":
        """Return the smallest box of whole pixels that covers these edges."""
        x, y = floor(left), floor(top)
        return cls(x, y, ceil(right) - x, ceil(bottom) - y)

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def size(self) -> Size:
        return Size(self.width, self.height)

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        """The box's rows and columns, as slices to index a picture with."""
        return slice(self.y, self.bottom), slice(self.x, self.right)

    def moved(self, right: int, down: int) -> "Box":
        return Box(self.x + right, self.y + down, self.width, self.height)

    def grown(self, margin: int) -> "Box":
        """Return the box with `margin` pixels added on every side."""
        return Box.around(
            self.x - margin, self.y - margin, self.right + margin, self.bottom + margin
        )

    def joined(self, other: "Box") -> "Box":
        """Return the smallest box that holds both boxes."""
        right, bottom = max(self.right, other.right), max(self.bottom, other.bottom)
        return Box.around(min(self.x, other.x), min(self.y, other.y), right, bottom)

    def holds(self, other: "Box") -> bool:
        """Return whether `other` lies wholly within this box."""
        return self.shared_area(other) == other.area

    def has_point(self, x: float, y: float) -> bool:
        return self.x <= x < self.right and self.y <= y < self.bottom

    def shared_area(self, other: "Box") -> int:
        width = min(self.right, other.right) - max(self.x, other.x)
        return max(width, 0) * max(min(self.bottom, other.bottom) - max(self.y, other.y), 0)

    def within(self, size: Size) -> "Box":
        """Return the part of the box that is inside a picture of `size`, which may be empty."""
        left, right = (min(max(x, 0), size.width) for x in (self.x, self.right))
        top, bottom = (min(max(y, 0), size.height) for y in (self.y, self.bottom))
        return Box.around(left, top, right, bottom)


class Placement(Model):
    """Where a profile's picture lies in a video: video pixel = offset + scale * profile pixel."""

    x: float = 0.0
    y: float = 0.0
    scale_x: float = 1.0
    scale_y: float = 1.0

    @classmethod
    def scaling(cls, source: Size, target: Size) -> "Placement":
        """Return the placement that stretches a picture of size `source` to `target`."""
        return cls(scale_x=target.width / source.width, scale_y=target.height / source.height)

    def cover(self, box: Box) -> Box:
        """Map a profile's box to the smallest box of video pixels that covers it."""
        return Box.around(
            self.x + self.scale_x * box.x,
            self.y + self.scale_y * box.y,
            self.x + self.scale_x * box.right,
            self.y + self.scale_y * box.bottom,
        )
