"""What every gauge provides."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from playshard.arrays import Floats
from playshard.schemas.geometry import Box


class Reading(NamedTuple):
    value: Floats  # [frames], NaN where the gauge cannot be read
    confidence: Floats  # [frames], 0 to 1

    @classmethod
    def where(cls, legible: np.typing.ArrayLike, value: Floats, confidence: Floats) -> "Reading":
        return cls(
            np.where(legible, value, np.nan).astype(np.float32),
            np.where(legible, np.clip(confidence, 0, 1), 0).astype(np.float32),
        )


class Gauge(ABC):
    """One kind of gauge. An instance reads one table of a profile, which it gets as `spec`."""

    names: tuple[str, ...]  # what a profile writes after `gauge =`

    def __init__(self, spec: Any) -> None:
        self.spec = spec
        self.box: Box = spec.box  # the pixels that it needs, which can be more than the spec's

    @abstractmethod
    def read(self, patches: Floats) -> Reading:
        """`patches` is the box on many frames, `[3, frames, height, width]`.

        The first axis is luma from 0 to 255, then the blue and red differences about 0.
        """


def scaled(share: Floats, ends: tuple[float, float]) -> Floats:
    """The value that lies a share of the way from one end of a range to the other."""
    return np.asarray(ends[0] + share * (ends[1] - ends[0]), np.float32)


def peak_offset(before: Floats, peak: Floats, after: Floats) -> Floats:
    """Where a parabola through three neighbouring scores has its top, from -0.5 to 0.5."""
    return np.asarray((after - before) / np.maximum(2 * (2 * peak - before - after), 1e-6))
