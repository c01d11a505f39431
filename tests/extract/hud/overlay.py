"""A streamer's input overlay, drawn over racing footage and compressed, with its true log."""
# ruff: noqa: E501

import cv2
import numpy as np

from playshard.media.reader import Video
from playshard.media.writer import h264
from playshard.schemas.geometry import Size
from tests.racing import video
from tests.support import write_video

FRAMES = 600
SUB = 16  # OpenCV draws below the pixel in sixteenths.

PROFILE = """
size = [640, 480]
[channels]
left_x = { gauge = "stick", box = [30, 190, 81, 81], axis = "x", colour = "#f0f0f0", dot = 18, travel = 26 }
left_y = { gauge = "stick", box = [30, 190, 81, 81], axis = "y", colour = "#f0f0f0", dot = 18, travel = 26 }
a = { gauge = "lamp", box = [145, 205, 11, 11], on = "#30d040", off = "#404040" }
b = { gauge = "lamp", box = [145, 245, 11, 11], on = "#e0e0e0", off = "#404040" }
boost = { gauge = "bar", box = [200, 150, 100, 8], grows = "left", fill = "#ffd020", opacity = 0.6 }
needle = { gauge = "dial", box = [400, 190, 81, 81], colour = "#ff8000", angles = [-120, 120], range = [0, 1], kind = "trigger" }
wheel = { gauge = "dial", box = [500, 200, 61, 61], angles = [-50, 50] }
"""


def inputs():
    dice = np.random.default_rng(5)

    def wander():
        path = np.interp(
            np.arange(FRAMES), np.arange(0, FRAMES + 9, 9), dice.normal(0, 0.6, FRAMES // 9 + 2)
        )
        return path.clip(-1, 1)

    def taps():
        return (np.cumsum(dice.random(FRAMES) < 0.12) % 2).astype(float)

    log = {"left_x": wander(), "left_y": wander(), "a": taps(), "b": taps()}
    log |= {"boost": (wander() + 1) / 2, "needle": (wander() + 1) / 2, "wheel": wander()}
    log["wheel"][np.arange(FRAMES) % 100 < 60] = 0
    return log | {"hidden": wander()}


def point(x, y):
    return round(x * SUB), round(y * SUB)


def ray(x, y, radius, degrees):
    return point(x + radius * np.sin(np.radians(degrees)), y - radius * np.cos(np.radians(degrees)))


def draw(frame, now):
    def disc(target, x, y, radius, colour):
        cv2.circle(target, point(x, y), radius * SUB, colour, -1, cv2.LINE_AA, 4)

    layer = frame.copy()
    for x, y, radius in (
        (70, 230, 40),
        (150, 210, 10),
        (150, 250, 10),
        (440, 230, 42),
        (530, 230, 33),
    ):
        disc(layer, x, y, radius, (20, 20, 20))
    layer[150:158, 300 - round(100 * now["boost"]) : 300] = (255, 208, 32)
    frame = cv2.addWeighted(layer, 0.6, frame, 0.4, 0)
    layer = frame.copy()
    disc(layer, 70 + 26 * now["left_x"], 230 - 26 * now["left_y"], 9, (255, 255, 255))
    for name, y, colour in (("a", 210, (40, 230, 60)), ("b", 250, (255, 255, 255))):
        if now[name]:
            disc(layer, 150, y, 10, colour)
    cv2.line(
        layer,
        point(440, 230),
        ray(440, 230, 38, 240 * now["needle"] - 120),
        (255, 128, 0),
        2,
        cv2.LINE_AA,
        4,
    )
    cv2.circle(layer, (530, 230), 28, (230, 230, 230), 3, cv2.LINE_AA)
    for spoke in (-80, 80, 180):
        cv2.line(
            layer,
            point(530, 230),
            ray(530, 230, 28, spoke + 50 * now["wheel"]),
            (230, 230, 230),
            5,
            cv2.LINE_AA,
            4,
        )
    return cv2.addWeighted(layer, 0.85, frame, 0.15, 0)


def make(folder):
    log = inputs()
    rows = [dict(zip(log, values, strict=True)) for values in zip(*log.values(), strict=True)]
    pictures = (picture.rgb() for _, picture in Video(video("dirt3_solo")).frames())
    frames = (draw(frame, now) for now, frame in zip(rows, pictures, strict=False))
    write_video(folder / "overlay.mp4", frames, encoding=h264(Size(640, 480), crf=26))
    table = np.column_stack([np.arange(FRAMES), *log.values()])
    np.savetxt(
        folder / "overlay.csv", table, "%g", ",", header=",".join(["frame", *log]), comments=""
    )
    (folder / "overlay.toml").write_text(PROFILE)
    return folder
