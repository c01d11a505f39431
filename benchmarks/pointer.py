"""Clicks in OpenTTD and in Minetest's inventory, from the hand that makes them to the dataset.

    unshare --map-root-user --net python -m benchmarks.pointer openttd|minetest FOLDER

A script glides the pointer to random places through XTEST, clicks, and leaves at once, while
`playshard record` takes the game's window. The recording stays in FOLDER, and a second run only
scores it. A click that is in no clip counts as missed.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

import playshard
from playshard.capture.record.desktop import x11
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.geometry import Box
from playshard.schemas.time import SECOND
from tests.capture.record.stage import Hands, X, recorder, running, x_server
from tests.support import wait_for

CLICKS, ROUNDS = 200, 4
WINDOW = Box(100, 60, 640, 480)
# Where in the window each game is clicked, and what the datasets keep of it.
TARGETS = {"openttd": Box(50, 50, 540, 370), "minetest": Box(140, 70, 360, 340)}
CROP, SIDE = Box(41, 30, 560, 400), 256
MINETEST = """
screen_w = 640
screen_h = 480
viewing_range = 30
enable_shaders = false
enable_clouds = false
enable_sound = false
enable_damage = false
creative_mode = true
fps_max = 30
fixed_map_seed = 7
"""
# The side of the square from a cursor's tip in which it is compared, and how far off it is sought.
CURSOR_SIDE, REACH = 16, 48


@contextmanager
def launched(game: str, hands: Hands) -> Iterator[str]:
    """Run a game in its window, with the focus, and yield the window's title."""
    with tempfile.TemporaryDirectory() as home:
        command = ["openttd", "-g", "-G", 5, "-r", "640x480", "-s", "null", "-m", "null"]
        if game == "minetest":
            Path(home, "world").mkdir()
            Path(home, "world/world.mt").write_text("gameid = minetest\n")
            Path(home, "conf").write_text(MINETEST)
            command = ["minetest", "--config", f"{home}/conf", "--world", f"{home}/world", "--go"]
        environment = os.environ | {"HOME": home, "LP_NUM_THREADS": "0"}
        with running(command, env=environment, stderr=subprocess.DEVNULL) as process:
            wait_for(x11.windows)
            time.sleep(20 if game == "minetest" else 8)
            (found,) = x11.windows()
            window = hands.display.create_resource_object("window", found.handle)
            window.configure(x=WINDOW.x, y=WINDOW.y)
            window.set_input_focus(X.RevertToParent, X.CurrentTime)
            hands.display.sync()
            yield found.title[:7]
            process.kill()


def glide(hands: Hands, x: int, y: int, seconds: float) -> None:
    """Move the pointer to a pixel of the window as a hand does, 125 times a second."""
    root, count = hands.display.screen().root, max(round(seconds * 125), 1)
    start = root.query_pointer()
    at, goal = np.array([start.root_x, start.root_y]), np.array([WINDOW.x + x, WINDOW.y + y])
    shares = (1 - np.cos(np.linspace(0, np.pi, count + 1))) / 2
    for step in np.diff(np.rint(at + shares[:, None] * (goal - at)).astype(int), axis=0).tolist():
        time.sleep(0.008)
        hands.move(*step)


def click_around(hands: Hands, area: Box, count: int, chance: random.Random) -> list[list[int]]:
    places = []
    for _ in range(count):
        places.append([chance.randrange(area.x, area.right), chance.randrange(area.y, area.bottom)])
        glide(hands, *places[-1], chance.uniform(0.3, 0.45))
        time.sleep(chance.choice([0, 0, 0.03, 0.25]))
        hands.button(1, True)
        time.sleep(chance.choice([0.005, 0.06]))
        hands.button(1, False)
    return places


def look_around(hands: Hands, seconds: float, chance: random.Random) -> None:
    end, speed = time.monotonic() + seconds, 0.0
    while time.monotonic() < end:
        speed = 0.95 * speed + chance.gauss(0, 1.5)
        hands.move(round(speed), 0)
        time.sleep(0.008)


def play(game: str, folder: Path) -> None:
    """Record a game, and store where each click was sent. Minetest looks around between rounds."""
    chance, sent = random.Random(game), []
    with x_server("800x600") as display:
        os.environ["DISPLAY"] = display
        hands = Hands(display)
        with launched(game, hands) as title:
            options = ["--window", title, "--mouse", "--keys", "i,escape", "--game", game]
            with recorder(folder / "recordings", *options) as recording:
                recording.go_on(1)
                for _ in range(ROUNDS):
                    if game == "minetest":
                        look_around(hands, 4, chance)
                        hands.tap("i")
                        time.sleep(0.6)
                    sent += click_around(hands, TARGETS[game], CLICKS // ROUNDS, chance)
                    time.sleep(0.3)
                    if game == "minetest":
                        hands.tap("Escape")
                        time.sleep(0.6)
                recording.go_on()
                recording.end()
                print(recording.said(), file=sys.stderr)
    (folder / "sent.json").write_text(json.dumps(sent))


def steps_of(recordings: Path, **recipe: object) -> dict[str, np.ndarray]:
    """Build a dataset, and return its steps in order: times, grey frames and each channel."""
    with tempfile.TemporaryDirectory() as dataset:
        playshard.build(recordings, dataset, redact="off", workers=0, **recipe).raise_on_failure()
        parts = []
        for clip in playshard.load(dataset):
            facts = clip["json"]
            times = facts["start"] + np.arange(facts["frames"]) / facts["fps"]
            columns = dict(zip(facts["channels"], clip["actions"][:, 0].T, strict=True))
            parts.append({"time": times, "frame": clip["frames"][:, 0, ..., 1].copy(), **columns})
    parts.sort(key=lambda part: part["time"][0])
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def click_errors(folder: RecordingFolder, sent: np.ndarray, fps: int) -> np.ndarray:
    """Return by how many source pixels each click is off in a cropped and padded dataset."""
    steps = steps_of(folder.path, fps=fps, crop=CROP, size=(SIDE, SIDE), fit="pad")
    height = round(SIDE * CROP.height / CROP.width)
    x = steps["pointer_x"] * CROP.width + CROP.x
    y = (steps["pointer_y"] * SIDE - (SIDE - height) // 2) / height * CROP.height + CROP.y
    onsets = np.flatnonzero(np.diff(steps["mouse_left"], prepend=0) > 0)
    errors = []
    for when, place in zip(_seconds(folder, "mouse_left"), sent, strict=True):
        step = onsets[np.abs(steps["time"][onsets] + 0.5 / fps - when).argmin()]
        is_there = abs(steps["time"][step] + 0.5 / fps - when) < 1.5 / fps
        off = np.hypot(x[step] - place[0], y[step] - place[1])
        errors.append(off if is_there and steps["pointer_shown"][step] else np.inf)
    return np.array(errors)


def _seconds(folder: RecordingFolder, button: str) -> np.ndarray:
    """Return when each press of a button reached the screen, from the first frame."""
    presses = folder.log(0)[button].presses + folder.recording.players[0].delay
    return (presses - folder.frames(0).time[0]) / SECOND


def own_cursor(folder: RecordingFolder) -> Iterator[str]:
    """Compare the stored position with where OpenTTD's own cursor is in frames t to t+2.

    The cursor's picture is what stays the same over all places at which the pointer rested.
    """
    steps = steps_of(folder.path, fps=30)
    places = np.rint(np.column_stack([steps["pointer_x"], steps["pointer_y"]]) * WINDOW.size)
    places, frames = places.astype(int), steps["frame"]
    rows = np.arange(3, len(places) - 3)
    rows = rows[steps["time"][rows + 3] - steps["time"][rows - 3] < 7 / 30]
    moving = (places[rows] != places[rows - 1]).any(axis=1)
    rests = [row for row in rows if (places[row - 3 : row + 2] == places[row]).all()]
    squares = np.array([frames[row][Box(*places[row], *[CURSOR_SIDE] * 2).slices] for row in rests])
    cursor = np.median(squares, axis=0).astype(np.uint8)
    mask = (np.quantile(np.abs(squares - cursor.astype(int)), 0.8, axis=0) < 20).astype(np.uint8)

    def found(row: int, shift: int) -> np.ndarray:
        """Return where the cursor is in a frame at or after a step, from the step's position."""
        around = Box(*places[row], CURSOR_SIDE, CURSOR_SIDE).grown(REACH).within(WINDOW.size)
        fits = cv2.matchTemplate(
            frames[row + shift][around.slices], cursor, cv2.TM_SQDIFF, mask=mask
        )
        return np.add(cv2.minMaxLoc(fits)[2], around[:2]) - places[row]

    tip = min(np.argwhere(mask).tolist(), key=sum)
    yield f"the cursor has {mask.sum()} pixels, and its tip is {tip} from the stored position"
    clicked = np.diff(steps["mouse_left"], prepend=0)[rows] > 0
    for what, chosen in (("at rest", ~moving), ("moving", moving & ~clicked), ("clicks", clicked)):
        for shift in range(3):
            offs = np.array([np.hypot(*found(row, shift)) for row in rows[chosen]])
            yield (
                f"{what}, {len(offs)} steps, frame t+{shift}: {np.mean(offs <= 1):.1%} within a "
                f"pixel, median {np.median(offs):.1f}, 95% within {np.quantile(offs, 0.95):.1f}"
            )
    # A label is late if the next frame's cursor has gone on towards the next step's position.
    gliding = rows[moving & ~clicked]
    ahead = np.array([found(row, 1) for row in gliding])
    onward = (ahead * (places[gliding + 1] - places[gliding])).sum(axis=1) > 0
    yield f"moving: {np.mean(onward & (np.hypot(*ahead.T) > 1)):.1%} are late by more than a pixel"


def drawn_cursor(folder: RecordingFolder) -> Iterator[str]:
    """Say in how many frames of Minetest's inventory and of its mouse look a cursor is drawn."""
    recipe = {"fps": 10, "size": (320, 240), "codec": "lossless"}
    steps, bare = (steps_of(folder.path, pointer=mode, **recipe) for mode in ("auto", "off"))
    drawn = (steps["frame"] != bare["frame"]).any(axis=(1, 2))
    keys = np.sort(np.append(_seconds(folder, "key_i"), _seconds(folder, "key_escape")))
    is_open = np.searchsorted(keys, steps["time"]) % 2 == 1
    settled = np.abs(steps["time"][:, None] - keys).min(axis=1) > 0.3
    for what, chosen in (("inventory", is_open & settled), ("mouse look", ~is_open & settled)):
        shown = steps["pointer_shown"][chosen].mean()
        yield f"{what}, {chosen.sum()} steps: {shown:.1%} shown, {drawn[chosen].mean():.1%} drawn"


def score(game: str, folder: Path) -> Iterator[str]:
    (path,) = (folder / "recordings").glob("[!.]*")
    playshard.build(path, folder / "dry", redact="off", dry_run=True, workers=0)
    recording = RecordingFolder.open(path)
    player, sent = recording.recording.players[0], json.loads((folder / "sent.json").read_text())
    yield f"delay {player.delay / 1e6:.0f} ms ({player.delay_source})"
    for fps in (30, 10):
        errors = click_errors(recording, np.array(sent), fps)
        yield (
            f"{fps} fps: {np.sum(errors <= 1)} of {len(errors)} clicks within a pixel, "
            f"{np.isinf(errors).sum()} missed, at worst {errors[np.isfinite(errors)].max():.3f} off"
        )
    yield from own_cursor(recording) if game == "openttd" else drawn_cursor(recording)


if __name__ == "__main__":
    name, place = sys.argv[1], Path(sys.argv[2])
    if not (place / "sent.json").exists():
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)  # for Minetest's own server
        play(name, place)
    for line in score(name, place):
        print(line, flush=True)
