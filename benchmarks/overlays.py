"""Overlays on a game whose own HUD comes and goes: python -m benchmarks.overlays [STYLE...].

Each style is learned from 30 s of OpenArena. It is then read over the other 30 s, and over another
game at another place and size. In both it is switched off for a while.
"""

import sys
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.measure import FOOTAGE, scratch
from benchmarks.overlay_styles import STYLES
from playshard.arrays import Doubles
from playshard.errors import PlayshardError
from playshard.extract.hud.learn.run import learn
from playshard.extract.hud.read import read_hud
from playshard.logs.options import LogOptions
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.media.writer import Encoding, VideoWriter
from playshard.schemas.geometry import Box, Size
from playshard.schemas.profile import Profile
from tests.racing import video

FRAMES, FPS = 600, 20
# The frames of a reading on which the overlay is switched off.
OFF = slice(280, 340)
WINDOW = Box(61, 9, 564, 423)


class Scene(NamedTuple):
    game: Path
    first: int
    moved: bool = False  # the picture with the overlay is a smaller window in the video


LEARNED_OVER = Scene(FOOTAGE / "shooter" / "replay.mp4", 0)
READ_OVER = {
    "OpenArena": Scene(LEARNED_OVER.game, FRAMES),
    "TORCS": Scene(video("street1_solo"), 300, moved=True),
}
# A frame is read if every channel is within this of the truth.
TOLERANCE = 0.15


def controls(seed: int) -> dict[str, Doubles]:
    dice = np.random.default_rng(seed)
    knots = np.arange(0, FRAMES + 8, 8)
    paths = [np.interp(np.arange(FRAMES), knots, dice.normal(0, 0.7, len(knots))) for _ in "ab"]
    taps = np.cumsum(dice.random((2, FRAMES)) < 0.12, axis=1) % 2.0
    throttle, steer = (paths[0] + 0.3).clip(0, 1), paths[1].clip(-1, 1)
    return {"fire": taps[0], "jump": taps[1], "throttle": throttle, "steer": steer}


def drawn(style: str, scene: Scene, log: Mapping[str, Doubles], path: Path) -> Video:
    """Write the game with the overlay on it, but for the frames where the log has NaN."""
    encoding = Encoding("libx264", "yuv420p", {"crf": "25", "preset": "veryfast"})
    with path.open("wb") as file, VideoWriter(file, Size(640, 480), FPS, encoding) as writer:
        pictures = islice(Video(scene.game).frames(), scene.first, scene.first + FRAMES)
        for row, (_, picture) in enumerate(pictures):
            frame, now = picture.rgb().copy(), {name: log[name][row] for name in log}
            if not np.isnan(now["fire"]):
                STYLES[style](frame, now)
            if scene.moved:
                window = cv2.resize(frame, WINDOW.size, interpolation=cv2.INTER_AREA)
                frame = np.zeros_like(frame)
                frame[WINDOW.slices] = window
            writer.write(Picture.from_array(frame))
    return Video(path)


def learned(style: str, folder: Path) -> Profile:
    log, table = controls(0), folder / "log.csv"
    rows = np.column_stack([np.arange(FRAMES), *log.values()])
    np.savetxt(table, rows, "%g", ",", header=",".join(["frame", *log]), comments="")
    footage = drawn(style, LEARNED_OVER, log, folder / f"{style}.mp4")
    return learn(footage, table, LogOptions()).profile


def scored(style: str, profile: Profile, game: str, folder: Path) -> str:
    """The share that is read of the frames with the overlay, and unknown of those without."""
    log = controls(1)
    for values in log.values():
        values[OFF] = np.nan
    footage = drawn(style, READ_OVER[game], log, folder / f"{style}-{game}.mp4")
    try:
        read = read_hud(footage, profile).log
    except PlayshardError as error:
        return error.cause
    if missing := log.keys() - read.keys():
        return f"no gauge for {', '.join(missing)}"
    values, true = (
        np.array([one[n] for n in log]) for one in ({n: read[n].value for n in log}, log)
    )
    right, off = (np.abs(values - true) < TOLERANCE).all(axis=0), np.isnan(true[0])
    wrong = (np.abs(values - true) >= TOLERANCE).any(axis=0)
    return (
        f"{right[~off].mean():.1%}, {wrong[~off].mean():.1%}, {np.isnan(values[:, off]).mean():.1%}"
    )


def rows(styles: list[str], folder: Path) -> Iterator[str]:
    yield f"Over {' and '.join(READ_OVER)}: read, wrong, and unknown while it is switched off"
    for style in styles:
        profile = learned(style, folder)
        yield f"| {style} | {' | '.join(scored(style, profile, g, folder) for g in READ_OVER)} |"


if __name__ == "__main__":
    with scratch() as work:
        for line in rows(sys.argv[1:] or list(STYLES), work):
            print(line, flush=True)
