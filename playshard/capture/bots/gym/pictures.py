"""Where an environment's frames come from, and what a recording says of it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from playshard.arrays import Pixels
from playshard.capture.bots.episode_writer import EpisodeLayout
from playshard.capture.bots.gym.actions import ActionChannels
from playshard.errors import UsageError
from playshard.schemas.time import DEFAULT_FPS


def name_of(env: Any) -> str:
    return str(env.spec.id if env.spec else type(env.unwrapped).__name__)


def layout_of(env: Any, actions: ActionChannels, fps: float | None = None) -> EpisodeLayout:
    rate = float(fps or env.metadata.get("render_fps") or DEFAULT_FPS)
    return EpisodeLayout(name_of(env), None, rate, actions.channels, ("reward",))


def frames_of(env: Any, observation: Any) -> Any:
    """What the environment draws, or else what the agent sees. One for each of a vector's."""
    if env.render_mode == "rgb_array":
        return env.render()
    return observation.get("screen") if isinstance(observation, Mapping) else observation


def as_rgb(frame: Any, name: str) -> Pixels:
    """A copy, because environments draw the next frame over the last."""
    pixels = np.asarray(frame)
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,)):
        cause = "it gives no picture (uint8, height by width, grey or RGB)"
        raise UsageError(name, cause, 'Make it with render_mode="rgb_array".')
    return np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3)).copy()
