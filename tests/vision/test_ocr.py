"""The contract of an OCR engine, run on each for real."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.read import read_hud
from playshard.media.reader import Video
from playshard.vision.ocr import find_and_read, open_ocr
from tests.support import need, need_module, write_video


@pytest.fixture(params=["rapidocr", "easyocr"])
def ocr(request):
    if request.param == "easyocr":
        need_module("easyocr")
        models = Path(os.environ.get("EASYOCR_MODULE_PATH", "~/.EasyOCR")).expanduser() / "model"
        need((models / "english_g2.pth").exists(), f"EasyOCR's models are not in {models}")
    return open_ocr(request.param)


def written(lines, size=(320, 160)):
    image = Image.new("RGB", size, "#203040")
    for corner, text in lines.items():
        ImageDraw.Draw(image).text(corner, text, "white", ImageFont.load_default(24))
    return np.array(image)


def test_lines_are_found_where_they_are_and_read(ocr):
    found = sorted(find_and_read(ocr, written({(20, 20): "Marlow", (150, 100): "247"})))
    assert [words.text for _, words in found] == ["Marlow", "247"]
    assert all(words.confidence > 0.8 for _, words in found)
    np.testing.assert_allclose([box[:2] for box, _ in found], [(20, 24), (150, 104)], atol=10)


def test_a_picture_without_text_has_none(ocr):
    assert ocr.find(written({})) == []
    assert ocr.read([]) == []


@pytest.mark.long
def test_a_counter_and_a_word_are_learned_with_their_lone_zeros_and_ones(ocr, tmp_path):
    counts = [n % 12 for n in range(48)]
    frames = (written({(20, 20): str(n), (150, 100): ["PIT", "RUN"][n % 2]}) for n in counts)
    write_video(tmp_path / "v.mp4", frames)
    (tmp_path / "p.toml").write_text("""
        size = [320, 160]
        marks = []
        state.count = { gauge = "number", box = [14, 20, 50, 30], colour = "#ffffff" }
        [state.mode]
        gauge = "word"
        box = [144, 100, 70, 30]
        colour = "#ffffff"
        words = { pit = 0, run = 1 }
    """)
    log = read_hud(Video(tmp_path / "v.mp4"), load_profile(tmp_path / "p.toml"), ocr).log
    assert log["count"].value.tolist() == counts
    assert log["mode"].value.tolist() == [n % 2 for n in counts]
