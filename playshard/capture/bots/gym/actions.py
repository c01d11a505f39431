"""Convert the actions of a Gymnasium action space to channel values, and back."""

import re
from collections.abc import Iterator
from math import frexp, isfinite
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from playshard.arrays import Floats
from playshard.errors import UsageError, import_extra
from playshard.schemas.channels import Channel, Kind

spaces = import_extra("gymnasium", "gym").spaces


class ActionChannels:
    """The channels for a Gymnasium action space, with the conversion in both directions.

    A discrete choice is one button for each option, and a box one channel for each number. A box
    beyond -1 to 1 is divided by a power of two, which rounds nothing. An unbounded one is stored as
    it is, in delta channels.
    """

    def __init__(self, space: Any) -> None:
        self._space = space
        names, kinds, scales = zip(*_columns(space, "action"), strict=True)
        self.channels = tuple(Channel(name=n, kind=k) for n, k in zip(names, kinds, strict=True))
        self._scales = np.array(scales)
        flat = spaces.flatten_space(space)
        self._low, self._high = flat.low, flat.high

    def encode(self, action: Any) -> Floats:
        """Convert an action to one value for each channel. What exceeds a box is clipped."""
        flat = np.clip(spaces.flatten(self._space, action), self._low, self._high)
        return np.asarray(flat / self._scales, np.float32)

    def decode(self, values: ArrayLike) -> Any:
        """Convert one value for each channel back to an action of the space.

        The values are one row of a dataset that was built at the recordings' own rate.
        """
        return spaces.unflatten(self._space, np.asarray(values, np.float64) * self._scales)


def _columns(space: Any, name: str) -> Iterator[tuple[str, Kind, float]]:
    """Yield each channel's name, kind and divisor, in the order of `gymnasium.spaces.flatten`."""
    if isinstance(space, spaces.Discrete | spaces.MultiBinary):
        yield from ((f"{name}_{i}", Kind.BUTTON, 1.0) for i in range(spaces.flatdim(space)))
    elif isinstance(space, spaces.MultiDiscrete):
        for index, options in enumerate(space.nvec.flat):
            yield from _columns(spaces.Discrete(options), f"{name}_{index}")
    elif isinstance(space, spaces.Box):
        for index, (low, high) in enumerate(zip(space.low.flat, space.high.flat, strict=True)):
            yield f"{name}_{index}", *_kind_and_scale(float(low), float(high))
    elif isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, part in parts:
            yield from _columns(part, name + re.sub(r"\W", "_", f"_{key}"))
    else:
        remedy = "Use Discrete, MultiDiscrete, MultiBinary or Box, alone or in a Dict or Tuple."
        raise UsageError(f"action space {space}", "it has no fixed channels", remedy)


def _kind_and_scale(low: float, high: float) -> tuple[Kind, float]:
    """Return the kind for a number with these bounds, and the power of two to divide it by."""
    if not isfinite(reach := max(-low, high)):
        return Kind.DELTA, 1.0
    fraction, exponent = frexp(max(reach, 1.0))
    return Kind.AXIS if low < 0 else Kind.TRIGGER, 2.0 ** (exponent - (fraction == 0.5))
