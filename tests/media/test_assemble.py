"""Several files, a stream's pieces or pictures become one video with every frame at its time."""

from itertools import pairwise

import av
import numpy as np
import pytest
from PIL import Image

from playshard.errors import PlayshardError
from playshard.media.assemble import (
    find_joints,
    is_dash_folder,
    join_dash,
    join_files,
    join_pictures,
    write_joined,
)
from playshard.media.reader import Video
from tests.media.pieces import piece, read_back
from tests.support import beat, ffmpeg, numbered

WRAP = 2**33 / 90_000


def in_order(*ranges):
    return {number: number for numbers in ranges for number in numbers}


def joined(folder, *pieces):
    (folder / "stream").write_bytes(b"".join(pieces))
    damage = write_joined(find_joints(folder / "stream"), folder / "joined.mp4")
    return *read_back(folder / "joined.mp4"), damage


def files(folder, *contents):
    for index, content in enumerate(contents):
        (folder / f"part{index}").write_bytes(content)
    return [folder / f"part{index}" for index in range(len(contents))]


def pixels_of(*paths):
    return [picture.rgb() for path in paths for _, picture in Video(path).frames()]


@pytest.mark.parametrize("seed", range(24))
def test_pieces_on_any_clocks_keep_every_frame_with_a_cut_at_each_joint(tmp_path, seed):
    random = np.random.default_rng(seed)
    kind = ("ts", "ts", "ts", "mp4", "mkv", "flv")[seed % 6]
    edges = np.cumsum([0, *random.integers(3, 35, random.integers(2, 5))]).tolist()
    clocks = [1, 1, 1, 500, 40_000, *[WRAP - 0.3] * (kind == "ts")]
    pieces = []
    for first, stop in pairwise(edges):
        options = {"mpegts_start_pid": str(random.choice([256, 256, 300]))} if kind == "ts" else {}
        size = (96, 64) if random.random() < 0.3 else (64, 48)
        start, b_frames = random.choice(clocks), random.choice([0, 2])
        if start == 1 and pieces and kind == "ts":
            start = 0.5 - 0.1 * len(pieces)  # After a wrap, a later start would be a loss.
        pieces.append(piece(kind, range(first, stop), start, size, b_frames=b_frames, **options))
    assert joined(tmp_path, *pieces) == (in_order(range(edges[-1])), edges[1:-1], None)


@pytest.mark.parametrize("advert", [0, 12, 9000])
def test_play_goes_on_after_an_advert_on_its_own_clock(tmp_path, advert):
    starts = {range(30): 5, range(30, 45): advert, range(45, 75): 6}
    pieces = [piece("ts", numbers, start) for numbers, start in starts.items()]
    assert joined(tmp_path, *pieces) == (in_order(range(75)), [30, 45], None)


def test_segments_on_one_clock_have_no_cut_and_a_lost_one_leaves_its_gap(tmp_path):
    kept = [range(30), range(30, 60), range(150, 180)]
    pieces = [piece("ts", numbers, 1 + numbers[0] / 30) for numbers in kept]
    assert joined(tmp_path, *pieces) == (in_order(*kept), [], None)


def test_a_clock_that_wraps_is_no_joint_and_no_damage(tmp_path):
    (path,) = files(tmp_path, piece("ts", range(90), WRAP - 1.5))
    assert find_joints(path) is None
    assert read_back(path) == (in_order(range(90)), [])


@pytest.mark.parametrize("kind", ["mp4", "flv"])
def test_a_clock_may_start_again_without_a_header(tmp_path, kind):
    second = piece(kind, range(30, 60), size=(96, 64) if kind == "flv" else (64, 48))
    body = second[second.index(b"moof") - 4 :] if kind == "mp4" else second[13:]
    assert joined(tmp_path, piece(kind, range(30)), body) == (in_order(range(60)), [30], None)


@pytest.mark.parametrize("codecs", [("libx264", "mpeg2video"), ("libx265", "libx265")])
def test_pieces_may_have_any_codec_and_most_frames_set_the_size(tmp_path, codecs):
    advert = piece("ts", range(10), 1, (96, 64), codecs[0])
    play = piece("ts", range(10, 50), 1, codec=codecs[1])
    assert joined(tmp_path, advert, play) == (in_order(range(50)), [10], None)
    assert Video(tmp_path / "joined.mp4").size == (64, 48)


@pytest.mark.parametrize("kind", ["ts", "mp4", "mkv", "flv"])
def test_a_piece_that_breaks_off_costs_only_its_own_end(tmp_path, kind):
    first = piece(kind, range(60), 1, b_frames=0)
    (path,) = files(tmp_path, first[: len(first) * 5 // 6 + 1] + piece(kind, range(100, 130), 1))
    write_joined(find_joints(path), tmp_path / "joined.mp4")
    numbers, (cut,) = read_back(tmp_path / "joined.mp4", whole=False)
    assert cut > 30 and [numbers[cut + index] for index in range(30)] == list(range(100, 130))
    assert all(number == place for place, number in numbers.items() if place < cut)


@pytest.mark.parametrize(
    "kind, codec",
    [("plain.mp4", "libx264"), ("mkv", "libx265"), ("ts", "libx264"), ("mkv", "libvpx-vp9")],
)
def test_a_split_session_is_copied_in_the_given_order(tmp_path, kind, codec):
    ranges = [range(20), range(20, 43), range(43, 60)]
    paths = files(tmp_path, *(piece(kind, numbers, codec=codec) for numbers in ranges[::-1]))[::-1]
    for name in ("a.mp4", "b.mp4"):
        assert join_files(paths, tmp_path / name) is None
    assert read_back(tmp_path / "a.mp4") == (in_order(range(60)), [])
    assert np.array_equal(pixels_of(tmp_path / "a.mp4"), pixels_of(*paths))
    data = (tmp_path / "a.mp4").read_bytes()
    assert data == (tmp_path / "b.mp4").read_bytes() and b"ada_lovelace" not in data


def test_files_that_cannot_be_copied_are_encoded(tmp_path):
    paths = files(tmp_path, piece("avi", range(20)), piece("plain.mp4", range(15, 60)))
    # An edit list hides the frames before the cut.
    ffmpeg("-ss", 0.16, "-i", paths[1], "-c", "copy", tmp_path / "trimmed.mp4")
    join_files([paths[0], tmp_path / "trimmed.mp4"], tmp_path / "a.mp4")
    assert read_back(tmp_path / "a.mp4") == (in_order(range(60)), [])


def test_a_cut_off_file_is_refused_unless_it_is_the_last(tmp_path):
    whole, other = piece("mkv", range(60)), piece("mkv", range(60, 120))
    paths = files(tmp_path, whole, other[: len(other) * 2 // 3])
    assert "cut off" in join_files(paths, tmp_path / "a.mp4")
    with pytest.raises(PlayshardError, match="part1: it is cut off"):
        join_files(paths[::-1], tmp_path / "b.mp4")


def test_a_dash_folder_is_one_video_and_a_missing_chunk_is_a_gap(tmp_path):
    (source,) = files(tmp_path, piece("plain.mp4", range(120)))
    (folder := tmp_path / "clip").mkdir()
    sound = ("-f", "lavfi", "-i", "sine=d=4")
    ffmpeg("-i", source, *sound, "-c:v", "copy", "-seg_duration", 0.33, folder / "session.mpd")
    assert is_dash_folder(folder) and not is_dash_folder(tmp_path) and not is_dash_folder(source)
    assert join_dash(folder, tmp_path / "a.mp4") is None
    assert read_back(tmp_path / "a.mp4") == (in_order(range(120)), [])
    with av.open(tmp_path / "a.mp4") as container:
        assert len(container.streams) == 1

    (folder / "chunk-stream0-00004.m4s").unlink()
    assert "missing" in join_dash(folder, tmp_path / "a.mp4")
    numbers, _ = read_back(tmp_path / "a.mp4")
    assert numbers == in_order(numbers) and 100 <= len(numbers) < 120 and 119 in numbers
    (folder / "init-stream0.m4s").unlink()
    with pytest.raises(PlayshardError, match="no init-stream0"):
        join_dash(folder, tmp_path / "a.mp4")


def pictures(folder, suffix, size=(65, 47)):
    grain = np.random.default_rng(0).integers(0, 20, (size[1], size[0], 3), np.uint8)
    for index in range(12):
        Image.fromarray(numbered(index, size) + grain).save(folder / f"{index}.{suffix}")
    return [folder / f"{index}.{suffix}" for index in range(12)]


@pytest.mark.parametrize("suffix, loss", [("png", 0), ("jpg", 2)])
def test_pictures_keep_their_pixels_and_times(tmp_path, suffix, loss):
    paths, places = pictures(tmp_path, suffix), [*range(8), *range(20, 24)]
    join_pictures(paths, beat(24)[places] + 10**12, tmp_path / "a.mp4")
    assert read_back(tmp_path / "a.mp4") == (dict(zip(places, range(12), strict=True)), [])
    originals = np.array([Image.open(path) for path in paths], int)
    assert np.abs(originals - pixels_of(tmp_path / "a.mp4")).mean() <= loss


@pytest.mark.parametrize("cause", ["no such file", "damaged", "it is 8x8", "its time"])
def test_a_bad_picture_is_named_and_nothing_is_written(tmp_path, cause):
    paths, times = pictures(tmp_path, "png"), beat(12)
    if cause == "no such file":
        paths[5].unlink()
    elif cause == "damaged":
        paths[5].write_bytes(paths[5].read_bytes()[:2000])
    elif cause == "it is 8x8":
        Image.new("RGB", (8, 8)).save(paths[5])
    else:
        times[5] = times[4]
    with pytest.raises(PlayshardError, match=rf"5\.png: .*{cause}"):
        join_pictures(paths, times, tmp_path / "a.mp4")
    assert not list(tmp_path.glob("*.mp4*"))
