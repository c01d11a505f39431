"""Still pictures of games with names in ten scripts, tilted by up to 30 degrees.

No model of ours was trained on the fonts. They are Debian's `fonts-ebgaramond`, `fonts-paratype`,
`fonts-gfs-didot`, `fonts-unfonts-core`, `fonts-ipaexfont-mincho`, `fonts-arphic-ukai`,
`fonts-hosny-amiri`, `fonts-sil-ezra`, `fonts-tlwg-purisa-ttf` and `fonts-lohit-deva`.
"""

import csv
import random
from itertools import islice, product
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.measure import FOOTAGE
from playshard.media.reader import Video
from playshard.schemas.geometry import Box
from tests.support import write_video

GAMES = {
    "tilted-tux": next(FOOTAGE.glob("tux/*/p1.mp4"), None),
    "tilted-minetest": next(FOOTAGE.glob("genres/minetest/recording/*/p1.mp4"), None),
    "tilted-torcs": FOOTAGE / "racing" / "street1_solo.mp4",
}
FONT_FOLDER = Path("/usr/share/fonts")
# For each script, a font and some made-up names.
SCRIPTS = {
    "Latin": ("opentype/ebgaramond/EBGaramond12-Bold.otf", "Marlowe_7 Vex quillon"),
    "Cyrillic": ("truetype/paratype/PTF75F.ttf", "Жаворон лиса_88 Щит"),
    "Greek": ("opentype/didot/GFSDidotBold.otf", "Λύκαινα θυμός Ψάρι"),
    "Hangul": ("truetype/unfonts-core/UnBatangBold.ttf", "달빛여우 구름 바람돌이"),
    "kana": ("opentype/ipaexfont-mincho/ipaexm.ttf", "ミドリ ほしぞら カゲロウ"),
    "Chinese": ("truetype/arphic/ukai.ttc", "夜行者 白鹭 风中小鱼"),
    "Arabic": ("opentype/fonts-hosny-amiri/Amiri-Bold.ttf", "الصقر عاصفة ظلال"),
    "Hebrew": ("truetype/ezra/SILEOT.ttf", "שועל ברקון צללים"),
    "Thai": ("truetype/tlwg/Purisa-Bold.ttf", "เสือดาว สายลม นกฮูก"),
    "Devanagari": ("truetype/lohit-devanagari/Lohit-Devanagari.ttf", "बादल चीता तूफ़ान"),
}
SIZES, STEEPEST = (16, 18, 22, 28), 30
COLOURS = "white", "white", "yellow", "cyan", "orange"
# Each still stands for this many frames, and is this many frames of the game after the one before.
FPS, STILLS, SHOWN, APART = 10, 8, 15, 40
MIDDLES = list(product((130, 320, 510), (130, 240, 350)))


def render(game: str, folder: Path) -> Path:
    """Write the video, with its boxes beside it, and return it."""
    path, chance, pictures = folder / f"{game}.mp4", random.Random(game), []
    with path.with_suffix(".boxes.csv").open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["frame", "kind", "text", *Box._fields])
        for _, picture in islice(Video(GAMES[game]).frames(), 0, STILLS * APART, APART):
            image, frames = (
                Image.fromarray(picture.rgb()),
                range(len(pictures), len(pictures) + SHOWN),
            )
            for script, middle in zip(
                chance.sample(list(SCRIPTS), 5), chance.sample(MIDDLES, 5), strict=True
            ):
                name, box = _draw_name(chance, image, script, middle)
                rows.writerows([frame, script, name, *box] for frame in frames)
            pictures += [np.asarray(image)] * SHOWN
    return Path(write_video(path, pictures, fps=FPS))


def _draw_name(
    chance: random.Random, image: Image.Image, script: str, middle: tuple[int, int]
) -> tuple[str, Box]:
    """Draw a name, and return it with its box."""
    file, names = SCRIPTS[script]
    name, font = (
        chance.choice(names.split()),
        ImageFont.truetype(FONT_FOLDER / file, chance.choice(SIZES)),
    )
    layer = Image.new("RGBA", image.size)
    ImageDraw.Draw(layer).text(
        middle, name, chance.choice(COLOURS), font, "mm", stroke_width=1, stroke_fill="black"
    )
    layer = layer.rotate(
        chance.uniform(-STEEPEST, STEEPEST), Image.Resampling.BICUBIC, center=middle
    )
    image.paste(layer, mask=layer)
    return name, Box.around(*layer.getbbox())
