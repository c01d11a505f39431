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
from playshard.arrays import Doubles, Pixels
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

Now = Mapping[str, float]


def panel(frame: Pixels, now: Now) -> None:
    """Two lamps and two bars on a dark, translucent panel, just above the game's ammo."""
    frame[350:410, 20:170] //= 3
    for x, name in ((30, "fire"), (62, "jump")):
        frame[368:392, x : x + 24] = (240, 220, 60) if now[name] else (70, 70, 70)
    frame[364:374, 100:160] = frame[386:396, 100:160] = 70
    frame[364:374, 100 : 100 + round(60 * now["throttle"])] = 60, 220, 90
    left, right = sorted((130, 130 + round(30 * now["steer"])))
    frame[386:396, left:right] = 80, 160, 255


def keys(frame: Pixels, now: Now) -> None:
    """Lettered keys and two bars, as white frames through which the game shows."""
    white = 255, 255, 255
    for x, letter, name in ((440, "F", "fire"), (478, "J", "jump")):
        cv2.rectangle(frame, (x, 372), (x + 30, 402), white, -1 if now[name] else 2)
        ink = (0, 0, 0) if now[name] else white
        cv2.putText(frame, letter, (x + 9, 394), cv2.FONT_HERSHEY_SIMPLEX, 0.6, ink, 2, cv2.LINE_AA)
    cv2.rectangle(frame, (520, 340), (533, 402), white, 1)
    frame[402 - round(61 * now["throttle"]) : 402, 521:533] = 40, 200, 255
    cv2.rectangle(frame, (439, 348), (510, 361), white, 1)
    left, right = sorted((475, 475 + round(35 * now["steer"])))
    frame[349:361, left:right] = 40, 200, 255


def discs(frame: Pixels, now: Now) -> None:
    """Pale, translucent discs without a panel: two buttons, a stick, and a pie that fills."""
    layer, pale = frame.copy(), (215, 215, 225)
    cv2.circle(layer, (70, 130), 34, pale, -1, cv2.LINE_AA)
    knob = round(16 * (70 + 24 * now["steer"])), 16 * 130
    cv2.circle(layer, knob, 16 * 9, (30, 30, 120), -1, cv2.LINE_AA, 4)
    for y, name in ((112, "fire"), (148, "jump")):
        cv2.circle(layer, (128, y), 13, (230, 30, 160) if now[name] else pale, -1, cv2.LINE_AA)
    cv2.circle(layer, (176, 130), 24, pale, -1, cv2.LINE_AA)
    end = 300 * now["throttle"]
    cv2.ellipse(layer, (176, 130), (21, 21), 120, 0, end, (20, 120, 60), -1, cv2.LINE_AA)
    cv2.addWeighted(layer, 0.75, frame, 0.25, 0, frame)


def strips(frame: Pixels, now: Now) -> None:
    """Thin, dark strips at three edges of the screen, one of them across the game's own HUD."""
    dark = 25, 25, 30
    frame[150:270, 6:13] = frame[466:473, 220:420] = dark
    frame[270 - round(120 * now["throttle"]) : 270, 6:13] = 255, 255, 255
    left, right = sorted((320, 320 + round(100 * now["steer"])))
    frame[466:473, left:right] = 255, 255, 255
    for y, name in ((180, "fire"), (220, "jump")):
        frame[y : y + 30, 626:634] = (90, 255, 200) if now[name] else dark


# The method was developed on the first, and the others were drawn once it was fixed.
STYLES = {style.__name__: style for style in (panel, keys, discs, strips)}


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
