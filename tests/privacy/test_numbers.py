"""What the shipped reader makes of lines that are too long for one number."""

import numpy as np
import pytest

from playshard.media.picture import Picture
from playshard.vision.networks import Planes
from playshard.vision.numbers import LONGEST, spell
from tests.privacy.drawn import draw_text


@pytest.mark.parametrize(
    ("text", "is_number"),
    [("999     100     200     75", True), ("mira_k  12345 67890 123  ada", False)],
)
def test_a_long_row_of_counters_is_a_number_and_digits_amid_words_are_not(text, is_number):
    pixels = np.full((120, 640, 3), 60, np.uint8)
    box = draw_text(pixels, text, (20, 40), 30)
    assert box.width > LONGEST * box.height
    (spelling,) = spell(Planes.of(Picture.from_array(pixels)), [box])
    assert (spelling.is_number and spelling.is_short) == is_number
