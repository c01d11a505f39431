"""Play and record episodes of a registered Gymnasium environment, for `generate gym:ENV_ID`."""

import os
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from playshard import usercode
from playshard.capture.bots.episode_writer import writing_episode
from playshard.capture.bots.episodes import Episode
from playshard.capture.bots.gym.actions import ActionChannels, spaces
from playshard.capture.bots.gym.pictures import as_rgb, frames_of, layout_of
from playshard.capture.bots.program_folder import adopting, program_folder
from playshard.capture.bots.random_play import held_actions
from playshard.environment import variable
from playshard.errors import PlayshardError, UsageError, import_extra
from playshard.recordings.folder import RecordingFolder

gymnasium = import_extra("gymnasium", "gym")

POLICIES = ("random",)

# The most frames of an episode, for an environment that has no time limit of its own.
LONGEST = 2_000

# Engines whose environments a module must register. For the start of each id, this gives that
# module and the extra that installs it. They write their settings into the working folder, so they
# are given one of their own.
ENGINES = {"Vizdoom": ("vizdoom.gymnasium_wrapper", "vizdoom")}


@dataclass(frozen=True)
class Gym:
    """The `EpisodeSource` for a Gymnasium environment and a policy."""

    env_id: str
    policy: str
    fps: float
    longest: int
    real_time = False

    @classmethod
    def of(cls, env_id: str, policy: str = "random", episode_frames: int | None = None) -> "Gym":
        """Check the settings by making the environment once, and return the source."""
        if policy not in POLICIES:
            usercode.load_policy(policy, POLICIES)
        with _made(env_id) as env:
            fps = layout_of(env, ActionChannels(env.action_space)).fps
            return cls(env_id, policy, fps, episode_frames or env.spec.max_episode_steps or LONGEST)

    @property
    def name(self) -> str:
        return f"gym:{self.env_id}"

    def identity(self, index: int) -> tuple[object, ...]:
        return self.name, usercode.policy_identity(self.policy)

    def play(self, episode: Episode) -> list[RecordingFolder]:
        """Run the policy in a new environment until the episode ends, and store the recording."""
        user = None if self.policy in POLICIES else usercode.load_policy(self.policy, POLICIES)
        usercode.seed_globals(episode.seed)
        with _made(self.env_id) as env:
            actions = ActionChannels(env.action_space)
            layout = layout_of(env, actions)
            policy = self._checked(user, env) if user else self._random(env, episode.seed)
            name = f"{layout.game}_{episode.index:06}"
            with writing_episode(episode.root, name, episode.id(), layout) as writer:
                with usercode.blaming(self.name):
                    observation, _ = env.reset(seed=episode.seed)
                over = False
                while not over and len(writer) != episode.frames:
                    with usercode.blaming(self.name):
                        frame = as_rgb(frames_of(env, observation), self.name)
                        # The environment gets the action as a dataset will give it back.
                        values = actions.encode(policy(observation))
                        observation, reward, *endings, _ = env.step(actions.decode(values))
                    writer.show([frame])
                    writer.note([*values.tolist(), float(reward)])
                    over = any(endings)
                return [writer.commit(episode.tags, {"env": self.env_id, "seed": episode.seed})]

    def _random(self, env: Any, seed: int) -> Callable[[Any], Any]:
        env.action_space.seed(seed)
        actions = held_actions(env.action_space.sample, self.fps, random.Random(seed))
        return lambda observation: next(actions)

    def _checked(self, function: Callable[[Any], Any], env: Any) -> Callable[[Any], Any]:
        """Wrap a user's policy, so that an error or an invalid action is blamed on it."""
        subject, space = f"--policy {self.policy}", env.action_space

        def policy(observation: Any) -> Any:
            with usercode.blaming(subject):
                action = function(observation)
            if not _fits(action, space):
                cause = f"it returned {action!r:.80}, which has not the shape or range of {space}"
                raise PlayshardError(subject, cause, usercode.FIX_IT)
            return action

        return policy


def _fits(action: Any, space: Any) -> bool:
    """Return whether an action belongs to a space.

    Unlike in `space.contains`, a box takes any finite numbers of its shape, since they are clipped
    later.
    """
    try:
        if isinstance(space, spaces.Box):
            numbers = np.asarray(action, float)
            return bool(numbers.shape == space.shape and np.isfinite(numbers).all())
        return bool(space.contains(action))
    except (TypeError, ValueError):
        return False


@contextmanager
def _made(env_id: str) -> Iterator[Any]:
    """Make the environment with this id, without a display, and close it when the block ends."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # For an id that is written module:Name.
    with ExitStack() as stack:
        programs = stack.enter_context(program_folder())
        stack.enter_context(adopting(programs))
        # Environments that draw with pygame then look for no desktop and no sound card.
        for name in {"SDL_VIDEODRIVER", "SDL_AUDIODRIVER"} - os.environ.keys():
            stack.enter_context(variable(name, "dummy"))
        for start, (module, extra) in ENGINES.items():
            if env_id.rpartition(":")[2].startswith(start):
                import_extra(module, extra)
                stack.enter_context(chdir(programs.folder))
        try:
            env = gymnasium.make(env_id, render_mode="rgb_array", disable_env_checker=True)
        except gymnasium.error.UnregisteredEnv as error:
            known = ", ".join(sorted(gymnasium.registry)[:80])
            remedy = f"Write gym:MODULE:ID if a module registers it. Known: {known}."
            raise UsageError(f"gym:{env_id}", str(error).rstrip("?"), remedy) from None
        except Exception as error:
            cause = f"it cannot be made: {usercode.describe(error)}"
            remedy = 'It must be installed and take render_mode="rgb_array".'
            raise UsageError(f"gym:{env_id}", cause, remedy) from None
        with env:
            yield env
