import av
import numpy as np
import pytest

from playshard.errors import PlayshardError
from playshard.media.fill import fill_boxes
from playshard.media.picture import Converter
from playshard.media.reader import Video
from playshard.media.writer import h264
from playshard.schemas.geometry import Box, Size
from tests.support import beat, ffmpeg, number_of, numbered, write_video

SIZE = Size(64, 48)
ORANGE = np.full((48, 64, 3), (230, 120, 20), np.uint8)


def test_uneven_timestamps_come_back_as_written(tmp_path):
    times = np.cumsum([0, 16, 90, 5, 700, 33]) * 1_000_000
    path = write_video(tmp_path / "a.mp4", map(numbered, range(6)), times, encoding=h264(SIZE))
    frames = [(time, number_of(picture.rgb())) for time, picture in Video(path).frames()]
    assert frames == list(zip(times, range(6), strict=True))


def test_lossless_is_exact(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (3, 47, 63, 3), np.uint8)
    path = write_video(tmp_path / "a.mp4", noise)
    assert np.array_equal([picture.rgb() for _, picture in Video(path).frames()], noise)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_seeking_finds_the_very_frames_asked_for(tmp_path, suffix):
    source = write_video(tmp_path / "a.mp4", map(numbered, range(900)), encoding=h264(SIZE))
    path = tmp_path / f"b.{suffix}"
    ffmpeg("-i", source, "-g", 50, "-output_ts_offset", 3, path)
    video = Video(path)
    times = [time for time, _ in video.frames()]
    wanted = [49, 50, 50, 250, 449, 451, 899]
    assert [number_of(p.rgb()) for p in video.at(times[i] for i in wanted)] == wanted


def test_a_time_without_a_frame_is_an_error(tmp_path):
    video = Video(write_video(tmp_path / "a.mp4", map(numbered, range(5))))
    with pytest.raises(PlayshardError, match="missing"):
        list(video.at([int(beat(3)[2]) + 10_000_000]))


@pytest.mark.parametrize("matrix", ["bt709", "smpte170m"])
@pytest.mark.parametrize("levels", ["tv", "pc"])
def test_colours_survive_any_matrix_and_range(tmp_path, matrix, levels):
    path = tmp_path / "b.mp4"
    convert = f"scale=out_color_matrix={matrix}:out_range={levels},format=yuv420p"
    source = write_video(tmp_path / "a.mp4", [ORANGE] * 2)
    ffmpeg("-i", source, "-vf", convert, "-colorspace", matrix, "-color_range", levels, path)
    _, picture = next(Video(path).frames())
    assert np.abs(picture.rgb().astype(int) - ORANGE).max() <= 3
    small = Converter(Size(32, 24), "yuv420p")(picture)
    assert np.abs(small.rgb().astype(int) - ORANGE[0, 0]).max() <= 4


def test_written_video_is_tagged(tmp_path):
    path = write_video(tmp_path / "a.mp4", [ORANGE] * 2, encoding=h264(SIZE))
    with av.open(path) as container:
        frame = next(container.decode(video=0))
    assert (frame.colorspace, frame.color_range, frame.color_primaries) == (6, 1, 1)
    assert np.abs(frame.to_ndarray(format="rgb24").astype(int) - ORANGE).max() <= 3


def test_painting_a_frame_leaves_the_next_ones_alone(tmp_path):
    path = write_video(tmp_path / "a.mp4", [ORANGE] * 30, encoding=h264(SIZE))
    for _, picture in Video(path).frames():
        assert np.abs(picture.rgb().astype(int) - ORANGE).max() <= 3
        fill_boxes(picture, [Box(0, 0, *SIZE)])
        assert np.ptp(picture.rgb()) <= 2


def test_tags_that_are_not_utf_8_do_not_keep_a_video_shut(tmp_path):
    path = tmp_path / "old.avi"
    ffmpeg("-f", "lavfi", "-i", "testsrc=d=1:r=10", "-metadata", "title=cafX", path)
    path.write_bytes(path.read_bytes().replace(b"cafX", b"caf\xe9"))
    assert len(list(Video(path).frames())) == 10
