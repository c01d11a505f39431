"""A match of OpenArena with the exact box of every name.

    python -m benchmarks.openarena_match MAP FOLDER

A demo is played back twice, with and without its names, and the frames are subtracted.
"""

import csv
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.measure import FFMPEG, run
from playshard.arrays import Pixels
from playshard.media.reader import Video
from training import openarena

FPS, SECONDS = 20, 40
NAMES = ("Quorra_7", "miksel", "xX_Tavi_Xx", "Rook2004", "Ila", "NoScope")
WITHOUT_NAMES = {"con_notifytime": -1} | dict.fromkeys(
    ("cg_drawCrosshairNames", "cg_drawAttacker", "cg_centertime", "cg_chatTime", "cg_consoleTime"),
    0,
)
# The last digit of ammo, and the last two of health.
KEEP = ((66, 432, 32, 48), (219, 432, 64, 48))
# Text that changes a pixel by less than this has faded away.
VISIBLE = 16
# The game seeds its sparks and smoke with the time, and both passes must draw the same.
FIXED_SEED = "#include <stdlib.h>\nvoid srand(unsigned seed) { srandom(1); }\n"


def render(map_name: str, folder: Path) -> Path:
    """Writes MAP.mp4, MAP.boxes.csv and a log without content, MAP.csv."""
    video = folder / f"{map_name}.mp4"
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary)
        steady = {"fixedtime": 1000 // FPS, "cg_scorePlums": 0}
        openarena.run(home, list(_play(map_name)), r_norefresh=1, **steady)
        library = home / "seed.so"
        compiler = ["gcc", "-shared", "-fPIC", "-x", "c", "-o", library, "-"]
        subprocess.run(compiler, input=FIXED_SEED, text=True, check=True)
        for name, hidden in (("named", {}), ("bare", WITHOUT_NAMES)):
            os.environ["LD_PRELOAD"] = str(library)
            script = ["demo match", f"video {name}", "set nextdemo quit"]
            film = {"cl_aviFrameRate": FPS, "cl_aviMotionJpeg": 0}
            openarena.run(home, script, **steady, **film, **hidden)
            del os.environ["LD_PRELOAD"]
        named, bare = (openarena.game_folder(home) / f"videos/{n}.avi" for n in ("named", "bare"))
        run([*FFMPEG, "-i", named, "-pix_fmt", "yuv420p", "-crf", 23, "-preset", "veryfast", video])
        with video.with_suffix(".boxes.csv").open("w", newline="") as file:
            rows = csv.writer(file)
            rows.writerow(["frame", "kind", "x", "y", "width", "height"])
            pairs = zip(Video(named).frames(), Video(bare).frames(), strict=False)
            for frame, ((_, one), (_, other)) in enumerate(pairs):
                rows.writerows([frame, *row] for row in _boxes(one.rgb(), other.rgb()))
    video.with_suffix(".csv").write_text(f"frame,key_w\n0,1\n{frame},1\n")
    return video


def _play(map_name: str) -> Iterator[str]:
    chance = random.Random(map_name)
    yield from (f"devmap {map_name}", "wait 40", "name Wren_55")
    for bot, name in zip(openarena.BOTS, NAMES, strict=True):
        yield f"addbot {bot} 2 free 0 {name}"
    yield from ("wait 60", "give all", "record match", "+forward")
    for _ in range(SECONDS * 4):
        action = chance.choice(["left", "right", "attack", "moveleft", "back"])
        # Nobody dies, because the scoreboard would show.
        yield f"+{action}; give health; give armor; wait {FPS // 2}; -{action}"
    yield from ("stoprecord", "quit")


def _boxes(named: Pixels, bare: Pixels) -> Iterator[tuple[object, ...]]:
    yield from (("keep", *box) for box in KEEP)
    changed = cv2.absdiff(named, bare).max(axis=2) > VISIBLE
    for kind, area in {
        "feed": np.s_[:60, :],
        "attacker": np.s_[60:80, 400:],
        "centre": np.s_[100:165, :],
        "crosshair": np.s_[165:195, :],
    }.items():
        mask = np.zeros_like(changed)
        mask[area] = changed[area]
        if kind == "feed" and changed[60:80, 400:].any():
            mask[:, 570:] = False  # The attacker's head.
        step = 16 if kind == "feed" else len(mask)
        for top in range(0, len(mask), step):
            x, y, width, height = cv2.boundingRect(mask[top : top + step].view(np.uint8))
            if width > 16 and height > 7:
                yield kind, x, top + y, width, height


if __name__ == "__main__":
    print(render(sys.argv[1], Path(sys.argv[2])))
