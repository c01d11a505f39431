import json
import subprocess
import sys

import numpy as np
import pytest

import playshard as library
from playshard.errors import UsageError
from playshard.media.reader import Video
from tests.capture.bots.helpers import built, generate, lengths, recordings
from tests.support import ROOT, files_of, need_module, number_of, numbered


@pytest.fixture
def gym():
    return need_module("gymnasium")


def adder(gym, length, render_mode="rgb_array"):
    """An environment whose picture is the sum of the actions so far, drawn into one buffer."""

    class Adder(gym.Env):
        metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
        action_space = gym.spaces.Discrete(3, start=1)
        observation_space = gym.spaces.Box(0, 255, (48, 64, 3), np.uint8)

        def __init__(self):
            self.render_mode, self.screen = render_mode, numbered(0)

        def reset(self, **_):
            self.total = self.steps = 0
            return self.render(), {}

        def step(self, action):
            self.total, self.steps = self.total + int(action), self.steps + 1
            return self.render(), float(action), self.steps == length, False, {}

        def render(self):
            self.screen[:] = numbered(self.total)
            return self.screen

    return Adder()


def assert_actions_lead_to_the_next_frame(root):
    for folder in recordings(root):
        times, log = folder.frames(0).time, folder.log(0)
        shown = [number_of(picture.rgb()) for _, picture in Video(folder.video(0)).frames()]
        actions = sum((option + 1) * log[f"adder_action_{option}"].at(times) for option in range(3))
        assert shown == [0, *np.cumsum(actions)[:-1]]
        assert np.array_equal(log["reward"].at(times), actions)
        assert log["is_last"].at(times).tolist() == [0] * (len(times) - 1) + [1]


@pytest.mark.parametrize(
    "make",
    [
        lambda s: s.Discrete(5, start=-2),
        lambda s: s.MultiBinary([2, 3]),
        lambda s: s.MultiDiscrete([3, 2], start=[1, 0]),
        lambda s: s.Box(np.float32([-1, 0, -2.7, 3]), np.float32([1, 1, 0.4, 1000])),
        lambda s: s.Box(-np.inf, np.inf, (2, 2)),
        lambda s: s.Box(-7, 300, (2,), np.int32),
        lambda s: s.Dict({"fire!": s.Discrete(2), "aim": s.Tuple([s.Box(-3, 3), s.Discrete(2)])}),
    ],
)
def test_actions_come_back_from_a_dataset_unchanged(gym, tmp_path, make):
    space = make(gym.spaces)
    space.seed(0)
    taken = [space.sample() for _ in range(20)]
    env = gym.wrappers.TransformAction(adder(gym, len(taken)), lambda action: 1, space)
    with library.RecordEpisodes(env, tmp_path / "recordings") as env:
        env.reset()
        for action in taken:
            env.step(action)

    from playshard.schemas.recipe import Recipe
    from playshard.shards.builder.run import build
    from playshard.shards.verify import verify

    build([tmp_path / "recordings"], tmp_path / "dataset", Recipe(), 0)
    assert not verify(tmp_path / "dataset", 0)
    (clip,) = library.load(tmp_path / "dataset")
    np.testing.assert_equal(
        list(map(library.ActionChannels(space).decode, clip["actions"][:-1, 0])), taken
    )


@pytest.mark.parametrize("render_mode", ["rgb_array", None])
def test_the_wrapper_keeps_whole_abandoned_and_unfinished_episodes(gym, tmp_path, render_mode):
    with library.RecordEpisodes(adder(gym, 9, render_mode), tmp_path) as env:
        for steps in (9, 4, 0, 6):
            env.reset()
            for _ in range(steps):
                env.step(env.action_space.sample())
    assert lengths(tmp_path) == [10, 5, 7]
    assert [one.log(0)["is_terminal"].value[-1] for one in recordings(tmp_path)] == [1, 0, 0]
    assert_actions_lead_to_the_next_frame(tmp_path)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("NextStep", [2, 4, 5, 5, 9]), ("SameStep", [4, 5, 5, 5, 9]), ("Disabled", [4, 5, 5, 5, 9])],
)
def test_a_vector_is_recorded_in_each_autoreset_mode(gym, tmp_path, mode, expected):
    makers = [lambda: adder(gym, 5), lambda: adder(gym, 9)]
    envs = gym.vector.SyncVectorEnv(makers, autoreset_mode=mode)
    envs = library.RecordVectorEpisodes(envs, tmp_path)
    envs.reset()
    for _ in range(14):
        _, _, ended, _, _ = envs.step(envs.action_space.sample())
        if mode == "Disabled" and ended.any():
            envs.reset(options={"reset_mask": ended})
    envs.close()
    assert sorted(length - 1 for length in lengths(tmp_path)) == expected
    assert_actions_lead_to_the_next_frame(tmp_path)


def test_an_environment_without_pictures_is_refused_at_its_first_reset(gym, tmp_path):
    with pytest.raises(UsageError, match="rgb_array"):
        library.RecordEpisodes(gym.make("CartPole-v1"), tmp_path).reset()


def test_generated_episodes_repeat_and_replay(gym, tmp_path, monkeypatch):
    need_module("pygame")
    options = ("--episodes", 2, "--episode-frames", 20, "--seed", 7)
    for workers in (1, 2):
        generate("gym:Pendulum-v1", tmp_path / str(workers), *options, "--workers", workers)
    assert files_of(tmp_path / "1") == files_of(tmp_path / "2")

    path = recordings(tmp_path / "1")[1].path
    frames, actions = built(path, tmp_path / "dataset")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with gym.make("Pendulum-v1", render_mode="rgb_array") as env:
        env.reset(seed=json.loads((path / "origin.json").read_text())["seed"])
        for frame, action in zip(frames[:, 0], actions[:, 0], strict=True):
            assert np.array_equal(env.render(), frame)
            env.step(library.ActionChannels(env).decode(action))


def test_a_wrong_action_and_an_unknown_id_are_explained(gym, tmp_path):
    need_module("pygame")
    (tmp_path / "mine.py").write_text("def act(observation):\n    return [0, 1]\n")
    done = generate("gym:CartPole-v1", "out", "--policy", "mine:act", cwd=tmp_path, status=1)
    assert "it returned [0, 1]" in done.stderr and "Discrete(2)" in done.stderr
    assert "CartPole-v1" in generate("gym:Nothing-v0", tmp_path / "out", status=2).stderr


@pytest.mark.long
def test_the_ppo_example_records_every_step_of_its_training(tmp_path):
    for module in ("vizdoom", "stable_baselines3"):
        need_module(module)
    command = [sys.executable, ROOT / "examples" / "train_ppo.py", "out", "--steps", "256"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert sum(length - 1 for length in lengths(tmp_path / "out")) == 256
    for folder in recordings(tmp_path / "out"):
        assert all(picture.rgb().any() for _, picture in Video(folder.video(0)).frames())
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
