"""The camera's turn, from pictures of a textured wall."""

import cv2
import numpy as np
import pytest

from playshard.extract.labeller.motion import BLANK, CAMERA_START, WORKING_SIZE, MotionMeter

NOISE = np.random.default_rng(0).uniform(-400, 650, (600, 600))
WALL = cv2.GaussianBlur(NOISE, (0, 0), 2.5).clip(0, 255).astype(np.uint8)
LENS = np.array([[80, 0, 79.5], [0, 80, 59.5], [0, 0, 1]])


def seen(turn=0.0, right=0, down=0, forward=0):
    """The wall is 80 of its pixels away. A weapon stays in the corner."""
    placed = np.array([[1, 0, -300 - right], [0, 1, -300 - down], [0, 0, 80 - forward]])
    turned = cv2.Rodrigues(np.array([0, -turn, 0], float))[0]
    picture = cv2.warpPerspective(WALL, LENS @ turned @ placed, WORKING_SIZE)
    picture[80:, 110:] = WALL[:40, :50]
    return picture


@pytest.mark.parametrize(
    "move",
    [
        {"turn": 0.02},
        {"turn": -0.5},
        {"turn": 0, "right": 30},
        {"turn": -0.1, "right": 25},
        {"turn": 0.08, "right": 15, "down": 4, "forward": -3},
    ],
)
def test_a_turn_is_told_from_a_walk_along_a_near_wall(move):
    meter = MotionMeter()
    meter.next(seen(), follows=False)
    picture_right, picture_down = meter.next(seen(**move), follows=True)[CAMERA_START:][:2]
    assert picture_right == pytest.approx(-80 * move["turn"], abs=1, rel=0.05)
    assert picture_down == pytest.approx(0, abs=1)


def test_pictures_with_nothing_to_follow_give_no_turn():
    meter, black = MotionMeter(), np.zeros_like(seen())
    assert meter.next(seen(), follows=False) is BLANK
    for picture in (black, black, seen()):
        motion = meter.next(picture, follows=True)
        assert np.isfinite(motion).all() and not motion[CAMERA_START:].any()
