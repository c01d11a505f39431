from typing import NamedTuple, Protocol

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


class Gauge(Protocol):
    box: Box  # the pixels that it needs, which can be more than the profile's box

    def read(self, patches: Floats) -> Reading:
        """`patches` is that box in YCC, `[3, frames, height, width]`."""
        ...


def scaled(share: Floats, ends: tuple[float, float]) -> Floats:
    """The value that lies a share of the way from one end of a range to the other."""
    return np.asarray(ends[0] + share * (ends[1] - ends[0]), np.float32)


def peak_offset(before: Floats, peak: Floats, after: Floats) -> Floats:
    """Where a parabola through three neighbouring scores has its top, from -0.5 to 0.5."""
    return np.asarray((after - before) / np.maximum(2 * (2 * peak - before - after), 1e-6))
