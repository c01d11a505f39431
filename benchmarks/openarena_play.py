"""A match of OpenArena, played through XTEST and taken by `playshard record`, with known spans.

    unshare --map-root-user --net python -m benchmarks.openarena_play MAP FOLDER

It prints the recording and its spans, which `benchmarks.play` takes.
"""

import csv
import os
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.shooter_player import Player
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.geometry import Size
from playshard.schemas.time import SECOND
from tests.capture.record.stage import Hands, recorder, running, x_server
from tests.support import wait_for
from training import openarena

# The game is drawn in software, and these spare it the dearest effects.
SETTINGS = {
    "com_maxfps": 66,
    "r_textureMode": "GL_LINEAR_MIPMAP_NEAREST",
    "r_fastsky": 1,
    "cg_shadows": 0,
    "in_nograb": 0,
    "fraglimit": 0,
}
# At this size the names on the screen can be read.
LEGIBLE = Size(512, 384)
CHAT = "anyone want to swap sides"


class Match:
    def __init__(self, hands: Hands, seed: str) -> None:
        self.hands, self.chance = hands, random.Random(seed)
        self.player = Player(hands, self.chance)
        self.spans: list[tuple[str, float, float]] = []
        # This click is in the log too, and ties the spans to the recording's clock.
        hands.click(2)
        self.began = time.monotonic()

    def play(self, stretch: float) -> None:
        """Five stretches of play, of so many seconds each."""
        self.player.roam(stretch)
        with self.span("scoreboard"):
            self.hands.key("Tab", True)
            self.player.roam(2.5)
            self.hands.key("Tab", False)
        self.player.roam(stretch)
        with self.span("chat"):
            self.tap("t")
            for sign in CHAT:
                self.tap("space" if sign == " " else sign)
            self.tap("Return")
        self.player.roam(stretch)
        with self.span("menu"):
            self.tap("Escape")
            self.wave(3)
            self.hands.tap("Escape")
        self.player.roam(stretch)
        with self.span("scoreboard"):  # Of a death.
            self.tap("F7")
            self.wave(3.5)
            self.hands.key("Control_L", True)
            time.sleep(0.1)
            self.hands.key("Control_L", False)
        self.tap("F8")
        self.player.respawned()
        self.player.roam(stretch)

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

    def wave(self, seconds: float) -> None:
        end, speed = time.monotonic() + seconds, 0.0
        while time.monotonic() < end:
            speed = 0.95 * speed + self.chance.gauss(0, 1.5)
            self.hands.move(round(speed), 0)
            time.sleep(0.008)


def record_match(
    map_name: str, folder: Path, size: Size = LEGIBLE, stretch: float = 10
) -> tuple[Path, Path]:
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
    settings = SETTINGS | {"r_customwidth": size.width, "r_customheight": size.height}
    with tempfile.TemporaryDirectory() as home, x_server(f"{size.width}x{size.height}") as display:
        environment = os.environ | {"HOME": home, "DISPLAY": display, "LP_NUM_THREADS": "0"}
        command = openarena.command_line(Path(home), script, settings)
        console = Path(home, "console")
        with console.open("w") as out, running(command, env=environment, stderr=out) as game:
            wait_for(lambda: b"godmode ON" in console.read_bytes())
            options = ["--keys", "w,a,s,d,space", "--mouse", "--fps", 20, "--game", "openarena"]
            options += ["--map", map_name]
            with recorder(folder, *options, DISPLAY=display) as recording:
                recording.go_on(1)
                match = Match(Hands(display), map_name)
                match.play(stretch)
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
