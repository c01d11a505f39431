"""Every kind of gauge. The answers for the real overlays are model-labelled."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from playshard.extract.hud.gauges import open_gauge
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.read import read_hud
from playshard.media.patches import RGB_TO_YCC
from playshard.media.reader import Video
from playshard.schemas.gauges import Bar, Text
from tests.extract.hud.overlay import inputs
from tests.support import ROOT


def read(footage, picture, profile):
    profile = load_profile(ROOT / "examples" / "profiles" / f"{profile}.toml")
    return {
        n: s.value for n, s in read_hud(Video(footage / "overlays" / picture), profile).log.items()
    }


def patches(rgb):
    return np.einsum("ck,yxk->cyx", RGB_TO_YCC, rgb)[:, None].astype(np.float32)


@pytest.mark.parametrize(
    ("picture", "profile", "shown"),
    [
        ("irdashies_input.png", "irdashies", [1, 0.26, 0.49, 0, 3, 158]),
        ("PadGamepad.png", "trackmania-pad", [-0.34, 1, 0]),
        ("PadKeyboard.png", "trackmania-keyboard", [1, 0, 0, 1]),
    ],
)
def test_real_overlays_read_what_they_show(footage, picture, profile, shown):
    np.testing.assert_allclose(
        np.ravel(list(read(footage, picture, profile).values())), shown, atol=0.02
    )


def test_the_animated_pad_reads_what_it_shows(footage):
    log = read(footage, "DS4-and-Joystick.gif", "mini-padder")
    shown = {
        6: {},
        19: {"dpad_right": 1, "dpad_down": 1, "triangle": 1, "circle": 1},
        32: {"l2": 1, "r1": 1},
        45: {"l1": 1, "r2": 1},
        84: {"stick_x": -1, "stick_y": -1, "button_4": 1, "button_5": 1},
        97: {"stick_x": 1, "stick_y": 1, "button_3": 1, "button_6": 1},
        110: {"stick_x": -1, "stick_y": 1, "button_2": 1, "button_7": 1},
        123: {"stick_x": 1, "stick_y": -1, "button_1": 1, "button_8": 1},
        240: {},
    }
    for frame, active in shown.items():
        expected = dict.fromkeys(log, 0) | active
        assert {name: log[name][frame] for name in log} == pytest.approx(expected, abs=0.05), frame
    assert all(np.isnan(values[-1]) for values in log.values())  # It has faded to black.


def test_a_translucent_compressed_overlay_is_read(drawn):
    log = read_hud(Video(drawn / "overlay.mp4"), load_profile(drawn / "overlay.toml")).log
    for name, series in log.items():
        true = inputs()[name]
        if name in "ab":
            assert (series.value == true).mean() >= 0.995, name
        else:
            assert 1 - np.nanmean((series.value - true) ** 2) / true.var() >= 0.99, name
            # Yellow through which sand shows is now and then unreadable.
            assert np.isnan(series.value).mean() <= (0.01 if name == "boost" else 0), name


@given(st.floats(0.03, 0.97), st.sampled_from(["up", "down", "left", "right"]))
def test_a_bar_is_read_below_the_pixel_in_any_direction(value, grows):
    cover = np.clip(value * 30 - np.arange(30), 0, 1)[None, :, None]
    strip = np.repeat(cover * [240, 30, 30] + (1 - cover) * [30, 30, 30], 4, axis=0)
    strip = np.rot90(strip, ["right", "up", "left", "down"].index(grows))
    box = (0, 0, strip.shape[1], strip.shape[0])
    gauge = open_gauge(Bar(gauge="bar", box=box, grows=grows, fill="#f01e1e", empty="#1e1e1e"))
    assert gauge.read(patches(strip)).value[0] == pytest.approx(value, abs=0.003)


def test_scenery_of_a_bars_own_colour_does_not_lengthen_it():
    gauge = open_gauge(Bar(gauge="bar", box=(0, 3, 40, 4), grows="right", fill="#2040ff"))
    scene = np.full((10, 40, 3), 90.0)
    scene[3:7, :10] = scene[:, 20:32] = (32, 64, 255)
    assert gauge.read(patches(scene)).value[0] == pytest.approx(0.25, abs=0.01)
    scene[:] = (32, 64, 255)
    assert np.isnan(gauge.read(patches(scene)).value[0])


@pytest.mark.parametrize(
    ("fields", "text", "value"),
    [
        ({"gauge": "clock"}, "1:02:03", 3723),
        ({"gauge": "clock"}, "2'03\"450", 123.45),
        ({"gauge": "clock"}, "1:75", np.nan),
        ({"gauge": "clock", "fraction": True}, "-01:46", -1.46),
        ({"gauge": "clock", "fraction": True}, "01:14:66", 74.66),
        ({"gauge": "number", "shows": (0, 100)}, "49%", 0.49),
        ({"gauge": "number", "shows": (100, 0)}, "30", 0.7),
        ({"gauge": "number", "shows": (90, -90), "kind": "axis"}, "-45", 0.5),
        ({"gauge": "number"}, "4-9", np.nan),
        ({"gauge": "word", "words": {"Pit in": 2}}, "PITIN", 2),
        ({"gauge": "word", "words": {"Pit in": 2}}, "7", np.nan),
    ],
)
def test_text_becomes_a_value_or_is_unknown(fields, text, value):
    gauge = open_gauge(Text(box=(0, 0, 9, 9), colour="#ffffff", **fields))
    np.testing.assert_allclose(gauge.parse(text), value)
