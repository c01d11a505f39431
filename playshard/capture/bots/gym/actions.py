"""Convert the actions of a Gymnasium action space to channel values, and back."""

import re
import zlib
from collections.abc import Iterator, Sequence
from math import frexp
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from playshard.arrays import Floats
from playshard.capture.bots.gym.traits import ActionNames, action_names, name_of, plain_name
from playshard.errors import UsageError, import_extra
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.state import EPISODE_FLAGS, REWARD

spaces = import_extra("gymnasium", "gym").spaces

# A box that reaches this far has no bounds, as ViZDoom's, which ends where float32 does.
UNBOUNDED = float(np.finfo(np.float32).max)
# A channel's name has room for a game's name of this length, and what follows it.
GAME_LETTERS = 32
TAKEN = {"frame", "time", REWARD, *EPISODE_FLAGS}


class ActionChannels:
    """The channels for the actions of a Gymnasium environment, with the conversion both ways.

    The environment's own names are used, and a compound action becomes its buttons. Without names,
    a discrete choice is one button for each option, and a box one channel for each number. Their
    names begin with `game`, which by default is the environment's id. An action space alone, in
    place of the environment, has no names.

    A box beyond -1 to 1 is divided by a power of two, which rounds nothing. An unbounded one is
    stored as it is, in delta channels.
    """

    def __init__(self, env: Any, game: str | None = None) -> None:
        is_space = isinstance(env, spaces.Space)
        self._space = space = env if is_space else env.action_space
        game = game or ("" if is_space else name_of(env))
        names, kinds, scales = zip(*_columns(space, _prefix(game)), strict=True)
        # The row of each option, where a compound action presses several buttons.
        self._rows: Floats | None = None
        if (own := None if is_space else action_names(env)) and _are_usable(own, len(names)):
            names = own.channels
            if own.options:
                kinds = (Kind.BUTTON,) * len(names)
                self._rows = np.array([[n in on for n in names] for on in own.options], np.float32)
        self.channels = tuple(Channel(name=n, kind=k) for n, k in zip(names, kinds, strict=True))
        self._scales = np.array(scales)
        flat = spaces.flatten_space(space)
        self._low, self._high = flat.low, flat.high

    def encode(self, action: Any) -> Floats:
        """Convert an action to one value for each channel. What exceeds a box is clipped."""
        if self._rows is not None:
            return np.array(self._rows[np.asarray(action).item() - self._space.start])
        flat = np.clip(spaces.flatten(self._space, action), self._low, self._high)
        return np.asarray(flat / self._scales, np.float32)

    def decode(self, values: ArrayLike, names: Sequence[str] | None = None) -> Any:
        """Convert one row of a dataset at the recordings' own rate back to an action.

        `names` are the row's columns, for a dataset that has other games' channels too. The row of
        a final observation holds no action, and gives the space's first option or 0.
        """
        row = np.asarray(values, np.float64)
        own = [channel.name for channel in self.channels]
        if names is not None and set(own) <= set(names) and row.shape == (len(names),):
            row = row[[list(names).index(name) for name in own]]
        elif names is not None or row.shape != (len(own),):
            cause = f"it is not a row with the channels {', '.join(own)}"
            remedy = "Give ActionChannels the environment, and decode the dataset's channels too."
            raise UsageError("decode", cause, remedy)
        if self._rows is not None:
            return self._space.start + np.abs(self._rows - row).sum(axis=1).argmin()
        return _unflattened(self._space, row * self._scales)


def _unflattened(space: Any, flat: Any) -> Any:
    """Undo `gymnasium.spaces.flatten`. Of a discrete choice, the option with the most is taken."""
    if isinstance(space, spaces.Discrete):
        return space.start + flat.argmax()
    if isinstance(space, spaces.MultiDiscrete):
        choices = [part.argmax() for part in np.split(flat, np.cumsum(space.nvec)[:-1])]
        return (space.start + np.reshape(choices, space.shape)).astype(space.dtype)
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = list(space.values() if isinstance(space, spaces.Dict) else space)
        pieces = np.split(flat, np.cumsum(list(map(spaces.flatdim, parts)))[:-1])
        actions = tuple(map(_unflattened, parts, pieces))
        return dict(zip(space, actions, strict=True)) if isinstance(space, spaces.Dict) else actions
    return spaces.unflatten(space, flat)


def _prefix(game: str) -> str:
    """Return the start of unnamed channels' names, which no other game shares."""
    name = plain_name(game)
    if len(name) > GAME_LETTERS:
        name = f"{name[: GAME_LETTERS - 9]}_{zlib.crc32(name.encode()):08x}"
    return f"{name}_action".lstrip("_")


def _are_usable(own: ActionNames, columns: int) -> bool:
    """Tell whether the names can be channels' names, and tell every action from the others."""
    names = own.channels
    are_valid = all(re.fullmatch(r"\w{1,64}", name) and name not in TAKEN for name in names)
    distinct = len(set(own.options)) if own.options else len(names)
    return are_valid and len(set(names)) == len(names) and distinct == columns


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
    if (reach := max(-low, high)) >= UNBOUNDED:
        return Kind.DELTA, 1.0
    fraction, exponent = frexp(max(reach, 1.0))
    return Kind.AXIS if low < 0 else Kind.TRIGGER, 2.0 ** (exponent - (fraction == 0.5))
