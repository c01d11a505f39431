"""Policies for ViZDoom: the random one, and the adapter for a user's function.

A policy takes the engine's state, and returns one number for each channel.
"""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from playshard.arrays import Pixels
from playshard.capture.bots.doom.engines import VARIABLES, Action, values_of
from playshard.capture.bots.random_play import held_actions
from playshard.errors import PlayshardError
from playshard.schemas.channels import Channel
from playshard.usercode import FIX_IT, blaming

# Takes a `vizdoom.GameState`.
Policy = Callable[[Any], Action]

# A weapon change takes half a second, so at even odds a bot would hold its gun down for ever.
PRESS_ODDS, WEAPON_CHANGE_ODDS = 0.4, 0.02

# The spread of a random movement, in degrees or map units a tick. It is about what the turning keys
# give.
DELTA_SPREAD = 3.0


@dataclass(frozen=True)
class Observation:
    """What a user's policy is given at each step. It returns one number for each of `channels`."""

    frame: Pixels  # [height, width, 3] RGB
    state: Mapping[str, float]
    channels: tuple[str, ...]
    player: int  # from 0
    step: int  # 0 on an episode's first frame


def random_policy(channels: Sequence[Channel], fps: float, chance: random.Random) -> Policy:
    """Return a policy that holds random buttons and turns, each choice for a random while."""

    def draw(channel: Channel) -> float:
        if channel.kind.is_movement:
            # A view that drifts up or down soon shows only floor. Eighths are exact in float32.
            level = channel.name == "look_up_down_delta"
            return 0.0 if level else round(chance.gauss(0, DELTA_SPREAD) * 8) / 8
        odds = WEAPON_CHANGE_ODDS if channel.name.startswith("select_") else PRESS_ODDS
        return float(chance.random() < odds)

    actions = held_actions(lambda: [draw(channel) for channel in channels], fps, chance)
    return lambda state: next(actions)


class UserPolicy:
    """A policy that calls a user's function with an `Observation`, and checks its answer."""

    def __init__(
        self, name: str, function: Callable[..., Any], channels: Sequence[Channel], player: int
    ) -> None:
        self._subject, self._function, self._player = f"--policy {name}", function, player
        self._names = tuple(channel.name for channel in channels)
        self._buttons = np.array([channel.kind.is_binary for channel in channels])
        self._step = 0

    def __call__(self, state: Any) -> Action:
        values = dict(zip(VARIABLES, values_of(state), strict=True))
        seen = Observation(state.screen_buffer, values, self._names, self._player, self._step)
        self._step += 1
        with blaming(self._subject):
            answer = self._function(seen)
        try:
            # The engine gets what a dataset can hold, so that a replay gives it the same.
            action = np.asarray(answer, np.float32)
        except (TypeError, ValueError, RuntimeError):
            action = np.empty(0, np.float32)
        if action.shape != self._buttons.shape:
            wanted = f"{len(self._names)} numbers ({', '.join(self._names)})"
        elif not np.isfinite(action).all() or not np.isin(action[self._buttons], (0, 1)).all():
            wanted = "finite numbers, with 0 or 1 for each button"
        else:
            return list(action.tolist())
        cause = f"it returned {answer!r:.80}, and an action has the shape of {wanted}"
        raise PlayshardError(self._subject, cause, FIX_IT)
