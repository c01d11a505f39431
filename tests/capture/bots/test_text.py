"""Finding a phrase on a screen, with the real OCR."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from playshard.capture.bots.scripts.searches import TextSearch
from playshard.capture.bots.scripts.spelling import Phrase, slice_of
from playshard.capture.bots.scripts.text import Line, find_phrase, read_lines
from playshard.errors import UsageError
from playshard.schemas.geometry import Box
from tests.support import need

TUX_FONT = Path("/usr/share/games/etr/fonts/pc_20.ttf")


def screen_with(lines, font, size):
    image = Image.new("RGB", size, "#6699cc")
    for corner, text in lines.items():
        ImageDraw.Draw(image).text(corner, text, "white", font)
    return cv2.cvtColor(np.array(image), cv2.COLOR_RGB2BGRA)


def found(phrases, lines):
    return [text for text in phrases if find_phrase(Phrase(text), lines)]


def certain(text, x=0, y=0):
    """A line of which OCR has no doubt."""
    slices = [slice_of({one: 1.0}) for character in text for one in (character, character, "")]
    return Line(Box(x, y, 10 * len(text), 20), text, slices)


def test_a_font_whose_n_is_read_as_h():
    need(TUX_FONT.exists(), "the package extremetuxracer is not installed")
    texts = {(10, 5): "Register a new player", (10, 60): "Bunny Hill", (10, 115): "Show"}
    lines = read_lines(screen_with(texts, ImageFont.truetype(TUX_FONT, 28), (300, 160)))
    there = list(texts.values())
    assert found([*there, "Register a few player", "Funny Hill", "Snow"], lines) == there


def test_text_that_is_nearly_there_is_not_found():
    texts = ["Restart", "Player 1", "You won", "Lap 10", "Show map", "Team A", "Quit"]
    places = {(10, 5 + 32 * row): text for row, text in enumerate(texts)}
    lines = read_lines(screen_with(places, ImageFont.load_default(20), (160, 240)))
    absent = ["Start", "Player 2", "You win", "Lap 1", "Snow map", "Team B", "Quit?", "Play"]
    assert found(texts + absent, lines) == texts


@pytest.mark.parametrize("height", [8, 70])
def test_the_last_look_finds_small_and_large_text_in_a_tight_area(height):
    font = ImageFont.load_default(height)
    screen = screen_with({(30, 20): "Go on"}, font, (260, 120))
    area = Box.around(*font.getbbox("Go on")).moved(30, 20).grown(1)
    box = TextSearch("go on").look(screen, area, last=True)
    assert area.holds(box) and box.area > area.area / 2


@pytest.mark.parametrize(
    ("shown", "there", "absent"),
    [
        ("TUXRACER", "Tux Racer", "Tux Race"),
        ("S T A R T", "start", "starts"),
        ("Don\u2019t quit\u2026", "dont quit", "do quit"),
        ("Détails", "DETAILS", "tails"),
        ("Fuel:94.5", "Fuel", "945"),
        ("Lap1/3", "lap 1", "lap 13"),
        ("Mission II", "mission ii", "Mission I"),
        ("Level 1", "Level", "Level 11"),
        ("Новая игра", "ИГРА", "вая"),
        ("开始游戏", "游戏", "结束"),
    ],
)
def test_only_whole_words_count_however_they_are_written(shown, there, absent):
    assert found([there, absent], [certain(shown)]) == [there]


def test_a_phrase_runs_over_boxes_and_lines_but_not_through_a_menu():
    lines = [
        *(certain("Press"), certain("any", 60), certain("key", 100), certain("to go on", 0, 24)),
        *(certain("New game", 0, 100), certain("Options", 0, 124)),
        *(certain("Sound", 0, 200), certain("Off!", 300, 200)),
    ]
    there = ["Press any key", "any key to go", "New game options", "Sound off"]
    assert found([*there, "Game options", "go on new game", "Options sound"], lines) == there
    assert find_phrase(Phrase("any"), lines) == (60, 0, 30, 20)
    assert find_phrase(Phrase("key to"), lines) == (0, 0, 130, 44)


def test_a_phrase_needs_a_word():
    with pytest.raises(UsageError, match="nothing to read"):
        Phrase(" ... ")
