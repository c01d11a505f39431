import av
import numpy as np
import pytest

from playshard.media.fill import GREY, fill_boxes
from playshard.media.picture import PLANAR_FORMATS, Picture
from playshard.schemas.geometry import Box, Size

LAYOUTS = ["yuv420p", "yuv444p", "gbrp"]


def scattered_boxes(dice):
    """A size, and boxes that overlap, touch its edges and split colour samples."""
    size = Size(*dice.integers(2, 200, 2).tolist())
    corners = dice.integers(-20, size, (dice.integers(1, 12), 2))
    boxes = (Box(*xy.tolist(), *dice.integers(1, 60, 2).tolist()).within(size) for xy in corners)
    return size, [box for box in boxes if box.area]


def masks(picture, boxes):
    step = PLANAR_FORMATS[picture.frame.format.name]
    marked = [np.zeros(plane.shape, bool) for plane in picture.planes()]
    for box in boxes:
        rows, columns = np.mgrid[box.slices]
        for mask, by in zip(marked, (1, step, step), strict=True):
            mask[rows // by, columns // by] = True
    return marked


def flat(size, layout, colour):
    picture = Picture(av.VideoFrame(*size, layout))
    for plane, value in zip(picture.planes(), colour, strict=True):
        plane[:] = value
    return picture


@pytest.mark.parametrize("layout", LAYOUTS)
def test_nothing_inside_a_box_has_any_effect_and_nothing_outside_is_changed(layout):
    dice = np.random.default_rng(0)
    for _ in range(100):
        size, boxes = scattered_boxes(dice)
        one, other = (Picture(av.VideoFrame(*size, layout)) for _ in range(2))
        inside = masks(one, boxes)
        before = [dice.integers(256, size=mask.shape, dtype=np.uint8) for mask in inside]
        for a, b, pixels, mask in zip(one.planes(), other.planes(), before, inside, strict=True):
            a[:], b[:] = pixels, np.where(mask, ~pixels, pixels)
        fill_boxes(one, boxes)
        fill_boxes(other, boxes[::-1])
        for a, b, pixels, mask in zip(one.planes(), other.planes(), before, inside, strict=True):
            assert (a == b).all()
            assert (a == pixels)[~mask].all()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_boxes_on_a_plain_picture_leave_no_mark(layout):
    dice, colour = np.random.default_rng(1), (20, 255, 0)
    for _ in range(100):
        size, boxes = scattered_boxes(dice)
        picture = flat(Size(size.width + 8, size.height + 8), layout, colour)
        fill_boxes(picture, boxes)
        assert [np.unique(plane).tolist() for plane in picture.planes()] == [[20], [255], [0]]


def test_a_box_that_others_enclose_gets_its_colour_through_them():
    picture = flat(Size(200, 200), "yuv420p", (20, 90, 200))
    fill_boxes(picture, [Box(0, 0, 100, 100), Box(100, 0, 30, 130), Box(0, 100, 130, 30)])
    assert (picture.planes()[0] == 20).all()


def test_a_picture_that_is_all_boxes_turns_grey():
    picture = flat(Size(64, 48), "yuv420p", (20, 90, 200))
    fill_boxes(picture, [Box(0, 0, 33, 48), Box(33, 0, 31, 48)])
    assert all((plane == GREY).all() for plane in picture.planes())


def test_a_fill_carries_a_gradient_across_its_box():
    picture, ramp = flat(Size(240, 180), "yuv420p", (0, 90, 200)), np.arange(240)
    picture.planes()[0][:] = ramp
    fill_boxes(picture, [Box(41, 61, 150, 20)])
    assert np.abs(picture.planes()[0] - ramp).max() <= 8
