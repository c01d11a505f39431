"""Tilted outlines, and following a line by its strokes."""

import random

import cv2
import numpy as np
import pytest

from playshard.vision.changes import GreyFrame
from playshard.vision.following import Template
from playshard.vision.outlines import Outline


def corners(outline):
    steps = (-1, -1), (1, -1), (1, 1), (-1, 1)
    return np.array(
        [outline.point(x * outline.width / 2, y * outline.height / 2) for x, y in steps]
    )


def random_outlines(count):
    chance = random.Random(0)
    for _ in range(count):
        angle = chance.choice([0, chance.choice([-1, 1]) * chance.uniform(0.2, 0.6)])
        height = chance.uniform(7, 40)
        yield Outline(300, 300, height * chance.uniform(2, 12), height, angle)


def test_an_outline_is_found_again_from_its_corners_and_its_boxes_cover_it():
    for outline in random_outlines(100):
        assert Outline.of_corners(corners(outline)) == pytest.approx(outline)
        uncovered = np.zeros((600, 600), np.uint8)
        cv2.fillConvexPoly(uncovered, corners(outline.grown(-1, -1)).astype(np.int32), 1)
        for box in outline.boxes():
            uncovered[box.slices] = 0
        assert not uncovered.any()


def test_the_gaps_of_a_line_are_what_the_others_leave_of_it():
    for outline in random_outlines(100):
        left, right = outline.part(0, outline.height), outline.part(outline.height, outline.width)
        assert outline.gaps_between([left, right]) == []
        assert outline.gaps_between([left]) == [pytest.approx(right)]
        below = Outline(*outline.point(0, outline.height), *outline[2:])
        assert outline.gaps_between([below]) == [outline]


def frame_with(text, x, y, seed):
    noise = np.random.default_rng(seed).integers(0, 120, (30, 40), np.uint8)
    luma = cv2.resize(noise, (320, 240), interpolation=cv2.INTER_CUBIC)
    cv2.putText(luma, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255)
    return GreyFrame(seed, luma, 1.0)


def test_a_line_is_followed_over_changing_scenery_until_another_takes_its_place():
    place, chance = Outline(140, 95, 84, 16), random.Random(0)
    template, x, y = Template.of(frame_with("QuillHeron", 100, 100, 0), place), 100, 100
    for seed in range(1, 20):
        x, y = x + chance.randint(-12, 12), y + chance.randint(-12, 12)
        place = template.follow(frame_with("QuillHeron", x, y, seed), place)
        assert place[:2] == (x + 40, y - 5)
    assert template.follow(frame_with("vexfen_88", x, y, 20), place) is None


def test_only_the_region_in_which_letters_appear_is_searched():
    before, after = frame_with("", 0, 0, 0), frame_with("QuillHeron", 100, 100, 1)
    (region,) = after.regions(after.sharpened_since(before), [])
    assert region.holds(Outline(135, 95, 70, 12).box) and region.area < 0.2 * after.luma.size
