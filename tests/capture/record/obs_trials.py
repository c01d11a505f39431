"""Trials with a real OBS, for the tests and the benchmark. Those with a folder run `isolated`."""

import signal
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import playshard
from playshard.capture.record.obs.restore import OURS
from playshard.schemas.time import SECOND
from tests.capture.record.lamps import played
from tests.capture.record.obs_stage import obs_studio
from tests.capture.record.stage import Hands, Pane, moving_picture, recorder, x_server
from tests.support import wait_for

THROUGH_OBS = ("--obs", "--region", "0,0,160,120", "--keys", "w")
GAME, PRIVATE = 0x2060C0, 0xFF0000


@contextmanager
def stage(folder):
    with x_server() as display, obs_studio(Path(folder) / "home", display) as studio:
        yield display, studio


def lamps(folder, presses, rounds):
    with stage(folder) as (display, studio):
        trial = (display, Path(folder), presses, 0.05, 30, "--obs")
        return str(played(*trial, rounds=rounds, **studio.environment))


def kills(folder, victim, count, seed):
    """The seconds that each kill took from its recording. OBS must be as it was after each."""
    random, losses = np.random.default_rng(seed), []
    with stage(folder) as (display, studio), moving_picture(display, 160, 120):
        hands, before = Hands(display), studio.settings()
        for index in range(count):
            root = Path(folder) / "recordings" / str(index)
            with recorder(root, *THROUGH_OBS, **studio.environment) as recording:
                recording.go_on(1)
                hands.tap("w")  # It ties the recording's clock to ours.
                tapped = time.monotonic()
                recording.go_on(30)
                time.sleep(random.uniform(0, 2))
                lasted = time.monotonic() - tapped
                kept = _kill(victim, recording, studio)
            _assert_restored(studio, before)
            key = kept.log(0)["key_w"]
            losses.append(lasted - (kept.frames(0).time[-1] - key.time[key.value == 1][0]) / SECOND)
    return losses


def early_kills(folder, victim, count, seed):
    """While OBS is being set up, so that there is no recording yet. It counts those survived."""
    random = np.random.default_rng(seed)
    with stage(folder) as (_, studio):
        before = studio.settings()
        for _ in range(count):
            with recorder(Path(folder) / "early", *THROUGH_OBS, **studio.environment) as recording:
                wait_for(studio.note.exists)
                time.sleep(random.uniform(0, 1.2))
                studio.kill() if victim == "OBS" else recording.process.kill()
                recording.process.wait(60)
                assert "Traceback" not in recording.said(), recording.said()
            _assert_restored(studio, before)
    return count


def interruptions(folder):
    """Windows come and go, the game moves and freezes, and OBS's user is in studio mode."""
    with stage(folder) as (display, studio):
        studio.call("SetStudioModeEnabled", studioModeEnabled=True)
        before, hands = studio.settings(), Hands(display)
        Pane(display, "Desktop", (0, 0, 640, 480), PRIVATE)
        game = Pane(display, "Game", (30, 20, 162, 121), GAME)
        game.focus()
        game.window.warp_pointer(80, 60)
        game.display.sync()
        options = ("--obs", "--window", "Game", "--keys", "w,s", "--mouse")
        with recorder(Path(folder) / "recordings", *options, **studio.environment) as recording:
            recording.go_on(1)
            for seconds in (0.01, 0.5):
                chat = Pane(display, "Chat", (0, 0, 300, 300), PRIVATE)
                chat.focus()
                time.sleep(0.005)
                hands.tap("s")
                time.sleep(seconds)
                chat.close()
                game.focus()
                recording.go_on(30)
            game.window.configure(x=300, y=200)
            game.display.sync()
            recording.go_on(30)
            wait_for(lambda: hands.tap("w") or "stands still" in recording.said())
            path = recording.end().path
            said = recording.said()
        _assert_restored(studio, before)
        return str(path), said


def busy(folder):
    """What is said to a user who is recording, and whether that recording goes on."""
    with stage(folder) as (_, studio):
        studio.call("StartRecord")
        wait_for(lambda: studio.call("GetRecordStatus")["outputActive"])
        before = studio.settings()
        with recorder(Path(folder) / "recordings", *THROUGH_OBS, **studio.environment) as recording:
            assert recording.process.wait(60) == 2
            assert studio.settings() == before
            return recording.said()


def build_each(folder):
    for root in (folder / "recordings").iterdir():
        dataset = folder / f"dataset{root.name}"
        # On a busy machine the picture stalls, which is not what these trials are about.
        whole = {"filters": {"footage": "none"}, "shortest_clip": 1, "redact": "off"}
        playshard.build(root, dataset, workers=0, **whole).raise_on_failure()
        assert sum(len(clip["frames"]) for clip in playshard.load(dataset, split="all")) > 16


def _kill(victim, recording, studio):
    if victim == "playshard":
        return recording.end(-signal.SIGKILL, signal.SIGKILL)
    studio.kill()
    return recording.end(status=1, how=None)


def _assert_restored(studio, before):
    wait_for(lambda: not studio.note.exists())
    assert OURS not in (studio.folder / "global.ini").read_text()
    assert not list(studio.folder.rglob(f"{OURS}*"))
    if studio.has_been_killed:
        studio.start()
    assert studio.settings() == before
