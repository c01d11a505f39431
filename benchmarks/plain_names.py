"""Footage with names in plain letters, black or of a pure colour, and with no edge or plate.

No model was trained on their fonts: Pillow's own, and those of Debian's `extremetuxracer-data`,
`fonts-inconsolata` and `fonts-tlwg-purisa-ttf`.
"""

import csv
import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.measure import FOOTAGE
from playshard.arrays import Pixels
from playshard.media.reader import Video
from playshard.schemas.geometry import Box
from tests.support import write_video

GAMES = {
    "plain-tux": FOOTAGE / "tux" / "etr_bot_bunny_hill_000000-fe8a600cdc511622" / "p1.mp4",
    "plain-torcs": FOOTAGE / "racing" / "corkscrew_duel_p2.mp4",
    "plain-city": FOOTAGE / "racing" / "street1_solo.mp4",
    "plain-dirt": FOOTAGE / "racing" / "dirt3_solo.mp4",
    "plain-forest": FOOTAGE / "racing" / "aalborg_duel_p2.mp4",
    "plain-arena": FOOTAGE / "shooter" / "replay.mp4",
}
FONTS = {
    "plain-city": "/usr/share/games/etr/fonts/std.ttf",
    "plain-dirt": "/usr/share/games/etr/fonts/pc_20.ttf",
    "plain-forest": "/usr/share/fonts/truetype/inconsolata/Inconsolata.otf",
    "plain-arena": "/usr/share/fonts/truetype/tlwg/Purisa-Bold.ttf",
}
NAMES = "Juniper", "oskar_88", "Vex", "TinCanTom", "qwill", "Mo7", "hazelnut", "K1ra"
COLOURS = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0), (255, 0, 255), (0, 0, 0)
SIZES = 16, 20, 26, 34, 46
# Of each round's frames, at 10 a second, the names stand on those in the middle.
FPS, ROUNDS, ROUND, SHOWN = 10, 13, 25, range(5, 20)
ROWS = range(90, 320, 70)
# A name that differs less than this from what is behind it is hard to read, and is not drawn.
CONTRAST = 70


def render(game: str, folder: Path) -> Path:
    """The video. Its boxes are beside it."""
    path = folder / f"{game}.mp4"
    with path.with_suffix(".boxes.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["frame", "kind", *Box._fields])
        pictures = []
        for frame, (picture, boxes) in enumerate(_frames(game)):
            pictures.append(picture)
            rows.writerows([frame, "name", *box] for box in boxes)
    return Path(write_video(path, pictures, fps=FPS))


def _font(game: str, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.truetype(FONTS[game], size) if game in FONTS else ImageFont.load_default(size)


def _frames(game: str) -> Iterator[tuple[Pixels, list[Box]]]:
    chance, labels = random.Random(game), []
    for frame, (_, picture) in enumerate(islice(Video(GAMES[game]).frames(), ROUNDS * ROUND)):
        image = Image.fromarray(picture.rgb()).resize((640, 480))
        draw = ImageDraw.Draw(image)
        if frame % ROUND == SHOWN.start:
            labels = []
            for row in ROWS:
                size, colour = chance.choice(SIZES), chance.choice(COLOURS)
                label = {
                    "xy": (chance.randint(150, 300), row),
                    "text": chance.choice(NAMES),
                    "font": _font(game, size),
                    "stroke_width": chance.choice([0, size // 20]),
                }
                box = Box.around(*draw.textbbox(**label))
                behind = np.asarray(image)[box.slices].astype(int)
                if np.abs(behind - colour).max(axis=2).mean() > CONTRAST:
                    labels.append((label, colour, box))
        shown = labels if frame % ROUND in SHOWN else []
        for label, colour, _ in shown:
            draw.text(**label, fill=colour)
        yield np.asarray(image), [box for _, _, box in shown]
