import enum
import itertools
import os
import shutil

import numpy as np
import pytest

import playshard as library
from playshard.capture.bots.episodes import Budget
from playshard.capture.bots.generate import generate
from playshard.errors import PlayshardError, UsageError
from playshard.media.reader import Video
from playshard.media.writer import VideoWriter
from tests.capture.bots.helpers import lengths, recordings
from tests.capture.bots.test_gym import adder
from tests.support import ROOT, need_module, number_of


@pytest.fixture
def gym():
    return need_module("gymnasium")


@pytest.fixture
def loop(gym):
    from tests.capture.bots import plain_loop

    return plain_loop


def names(env):
    return [channel.name for channel in library.ActionChannels(env).channels]


@pytest.mark.long
def test_a_mix_of_environments_equals_a_plain_loop_and_trains(loop, tmp_path, monkeypatch):
    for module in ("torch", "ale_py", "minigrid", "highway_env"):
        need_module(module)
    rates = {"ALE/Breakout-v5": 10, "MiniGrid-Empty-5x5-v0": 10, "highway-fast-v0": 1}
    rates["CartPole-v1"] = 50
    arguments = [
        "ALE/Breakout-v5:frameskip=6",
        "MiniGrid-Empty-5x5-v0:max_steps=12",
        'highway-fast-v0:config={"duration": 3, "vehicles_count": 3}',
    ]
    root, sources = tmp_path / "recordings", [f"gym:{name}" for name in rates]
    # The episode under test is not the first that its console plays.
    library.generate(
        sources[0], tmp_path / "before", env_args=arguments[:1], episode_frames=9, seed=1, workers=0
    )
    assert not library.generate(sources, root, env_args=arguments, info="lives", workers=0).failures
    options = {"size": "32x32", "union": True, "workers": 0}
    with pytest.raises(UsageError, match="--fps steps"):
        library.build(root, tmp_path / "mix", **options)
    library.build(root, tmp_path / "mix", fps="steps", **options)
    assert not library.verify(tmp_path / "mix", workers=0).failures
    assert loop.assert_equals_a_plain_loop(root, tmp_path / "mix") == 4
    episodes = {one["json"]["game"]: one for one in loop.episodes_in(tmp_path / "mix")}
    assert {game: one["json"]["fps"] for game, one in episodes.items()} == rates
    assert episodes["ALE/Breakout-v5"]["lives"][[0, -1]].tolist() == [5, 0]
    assert {"fire", "forward", "lane_left", "cartpole_v1_action_1"} < set(
        episodes["CartPole-v1"]["json"]["channels"]
    )
    for game in ("ALE/Breakout-v5", "highway-fast-v0"):
        library.build(root, exact := tmp_path / game[:3], games=game, codec="lossless", workers=0)
        assert loop.assert_equals_a_plain_loop(root, exact, frames=True) == 1

    monkeypatch.syspath_prepend(ROOT / "examples")
    example = need_module("world_model")
    model = example.train(tmp_path / "mix", "true", 0, 4)
    assert 0 < example.held_out_error(model, tmp_path / "mix", "true") < 255**2


def test_atari_has_the_joysticks_buttons_and_gives_each_action_back(gym):
    need_module("ale_py")
    from playshard.capture.bots.gym.traits import step_limit, steps_per_second

    with gym.make("ALE/Pong-v5", full_action_space=True) as env:
        channels = library.ActionChannels(env)
        assert names(env) == ["up", "down", "left", "right", "fire"]
        meanings = env.unwrapped.get_action_meanings()
        assert channels.encode(meanings.index("DOWNLEFTFIRE")).tolist() == [0, 1, 1, 0, 1]
        assert [channels.decode(channels.encode(n)) for n in range(18)] == list(range(18))
        assert (steps_per_second(env), step_limit(env)) == (15, 27_000)
        assert steps_per_second(gym.wrappers.MaxAndSkipObservation(env, 3)) == 5
        with pytest.raises(UsageError, match="Give ActionChannels the environment"):
            library.ActionChannels(env.action_space).decode(channels.encode(0))
        reversed_ = gym.wrappers.TransformAction(env, lambda n: 17 - n, env.action_space)
        assert names(reversed_)[0] == "ale_pong_v5_action_0"


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"actions": enum.IntEnum("Moves", "Left Right Jump")}, ["left", "right", "jump"]),
        ({"action_names": ["noop", "move left", "move up"]}, ["noop", "move_left", "move_up"]),
        ({"get_action_meanings": lambda: ["NOOP", "right", "right A"]}, ["right", "a"]),
        ({"action_names": ["go", "go", "stop"]}, [f"adder_action_{n}" for n in range(3)]),
        ({"action_names": ["time", "go", "stop"]}, [f"adder_action_{n}" for n in range(3)]),
    ],
)
def test_an_environments_own_names_are_used_where_they_tell_actions_apart(
    gym, attributes, expected
):
    vars(env := adder(gym, 1)).update(attributes)
    channels = library.ActionChannels(env)
    assert names(env) == expected
    assert [channels.decode(channels.encode(action)) for action in (1, 2, 3)] == [1, 2, 3]


def test_a_consoles_buttons_name_its_bits(gym):
    env = adder(gym, 1)
    env.action_space, env.buttons = gym.spaces.MultiBinary(3), ["B", None, "START"]
    assert names(env) == ["b", "unused_1", "start"]


def test_a_long_episodes_pieces_become_one_recording(gym, loop, tmp_path, monkeypatch):
    monkeypatch.setattr("playshard.capture.bots.gym.recorder.PIECE_FRAMES", 20)
    root, actions = tmp_path / "recordings", [1, 2, 3, 3] * 10 + [2]
    options = {"codec": "npy", "workers": 0}
    with library.RecordEpisodes(adder(gym, 41), root, fps=0.7) as env:
        env.reset()
        frames = [env.render().copy()]
        for step, action in enumerate(actions):
            if step == 30:
                library.build(root, tmp_path / "dataset", **options)
            env.step(action)
            frames.append(env.render().copy())
    assert lengths(root) == [42]
    assert not library.build(root, tmp_path / "dataset", **options).failures
    (episode,) = loop.episodes_in(tmp_path / "dataset")
    assert np.array_equal(episode["frames"][:, 0], frames)
    assert (episode["actions"][:, 0] @ [1, 2, 3]).tolist() == [*actions, 0]
    assert episode["reward"].tolist() == [*actions, 0]
    flags = [np.flatnonzero(episode[name]).tolist() for name in ("is_first", "is_terminal")]
    assert flags == [[0], [41]]


def test_pieces_stay_if_one_was_taken_away(gym, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("playshard.capture.bots.gym.recorder.PIECE_FRAMES", 2)
    with library.RecordEpisodes(adder(gym, 9), tmp_path) as env:
        env.reset()
        for _ in range(5):
            env.step(2)
        shutil.rmtree(recordings(tmp_path)[0].path)
    assert lengths(tmp_path) == [2, 2] and "stays in 3 pieces" in caplog.text


def test_a_wrapped_atari_game_is_made_anew_for_each_episode(gym, monkeypatch):
    ale = need_module("ale_py")
    from playshard.capture.bots.gym.making import made

    def make(**options):
        return gym.wrappers.NormalizeReward(ale.AtariEnv("pong", **options))

    monkeypatch.setitem(gym.registry, "Own-v0", gym.envs.registration.EnvSpec("Own-v0", make))
    with made("Own-v0", {}) as first, made("Own-v0", {}) as second:
        assert first is not second


def test_too_many_pieces_to_join_have_one_start_and_one_end(gym, loop, tmp_path, monkeypatch):
    monkeypatch.setattr("playshard.capture.bots.gym.recorder.MOST_JOINED", 2)
    monkeypatch.setattr("playshard.capture.bots.gym.recorder.PIECE_FRAMES", 20)
    with library.RecordEpisodes(adder(gym, 41), tmp_path / "recordings") as env:
        env.reset()
        for _ in range(41):
            env.step(2)
    assert lengths(tmp_path / "recordings") == [20, 20, 2]
    library.build(tmp_path / "recordings", tmp_path / "dataset", workers=0)
    pieces = list(loop.episodes_in(tmp_path / "dataset"))
    totals = {"reward": 82, "is_first": 1, "is_last": 1, "is_terminal": 1, "confidence": 41 * 3}
    assert {name: sum(piece[name].sum() for piece in pieces) for name in totals} == totals


def test_levels_of_info_belong_to_their_frame_and_amounts_to_their_action(gym, loop, tmp_path):
    class Telling(gym.Wrapper):
        def step(self, action):
            *outcome, _ = self.env.step(action)
            return *outcome, {"total": self.env.total, "coins": action, "who": "ada"}

    info = ["total", "coins:amount"]
    with library.RecordEpisodes(Telling(adder(gym, 3)), tmp_path / "played", info=info) as env:
        env.reset()
        for action in (3, 1, 2):
            env.step(action)
    library.build(tmp_path / "played", tmp_path / "dataset", workers=0)
    (episode,) = loop.episodes_in(tmp_path / "dataset")
    np.testing.assert_equal(episode["total"], [np.nan, 3, 4, 6])
    assert episode["coins"].tolist() == [3, 1, 2, 0]

    with library.RecordEpisodes(Telling(adder(gym, 3)), tmp_path / "other", info=["who"]) as env:
        env.reset()
        with pytest.raises(UsageError, match="info who: it is a str"):
            env.step(1)


def test_an_environment_sees_none_of_our_settings_and_a_blank_one_fails(gym, tmp_path, monkeypatch):
    def make(shade=None, render_mode=None):
        assert not {"SDL_VIDEODRIVER", "SDL_AUDIODRIVER"} & os.environ.keys()
        env = adder(gym, 4)
        if shade is not None:
            env.render = lambda: np.full((48, 64, 3), shade, np.uint8)
        return env

    for name in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setitem(gym.registry, "Own-v0", gym.envs.registration.EnvSpec("Own-v0", make))
    assert len(library.generate("gym:Own-v0", tmp_path, workers=0).made) == 1
    (error,) = library.generate("gym:Own-v0", tmp_path, env_args={"shade": 0}, workers=0).failures
    assert isinstance(error, PlayshardError) and "of one colour, RGB [0, 0, 0]" in str(error)
    assert len(recordings(tmp_path)) == 1
    for arguments, message in [("shade", "NAME=VALUE"), ("Other-v0:shade=1", "no source is")]:
        with pytest.raises(UsageError, match=message):
            library.generate("gym:Own-v0", tmp_path, env_args=[arguments], workers=0)


def test_two_sources_of_one_name_both_play(gym, tmp_path):
    from playshard.capture.bots.gym.source import Gym

    sources = [(Gym.of("CartPole-v1", "random", 1, fps=fps), Budget(episodes=1)) for fps in (5, 9)]
    assert len(list(generate(sources, tmp_path, workers=0))) == len(recordings(tmp_path)) == 2


def test_ctrl_c_in_the_encoder_leaves_each_action_on_its_frame(gym, tmp_path, monkeypatch):
    write, calls = VideoWriter.write, itertools.count()

    def interrupted(writer, picture):
        if next(calls) == 6:
            raise KeyboardInterrupt
        return write(writer, picture)

    monkeypatch.setattr(VideoWriter, "write", interrupted)
    monkeypatch.setattr("playshard.capture.bots.episode_writer.BATCH_BYTES", 4 * 48 * 64 * 3)
    with pytest.raises(KeyboardInterrupt), library.RecordEpisodes(adder(gym, 20), tmp_path) as env:
        env.reset()
        for _ in range(20):
            env.step(1)
    (folder,) = recordings(tmp_path)
    assert [number_of(one.rgb()) for _, one in Video(folder.video(0)).frames()] == [*range(6)]
    assert lengths(tmp_path) == [6] and not folder.log(0)["is_last"].value.any()
