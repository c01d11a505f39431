"""Names found without a profile, and the independent check of the result."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import playshard as package
from playshard.curate.privacy.redact import ALWAYS, over_text
from playshard.curate.privacy.words import named_in, wordy
from playshard.media.reader import Video
from playshard.media.writer import h264
from playshard.recordings.scans import Layer, TextLine
from playshard.schemas.geometry import Box, Size
from playshard.schemas.recording import Player
from playshard.schemas.time import SECOND
from tests.racing import RACING, name_boxes, video
from tests.support import make_recording, playshard, write_video

CLIP, FIRST, FRAMES = "street1_solo", 360, 240  # The board's order changes twice in here.
CHAT = range(100, 130)
DIALS_AND_CROSS = [Box(340, 450, 60, 26), Box(260, 448, 20, 20), Box(515, 355, 90, 90)]


def overlays(frame):
    """Text, corner and size of what is drawn on a frame."""
    tag = 700 - 5 * frame, 200 + round(50 * np.sin(frame / 20))
    lines = [("DarkFalcon77", tag, 15), ("90210", (480, 250), 16)]
    return lines + [("mira_k: nice lap, see you at 8", (150, 330), 13)] * (frame in CHAT)


def drawn():
    pictures = Video(video(CLIP)).frames(FIRST * SECOND // 30 - 1000)
    for frame, (_, picture) in zip(range(FRAMES), pictures, strict=False):
        image = Image.fromarray(picture.rgb())
        for text, corner, size in overlays(frame):
            ImageDraw.Draw(image).text(
                corner,
                text,
                "white",
                ImageFont.load_default(size),
                stroke_width=1,
                stroke_fill="black",
            )
        yield np.array(image)


@pytest.fixture(scope="module")
def built(footage, tmp_path_factory):
    folder = tmp_path_factory.mktemp("redact")
    write_video(folder / "v.mp4", drawn(), encoding=h264(Size(640, 480)))
    log = [
        "--actions",
        RACING / f"{CLIP}.truth.csv",
        "--channels",
        "throttle,brake,steer",
        "--offset",
        -FIRST / 30,
    ]
    playshard("import", folder / "v.mp4", *log, "--player", "90210", "-o", folder / "r")
    playshard("build", folder / "r", "-o", folder / "set", "--codec", "lossless")
    return folder


@pytest.fixture(scope="module")
def painted(built):
    frames = np.concatenate([sample["frames"][:, 0] for sample in package.load(built / "set")])
    assert len(frames) == FRAMES
    return (frames.min(axis=3) >= 128) & (frames.max(axis=3) <= 132)


def test_names_on_the_hud_are_painted_in_every_frame_and_little_else(painted):
    for first, last, _, box in name_boxes(CLIP):
        assert painted[max(first - FIRST, 0) : max(last + 1 - FIRST, 0), *Box(*box).slices].all()
    assert painted.mean() < 0.08
    assert all(painted[:, *box.slices].mean() < 0.1 for box in DIALS_AND_CROSS)


def test_chat_a_moving_tag_and_a_given_name_of_digits_are_covered_whenever_whole(painted):
    for frame in range(FRAMES):
        for text, (x, y), size in overlays(frame):
            left, top, right, bottom = ImageFont.load_default(size).getbbox(text)
            box = Box.around(x + left, y + top, x + right, y + bottom)
            if box.within(Size(640, 480)) == box:
                assert painted[frame][box.slices].all(), (text, frame)
    assert painted[:60, 330:345, 150:320].mean() < 0.1  # Before the chat line came.


def test_the_privacy_check_passes_and_a_second_build_scans_nothing(built):
    playshard(
        "verify", built / "set", "--privacy", "--player", "lliaw 7", "--player", "DarkFalcon77"
    )
    scans = {path: path.stat().st_mtime_ns for path in built.glob("r/*/scans/*")}
    playshard("build", built / "r", "-o", built / "small", "--size", "64x48")
    assert len(scans) == 2
    assert scans == {path: path.stat().st_mtime_ns for path in built.glob("r/*/scans/*")}


def test_the_privacy_check_names_clip_and_frame_where_nothing_was_painted(built):
    playshard("build", built / "r", "-o", built / "open", "--redact", "off")
    said = playshard("verify", built / "open", "--privacy", status=1).stderr
    assert "_00000000, p1 frame" in said


def test_a_map_named_after_the_player_is_a_leak(tmp_path):
    make_recording(
        tmp_path / "r", count=20, map="Run by Ida Berg", players=[Player(name="ida berg")]
    )
    playshard("build", tmp_path / "r", "-o", tmp_path / "set")
    assert "player's name" in playshard("verify", tmp_path / "set", "--privacy", status=1).stderr


@pytest.mark.parametrize("text", ["1: bt 3", "xX_Ace_Xx", "Максим", "小明", "gg", "Tim", "Bo 1"])
def test_anything_like_a_name_counts(text):
    assert wordy(text)


@pytest.mark.parametrize("text", ["14:66", "1O5", "km/h 270", "x1000 rpm", "LAP 2/3", "N", "2nd"])
def test_numbers_and_gauge_labels_do_not(text):
    assert not wordy(text)


def test_a_given_name_is_recognized_when_misread_but_a_short_one_only_exactly():
    assert named_in("1: bemiw 9", ["berniw 9"])
    assert not named_in("00:31", ["bt 3"])


def test_a_busy_place_gets_one_still_mask_and_kept_boxes_none():
    def line(text, second, width, y=10):
        return TextLine(
            text, 0.9, Layer.FIXED, [(second * SECOND, (second + 5) * SECOND, 50, y, width, 10)]
        )

    lines = [line("Ann", 0, 30), line("Bartholomew", 20, 90), line("Objective", 0, 60, y=100)]
    masks = list(over_text(lines, [], [Box(45, 95, 80, 20)], 40 * SECOND))
    assert [(first, last) for first, last, _ in masks] == [ALWAYS]
    assert masks[0][2].holds(Box(50, 10, 90, 10))
