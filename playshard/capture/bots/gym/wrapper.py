"""Gymnasium wrappers that record an environment's episodes while the user's own agent plays it."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from os import PathLike
from typing import TYPE_CHECKING, Any, SupportsFloat

import numpy as np

from playshard.capture.bots.gym.pictures import frames_of
from playshard.capture.bots.gym.recorder import Recorder, RecorderSettings
from playshard.errors import UsageError, import_extra
from playshard.schemas.state import GivenState

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = import_extra("gymnasium", "gym")

NO_FINAL_PICTURE = (
    "This vector resets an environment before its last picture can be drawn, so each recording "
    'ends on the one before, twice. Make it with autoreset_mode="NextStep".'
)


class RecordEpisodes(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A Gymnasium wrapper that stores each episode as a recording in `root`.

    `fps` is the number of steps in a second of play; by default what the environment tells. `info`
    names the entries to store as state values. `people` says that names or faces can be on screen,
    so that a build paints over them.
    """

    def __init__(
        self,
        env: "gymnasium.Env[Any, Any]",
        root: str | PathLike[str],
        *,
        fps: float | None = None,
        info: GivenState = (),
        game: str | None = None,
        map: str | None = None,
        people: bool = False,
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            remedy = "Wrap each environment inside it, or use playshard.RecordVectorEpisodes."
            raise UsageError(type(env).__name__, "not a single Gymnasium environment", remedy)
        super().__init__(env)
        self._recorder = Recorder(RecorderSettings.of(env, root, fps, info, game, map, people))

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        self._recorder.end()
        observation, info = self.env.reset(**options)
        self._recorder.see(frames_of(self.env, observation), info)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        outcome = observation, reward, terminated, truncated, info = self.env.step(action)
        if self._recorder.is_playing:
            self._recorder.step(action, reward, frames_of(self.env, observation), info)
            if terminated or truncated:
                self._recorder.end(terminated)
        return outcome

    def close(self) -> None:
        try:
            self._recorder.close()
        finally:
            super().close()


class RecordVectorEpisodes(gymnasium.vector.VectorWrapper):
    """A wrapper like `RecordEpisodes` for a Gymnasium vector environment, in any autoreset mode."""

    def __init__(
        self,
        env: "gymnasium.vector.VectorEnv[Any, Any, Any]",
        root: str | PathLike[str],
        *,
        fps: float | None = None,
        info: GivenState = (),
        game: str | None = None,
        map: str | None = None,
        people: bool = False,
    ) -> None:
        super().__init__(env)
        with _member(env) as member:
            settings = RecorderSettings.of(member, root, fps, info, game, map, people)
        self._recorders = [Recorder(settings) for _ in range(env.num_envs)]
        modes = gymnasium.vector.AutoresetMode
        mode = modes(env.metadata.get("autoreset_mode", modes.NEXT_STEP))
        # In the other modes an episode's last picture follows its last step, and the action that
        # answers it is ignored.
        self._resets_at_once = mode is modes.SAME_STEP
        self._ends: list[_DrawsItsEnd] = []
        if self._resets_at_once and isinstance(env.unwrapped, gymnasium.vector.SyncVectorEnv):
            self._ends = [_DrawsItsEnd(member) for member in env.unwrapped.envs]
            env.unwrapped.envs = list(self._ends)

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        everyone = np.ones(self.num_envs, bool)
        chosen = np.flatnonzero(
            (arguments.get("options") or {}).get("reset_mask", everyone)
        ).tolist()
        for index in chosen:
            self._recorders[index].end()
        observations, infos = self.env.reset(**arguments)
        frames = self._frames(observations)
        for index in chosen:
            self._recorders[index].see(frames[index], _info_of(infos, index))
        return observations, infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        outcome = observations, rewards, terminated, truncated, infos = self.env.step(actions)
        each = list(gymnasium.vector.utils.iterate(self.env.action_space, actions))
        frames = self._frames(observations)
        for index, recorder in enumerate(self._recorders):
            frame, info = frames[index], _info_of(infos, index)
            ended = terminated[index] or truncated[index]
            if not recorder.is_playing:
                recorder.see(frame, info)
            elif ended and self._resets_at_once:
                final = self._final_picture(index, infos["final_obs"][index], frame)
                final_info = _info_of(infos.get("final_info", {}), index)
                recorder.step(each[index], rewards[index], final, final_info)
                recorder.end(terminated[index])
                recorder.see(frame, info)
            else:
                recorder.step(each[index], rewards[index], frame, info)
                if ended:
                    recorder.end(terminated[index])
        return outcome

    def close(self, **options: Any) -> None:
        with ExitStack() as stack:
            stack.callback(super().close, **options)
            for recorder in self._recorders:
                stack.callback(recorder.close)

    def _frames(self, observations: Any) -> Any:
        frames = frames_of(self.env, observations)
        return [None] * self.num_envs if frames is None else frames

    def _final_picture(self, index: int, observation: Any, frame: Any) -> Any:
        """Return the last picture of a member that was reset within its step, or None."""
        if self._ends:
            return self._ends[index].picture
        picture = observation.get("screen") if isinstance(observation, Mapping) else observation
        if (pixels := np.asarray(picture)).shape == np.shape(frame) and pixels.dtype == np.uint8:
            return pixels
        warnings.warn(NO_FINAL_PICTURE, stacklevel=1)
        return None


class _DrawsItsEnd(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A member of a vector, which keeps its episode's last picture before it is reset."""

    picture: Any = None

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        outcome = observation, _, terminated, truncated, _ = self.env.step(action)
        if terminated or truncated:
            self.picture = np.array(frames_of(self.env, observation))
        return outcome


def _info_of(infos: Mapping[str, Any], index: int) -> dict[str, Any]:
    """Return one environment's plain entries of a vector's `info`."""
    return {
        name: values[index]
        for name, values in infos.items()
        if isinstance(values, np.ndarray) and (f"_{name}" not in infos or infos[f"_{name}"][index])
    }


@contextmanager
def _member(envs: Any) -> Iterator[Any]:
    """Yield an environment like those of a vector, to be asked for its names and its rate."""
    vector = envs.unwrapped
    with ExitStack() as stack:
        if hasattr(vector, "envs"):
            member = vector.envs[0]
        elif hasattr(vector, "env_fns"):
            member = stack.enter_context(closing(vector.env_fns[0]()))
        else:
            member = gymnasium.Env()
            member.spec, member.metadata = envs.spec, envs.metadata
        member = gymnasium.Wrapper(member)
        member.action_space = envs.single_action_space
        yield member
