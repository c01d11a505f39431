import re
import sys
from pathlib import Path
from textwrap import dedent, indent

import cv2
import numpy as np
import psutil
import pytest

import playshard as library
from playshard.capture.bots import generate as generation
from playshard.media.reader import Video
from playshard.schemas.pointer import POINTER_NAMES
from tests.capture.bots.helpers import family, generate, generating, recordings
from tests.support import ROOT, UNPAINTED, all_end, kill, need_program, playshard, wait_for
from tests.vision.test_ocr import written

SMALL = ("--size", "160x120")
TOY = Path(__file__).with_name("toy_game.py")

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="scripts need Linux")


@pytest.fixture(autouse=True)
def logs(tmp_path, monkeypatch):
    """The folder that takes what failed tries leave."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state" / "playshard" / "log" / "scripts"


@pytest.fixture
def failure(script, tmp_path, monkeypatch):
    """Plays a script once, and gives its error and the folder which that names."""
    monkeypatch.setattr(generation, "TRIES", 1)

    def play(body):
        result = library.generate(script(body), tmp_path / "out", size="160x120", workers=0)
        (error,) = result.failures
        assert not list((tmp_path / "out").iterdir())
        named = re.search("; see (.*) for the screen", str(error))
        return str(error), named and Path(named[1])

    return play


@pytest.fixture
def script(tmp_path):
    """Makes a source from the body of a play function, in which `start` launches the toy game."""
    need_program("Xvfb")
    badge = np.zeros((14, 24, 3), np.uint8)
    badge[2:-2, 2:-2, 0] = 255
    cv2.imwrite(str(tmp_path / "badge.png"), badge)

    def write(body):
        head = f"""
            import pathlib, sys, psutil
            here = pathlib.Path(__file__).parent
            def start(game, *arguments):
                game.launch(sys.executable, {str(TOY)!r}, *arguments)
                found = game.wait_for_picture(here / "badge.png", (80, 20, 60, 60))
                assert found == (98, 38, 24, 14)
                return max(psutil.Process().children(), key=lambda c: {str(TOY)!r} in c.cmdline())
            def play(game):
        """
        (tmp_path / "bot.py").write_text(dedent(head) + indent(dedent(body), "    "))
        return f"script:{tmp_path / 'bot.py'}"

    return write


def test_injected_inputs_are_logged_where_the_picture_shows_them(script, tmp_path):
    source = script("""
        start(game)
        game.start_recording(["space", "a"], mouse=True, map="yard")
        game.wait(0.7)
        game.press("space", seconds=0.7)
        game.move_mouse(5, -3)
        game.press("mouse_left")
        game.point_at(40, 30)
        game.press("mouse_back")
        game.point_at(85, 57)
        game.wait(0.7)
    """)
    generate(source, tmp_path / "out", *SMALL, "--game", "toy")
    (folder,) = recordings(tmp_path / "out")
    assert (folder.recording.game, folder.recording.map) == ("toy", "yard")
    log, times = folder.log(0), folder.frames(0).time
    assert [log[name].value.tolist()[:3] for name in ("key_space", "mouse_left")] == [[0, 1, 0]] * 2
    assert [np.nansum(log[name].value) for name in ("key_a", "mouse_dx", "mouse_dy")] == [0, 5, -3]
    aimed = [log[name].at(log["mouse_back"].presses) for name in POINTER_NAMES]
    assert np.ravel(aimed).tolist() == [40 / 160, 30 / 120, 1]
    white = np.array([p.rgb()[60, 20, 0] > 128 for _, p in Video(folder.video(0)).frames()])
    pressed, released = log["key_space"].time[1:3]
    # A grab takes time too, and a busy machine may draw late.
    assert -1e8 < times[white][0] - pressed < 5e8
    assert -5e8 < times[white][-1] - released < 5e8


@pytest.mark.long
def test_random_orders_follow_the_seed_and_a_rerun_goes_on(script, tmp_path):
    source = script("""
        start(game)
        for _ in range(2):
            game.start_recording(["a", "d"])
            game.play_randomly([["a"], ["d"], []], 0.5, each=(0.01, 0.05))
            game.stop_recording()
    """)

    def presses(root):
        logs = [folder.log(0) for folder in recordings(root)]
        events = [
            [(t, key) for key in log for t in log[key].time[log[key].value == 1]] for log in logs
        ]
        return [[key for _, key in sorted(take)] for take in events]

    generate(source, tmp_path / "one", *SMALL)
    again = generate(source, tmp_path / "one", *SMALL, "--episodes", 2)
    assert len(again.stdout.splitlines()) == 2
    generate(source, tmp_path / "two", *SMALL, "--episodes", 2, "--workers", 2)
    assert presses(tmp_path / "one") == presses(tmp_path / "two")
    assert len(set(map(tuple, presses(tmp_path / "one")))) == 4


@pytest.mark.long
def test_a_game_that_dies_or_freezes_at_the_last_moment_costs_only_that_try(script, tmp_path):
    source = script("""
        toy = start(game)
        with (here / "tries").open("a") as tries:
            attempt = tries.tell()
            tries.write("x")
        game.start_recording(["space"], map=f"try{attempt}", hang_after=2)
        game.wait(0.3)
        [toy.kill, toy.suspend, toy.status][attempt]()
    """)
    done = generate(source, tmp_path / "out", *SMALL)
    assert "the game ended" in done.stderr and "the game hung" in done.stderr
    assert [folder.recording.map for folder in recordings(tmp_path / "out")] == ["try2"]
    assert len(list((tmp_path / "out").iterdir())) == 1


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ("game.launch('no-such-game')", 2, "no such program"),
        (
            "game.launch('sh', '-c', 'echo no GL; exit 3'); game.wait(30)",
            1,
            "3 after printing 'no GL'",
        ),
        (
            "game.launch('sleep', '60'); game.wait_for_picture(here / 'badge.png', timeout=0)",
            1,
            "did not appear",
        ),
        ("start(game); game.start_recording(['a']); game.press('d')", 2, "key_d: this input is no"),
        ("{}['lap']", 1, "KeyError: 'lap' (bot.py, line"),
    ],
)
def test_a_fault_gets_one_message(script, tmp_path, body, status, message):
    done = generate(script(body), tmp_path / "out", *SMALL, status=status)
    assert message in done.stderr.splitlines()[-1]
    assert not list((tmp_path / "out").iterdir())


def test_a_wait_in_vain_leaves_the_screen_and_what_was_read(failure, tmp_path):
    cv2.imwrite(str(tmp_path / "menu.png"), written({(20, 40): "Player 1"}, (160, 120)))
    message, folder = failure(f"""
        game.launch(sys.executable, {str(TOY)!r}, "1", here / "menu.png")
        game.wait_for_text("player 1")
        game.wait_for_text("Player 2", timeout=0)
    """)
    assert "'Player 2' did not appear in 0 s (the nearest text was 'Player 1')" in message
    assert "\tPlayer 1\n" in (folder / "text.txt").read_text()
    assert (folder / "output.txt").read_text() == "line 0\n"
    shown, kept = (cv2.imread(str(path)) for path in (tmp_path / "menu.png", folder / "screen.png"))
    assert np.array_equal(shown, kept)


def test_a_dead_game_leaves_its_last_picture_and_both_ends_of_its_output(failure):
    message, folder = failure("""
        toy = start(game, "100000")
        game.wait(0.2)
        toy.kill()
        game.wait(60)
    """)
    assert "after printing 'line 99999'" in message
    assert cv2.imread(str(folder / "screen.png"))[45, 110].tolist() == [255, 0, 0]
    output = (folder / "output.txt").read_text()
    assert output.startswith("line 0\n") and output.endswith("line 99999\n")
    assert "bytes left out" in output and len(output) < 140_000


def test_a_script_that_raises_leaves_its_traceback_and_old_failures_go(failure, logs):
    for number in range(40):
        (logs / f"failure-2001{number:04}").mkdir(parents=True)
    (logs / "mine").mkdir()
    _, folder = failure("{}['lap']")
    assert "{}['lap']" in (folder / "error.txt").read_text()
    left = {path.name for path in logs.iterdir()}
    assert left == {folder.name, "mine", *(f"failure-2001{number:04}" for number in range(11, 40))}


def test_an_error_is_told_although_its_evidence_cannot_be_stored(failure, tmp_path):
    (tmp_path / "state").touch()
    message, folder = failure("{}['lap']")
    assert "KeyError: 'lap'" in message and folder is None


def test_not_even_a_detached_game_outlives_a_killed_command(script, tmp_path):
    source = script("""
        game.launch("setsid", "-f", "sh", "-c", f"echo $$ > {here}/pid; trap '' TERM; sleep 600")
        game.wait(600)
    """)
    with generating(source, tmp_path / "out", *SMALL) as command:
        pid = wait_for(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        everyone = [psutil.Process(int(pid)), *command.children(recursive=True)]
        assert family(command, "Xvfb")
        kill(command)
        assert all_end(everyone)


def shortened(example, seconds, folder):
    (folder / "short.py").write_text(
        f"import sys; sys.path.append({str(ROOT / 'examples')!r})\n"
        f"import {example}\n"
        f"{example}.SECONDS = {seconds}\n"
        f"play = {example}.play\n"
    )
    return f"script:{folder / 'short.py'}"


@pytest.mark.long
def test_the_openarena_example_builds_with_a_measured_delay(tmp_path):
    need_program("Xvfb")
    need_program("openarena")
    generate(shortened("openarena", 15, tmp_path), tmp_path / "out", "--size", "320x240")
    library.build(tmp_path / "out", tmp_path / "dataset", workers=0).raise_on_failure()
    (folder,) = recordings(tmp_path / "out")
    (player,) = folder.recording.players
    assert player.delay_source == "measured" and player.delay > 0
    data = library.load(tmp_path / "dataset", split="all", frames=False)
    actions = np.concatenate([clip["actions"][:, 0] for clip in data])
    assert all(np.ptp(actions[:, data.channels.index(name)]) for name in ("key_w", "mouse_dx"))


@pytest.mark.long
def test_the_torcs_example_yields_two_views_although_the_game_is_killed(tmp_path):
    need_program("Xvfb")
    need_program("torcs")
    with generating(shortened("torcs", 6, tmp_path), tmp_path / "out") as command:
        wait_for(lambda: list(tmp_path.glob("out/.draft-*/.draft-*")))
        family(command, "torcs-bin")[0].kill()
        said = command.stderr.read()
        assert command.wait() == 0 and "Starting episode 0 again" in said, said
    drive, duel = sorted(recordings(tmp_path / "out"), key=lambda f: len(f.recording.views))
    assert np.nanmax(drive.log(0)["key_up"].value) == 1
    speeds = [np.nanmax(duel.log(player)["speed_kmh"].value) for player in (0, 1)]
    assert min(speeds) > 20

    options = ("--size", "64x48", "--clip-frames", 8, "--workers", 1, *UNPAINTED)
    for views, channels in ((1, 4), (2, 3)):
        dataset = tmp_path / f"dataset{views}"
        playshard("build", tmp_path / "out", "-o", dataset, "--views", views, *options)
        clip = next(iter(library.load(dataset)))
        assert clip["frames"].shape[1:] == (views, 48, 64, 3)
        assert clip["actions"].shape[1:] == (views, channels)


def test_a_script_focuses_its_game_logs_state_and_marks_an_ending(script, tmp_path, monkeypatch):
    monkeypatch.setenv("PLAYSHARD_OBS_PASSWORD", "secret")
    source = script("""
        from Xlib.display import Display
        process = start(game)
        assert not {"PLAYSHARD_OBS_PASSWORD", "OPENBLAS_NUM_THREADS"} & process.environ().keys()
        game.wait(0.2)
        focus = Display(process.environ()["DISPLAY"]).get_input_focus().focus
        assert not isinstance(focus, int)
        game.start_recording(["space"], state=["lives", "coins:amount"], fps=20, delay=0)
        game.log("lives", 3)
        while not list(game.scratch.glob("**/journal.bin")):
            game.wait(0.1)
        for _ in range(3):
            game.press("space")
            game.log("coins", 2)
        process.suspend()  # as on a last screen that stands still
        game.log("lives", 0)
        game.stop_recording(terminal=True)
    """)
    assert not library.generate(source, tmp_path / "out", size="160x120", workers=0).failures
    settings = {"redact": "off", "filters": {"footage": "none"}, "shortest_clip": 1, "fps": 2}
    library.build(tmp_path / "out", tmp_path / "dataset", workers=0, **settings)
    data = library.load(tmp_path / "dataset")
    state = dict(
        zip(data.state_names, np.concatenate([c["state"][:, 0] for c in data]).T, strict=True)
    )
    assert recordings(tmp_path / "out")[0].recording.views[0].fps == 20
    assert 3 in recordings(tmp_path / "out")[0].log(0)["lives"].value
    assert state["lives"][-1] == 0 and state["coins"].sum() == 6
    assert state["is_first"][0] == state["is_terminal"][-1] == state["is_last"].sum() == 1


def test_a_games_rate_is_measured_by_what_it_draws():
    from playshard.capture.bots.scripts.windows import rate_of

    in_two_parts = [round(frame * 1000 / 19) + part for frame in range(38) for part in (0, 3)]
    assert rate_of(in_two_parts) == 20
    assert rate_of(range(0, 2000, 2)) == 60
    assert rate_of([0, 500, 1000, 1500]) == rate_of([]) == 30
