import cv2
import numpy as np
import pytest

from playshard.errors import UsageError
from playshard.extract.hud.locate import find_hud
from playshard.extract.hud.marks import Overlay, choose_marks
from playshard.extract.hud.profiles import load_profile
from playshard.media.reader import Video
from playshard.schemas.geometry import Box
from tests.racing import video
from tests.support import ffmpeg


@pytest.mark.parametrize(("size", "crf"), [("900:676", 23), ("404:300", 33)])
def test_a_window_that_is_not_quite_of_the_profiles_shape_is_found(tmp_path, size, crf):
    change = ["-vf", f"scale={size},pad=960:720:38:22", "-crf", crf, "-preset", "veryfast"]
    ffmpeg("-i", video("corkscrew"), "-frames:v", 2, *change, tmp_path / "v.mp4")
    found = found_window(tmp_path / "v.mp4")
    assert found == pytest.approx((38, 22, *map(int, size.split(":"))), abs=1)


def found_window(path):
    place = find_hud(Video(path), load_profile("torcs")).placement
    return place.x, place.y, 640 * place.scale_x, 480 * place.scale_y


def test_a_mark_that_only_resembles_its_place_does_not_lead_the_others_astray(cases):
    assert found_window(cases / "hud-in-a-stream" / "v.mp4") == pytest.approx((40, 22, 900, 676))


@pytest.mark.long
@pytest.mark.parametrize(("width", "shown"), [(400, "between(t,1,2)"), (532, "1")])
def test_a_miss_leads_to_more_frames_and_to_a_stretched_game(tmp_path, width, shown):
    graph = f"[1]scale={width}:300[game];[0][game]overlay=30:20:enable='{shown}'"
    grey = ["-f", "lavfi", "-i", "color=gray:s=600x340:r=2:d=24"]
    ffmpeg(*grey, "-i", video("corkscrew"), "-filter_complex", graph, tmp_path / "v.mp4")
    assert found_window(tmp_path / "v.mp4") == pytest.approx((30, 20, width, 300), abs=1)


@pytest.mark.parametrize("counter", ["FPS: 60", "60"])
def test_marks_lie_on_the_hud_and_not_on_a_counter_or_a_far_logo(counter):
    blots = np.random.default_rng(0).integers(40, 140, (8, 12, 16), np.uint8)
    frames = [cv2.resize(blot, (480, 360)) for blot in blots]
    panel, gauge = Box(330, 280, 60, 60), Box(400, 290, 60, 40)
    for frame in frames:
        for box in (panel, Box(10, 10, 60, 60)):
            frame[box.slices] = 20
            cv2.circle(frame, (box.x + 30, box.y + 30), 18, 200, 3)
        frame[244:274, 370 : 383 + 13 * len(counter)] = 0
        cv2.putText(frame, counter, (376, 266), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 255, 2)
    marks = choose_marks(np.array(frames, np.float32), [gauge], [])
    assert marks
    assert all(panel.shared_area(mark.box) for mark in marks)
    assert not any(Box(376, 250, 86, 18).shared_area(mark.box) for mark in marks)


def test_a_crowded_overlay_gets_its_marks_on_itself_and_not_on_the_games_hud():
    blots = np.random.default_rng(0).integers(40, 140, (8, 8, 10), np.uint8)
    frames = [cv2.resize(blot, (240, 180)) for blot in blots]
    gauge, own_hud = Box(60, 40, 100, 70), Box(70, 115, 60, 60)
    for step, frame in enumerate(frames):
        frame[gauge.slices] = frame[own_hud.slices] = 20
        cv2.circle(frame, (100, 145), 18, 250, 3)
        cv2.circle(frame, (110, 75), 30, 200, 2)
        cv2.circle(frame, (100 + 3 * step, 75), 5, 250, -1)
    marks = choose_marks(np.array(frames, np.float32), [gauge], [], Overlay(gauge, [gauge]))
    assert len(marks) == 4
    assert not any(own_hud.shared_area(mark.box) for mark in marks)


def test_a_pad_that_touches_the_edge_of_the_picture_is_found(footage, tmp_path):
    corner = ["-vf", "crop=250:200:386:160"]
    ffmpeg("-i", footage / "pads" / "ds4.mp4", "-frames:v", 1, *corner, tmp_path / "v.mp4")
    place = find_hud(Video(tmp_path / "v.mp4"), load_profile("dualshock-4")).placement
    assert (place.x, place.y) == pytest.approx((-5, -8), abs=1.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("size = [16000, 12000]", "larger than an 8K screen"),
        ("size = [64, 64]\nmarks = [{ box = [3, 3, 1, 1] }]", "at least 2 pixels"),
    ],
)
def test_a_profile_that_cannot_be_looked_for_is_refused(tmp_path, text, cause):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        load_profile(tmp_path / "p.toml")
