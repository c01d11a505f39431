"""A video's pictures are those that a player shows."""

import struct

import numpy as np
import pytest

import playshard
from playshard.media.assemble import open_whole
from playshard.media.reader import Video
from playshard.recordings.folder import RecordingFolder
from tests.media.pieces import piece
from tests.support import beat, ffmpeg, number_of, numbered, write_video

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


@pytest.mark.parametrize(
    "size, matrix", [("1280:720", "bt709"), ("608:1080", "bt709"), ("1024:576", "smpte170m")]
)
def test_untagged_colours_go_by_the_size(tmp_path, source, size, matrix):
    convert = f"scale={size}:out_color_matrix={matrix},format=yuv420p,setsar=1"
    untag = "setparams=colorspace=unknown"
    ffmpeg("-i", source, "-vf", f"{convert},{untag}", "-preset", "ultrafast", tmp_path / "a.mp4")
    assert np.abs(corners(first_picture(tmp_path / "a.mp4")) - CORNERS).max() <= 4


@pytest.mark.parametrize(
    "name, codec, first",
    [("a.ts", "libx264", "top"), ("a.mkv", "libx264", "bottom"), ("a.mpg", "mpeg2video", "bottom")],
)
def test_an_interlaced_frame_shows_its_own_moment_and_keeps_still_detail(
    tmp_path, name, codec, first
):
    lines = np.broadcast_to(np.arange(48)[:, None, None] % 2 * 160 + 40, (48, 32, 3))
    moments = [np.hstack([numbered(n), PICTURE, lines]).astype(np.uint8) for n in range(40)]
    source = write_video(tmp_path / "fields.mp4", moments, fps=60)
    layout = "yuvj420p" if name == "a.mkv" else "yuv420p"
    weave = f"tinterlace=interleave_{first},scale=interl=1,format={layout}"
    coding = ("-c:v", codec, "-flags", "+ildct+ilme", "-top", int(first == "top"), "-g", 5)
    ffmpeg("-i", source, "-vf", weave, *coding, "-b:v", "2M", tmp_path / name)
    frames = list(Video(tmp_path / name).frames())
    assert [time for time, _ in frames] == pytest.approx(beat(20).tolist(), abs=1e6)
    for moment, (_, picture) in zip(moments[::2], frames, strict=True):
        assert np.abs(picture.rgb()[:, 2:64:4].astype(int) - moment[:, 2:64:4]).max() < 30
        assert np.abs(corners(picture.rgb()[:, 64:128]) - CORNERS).max() <= 6
    for time, picture in frames[9:13]:
        assert np.abs(picture.rgb()[:, -16:] - lines[:, -16:]).max() < 30
        assert np.array_equal(next(Video(tmp_path / name).at([time])).rgb(), picture.rgb())


@pytest.mark.parametrize(
    "name, codec, default",
    [("a.mkv", "mjpeg", 0), ("a.mkv", "png", 1), ("a.mp4", "libx264", 0), ("a.mkv", "libx264", 1)],
)
def test_a_cover_before_the_video_is_passed_over(tmp_path, source, name, codec, default):
    play = write_video(tmp_path / "play.mp4", map(numbered, range(12)))
    cover = ("-map", 0, "-filter:0", "trim=end_frame=1,scale=320:180", "-c:0", codec)
    flags = (f"-disposition:{default}", "default", f"-disposition:{1 - default}", 0)
    ffmpeg("-i", source, "-i", play, *cover, "-map", 1, *flags, tmp_path / name)
    with open_whole(tmp_path / name, 1) as video:
        assert [number_of(picture.rgb()) for _, picture in video.frames()] == list(range(12))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("upright", [range(12), range(40, 52)])
def test_a_phone_that_was_turned_keeps_the_shape_of_most_frames(tmp_path, name, upright):
    spells = [range(upright.start), upright, range(upright.stop, 52)]
    sizes = [(128, 64), (64, 128), (128, 64)]
    stream = b"".join(
        piece("ts", numbers, 1 + numbers[0] / 30, size, b_frames=0)
        for numbers, size in zip(spells, sizes, strict=True)
        if numbers
    )
    (tmp_path / "a.ts").write_bytes(stream)
    ffmpeg("-i", tmp_path / "a.ts", "-c", "copy", tmp_path / name)
    with open_whole(tmp_path / name, 1) as video:
        pictures = [picture.rgb() for _, picture in video.frames()]
    assert video.size == (128, 64) and len(pictures) == 52
    for number, pixels in enumerate(pictures):
        assert number_of(pixels[:, 48:80] if number in upright else pixels) == number
        assert (pixels[:, :44].max() < 8) == (pixels[:, 84:].max() < 8) == (number in upright)


def imported_case(cases, name, root):
    (path,) = playshard.import_recordings(cases / name, root, workers=0).made
    return RecordingFolder.open(path)


def test_the_case_with_a_cover_has_all_its_frames(cases, tmp_path):
    view = imported_case(cases, "thumbnail-stream-first", tmp_path).recording.views[0]
    assert (view.frames, view.size) == (180, (160, 96))


def test_the_case_with_empty_frames_has_each_row_on_its_frame(cases, tmp_path):
    folder = imported_case(cases, "avi-null-frames", tmp_path)
    steer = np.loadtxt(cases / "avi-null-frames" / "v.csv", delimiter=",", skiprows=1)[:, 1]
    kept = np.delete(np.arange(180), [30, 31, 70, 100, 101, 140])
    assert folder.frames(0).time.tolist() == beat(180)[kept].tolist()
    assert folder.log(0)["steer"].at(folder.frames(0).time).tolist() == steer[kept].tolist()


def test_the_untagged_case_has_its_green(cases):
    pixels = first_picture(cases / "untagged-hd" / "v.mp4").reshape(-1, 3).astype(int)
    assert (np.abs(pixels - (30, 200, 40)).max(axis=1) <= 3).mean() > 0.02


def test_the_interlaced_case_has_no_combing(cases):
    for _, picture in Video(cases / "interlaced" / "v.ts").frames():
        rows = picture.rgb().astype(int)
        assert np.abs(rows[1:] - rows[:-1]).mean() < 0.6 * np.abs(rows[2:] - rows[:-2]).mean()
