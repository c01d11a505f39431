"""Get an environment's frames as RGB arrays, and the name, rate and channels for its recordings."""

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
    """Return the name, rate and channels with which an environment's episodes are recorded."""
    rate = float(fps or env.metadata.get("render_fps") or DEFAULT_FPS)
    return EpisodeLayout(name_of(env), None, rate, actions.channels, ("reward",))


def frames_of(env: Any, observation: Any) -> Any:
    """Return the picture that the environment renders, or else the one in its observation.

    A vector environment gives one for each of its members.
    """
    if env.render_mode == "rgb_array":
        return env.render()
    return observation.get("screen") if isinstance(observation, Mapping) else observation


def as_rgb(frame: Any, name: str) -> Pixels:
    """Return a copy of a grey or RGB frame as uint8 `[height, width, 3]`.

    Anything else raises. It is copied because environments draw the next frame over the last.
    """
    pixels = np.asarray(frame)
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,)):
        cause = "it gives no picture (uint8, height by width, grey or RGB)"
        raise UsageError(name, cause, 'Make it with render_mode="rgb_array".')
    return np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3)).copy()
