"""Numbers that glyphs alone cannot read, and what hud check says of gauges that fail."""

import cv2
import numpy as np
import pytest

import playshard
from tests.support import write_video

SHOWN = [47] * 3 + [52] * 3 + [np.nan] * 2 + [108] * 3
NUMBER = 'gauge = "number", box = [16, 8, 84, 40], colour = "#ffffff"'


def frame(number, background):
    """White digits with a dark outline."""
    pixels = np.full((96, 160, 3), background, np.uint8)
    pixels[:, 140:] = 0
    if not np.isnan(number):
        for colour, thickness in ((30, 7), (255, 3)):
            font = cv2.FONT_HERSHEY_SIMPLEX
            text = np.zeros(pixels.shape[:2], np.uint8)
            cv2.putText(text, str(number), (22, 39), font, 1.1, 255, 2)
            pixels[cv2.dilate(text, np.ones((thickness - 2,) * 2)) > 128] = colour
    return pixels


def check(folder, table, gauge, numbers=SHOWN, background=255, **options):
    write_video(folder / "v.mp4", [frame(number, background) for number in numbers])
    (folder / "p.toml").write_text(f"size = [160, 96]\nmarks = []\n[{table}]\nit = {{ {gauge} }}")
    return playshard.hud_check(folder / "v.mp4", folder / "c.png", hud=folder / "p.toml", **options)


def test_white_digits_on_snow_are_read_also_by_the_saved_profile(tmp_path):
    check(tmp_path, "state", NUMBER, save=tmp_path / "saved.toml")
    options = {"hud": tmp_path / "saved.toml", "workers": 1}
    (made,) = playshard.extract_actions(tmp_path / "v.mp4", tmp_path / "r", **options).made
    np.testing.assert_array_equal(playshard.labels(made)["it"].to_numpy(), SHOWN)


@pytest.mark.parametrize(
    ("table", "gauge", "said"),
    [
        ("state", NUMBER.replace("#ffffff", "#20ff20"), "'47' is written in #ffffff. Add that"),
        ("state", NUMBER.replace("[16, 8,", "[16, 52,"), "nothing legible"),
        (
            "state",
            NUMBER.replace('"number"', '"word", words = { N = 0 }'),
            "'47', which is no word",
        ),
        ("channels", NUMBER, "shows = [0, 100]"),
        (
            "channels",
            'gauge = "lamp", box = [5, 70, 9, 9], on = "#ff0000", off = "#0000ff"',
            "it is #5a5a5a",
        ),
    ],
)
def test_hud_check_says_why_a_gauge_fails(tmp_path, table, gauge, said):
    summary = check(tmp_path, table, gauge, [47, 47], background=90).summary
    assert "it is unknown on 100% of the frames" in summary
    assert said in summary
