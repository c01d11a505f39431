"""Play and record episodes of a ViZDoom scenario, and replay a stored episode from its actions."""

import json
import logging
import random
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from playshard import usercode
from playshard.arrays import Pixels
from playshard.capture.bots.doom import camera, engines
from playshard.capture.bots.doom.engines import TICKS_PER_SECOND, VARIABLES, EngineSettings
from playshard.capture.bots.doom.policies import Policy, UserPolicy, random_policy
from playshard.capture.bots.doom.scenarios import (
    SHIPPED,
    Scenario,
    find_scenario,
    resolution,
    shipped_scenarios,
)
from playshard.capture.bots.episode_writer import ORIGIN, EpisodeLayout, writing_episode
from playshard.capture.bots.episodes import Episode
from playshard.errors import PlayshardError, UsageError
from playshard.files import sha256_of
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.geometry import Size
from playshard.schemas.state import REWARD, StateKind

logger = logging.getLogger(__name__)

POLICIES = ("random", "explorer")

# Steps, by the number of players: a minute alone and five for a match, at one tick a frame.
# Short episodes spread over workers, and a match needs time for the players to meet.
LONGEST = {1: 2_100, 2: 10_500}


@dataclass(frozen=True)
class Doom:
    """The `EpisodeSource` for a ViZDoom scenario and a policy."""

    scenario: Scenario
    checksum: str  # of the scenario's .cfg file
    maps: tuple[str, ...]  # played in turn
    size: Size
    repeat: int
    players: int
    policy: str
    longest: int
    real_time = False

    @classmethod
    def of(
        cls,
        name: str,
        maps: Sequence[str] = (),
        size: Size | None = None,
        repeat: int = 1,
        players: int = 1,
        policy: str = "random",
        episode_frames: int | None = None,
    ) -> "Doom":
        """Return the source, after checking every setting so that no worker meets a wrong one."""
        scenario = find_scenario(name)
        chosen = tuple(name.lower() for name in maps) or scenario.maps[:1]
        if chosen == ("all",):
            chosen = scenario.maps
        if unknown := [name for name in chosen if name not in scenario.maps]:
            remedy = f"Use all, or any of: {', '.join(scenario.maps)}."
            raise UsageError(f"--map {unknown[0]}", f"{scenario.name} has no such map", remedy)
        if players not in LONGEST:
            raise UsageError(f"--players {players}", "not supported", "Use 1 or 2.")
        if players > 1 and (solo := [name for name in chosen if name not in scenario.arenas]):
            arenas = ", ".join(other.name for other in shipped_scenarios() if other.arenas)
            cause = f"its map {solo[0]} has no deathmatch starts"
            raise UsageError(f"vizdoom:{name}", cause, f"For a match use one of: {arenas}.")
        if policy not in POLICIES:
            usercode.load_policy(policy, POLICIES)
        resolution(size := size or scenario.size)
        longest = episode_frames or LONGEST[players]
        checksum = sha256_of(scenario.config)
        _name_what_is_not_honoured(scenario)
        return cls(scenario, checksum, chosen, size, repeat, players, policy, longest)

    @property
    def name(self) -> str:
        return f"vizdoom:{self.scenario.name}"

    @property
    def fps(self) -> float:
        return TICKS_PER_SECOND / self.repeat

    def identity(self, index: int) -> tuple[object, ...]:
        played = (self.name, self.checksum, self._map(index), self.size, self.repeat)
        return (*played, self.players, usercode.policy_identity(self.policy))

    def play(self, episode: Episode) -> list[RecordingFolder]:
        """Run the policies in fresh engines until the episode ends, and store the recording."""
        scenario, level = self.scenario, self._map(episode.index)
        settings = EngineSettings(
            str(scenario.config), level, self.size, self.repeat, self.players, episode.seed
        )
        # Most scenarios are one arena that calls itself map01.
        title = level if scenario.name.startswith("freedoom") else f"{scenario.name}_{level}"
        state = dict.fromkeys(VARIABLES, StateKind.LEVEL) | {REWARD: StateKind.AMOUNT}
        state |= dict.fromkeys(camera.NAMES, StateKind.LEVEL)
        layout = EpisodeLayout("vizdoom", title, self.fps, scenario.channels, state, self.players)
        usercode.seed_globals(episode.seed)
        policies = [self._policy(player, settings) for player in range(self.players)]
        name = f"{scenario.name}_{level}_{episode.index:06}"
        with writing_episode(episode.root, name, episode.id(), layout) as writer:
            with engines.running(settings, labels=self.policy == "explorer") as game:
                while len(writer) != episode.frames and (states := game.states()):
                    writer.show([state.screen_buffer for state in states])
                    chosen = [policy(s) for policy, s in zip(policies, states, strict=True)]
                    cameras = self._cameras(game)
                    steps = zip(states, cameras, *game.step(chosen), strict=True)
                    for seen, seen_from, action, reward in steps:
                        writer.note([*action, *engines.values_of(seen), reward, *seen_from])
                if not len(writer):
                    cause = "the episode was over before its first frame"
                    raise PlayshardError(self.name, cause, "Check the scenario's timeout.")
                finals = zip(game.final_values(), self._cameras(game), strict=True)
                values = [[*own, 0.0, *seen_from] for own, seen_from in finals]
                writer.end(game.final_frames(), values, game.is_terminal)
            writer.check_pictures(self.name)
            # A shipped scenario goes by its name, so that it replays on another machine too.
            config = scenario.config.name if scenario.config.parent == SHIPPED else settings.config
            return [writer.commit(episode.tags, asdict(settings) | {"config": config})]

    def _cameras(self, game: engines.Engines) -> list[list[float]]:
        """Return each player's values of `camera.NAMES` for the picture that was drawn last."""
        return [
            camera.camera_values(reported, self.size, self.scenario.status_bar)
            for reported in game.variables(camera.REPORTED)
        ]

    def _map(self, index: int) -> str:
        return self.maps[index % len(self.maps)]

    def _policy(self, player: int, settings: EngineSettings) -> Policy:
        """Return a new policy for one player of one episode, seeded from the settings."""
        channels, chance = self.scenario.channels, random.Random(f"{settings.seed} {player}")
        if self.policy == "random":
            return random_policy(channels, self.fps, chance)
        if self.policy == "explorer":
            # Only the explorer needs OpenCV, whose import delays each worker's start.
            from playshard.capture.bots.doom.explorer import Explorer
            from playshard.capture.bots.doom.terrain import map_terrain

            return Explorer(
                map_terrain(settings.config, settings.map), channels, self.repeat, chance
            )
        function = usercode.load_policy(self.policy, POLICIES)
        return UserPolicy(self.policy, function, channels, player)


def _name_what_is_not_honoured(scenario: Scenario) -> None:
    """Tell the user of the scenario's settings and game variables that no recording will follow."""
    stored = {*VARIABLES.values(), *camera.REPORTED, "PITCH"}
    lacking = [f"game variable {name}" for name in scenario.variables if name not in stored]
    if names := [*scenario.not_honoured, *lacking]:
        # Nobody chose the settings of a shipped scenario.
        level = logging.INFO if scenario.config.parent == SHIPPED else logging.WARNING
        logger.log(level, f"{scenario.config.name}: these have no effect here: {', '.join(names)}.")


def replay(recording: str | PathLike[str], actions: ArrayLike) -> Iterator[Pixels]:
    """Play `actions`, `[T, players, channels]`, in fresh engines that start as a recording's did.

    Yields the frames that each action follows, `[views, height, width, 3]`. If the episode
    ends before the actions do, its final observation comes last.
    """
    try:
        origin = json.loads(Path(recording, ORIGIN).read_bytes())
        settings = EngineSettings(
            **origin | {"config": str(SHIPPED / origin["config"]), "size": Size(*origin["size"])}
        )
    except (OSError, ValueError, KeyError, TypeError):
        remedy = "Give a folder that generate vizdoom:SCENARIO printed."
        raise PlayshardError(recording, f"it has no {ORIGIN} of ViZDoom's", remedy) from None
    steps = np.asarray(actions).tolist()
    with engines.running(settings) as game:
        for step, following in zip(steps, steps[1:] + steps[-1:], strict=True):
            if not (states := game.states()):
                yield np.stack(game.final_frames())
                return
            yield np.stack([state.screen_buffer for state in states])
            # A guest chooses a step ahead.
            game.step([step[0], *following[1:]])
