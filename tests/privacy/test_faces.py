"""Which faces are painted, over what box and for how long."""

from itertools import islice

import cv2
import numpy as np
import pyarrow as pa
import pytest
import skimage.data

import playshard
from playshard.analysis import table
from playshard.analysis.meter import VIDEO_TIME, measure_frames
from playshard.analysis.meters import faces as meter
from playshard.errors import PlayshardError
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.privacy.faces import boxes_over_people
from playshard.schemas.geometry import Box, Size
from playshard.schemas.time import SECOND
from playshard.vision import faces as model
from tests.privacy import drawn

# The astronaut's face in her photograph, and in `drawn.WEBCAM` however she sways.
PORTRAIT, FACE = Box(180, 65, 90, 110), Box(drawn.WEBCAM.x + 62, drawn.WEBCAM.y + 32, 56, 54)
# The videos that are only measured have this many frames a second.
RATE = 2


@pytest.fixture(scope="module")
def race():
    return drawn.race(240)[::4]


def painted(pictures, keep=()):
    """The boxes on each frame."""
    size, times = Size(*pictures[0].shape[1::-1]), np.arange(len(pictures)) * SECOND // RATE
    frames = zip(times.tolist(), (decoded(pixels) for pixels in pictures), strict=True)
    part = measure_frames(frames, [meter.FaceMeter(Box(0, 0, *size))])
    return list(boxes_over_people([part], size, times, keep))


def decoded(pixels):
    return Picture(Picture.from_array(pixels).frame.reformat(format="yuv420p"))


def covers(boxes, box):
    return any(one.holds(box) for one in boxes)


def with_webcam(pictures, shown):
    pictures = [pixels.copy() for pixels in pictures]
    for frame in shown:
        drawn.draw_webcam(pictures[frame], frame)
    return pictures


def turn_away(pixels):
    inset = pixels[drawn.WEBCAM.slices]
    inset[20:90, 60:120] = inset[62:132, :60].copy()


def draw_cut_out(pixels, x, y, width):
    """Draw the head alone, as a green screen leaves it. Return the face, which is at `x`, `y`."""
    scale = width / PORTRAIT.width
    portrait = cv2.resize(skimage.data.astronaut(), None, None, scale, scale, cv2.INTER_AREA)
    shift = np.float32(
        [[1, 0, x - round(PORTRAIT.x * scale)], [0, 1, y - round(PORTRAIT.y * scale)]]
    )
    face, mask = (
        Box(x, y, width, round(PORTRAIT.height * scale)),
        np.zeros(pixels.shape[:2], np.uint8),
    )
    cv2.circle(mask, (x + width // 2, y + face.height // 2), face.height, 1, cv2.FILLED)
    pixels[mask > 0] = cv2.warpAffine(portrait, shift, mask.shape[::-1])[mask > 0]
    return face


def test_a_webcams_inset_is_painted_and_little_around_it(race):
    for boxes in painted(with_webcam(race[:4], range(4))):
        assert covers(boxes, drawn.WEBCAM)
        assert sum(box.area for box in boxes) < 1.3 * drawn.WEBCAM.area


@pytest.mark.parametrize("size", [Size(640, 480), Size(1920, 1080)])
def test_a_face_of_a_fortieth_of_the_height_is_painted(race, size):
    scale = size.height / 40 / PORTRAIT.width
    view = cv2.resize(skimage.data.astronaut()[:400], None, None, scale, scale, cv2.INTER_AREA)
    inset = Box(size.width * 3 // 4, size.height // 3, *view.shape[1::-1])
    pictures = [cv2.resize(pixels, size) for pixels in race[:3]]
    for pixels in pictures:
        pixels[inset.slices] = view
    assert all(covers(boxes, inset) for boxes in painted(pictures))


def test_a_face_that_is_lit_from_one_side_is_painted(race):
    pictures = with_webcam(race[:1], [0])
    shade = np.interp(np.arange(drawn.WEBCAM.width), [80, 100], [1.1, 0.35])[:, None]
    inset = pictures[0][drawn.WEBCAM.slices]
    inset[:] = (inset * shade).clip(0, 255)
    assert covers(painted(pictures)[0], FACE)


@pytest.mark.parametrize("shown", [range(5, 9), range(14, 26), range(29, 30)], ids=str)
def test_a_webcam_that_comes_and_goes_is_painted_on_all_its_frames(race, shown):
    boxes = painted(with_webcam(race[:30], shown))
    assert all(covers(boxes[frame], FACE) for frame in shown)


def test_paint_ends_at_the_search_after_a_webcam_has_gone(race):
    boxes = painted(with_webcam(race[:30], range(6)))
    assert all(boxes[:21]) and not any(boxes[21:])


def test_a_cut_to_a_face_is_searched_before_its_turn(race):
    close_up = cv2.resize(skimage.data.astronaut()[:300, 20:420], (640, 480))
    boxes = painted([*race[:8], *[close_up] * 3, *race[8:12]])
    assert all(covers(frame, Box(256, 104, 144, 176)) for frame in boxes[8:11])


def test_an_inset_is_painted_for_as_long_as_the_player_is_turned_away(race):
    pictures = with_webcam(race[:44], range(44))
    for pixels in pictures[:-1]:
        turn_away(pixels)
    assert all(covers(boxes, drawn.WEBCAM) for boxes in painted(pictures))


@pytest.mark.long
def test_an_inset_stays_painted_where_one_part_of_the_table_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "LONGEST_PART", SECOND)
    before = with_webcam(drawn.race(40), range(40))
    for pixels in before[15:]:
        turn_away(pixels)
    drawn.built(drawn.save(tmp_path, before), tmp_path)
    (sample,) = playshard.load(tmp_path / "set", masks=True)
    assert sample["masks"][:, 0, *drawn.WEBCAM.slices].all()


@pytest.mark.parametrize("width", [16, 48])
def test_a_person_without_an_inset_is_painted_as_they_sway_and_turn_away(race, width):
    pictures = [pixels.copy() for pixels in race[:44]]
    faces = [
        draw_cut_out(pixels, 480 + round(width * np.sin(frame * np.pi / 10)), 250, width)
        for frame, pixels in enumerate(pictures[:30])
    ]
    boxes = painted(pictures)
    assert all(map(covers, boxes, faces)) and covers(boxes[-1], faces[0])


def test_a_small_face_that_stays_is_painted_though_its_head_reaches_out_of_the_inset():
    face, inset, times = Box(1080, 115, 32, 40), Box(1020, 100, 160, 120), [0, 10 * SECOND]
    rows = [[tuple(meter.FaceSighting(time, face, 0.95, inset, 0, 30 * SECOND))] for time in times]
    part = pa.table({VIDEO_TIME: times, "faces": pa.array(rows, meter.FaceMeter.columns["faces"])})
    frames = boxes_over_people([part], Size(1280, 720), np.arange(30) * SECOND, ())
    assert all(covers(boxes, face) for boxes in frames)


def test_a_face_in_a_box_to_keep_stays(race):
    assert painted(with_webcam(race[:1], [0]), keep=[drawn.WEBCAM]) == [[]]


@pytest.mark.parametrize(("game", "start"), [("genres/openttd", 0), ("shooter/live", 316)])
def test_portraits_on_a_toolbar_and_on_a_scoreboard_stay(footage, game, start):
    frames = islice(Video(next((footage / game).rglob("p1.mp4"))).frames(), start, start + 50, 10)
    assert not any(painted([picture.rgb() for _, picture in frames]))


@pytest.mark.parametrize(("score", "is_painted"), [(0.75, False), (0.85, True)])
def test_a_head_on_a_status_bar_stays_unless_it_scores_as_a_photograph_does(
    monkeypatch, score, is_painted
):
    monkeypatch.setattr(meter, "find_faces", lambda *_: [model.Face(Box(298, 424, 41, 52), score)])
    assert any(painted([np.zeros((480, 640, 3), np.uint8)] * 2)) == is_painted


def test_half_a_minute_of_play_takes_four_whole_searches(race, monkeypatch):
    areas = []
    monkeypatch.setattr(meter, "find_faces", lambda rgb, _: areas.append(rgb[..., 0].size) or [])
    painted(race)
    assert areas.count(640 * 480) == 4 and sum(areas) < 6 * 640 * 480


def test_a_checkout_that_was_never_installed_is_told_how_to_get_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr(model, "MODEL", tmp_path / "centerface.onnx")
    model._session.cache_clear()
    with pytest.raises(PlayshardError, match="face model is missing"):
        model.find_faces(np.zeros((32, 32, 3), np.uint8), 1)
