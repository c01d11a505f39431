"""A match of OpenArena, played through XTEST and taken by `playshard record`, with known spans.

    unshare --map-root-user --net python -m benchmarks.openarena_play MAP FOLDER

It prints the recording and its spans, which `benchmarks.play` takes.
"""

import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playshard.recordings.folder import RecordingFolder
from playshard.schemas.time import SECOND
from tests.capture.record.stage import Hands, recorder, running, x_server
from training import openarena

SETTINGS = {"r_customwidth": 512, "r_customheight": 384, "com_maxfps": 40, "in_nograb": 0}
CHAT = "anyone want to swap sides"


class Match:
    def __init__(self, hands: Hands, seed: str) -> None:
        self.hands, self.chance = hands, random.Random(seed)
        self.spans: list[tuple[str, float, float]] = []
        # This click is in the log too, and ties the spans to the recording's clock.
        hands.click(2)
        self.began = time.monotonic()

    def play(self) -> None:
        self.roam(12)
        with self.span("scoreboard"):
            self.hands.key("Tab", True)
            self.roam(2.5)
            self.hands.key("Tab", False)
        self.roam(9)
        with self.span("chat"):
            self.tap("t")
            for sign in CHAT:
                self.tap("space" if sign == " " else sign)
            self.tap("Return")
        self.roam(10)
        with self.span("menu"):
            self.tap("Escape")
            self.wave(3)
            self.hands.tap("Escape")
        self.roam(9)
        with self.span("scoreboard"):  # Of a death.
            self.tap("F7")
            self.wave(3.5)
            self.hands.key("Control_L", True)
            time.sleep(0.1)
            self.hands.key("Control_L", False)
        self.tap("F8")
        self.roam(12)

    @contextmanager
    def span(self, what: str) -> Iterator[None]:
        start = time.monotonic()
        yield
        self.spans.append((what, start - self.began, time.monotonic() - self.began))

    def tap(self, symbol: str) -> None:
        self.hands.key(symbol, True)
        time.sleep(self.chance.uniform(0.05, 0.09))
        self.hands.key(symbol, False)
        time.sleep(self.chance.uniform(0.04, 0.12))

    def roam(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            key = self.chance.choice("wwwads")
            self.hands.key(key, True)
            self.wave(min(self.chance.uniform(0.4, 1.2), left))
            self.hands.key(key, False)

    def wave(self, seconds: float) -> None:
        end, speed = time.monotonic() + seconds, 0.0
        while time.monotonic() < end:
            speed = 0.95 * speed + self.chance.gauss(0, 1.5)
            self.hands.move(round(speed), 0)
            time.sleep(0.008)


def record_match(map_name: str, folder: Path) -> tuple[Path, Path]:
    bots = [
        f"addbot {bot} 2 free 0 Guest_{number}" for number, bot in enumerate(openarena.BOTS[:4])
    ]
    script = [
        f"devmap {map_name}",
        "wait 40",
        *bots,
        "god",
        "bind F7 kill",
        "bind F8 god",
        "unbind MOUSE3",
    ]
    with tempfile.TemporaryDirectory() as home, x_server("512x384") as display:
        environment = os.environ | {"HOME": home, "DISPLAY": display}
        command = openarena.command_line(Path(home), script, SETTINGS)
        with running(command, env=environment, stderr=subprocess.DEVNULL) as game:
            time.sleep(14)
            options = ["--keys", "w,a,s,d,space", "--mouse", "--fps", 20, "--game", "openarena"]
            with recorder(folder, *options, DISPLAY=display) as recording:
                recording.go_on(1)
                match = Match(Hands(display), map_name)
                match.play()
                path = recording.end().path
                print(recording.said(), file=sys.stderr)
            game.kill()  # Asked to end, it can hang in its own signal handler.
    made = RecordingFolder.open(path)
    click = made.log(0)["mouse_middle"]
    began = int(click.time[click.value == 1][0] - made.frames(0).time[0]) / SECOND
    with (spans := folder / f"{map_name}.spans.csv").open("w", newline="") as file:
        rows = [(what, began + start, began + end) for what, start, end in match.spans]
        csv.writer(file).writerows([("what", "start", "end"), *rows])
    return path, spans


if __name__ == "__main__":
    print(*record_match(sys.argv[1], Path(sys.argv[2])))
