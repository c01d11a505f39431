"""A video's pictures are those that a player shows."""

import struct

import numpy as np
import pytest

from playshard.media.reader import Video
from tests.support import ffmpeg, write_video

CORNERS = np.array([[[220, 30, 30], [30, 200, 30]], [[30, 30, 220], [200, 200, 200]]], np.uint8)
PICTURE = CORNERS.repeat(24, axis=0).repeat(32, axis=1)


@pytest.fixture
def source(tmp_path):
    return write_video(tmp_path / "source.mp4", [PICTURE] * 2)


def first_picture(path):
    return next(Video(path).frames())[1].rgb()


def corners(pixels):
    height, width = pixels.shape[:2]
    return pixels[height // 4 :: height // 2, width // 4 :: width // 2].astype(int)


@pytest.mark.parametrize(
    "a, b, c, d",
    [(0, 1, -1, 0), (0, -1, 1, 0), (-1, 0, 0, -1), (-1, 0, 0, 1), (1, 0, 0, -1), (0, 1, 1, 0)],
)
def test_turns_and_mirrors_match_ffmpeg(tmp_path, source, a, b, c, d):
    path = tmp_path / "turned.mp4"
    ffmpeg(
        "-i", source, "-vf", "scale=out_color_matrix=bt709,format=yuv420p", "-colorspace", 1, path
    )
    data = bytearray(path.read_bytes())
    matrix = (number << 16 for number in (a, b, 0, c, d))
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, *matrix)
    path.write_bytes(data)
    shown = first_picture(path)
    assert shown.shape == ((64, 48, 3) if b else (48, 64, 3))
    raw = ffmpeg("-i", path, "-frames:v", 1, "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    expected = corners(np.frombuffer(raw, np.uint8).reshape(shown.shape))
    assert np.abs(corners(shown) - expected).max() <= 4
    assert np.abs(corners(shown) - CORNERS).max() > 100


@pytest.mark.parametrize("layout", ["yuv420p", "yuv422p", "yuv420p10le", "yuv444p10le"])
@pytest.mark.parametrize("matrix, levels", [("bt709", "pc"), ("bt709", "tv"), ("smpte170m", "pc")])
def test_wide_pixels_are_squared_in_the_same_colours(tmp_path, source, layout, matrix, levels):
    path = tmp_path / "wide.mkv"
    convert = f"scale=out_color_matrix={matrix}:out_range={levels},format={layout},setsar=3/2"
    ffmpeg("-i", source, "-vf", convert, "-colorspace", matrix, "-color_range", levels, path)
    shown = first_picture(path)
    assert shown.shape == (48, 96, 3)
    assert np.abs(corners(shown) - CORNERS).max() <= 4


@pytest.mark.parametrize("curve", ["smpte2084", "arib-std-b67"])
def test_hdr_comes_back_as_the_picture_it_was_made_from(tmp_path, curve):
    colours = np.array([[[140, 60, 40], [60, 130, 70]], [[90, 90, 90], [255, 255, 255]]], np.uint8)
    source = write_video(tmp_path / "a.mp4", [colours.repeat(24, axis=0).repeat(32, axis=1)] * 2)
    path = tmp_path / "hdr.mkv"
    widen = f"zscale=tin=bt709:pin=bt709:t={curve}:p=bt2020:m=bt2020nc:r=tv:npl=203"
    tags = ("-color_trc", curve, "-color_primaries", "bt2020", "-colorspace", "bt2020nc")
    ffmpeg("-i", source, "-vf", f"{widen},format=yuv420p10le", *tags, "-qp", 0, path)
    shown = corners(first_picture(path)).reshape(4, 3)
    # zscale applies HLG's gamma to each colour, where the standard applies it to their luminance.
    assert np.abs(shown[:3] - colours.reshape(4, 3)[:3]).max() <= (8 if "2084" in curve else 14)
    assert 205 < shown[3].min() <= shown[3].max() < 245  # White leaves room for highlights.
