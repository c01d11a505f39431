"""Atari games played at random, as a video with an exact log."""

import cv2
import numpy as np

from playshard.media.writer import h264
from playshard.schemas.geometry import Size
from tests.support import need_module, write_video

CHANNELS = ("up", "down", "left", "right", "fire")
FPS, EMULATOR_FRAMES = 30, 2  # The console draws 60 frames a second.


def play(game, folder, steps=900, seed=0, clock="frame", late=0, size=(320, 210)):
    """Return the video, its CSV log and the true actions, which are `[steps, CHANNELS]`.

    The log's `clock` is a column `frame` or `time`, and its rows come `late` frames too late.
    """
    ale_py = need_module("ale_py")
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    console = ale_py.ALEInterface()
    console.setInt("random_seed", seed)
    console.setFloat("repeat_action_probability", 0)
    console.loadROM(ale_py.roms.get_rom_path(game))
    dice, choices = np.random.default_rng(seed), console.getMinimalActionSet()
    held = np.repeat(dice.integers(len(choices), size=steps), dice.integers(2, 12, steps))[:steps]

    def pictures():
        for choice in held:
            yield cv2.resize(console.getScreenRGB(), size, interpolation=cv2.INTER_NEAREST)
            for _ in range(EMULATOR_FRAMES):
                console.act(choices[choice])
            if console.game_over():
                console.reset_game()

    folder.mkdir(parents=True, exist_ok=True)
    video = write_video(folder / f"{game}.mp4", pictures(), fps=FPS, encoding=h264(Size(*size)))
    actions = np.array([[name.upper() in choices[i].name for name in CHANNELS] for i in held], int)
    return video, write_log(video.with_suffix(".csv"), actions, clock, late), actions


def write_log(path, actions, clock="frame", late=0):
    rows = actions[(np.arange(len(actions)) - late).clip(0, len(actions) - 1)]
    stamps = (frame if clock == "frame" else round(frame / FPS, 4) for frame in range(len(rows)))
    lines = (",".join(map(str, [stamp, *row])) for stamp, row in zip(stamps, rows, strict=True))
    path.write_text("\n".join([",".join([clock, *CHANNELS]), *lines, ""]))
    return path
