import cv2
import numpy as np
import pytest

from playshard.extract.hud.locate import find_hud
from playshard.extract.hud.marks import choose_marks
from playshard.extract.hud.profiles import load_profile
from playshard.media.reader import Video
from playshard.schemas.geometry import Box
from tests.racing import video
from tests.support import ffmpeg


@pytest.mark.parametrize(("size", "crf"), [("900:676", 23), ("404:300", 33)])
def test_a_window_that_is_not_quite_of_the_profiles_shape_is_found(tmp_path, size, crf):
    change = ["-vf", f"scale={size},pad=960:720:38:22", "-crf", crf, "-preset", "veryfast"]
    ffmpeg("-i", video("corkscrew"), "-frames:v", 2, *change, tmp_path / "v.mp4")
    place = find_hud(Video(tmp_path / "v.mp4"), load_profile("torcs")).placement
    found = place.x, place.y, 640 * place.scale_x, 480 * place.scale_y
    assert found == pytest.approx((38, 22, *map(int, size.split(":"))), abs=1)


def test_marks_lie_on_the_hud_and_not_on_a_counter_or_a_far_logo():
    blots = np.random.default_rng(0).integers(40, 140, (8, 12, 16), np.uint8)
    frames = [cv2.resize(blot, (480, 360)) for blot in blots]
    panel, gauge = Box(330, 280, 60, 60), Box(400, 290, 60, 40)
    for frame in frames:
        for box in (panel, Box(10, 10, 60, 60)):
            frame[box.slices] = 20
            cv2.circle(frame, (box.x + 30, box.y + 30), 18, 200, 3)
        frame[244:274, 370:474] = 0
        cv2.putText(frame, "FPS: 60", (376, 266), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 255, 2)
    marks = choose_marks(np.array(frames, np.float32), [gauge], [])
    assert marks
    assert all(panel.shared_area(mark.box) for mark in marks)
    assert not any(Box(376, 250, 86, 18).shared_area(mark.box) for mark in marks)
