"""Play and record episodes of a registered Gymnasium environment, for `generate gym:ENV_ID`."""

import json
import logging
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from playshard import usercode
from playshard.capture.bots.episode_writer import EpisodeWriter, writing_episode
from playshard.capture.bots.episodes import Episode
from playshard.capture.bots.gym.actions import ActionChannels, spaces
from playshard.capture.bots.gym.making import made
from playshard.capture.bots.gym.pictures import as_rgb, frames_of, observes_its_picture
from playshard.capture.bots.gym.state import InfoState, layout_of
from playshard.capture.bots.gym.traits import step_limit
from playshard.capture.bots.random_play import held_actions
from playshard.errors import PlayshardError, UsageError
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.state import GivenState

logger = logging.getLogger(__name__)

POLICIES = ("random",)

# The most steps of an episode, for an environment that tells no limit of its own.
LONGEST = 2_000


@dataclass(frozen=True)
class Gym:
    """The `EpisodeSource` for a Gymnasium environment and a policy."""

    env_id: str
    arguments: Mapping[str, Any]
    info: InfoState
    policy: str
    given_fps: float | None
    fps: float
    longest: int
    real_time = False

    @classmethod
    def of(
        cls,
        env_id: str,
        policy: str = "random",
        episode_frames: int | None = None,
        env_arg: Mapping[str, Any] | None = None,
        info: GivenState = (),
        fps: float | None = None,
    ) -> "Gym":
        """Check the settings by making the environment once, and return the source."""
        if policy not in POLICIES:
            usercode.load_policy(policy, POLICIES)
        arguments, state = dict(env_arg or {}), InfoState.of(info)
        try:
            json.dumps(arguments)
        except (TypeError, ValueError):
            remedy = "Give numbers, texts, lists and dictionaries, or register the environment."
            raise UsageError("env_args", "they cannot be stored as JSON", remedy) from None
        with made(env_id, arguments) as env:
            rate = layout_of(env, ActionChannels(env), state, fps).fps
            longest = episode_frames or step_limit(env) or LONGEST
        return cls(env_id, arguments, state, policy, fps, rate, longest)

    @property
    def name(self) -> str:
        return f"gym:{self.env_id}"

    def identity(self, index: int) -> tuple[object, ...]:
        settings = filter(None, (self.arguments, self.info.kinds, self.given_fps))
        return self.name, usercode.policy_identity(self.policy), *map(json.dumps, settings)

    def play(self, episode: Episode) -> list[RecordingFolder]:
        """Run the policy from a seeded reset until the episode ends, and store the recording."""
        user = None if self.policy in POLICIES else usercode.load_policy(self.policy, POLICIES)
        usercode.seed_globals(episode.seed)
        with made(self.env_id, self.arguments) as env:
            actions = ActionChannels(env)
            layout = layout_of(env, actions, self.info, self.fps)
            policy = (
                self._checked(user, env, actions)
                if user
                else self._random(env, actions, episode.seed)
            )
            name = f"{layout.game}_{episode.index:06}"
            with writing_episode(episode.root, name, episode.id(), layout) as writer:
                self._run(env, policy, actions, writer, episode)
                writer.check_pictures(self.name)
                origin = {"env": self.env_id, "arguments": self.arguments, "seed": episode.seed}
                return [writer.commit(episode.tags, origin)]

    def _run(
        self,
        env: Any,
        policy: Callable[[Any], Any],
        actions: ActionChannels,
        writer: EpisodeWriter,
        episode: Episode,
    ) -> None:
        """Play one episode into the writer, up to its final observation."""
        name, is_picture = self.name, observes_its_picture(env)

        def picture(observation: Any) -> Any:
            return observation if is_picture else as_rgb(frames_of(env, observation), name)

        with usercode.blaming(name):
            observation, seen = env.reset(seed=episode.seed)
            frame = picture(observation)
        terminated = truncated = False
        keys = set(seen)
        while not (terminated or truncated) and len(writer) != episode.frames:
            writer.show([frame])
            with usercode.blaming(name):
                # An environment may reuse its dictionary.
                seen, action = dict(seen), policy(observation)
                values = actions.encode(action).tolist()
                observation, reward, terminated, truncated, earned = env.step(action)
                frame = picture(observation)
            writer.note(values + self.info.values(seen, earned, reward))
            keys.update(seen := earned)
        writer.end([frame], [self.info.values(seen, {}, 0)], bool(terminated))
        if not episode.index and (lacking := self.info.kinds.keys() - keys):
            logger.warning(
                f"{self.name}: its first episode's info had no {', '.join(sorted(lacking))}, "
                f"only: {', '.join(sorted(map(str, keys))) or 'nothing'}."
            )

    def _random(self, env: Any, actions: ActionChannels, seed: int) -> Callable[[Any], Any]:
        def draw() -> Any:
            return actions.decode(actions.encode(env.action_space.sample()))

        env.action_space.seed(seed)
        held = held_actions(draw, self.fps, random.Random(seed))
        return lambda observation: next(held)

    def _checked(
        self, function: Callable[[Any], Any], env: Any, actions: ActionChannels
    ) -> Callable[[Any], Any]:
        """Wrap a user's policy, so that an error or an invalid action is blamed on it."""
        subject, space = f"--policy {self.policy}", env.action_space

        def policy(observation: Any) -> Any:
            with usercode.blaming(subject):
                action = function(observation)
            if not _fits(action, space):
                cause = f"it returned {action!r:.80}, which has not the shape or range of {space}"
                raise PlayshardError(subject, cause, usercode.FIX_IT)
            # The environment gets the action as a dataset will give it back.
            return actions.decode(actions.encode(action))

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
