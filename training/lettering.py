"""A string as a game would set it: how much ink each pixel gets."""

import io
import random
import re
import subprocess
import zipfile
from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from playshard.arrays import Pixels
from training import openarena

# Debian's packages. Each is drawn from equally often, however many files it has.
FONT_PACKAGES = (
    *("fonts-3270", "fonts-aenigma", "fonts-agave", "fonts-bebas-neue", "fonts-cabin"),
    *("fonts-cantarell", "fonts-comfortaa", "fonts-comic-neue", "fonts-dejavu-core"),
    *("fonts-dustin", "fonts-firacode", "fonts-freefont-ttf", "fonts-hack", "fonts-jura"),
    *("fonts-kacst", "fonts-lato", "fonts-league-spartan", "fonts-liberation2", "fonts-nanum"),
    *("fonts-noto-cjk", "fonts-noto-core", "fonts-open-sans", "fonts-oxygen", "fonts-play"),
    *("fonts-quicksand", "fonts-roboto-unhinted", "fonts-terminus", "fonts-tlwg-loma-ttf"),
    *("fonts-tuffy", "fonts-unifont", "fonts-urw-base35", "fonts-vlgothic"),
    "fonts-wqy-microhei",
)
NO_LETTERS = re.compile("symbol|D050000L|emoji|music|math|sample|csur|upper|-thin|hairline", re.I)
# This share of the lines has thickened strokes, so that letters touch and look like one shape.
HEAVY_SHARE = 0.2
OPENARENA_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
# The lit segments of each digit of a seven-segment display, and where each lies in a 12x20 cell.
SEGMENTS = ("abcdef", "bc", "abged", "abgcd", "fgbc", "afgcd", "afgecd", "abc", "abcdefg", "abcdfg")
SEGMENT_ENDS = {
    "a": ((2, 1), (8, 1)),
    "b": ((9, 2), (9, 8)),
    "c": ((9, 11), (9, 17)),
    "d": ((2, 18), (8, 18)),
    "e": ((1, 11), (1, 17)),
    "f": ((1, 2), (1, 8)),
    "g": ((2, 10), (8, 10)),
}


def set_line(chance: random.Random, text: str, language: str, size: int) -> Pixels | None:
    """`size` is about the height of the line in pixels. None if the font draws nothing."""
    style = chance.random()
    if text.isdigit() and style < 0.15:
        ink = _scaled(_hud_digits(chance, text), size / 64, size / 64 * chance.uniform(0.6, 1))
    elif language == "en" and style > 0.92:
        ink = _scaled(_console_font(text), size / 15, size / 15 * chance.uniform(0.5, 1))
    elif style < 0.3:  # A bitmap font, at its own size or enlarged.
        own = min(size, chance.randint(9, 16))
        sharp = np.where(_typeset(chance, text, language, own) > 100, 255, 0).astype(np.uint8)
        ink = _scaled(sharp, size / own, size / own, blocky=chance.random() < 0.5)
    else:
        own = max(size, chance.choice([9, 14, 24]))
        stretch = chance.choice([1, 1, chance.uniform(0.6, 1.4)])
        ink = _scaled(_typeset(chance, text, language, own), size / own, size / own * stretch)
    if chance.random() < 0.07:
        shear = np.float32([[1, -0.25, 0.25 * len(ink)], [0, 1, 0]])
        ink = cv2.warpAffine(ink, shear, (ink.shape[1] + len(ink) // 4, len(ink)))
    x, y, width, height = cv2.boundingRect((ink > 40).astype(np.uint8))
    if height < 5 or ink.max() < 100:
        return None
    return cv2.convertScaleAbs(ink[y : y + height, x : x + width], alpha=255 / int(ink.max()))


def _typeset(chance: random.Random, text: str, language: str, size: int) -> Pixels:
    font = _font(chance.choice(chance.choice(_fonts()[language])), size)
    gap, heavier = 0.0, 0.0
    if language in ("en", "ru", "ko", "ja") and chance.random() < 0.3:
        gap = size * chance.choice([-0.06, *[chance.uniform(0.05, 0.7)] * 3])
    if size >= 14 and chance.random() < HEAVY_SHARE:
        heavier = size * chance.uniform(0.02, 0.06)
    canvas = Image.new("L", (round(font.getlength(text) + gap * len(text)) + 2 * size, 3 * size))
    draw, x = ImageDraw.Draw(canvas), float(size)
    for piece in text if gap else [text]:
        draw.text((x, 2 * size), piece, 255, font, anchor="ls", stroke_width=heavier)
        x += font.getlength(piece) + gap
    return np.asarray(canvas)


def _console_font(text: str) -> Pixels:
    sheet = _openarena_ink("pak6-patch088", "bigchars", 256)
    cells = sheet.reshape(16, 16, 16, 16).swapaxes(1, 2).reshape(256, 16, 16)
    return np.hstack([cells[ord(sign)] for sign in text])


def _hud_digits(chance: random.Random, text: str) -> Pixels:
    if archive := chance.choice(["pak0", "pak6-patch085", None]):
        names = (f"numbers/{OPENARENA_DIGITS[int(digit)]}_32b" for digit in text)
        return np.hstack([_openarena_ink(archive, name, 64) for name in names])
    ink, stroke = np.zeros((64, 40 * len(text)), np.uint8), chance.randint(4, 8)
    for place, digit in enumerate(text):
        for segment in SEGMENTS[int(digit)]:
            ends = [(3 * x + 40 * place + 2, 3 * y + 2) for x, y in SEGMENT_ENDS[segment]]
            cv2.line(ink, *ends, 255, stroke, cv2.LINE_AA)
    return ink


@cache
def _openarena_ink(archive: str, name: str, side: int) -> Pixels:
    with zipfile.ZipFile(openarena.DATA / f"{archive}.pk3") as files:
        picture = Image.open(io.BytesIO(files.read(f"gfx/2d/{name}.tga"))).convert("LA")
    shade, alpha = cv2.split(np.asarray(picture.resize((side, side))))
    return cv2.multiply(shade, alpha, scale=1 / 255)


def _scaled(ink: Pixels, down: float, across: float, blocky: bool = False) -> Pixels:
    size = max(round(ink.shape[1] * across), 1), max(round(len(ink) * down), 1)
    enlarging = cv2.INTER_NEAREST if blocky else cv2.INTER_LINEAR
    return cv2.resize(ink, size, interpolation=cv2.INTER_AREA if down < 1 else enlarging)


@lru_cache(2000)
def _font(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)


@cache
def _fonts() -> dict[str, list[list[str]]]:
    """For each language, the files that can write it, package by package."""
    fonts = defaultdict(list)
    for package in FONT_PACKAGES:
        files = [
            path
            for path in sorted(subprocess.check_output(["dpkg", "-L", package], text=True).split())
            if Path(path).suffix in (".ttf", ".otf", ".ttc") and not NO_LETTERS.search(path)
        ]
        able = defaultdict(set)
        query = ["fc-scan", "--format", "%{file} %{lang}\n", *files]
        for line in subprocess.check_output(query, text=True).splitlines():
            path, _, languages = line.partition(" ")
            for language in languages.split("|"):
                able[language].add(path)
        for language, paths in able.items():
            fonts[language].append(sorted(paths))
    return fonts
