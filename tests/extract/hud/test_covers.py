"""No kind of gauge guesses at what it cannot see."""

import tomllib

import cv2
import numpy as np
import pytest

from playshard.extract.hud.gauges import open_gauge
from playshard.extract.hud.gauges.learned import in_sight
from playshard.media.patches import RGB_TO_YCC
from playshard.schemas.profile import Profile
from tests.extract.hud import overlay

GAUGES = Profile.model_validate(tomllib.loads(overlay.PROFILE)).gauges
GAUGES["pedal"] = GAUGES.pop("boost").replace(box=(200, 100, 100, 8), opacity=1, empty="#303030")
NOW = {"left_x": 0.5, "left_y": 0, "a": 1, "b": 0, "boost": 0, "needle": 0.25, "wheel": 0}


def read(name, frames):
    gauge = open_gauge(GAUGES[name])
    rgb = np.array([frame[gauge.box.slices] for frame in frames])
    return gauge.read(np.einsum("ck,nyxk->cnyx", RGB_TO_YCC, rgb).astype(np.float32))


def drawn_frame():
    frame = overlay.draw(np.full((300, 640, 3), 110, np.uint8), NOW)
    frame[100:108, 200:300] = 48
    frame[100:108, 260:300] = (255, 208, 32)
    return frame


@pytest.mark.parametrize("name", ["left_x", "a", "b", "pedal", "needle"])
def test_a_covered_gauge_is_unknown(name):
    assert read(name, [drawn_frame()]).value == pytest.approx(NOW.get(name, 0.4), abs=0.05)
    flat = [np.full((300, 640, 3), colour) for colour in ((200, 0, 200), (30, 90, 255), 150)]
    value, confidence = read(name, flat)
    assert np.isnan(value).all()
    assert not confidence.any()


def test_a_bar_is_seldom_seen_in_blots_of_colour():
    blots = np.random.default_rng(0).integers(0, 256, (20, 60, 128, 3), np.uint8)
    assert np.isnan(read("pedal", [cv2.resize(b, (640, 300)) for b in blots]).value).mean() >= 0.8


def test_a_bar_whose_end_is_hidden_is_unknown():
    frame = drawn_frame()
    frame[90:120, 240:280] = (30, 90, 255)
    assert np.isnan(read("pedal", [frame]).value[0])


def test_a_lamp_is_unsure_of_a_colour_that_is_only_near_its_own():
    value, confidence = read("a", [np.full((300, 640, 3), grey) for grey in (64, 12)])
    assert not value.any()
    assert confidence[0] == pytest.approx(1, abs=0.01)
    assert confidence[1] < 0.3


def test_a_brief_doubt_is_no_cover_but_a_lasting_or_a_sure_one_is():
    odds = np.full(100, 15, np.float32)
    odds[10:14], odds[30:50], odds[70] = -2, -2, -20
    odds[40] = 1
    assert np.flatnonzero(~in_sight(odds)).tolist() == [*range(30, 50), 70]
    in_batches = np.concatenate([in_sight(part) for part in np.split(odds, [32, 48])])
    assert np.array_equal(in_batches, in_sight(odds))
