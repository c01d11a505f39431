"""A cut-off or damaged video gives its readable frames at their true times, and says so."""

import av
import numpy as np
import pytest

from playshard.errors import PlayshardError
from playshard.media.reader import Video
from playshard.media.timestamps import describe_view, is_held, read_times
from playshard.schemas.time import SECOND
from tests.support import beat, ffmpeg, number_of, numbered, write_video

COUNT = 150
FORMS = {
    "fast.mp4": ("-movflags", "faststart"),
    "fragments.mp4": ("-movflags", "frag_keyframe+empty_moov"),
    "a.mkv": (),
    "a.ts": (),
    "a.flv": (),
    "a.avi": (),
}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    grain = np.random.default_rng(0).integers(0, 30, (COUNT, 48, 64, 3), np.uint8)
    source = write_video(folder / "source.mp4", (numbered(i) + grain[i] for i in range(COUNT)))
    for name, options in FORMS.items():
        codec = ("-c:v", "libx264", "-crf", 10, "-g", 20, "-pix_fmt", "yuv420p")
        ffmpeg("-i", source, *codec, *options, folder / name)
    return folder


def packets_of(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def read_checked(path, threads=1):
    """The frames' numbers and the damage. Each frame is at its time, and can be found again."""
    video = Video(path, threads)
    times = read_times(video)
    numbers = [number_of(picture.rgb()) for picture in Video(path).at(times)]
    assert numbers == np.rint(times * 30 / SECOND).tolist()
    return numbers, video.damage


@pytest.mark.parametrize("name", FORMS)
def test_a_whole_file_has_no_damage(videos, name):
    assert read_checked(videos / name) == (list(range(COUNT)), None)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("name", FORMS)
def test_a_cut_file_gives_the_frames_before_the_cut(videos, tmp_path, name, threads):
    position, size = packets_of(videos / name)[90]
    (tmp_path / name).write_bytes((videos / name).read_bytes()[: position + size // 2])
    numbers, damage = read_checked(tmp_path / name, threads)
    assert numbers[:85] == list(range(85)) and len(numbers) <= 91
    assert "cut off" in damage


@pytest.mark.parametrize("packet", [100, COUNT - 1])
def test_a_cut_between_packets_is_noticed(videos, tmp_path, packet):
    position, _ = packets_of(videos / "fast.mp4")[packet]
    (tmp_path / "a.mp4").write_bytes((videos / "fast.mp4").read_bytes()[:position])
    numbers, damage = read_checked(tmp_path / "a.mp4")
    assert len(numbers) == packet and "cut off" in damage


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("within", [0, 200])
def test_frames_resume_at_the_keyframe_after_damage(videos, tmp_path, threads, within):
    position, size = packets_of(videos / "fast.mp4")[65]
    data = bytearray((videos / "fast.mp4").read_bytes())
    data[position + within : position + size] = bytes(size - within)
    (tmp_path / "a.mp4").write_bytes(data)
    numbers, damage = read_checked(tmp_path / "a.mp4", threads)
    assert {*range(60), *range(100, COUNT)} <= set(numbers) and 75 not in numbers
    assert "damaged" in damage


def test_longer_sound_is_no_cut(videos, tmp_path):
    path = tmp_path / "a.mkv"
    ffmpeg("-i", videos / "a.mkv", "-f", "lavfi", "-i", "sine=d=9", "-c:v", "copy", path)
    assert read_checked(path) == (list(range(COUNT)), None)


def test_timestamps_that_start_again_are_reported(videos, tmp_path):
    (tmp_path / "a.ts").write_bytes((videos / "a.ts").read_bytes() * 2)
    video = Video(tmp_path / "a.ts")
    assert len(read_times(video)) <= COUNT and video.damage


def test_a_gif_opens(videos, tmp_path):
    ffmpeg("-i", videos / "a.mkv", "-frames:v", 9, tmp_path / "a.gif")
    frames = Video(tmp_path / "a.gif").frames()
    assert [number_of(picture.rgb()) for _, picture in frames] == list(range(9))


@pytest.mark.parametrize("fps", [10, 30, 60])
def test_random_drops_are_not_a_held_capture(fps):
    for seed in range(50):
        assert not is_held(beat(120, fps)[np.random.default_rng(seed).random(120) > 1 / 3])


def test_a_few_stalls_are_not_a_held_capture():
    assert not is_held(np.delete(beat(600), np.r_[50:80, 200:260, 400:440]))


def test_a_capture_that_often_rests_is_held():
    assert is_held(np.cumsum([0, *[20, 20, 40, 900, 20, 60] * 4]) * 1_000_000)


def test_impossible_timestamps_are_refused(videos):
    video = Video(videos / "a.mkv")
    with pytest.raises(PlayshardError, match="frames a second"):
        describe_view(video, np.arange(10) * 1000, "p1.mkv")
    with pytest.raises(PlayshardError, match="hours"):
        describe_view(video, np.arange(10) * 100_000 * SECOND, "p1.mkv")


@pytest.mark.parametrize("name", FORMS)
def test_starting_in_mid_file_is_no_damage(videos, name):
    video = Video(videos / name)
    frames = video.frames(int(beat(COUNT)[73]) - SECOND // 100)
    assert [number_of(picture.rgb()) for _, picture in frames] == list(range(73, COUNT))
    assert video.damage is None
