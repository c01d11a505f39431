"""Turn the arguments of `playshard generate` into an `EpisodeSource` and a `Budget`."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from math import isfinite
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from playshard.capture.bots.episodes import Budget, EpisodeSource
from playshard.errors import UsageError
from playshard.schemas.geometry import Size, WrittenSize
from playshard.schemas.stored import field_errors

# The options that each kind of source takes.
OPTIONS = {
    "vizdoom": {"size", "repeat", "players", "policy", "episode_frames"},
    "gym": {"policy", "episode_frames", "env_arg", "info", "fps"},
    "script": {"size"},
}


def open_sources(
    texts: Sequence[str], maps: Sequence[str], options: Mapping[str, Any]
) -> list[EpisodeSource]:
    """Return the sources that these texts name, each with the options and its own `env_arg`."""
    if not texts:
        raise UsageError("source", "none is given", "Name one, as in gym:CartPole-v1.")
    sources = []
    for text in dict.fromkeys(texts):
        own = dict(options)
        if options.get("env_arg") and text.startswith("gym:"):
            from playshard.capture.bots.gym.making import arguments_for, parse_arguments

            ids = [one.removeprefix("gym:") for one in texts]
            given = parse_arguments(options["env_arg"])
            own["env_arg"] = arguments_for(text.removeprefix("gym:"), given, ids)
        sources.append(open_source(text, maps, own))
    return sources


def open_source(text: str, maps: Sequence[str], options: Mapping[str, Any]) -> EpisodeSource:
    """Return the source that text such as `vizdoom:basic` names, with its options checked.

    An option that is None was not given. Only ViZDoom can choose its maps.
    """
    kind, _, name = text.partition(":")
    if kind not in OPTIONS or not name:
        remedy = "Write vizdoom:SCENARIO, gym:ENV_ID or script:FILE.py."
        raise UsageError(text, "not a source", remedy)
    given = {option: value for option, value in options.items() if value is not None}
    if given.get("players") == 1:
        del given["players"]
    if foreign := sorted(given.keys() - OPTIONS[kind]):
        option = f"--{foreign[0].replace('_', '-')}"
        raise UsageError(option, f"a {kind} source does not take it", "Leave it out.")
    if kind != "vizdoom" and len(maps) > 1:
        raise UsageError("--map", f"for a {kind} source it is only a label", "Give one.")
    if "size" in given:
        given["size"] = _size(given["size"])
    # Games greet and users' modules print as they load.
    with redirect_stdout(sys.stderr):
        if kind == "vizdoom":
            from playshard.capture.bots.doom.source import Doom

            return Doom.of(name, maps, **given)
        if kind == "gym":
            from playshard.capture.bots.gym.source import Gym

            return Gym.of(name, **given)
        from playshard.capture.bots.scripts.source import Script

        return Script.of(Path(name), **given)


def budget_of(
    source: EpisodeSource, episodes: int | None, frames: int | None, hours: float | None
) -> Budget:
    """Return the budget for these limits, where `hours` are of recorded play.

    With no limit at all, the budget is one episode.
    """
    if hours is not None:
        if not (isfinite(hours) and hours > 0):
            raise UsageError(f"--hours {hours}", "not a length of time", "Give more than 0.")
        in_hours = max(round(hours * 3600 * source.fps), 1)
        if in_hours <= (frames or in_hours):
            return Budget(episodes, in_hours, by_time=True)
    return Budget(episodes if episodes or frames else 1, frames)


def _size(text: str) -> Size:
    try:
        return TypeAdapter[Size](WrittenSize).validate_python(text)
    except ValidationError as error:
        raise UsageError(f"--size {text}", field_errors(error), "See --help.") from None
