import cv2
import numpy as np
import pytest

from playshard.analysis.meters.pan import PanMeter

WIDTH, HEIGHT = 128, 72


def texture(seed, contrast):
    noise = np.random.default_rng(seed).random((HEIGHT // 2, WIDTH // 2), np.float32)
    return contrast * cv2.resize(noise, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


def pan(before, after):
    meter = PanMeter()
    assert meter.next(before) == (0, 0)
    return np.multiply(meter.next(after), (WIDTH, HEIGHT))


@pytest.mark.parametrize("move", [(3, 0), (-17, 0), (1.5, -2), (0, 5), (0, 0)])
def test_a_dark_scene_is_followed_behind_a_bright_hud(move):
    scene, hud = 20 + texture(0, 12), texture(1, 255)
    shift = np.array([[1, 0, move[0]], [0, 1, move[1]]], float)
    moved = cv2.warpAffine(scene, shift, (WIDTH, HEIGHT), borderMode=cv2.BORDER_WRAP)
    for picture in (scene, moved):
        picture[-12:], picture[24:36, 20:108] = hud[-12:], hud[24:36, 20:108]
    assert pan(scene, moved) == pytest.approx(move, abs=0.3)


def test_what_walks_through_a_still_scene_is_no_pan():
    before, after, walker = texture(0, 50), texture(0, 50), texture(1, 255)[:30, :24]
    before[20:50, 50:74] = after[20:50, 54:78] = walker
    assert pan(before, after).tolist() == [0, 0]


def test_a_cut_to_black_is_no_pan():
    assert pan(texture(0, 50), texture(0, 0) + 16).tolist() == [0, 0]
