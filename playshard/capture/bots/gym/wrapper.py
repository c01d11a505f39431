"""Gymnasium wrappers that record an environment's episodes while the user's own agent plays it."""

import atexit
import uuid
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsFloat

import numpy as np

from playshard.arrays import Pixels
from playshard.capture.bots.episode_writer import EpisodeLayout, EpisodeWriter, writing_episode
from playshard.capture.bots.gym.actions import ActionChannels
from playshard.capture.bots.gym.pictures import as_rgb, frames_of, layout_of
from playshard.errors import UsageError, import_extra
from playshard.locations import locate
from playshard.recordings.drafts import prepare_root
from playshard.schemas.recording import Tags

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = import_extra("gymnasium", "gym")

# An endless episode is stored in pieces of this many frames, so that a crash loses one at most.
PIECE_FRAMES = 8192


class _Recorder:
    """A writer that stores one environment's steps, as a recording for each episode."""

    def __init__(
        self, root: Path, layout: EpisodeLayout, actions: ActionChannels, tags: Tags
    ) -> None:
        prepare_root(root)
        self._root, self._layout, self._actions, self._tags = root.absolute(), layout, actions, tags
        self._stack = ExitStack()
        self._writer: EpisodeWriter | None = None
        self._stored = self._steps = 0
        atexit.register(self.finish)  # Training scripts seldom close their environments.

    def add(self, frame: Pixels, action: Any, reward: SupportsFloat, last: bool) -> None:
        """Store a frame with the action taken on seeing it.

        `last` says that this ended the episode.
        """
        values = [*self._actions.encode(action).tolist(), float(reward)]
        if self._writer is None:
            name = f"{self._layout.game}_{self._stored:06}"
            self._writer = self._stack.enter_context(
                writing_episode(self._root, name, uuid.uuid4().hex, self._layout)
            )
        self._writer.show([frame])
        self._writer.note(values)
        if last or len(self._writer) == PIECE_FRAMES:
            self.finish()

    def finish(self) -> None:
        """Commit the recording that is being written, if there is one."""
        writer, self._writer = self._writer, None
        with self._stack:
            if writer:
                writer.commit(self._tags, {"first_step": self._steps})
                self._stored, self._steps = self._stored + 1, self._steps + len(writer)

    def close(self) -> None:
        atexit.unregister(self.finish)
        self.finish()


class RecordEpisodes(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A Gymnasium wrapper that stores each episode as a recording in `root`.

    Every frame that was followed by an action is stored. `fps` is the number of steps in a second
    of play; by default the environment's `render_fps`. `people` says that names or faces can be on
    screen, so that a build paints over them.
    """

    def __init__(
        self,
        env: "gymnasium.Env[Any, Any]",
        root: str | PathLike[str],
        *,
        fps: float | None = None,
        game: str | None = None,
        map: str | None = None,
        people: bool = False,
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            remedy = "Wrap each environment inside it, or use playshard.RecordVectorEpisodes."
            raise UsageError(type(env).__name__, "not a single Gymnasium environment", remedy)
        super().__init__(env)
        actions = ActionChannels(env.action_space)
        self._layout = replace(layout_of(env, actions, fps), people=people)
        self._recorder = _Recorder(locate(root), self._layout, actions, Tags.given(game, map, None))
        self._frame: Pixels | None = None

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        self._recorder.finish()
        observation, info = self.env.reset(**options)
        self._look(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        outcome = observation, reward, terminated, truncated, _ = self.env.step(action)
        frame, self._frame = self._frame, None
        if frame is not None:
            self._recorder.add(frame, action, reward, terminated or truncated)
            if not (terminated or truncated):
                self._look(observation)
        return outcome

    def close(self) -> None:
        try:
            self._recorder.close()
        finally:
            super().close()

    def _look(self, observation: Any) -> None:
        self._frame = as_rgb(frames_of(self.env, observation), self._layout.game)


class RecordVectorEpisodes(gymnasium.vector.VectorWrapper):
    """A wrapper like `RecordEpisodes` for a Gymnasium vector environment, in any autoreset mode."""

    def __init__(
        self,
        env: "gymnasium.vector.VectorEnv[Any, Any, Any]",
        root: str | PathLike[str],
        *,
        fps: float | None = None,
        game: str | None = None,
        map: str | None = None,
        people: bool = False,
    ) -> None:
        super().__init__(env)
        actions, tags = ActionChannels(env.single_action_space), Tags.given(game, map, None)
        self._layout = replace(layout_of(env, actions, fps), people=people)
        self._recorders = [
            _Recorder(locate(root), self._layout, actions, tags) for _ in range(env.num_envs)
        ]
        modes = gymnasium.vector.AutoresetMode
        mode = modes(env.metadata.get("autoreset_mode", modes.NEXT_STEP))
        # In the other modes an episode's last picture follows its last step, and the action that
        # answers it is ignored.
        self._resets_at_once = mode is modes.SAME_STEP
        self._over = np.ones(env.num_envs, bool)
        self._frames: list[Pixels] = []

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        everyone = np.ones(self.num_envs, bool)
        chosen = (arguments.get("options") or {}).get("reset_mask", everyone)
        for index in np.flatnonzero(chosen):
            self._recorders[index].finish()
        self._over[chosen] = False
        observations, infos = self.env.reset(**arguments)
        self._look(observations)
        return observations, infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        outcome = observations, rewards, terminated, truncated, _ = self.env.step(actions)
        ended = np.logical_or(terminated, truncated)
        each = list(gymnasium.vector.utils.iterate(self.env.action_space, actions))
        for index in np.flatnonzero(~self._over):
            frame = self._frames[index]
            self._recorders[index].add(frame, each[index], rewards[index], ended[index])
        self._over = ended & (not self._resets_at_once)
        self._look(observations)
        return outcome

    def close(self, **options: Any) -> None:
        try:
            for recorder in self._recorders:
                recorder.close()
        finally:
            super().close(**options)

    def _look(self, observations: Any) -> None:
        frames = frames_of(self.env, observations)
        each = [None] if frames is None else frames
        self._frames = [as_rgb(frame, self._layout.game) for frame in each]
