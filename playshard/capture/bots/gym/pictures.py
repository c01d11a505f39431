"""Get an environment's frames as RGB arrays."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from playshard.arrays import Pixels
from playshard.capture.bots.doom.final_screen import SharedScreen
from playshard.capture.bots.gym.traits import is_plain_atari
from playshard.errors import UsageError

ATARI_SCREEN = (210, 160, 3)

_DOOM_SCREENS: WeakKeyDictionary[Any, SharedScreen | None] = WeakKeyDictionary()


def frames_of(env: Any, observation: Any) -> Any:
    """Return the picture that the environment renders, or else the one in its observation.

    A vector environment gives one for each of its members.
    """
    if env.render_mode == "rgb_array":
        picture = env.render()
    else:
        picture = observation.get("screen") if isinstance(observation, Mapping) else observation
    is_doom = type(env.unwrapped).__module__.startswith("vizdoom")
    return _doom_picture(env.unwrapped, np.asarray(picture)) if is_doom else picture


def observes_its_picture(env: Any) -> bool:
    """Tell whether an environment's observations are just what it would render."""
    return is_plain_atari(env) and env.observation_space.shape == ATARI_SCREEN


def _doom_picture(env: Any, picture: Pixels) -> Pixels:
    """Return the engine's picture in place of the black one with which ViZDoom ends an episode."""
    if env.game.is_episode_finished():
        return screen.read() if (screen := _DOOM_SCREENS.get(env)) else picture
    if env not in _DOOM_SCREENS:
        _DOOM_SCREENS[env] = SharedScreen.of(env.game, picture)
    return picture


def as_rgb(frame: Any, name: str) -> Pixels:
    """Return a grey or RGB frame as uint8 `[height, width, 3]`. Anything else raises.

    It may be the buffer into which the environment will draw its next frame.
    """
    pixels = np.asarray(frame)
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,)):
        cause = "it gives no picture (uint8, height by width, grey or RGB)"
        raise UsageError(name, cause, 'Make it with render_mode="rgb_array".')
    if pixels.shape[2:] == (3,):
        return np.ascontiguousarray(pixels)
    return np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3)).copy()
