"""Choose what is recorded of an environment, and read its state values from `reward` and `info`."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite, nan
from typing import Any, SupportsFloat

from pydantic import TypeAdapter, ValidationError

from playshard.capture.bots.episode_writer import EpisodeLayout
from playshard.capture.bots.gym.actions import ActionChannels
from playshard.capture.bots.gym.traits import name_of, steps_per_second
from playshard.errors import UsageError
from playshard.schemas.channels import Name
from playshard.schemas.recipe import MAX_FPS, MIN_FPS
from playshard.schemas.state import EPISODE_FLAGS, REWARD, GivenState, StateKind, parse_state


@dataclass(frozen=True)
class InfoState:
    """The entries of an environment's `info` that are stored as state values, before `reward`."""

    kinds: Mapping[str, StateKind]

    @classmethod
    def of(cls, given: GivenState) -> "InfoState":
        kinds = parse_state(given)
        for name in kinds:
            try:
                TypeAdapter(Name).validate_python(name)
            except ValidationError:
                remedy = "Name an entry whose key has only letters, digits and _."
                raise UsageError(
                    f"info {name!r}", "no state value can have this name", remedy
                ) from None
            if name in (REWARD, *EPISODE_FLAGS):
                raise UsageError(f"info {name}", "it is always stored", "Leave it out.")
        return cls(kinds)

    def values(
        self, seen: Mapping[str, Any], earned: Mapping[str, Any], reward: SupportsFloat
    ) -> list[float]:
        """Return a frame's state values.

        `seen` is the `info` that came with the frame, and `earned` the one that its action brought.
        An amount is taken from the latter, like the reward.
        """
        own = [
            _number(earned if kind is StateKind.AMOUNT else seen, name, kind)
            for name, kind in self.kinds.items()
        ]
        return [*own, float(reward)]


def _number(info: Mapping[str, Any], name: str, kind: StateKind) -> float:
    """Return an entry of `info`. One that is missing is an unknown level, and otherwise 0."""
    if info.get(name) is None:
        return nan if kind is StateKind.LEVEL else 0.0
    try:
        value = float(info[name])
    except (TypeError, ValueError):
        cause = f"it is a {type(info[name]).__name__}, and no single number"
        raise UsageError(f"info {name}", cause, "Leave it out.") from None
    return float(value != 0) if kind is StateKind.FLAG else value if isfinite(value) else nan


def layout_of(
    env: Any, actions: ActionChannels, info: InfoState, fps: float | None = None
) -> EpisodeLayout:
    """Return the name, rate, channels and state with which an environment is recorded."""
    rate = steps_per_second(env) if fps is None else float(fps)
    if not MIN_FPS <= rate <= MAX_FPS:
        cause = f"a recording cannot have {rate:g} steps a second"
        raise UsageError(name_of(env), cause, f"Give an fps from {MIN_FPS} to {MAX_FPS}.")
    if taken := [channel.name for channel in actions.channels if channel.name in info.kinds]:
        raise UsageError(f"info {taken[0]}", "a channel has this name", "Leave it out.")
    state = {**info.kinds, REWARD: StateKind.AMOUNT}
    return EpisodeLayout(name_of(env), None, rate, actions.channels, state)
