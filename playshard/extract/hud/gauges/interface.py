"""The interface of a gauge, built in or the user's own: patches go in, a `Reading` comes out."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from playshard.arrays import Floats
from playshard.schemas.geometry import Box


class Reading(NamedTuple):
    """A gauge's value and confidence on each of a run of frames."""

    value: Floats  # [frames], NaN where the gauge cannot be read
    confidence: Floats  # [frames], 0 to 1

    @classmethod
    def where(cls, legible: np.typing.ArrayLike, value: Floats, confidence: Floats) -> "Reading":
        """Make a reading that is unknown (NaN, confidence 0) wherever `legible` is false."""
        return cls(
            np.where(legible, value, np.nan).astype(np.float32),
            np.where(legible, np.clip(confidence, 0, 1), 0).astype(np.float32),
        )


class Gauge(ABC):
    """The base class of a kind of gauge, which turns the pixels of one box into a value.

    An instance reads one table of a profile, which it gets as `spec`.
    """

    names: tuple[str, ...]  # what a profile writes after `gauge =`

    def __init__(self, spec: Any) -> None:
        self.spec = spec
        self.box: Box = spec.box  # the pixels that it needs, which can be more than the spec's

    @abstractmethod
    def read(self, patches: Floats) -> Reading:
        """Return the gauge's value and confidence on each frame of `patches`.

        `patches` is the box on many frames, `[3, frames, height, width]`. The first axis is luma
        from 0 to 255, then the blue and red differences about 0.
        """


def scaled(share: Floats, ends: tuple[float, float]) -> Floats:
    """Map a share from 0 to 1 linearly onto the range between `ends`."""
    return np.asarray(ends[0] + share * (ends[1] - ends[0]), np.float32)


def peak_offset(before: Floats, peak: Floats, after: Floats) -> Floats:
    """Return a peak's offset from the middle of three neighbouring scores, from -0.5 to 0.5.

    It is the top of the parabola through them.
    """
    return np.asarray((after - before) / np.maximum(2 * (2 * peak - before - after), 1e-6))
