"""Turn gameplay into training data for world models."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playshard.capture.bots.doom.policies import Observation as Observation
    from playshard.capture.bots.doom.source import replay as replay
    from playshard.capture.bots.gym.actions import ActionChannels as ActionChannels
    from playshard.capture.bots.gym.wrapper import RecordEpisodes as RecordEpisodes
    from playshard.capture.bots.gym.wrapper import RecordVectorEpisodes as RecordVectorEpisodes
    from playshard.capture.bots.scripts.game import Game as Game
    from playshard.shards.loader import load

# The other names need an extra or a system, which a star import must not ask for.
__all__ = ["load"]

_HOMES = {
    "load": "shards.loader",
    "ActionChannels": "capture.bots.gym.actions",
    "RecordEpisodes": "capture.bots.gym.wrapper",
    "RecordVectorEpisodes": "capture.bots.gym.wrapper",
    "Game": "capture.bots.scripts.game",
    "Observation": "capture.bots.doom.policies",
    "replay": "capture.bots.doom.source",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts without NumPy and PyAV.
    if name in _HOMES:
        return getattr(importlib.import_module(f"playshard.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'playshard' has no attribute {name!r}")
