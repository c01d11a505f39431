import os
import sys
import time

import numpy as np
import psutil
import pytest

import playshard as library
from playshard.errors import UsageError
from playshard.recordings.folder import RecordingFolder
from tests.capture.bots.helpers import (
    built,
    family,
    generate,
    generating,
    lengths,
    recordings,
)
from tests.support import all_end, files_of, kill, need_module, playshard, wait_for

SMALL = ("--size", "160x120")

pytestmark = pytest.mark.usefixtures("vizdoom")


@pytest.fixture
def vizdoom():
    return need_module("vizdoom")


def run(root, scenario, frames, **settings):
    """In this process, which saves a start of Python."""
    from playshard.capture.bots.doom.source import Doom
    from playshard.capture.bots.episodes import Budget
    from playshard.capture.bots.generate import generate
    from playshard.schemas.geometry import Size

    source = Doom.of(scenario, size=Size(160, 120), **settings)
    return list(generate([(source, Budget(frames=frames))], root, workers=0))


def values(folder, name, player=0):
    return folder.log(player)[name].at(folder.frames(player).time)


@pytest.mark.long
def test_workers_and_reruns_change_no_byte_and_leave_no_other_file(tmp_path):
    options = (*SMALL, "--map", "map01,map02", "--frames", 150, "--episode-frames", 60)
    first = generate("vizdoom:freedoom2", "one", *options, "--workers", 1, cwd=tmp_path)
    generate("vizdoom:freedoom2", "two", *options, "--workers", 2, cwd=tmp_path)
    expected = files_of(tmp_path / "one")
    assert files_of(tmp_path / "two") == expected
    assert sorted(os.listdir(tmp_path)) == ["one", "two"]  # noqa: PTH208
    assert sorted(lengths(tmp_path / "one")) == [31, 61, 61]

    lost = first.stdout.splitlines()[1]
    (tmp_path / lost).rename(tmp_path / "lost")
    again = generate("vizdoom:freedoom2", "one", *options, "--workers", 1, cwd=tmp_path)
    assert again.stdout.splitlines() == [lost]
    assert files_of(tmp_path / "one") == expected

    playshard("build", tmp_path / "one", "-o", tmp_path / "dataset", "--workers", 1)
    assert {clip["json"]["map"] for clip in library.load(tmp_path / "dataset")} == {
        "map01",
        "map02",
    }


@pytest.mark.parametrize(
    ("scenario", "settings"),
    [
        ("deathmatch", {"repeat": 4}),
        ("freedoom2", {"policy": "explorer"}),
        ("multi", {"players": 2, "repeat": 3}),
    ],
)
@pytest.mark.long
def test_a_lossless_dataset_replays_exactly_but_not_when_shifted(tmp_path, scenario, settings):
    (path,) = run(tmp_path / "recordings", scenario, 80, **settings)
    frames, actions = built(path, tmp_path / "dataset")
    assert len(frames) == 81 and actions.shape[1] == frames.shape[1] == settings.get("players", 1)
    assert np.array_equal(list(library.replay(path, actions)), frames)
    assert not np.array_equal(list(library.replay(path, np.roll(actions, 1, axis=0))), frames)


def test_an_engine_may_be_slow_to_begin_its_start(tmp_path, vizdoom, monkeypatch):
    class Slow(vizdoom.DoomGame):
        def init(self):
            time.sleep(0.2)
            return super().init()

    monkeypatch.setattr(vizdoom, "DoomGame", Slow)
    run(tmp_path, "basic", 5)
    assert lengths(tmp_path) == [6]


@pytest.mark.parametrize("repeat", [1, 4])
def test_each_player_turns_in_the_step_that_is_labelled_so(tmp_path, repeat):
    policy = tmp_path / "turning.py"
    policy.write_text(
        "import random\n"
        "def act(seen):\n"
        "    return [c == 'turn_left' and random.random() < 0.4 for c in seen.channels]\n"
    )
    run(tmp_path / "match", "cig", 100, players=2, repeat=repeat, policy=f"{policy}:act")
    (folder,) = recordings(tmp_path / "match")
    assert not folder.recording.people
    for player in (0, 1):
        turned = np.diff(values(folder, "angle", player)) != 0
        assert 20 < turned.sum() < 60
        assert np.array_equal(turned, values(folder, "turn_left", player)[:-1])


@pytest.mark.long
def test_the_explorer_fights_and_sees_three_times_as_much_as_random_play(tmp_path):
    def cells(policy):
        run(tmp_path / policy, "freedoom2", 3000, policy=policy)
        return {
            cell
            for folder in recordings(tmp_path / policy)
            for cell in zip(*(values(folder, f"position_{a}") // 64 for a in "xy"), strict=True)
        }

    assert len(cells("explorer")) >= 3 * len(cells("random"))
    assert values(recordings(tmp_path / "explorer")[0], "kills")[-1] >= 3


def test_an_episode_ends_on_the_picture_that_its_last_action_led_to(tmp_path):
    path, *_ = run(tmp_path / "recordings", "basic", 40, policy="explorer", repeat=2)
    folder = RecordingFolder.open(path)
    assert values(folder, "reward")[-2] > 90 and values(folder, "reward")[-1] == 0
    assert values(folder, "is_terminal")[-2:].tolist() == [0, 1]
    frames, actions = built(path, tmp_path / "dataset")
    assert frames[-1].any() and np.array_equal(list(library.replay(path, actions)), frames)
    assert sys.platform != "linux" or not np.array_equal(frames[-1], frames[-2])


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc and /dev/shm")
def test_a_match_sees_only_loopback_survives_an_engine_and_ends_with_the_command(tmp_path):
    options = (*SMALL, "--players", 2, "--hours", 1, "--workers", 2)
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with generating("vizdoom:cig", tmp_path / "out", *options, env=environment) as command:
        wait_for(lambda: len(list(tmp_path.glob("out/.draft-*/p2.mp4"))) == 2)
        family(command, "vizdoom")[0].kill()
        said = ""
        while "Starting episode" not in said and "does not answer" not in said:
            line = command.stderr.readline()
            assert line, said
            said += line
        wait_for(lambda: len(family(command, "vizdoom")) == 4)
        engines, everyone = family(command, "vizdoom"), command.children(recursive=True)
        ids = [
            line[line.index("+viz_instance_id") + 1]
            for line in map(psutil.Process.cmdline, engines)
        ]
        networks = {os.readlink(f"/proc/{engine.pid}/ns/net") for engine in engines}  # noqa: PTH115
        wait_for(
            lambda: all(
                any(i in p.read_text() for p in tmp_path.glob("*/*/leftovers")) for i in ids
            )
        )
        kill(command)
        assert all_end(everyone)
    assert "Warning" in said or os.readlink("/proc/self/ns/net") not in networks  # noqa: PTH115
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert not [name for name in os.listdir("/dev/shm") if name[-10:] in ids]  # noqa: PTH208


@pytest.mark.skipif(sys.platform == "win32", reason="it stops a process by a signal")
def test_an_engine_that_hangs_is_replaced(tmp_path, monkeypatch):
    from playshard.capture.bots.doom import engines

    monkeypatch.setattr(engines, "HUNG_SECONDS", 3)
    policy = tmp_path / "freezing.py"
    policy.write_text(
        "import psutil\n"
        "frozen = []\n"
        "def act(seen):\n"
        "    if seen.step == 5 and not frozen:\n"
        "        frozen.extend(c for c in psutil.Process().children() if c.name() == 'vizdoom')\n"
        "        frozen[0].suspend()\n"
        "    return [0, 0, 0]\n"
    )
    run(tmp_path / "out", "basic", 20, policy=f"{policy}:act")
    assert lengths(tmp_path / "out") == [21]
    assert all_end(sys.modules["playshard_user_freezing"].frozen)


def test_a_worker_whose_engine_call_never_returns_is_replaced(tmp_path):
    """As when an engine dies with the lock of its message queue in hand."""
    policy = tmp_path / "stuck.py"
    policy.write_text(
        "import pathlib, time\n"
        "from playshard.capture.bots.doom import engines\n"
        "def act(seen):\n"
        "    mark = pathlib.Path(__file__).with_suffix('.done')\n"
        "    if not mark.exists():\n"
        "        mark.touch()\n"
        "        engines.HUNG_SECONDS = 0.1\n"
        "        engines.vizdoom.DoomGame.make_action = lambda *_: time.sleep(3600)\n"
        "    return [0, 0, 0]\n"
    )
    options = (*SMALL, "--frames", 10, "--workers", 1, "--policy", f"{policy}:act")
    done = generate("vizdoom:basic", tmp_path / "out", *options)
    assert "does not answer" in done.stderr and lengths(tmp_path / "out") == [11]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (mine.py, line 5)"),
        ("[1, 0]", "3 numbers (move_left, move_right, attack)"),
    ],
)
def test_a_faulty_policy_gets_one_message_and_finished_episodes_stay(tmp_path, fault, message):
    (tmp_path / "mine.py").write_text(
        "import itertools\n"
        "calls = itertools.count()\n"
        "def act(seen):\n"
        "    print('thinking')\n"
        f"    return [1, 0, 0] if next(calls) < 30 else {fault}\n"
    )
    options = ("--policy", "mine:act", "--episodes", 50, "--episode-frames", 20, "--workers", 1)
    done = generate("vizdoom:basic", "out", *SMALL, *options, cwd=tmp_path, status=1)
    assert done.stderr.count(message) == 1
    assert len(done.stdout.splitlines()) == len(list((tmp_path / "out").iterdir())) == 1


@pytest.mark.parametrize(
    ("source", "maps", "options", "message"),
    [
        ("vizdoom:nowhere", [], {}, "basic, .*freedoom2"),
        ("vizdoom:freedoom1", ["map01"], {}, "e1m1, e1m2"),
        ("vizdoom:basic", [], {"size": "100x100"}, "160x120"),
        ("vizdoom:basic", [], {"players": 2}, "no deathmatch starts.*cig"),
        ("vizdoom:basic", [], {"policy": "clever"}, "random, explorer or module:function"),
        ("vizdoom:basic", [], {"policy": "json:act"}, "no function 'act'"),
        ("gym:CartPole-v1", [], {"repeat": 4}, "--repeat: a gym source does not take it"),
        ("script:absent.py", [], {"players": 2}, "--players"),
        ("doom", [], {}, "vizdoom:SCENARIO"),
    ],
)
def test_wrong_settings_are_refused_with_the_right_ones(source, maps, options, message):
    from playshard.capture.bots.sources import open_source

    with pytest.raises(UsageError, match=message):
        open_source(source, maps, options)
