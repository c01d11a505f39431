import subprocess
import sys
import weakref
from collections import Counter
from itertools import islice
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import playshard
from playshard.errors import UsageError
from playshard.media.clips import ClipDecoder
from playshard.media.reader import Video
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.recording import Player
from playshard.schemas.tables import Series
from playshard.shards.dataset import Dataset
from playshard.shards.loader import samples as loader_samples
from playshard.shards.loader import yuv_to_rgb
from tests.shards.loader.stage import store_play
from tests.shards.sets import CLIP, PLAYS, SIZE, built, name, names, numbers
from tests.support import beat, need_module, number_of, numbered

FRAME_BYTES = SIZE[0] * SIZE[1] * 3
TOTAL = sum(count for count, _ in PLAYS.values())

sparse = st.sets(st.integers(1, 35), max_size=5).map(lambda offsets: [0, *sorted(offsets)])


@pytest.fixture
def decoded(monkeypatch):
    """For each real decoding, its frames and how many frames were then held in all."""
    calls, arrays, decode = [], [], ClipDecoder.fill

    def watched(decoder, out, numbers):
        arrays.append(weakref.ref(out.base))
        calls.append((len(out), sum(len(array()) for array in arrays if array() is not None)))
        decode(decoder, out, numbers)

    monkeypatch.setattr(ClipDecoder, "fill", watched)
    return calls


@settings(max_examples=30)
@given(sparse | st.integers(1, 47), st.none() | st.integers(2, 30), st.booleans())
def test_windows_run_across_clips_and_never_across_recordings(dataset, window, stride, shuffle):
    offsets = list(range(window)) if isinstance(window, int) else window
    data = playshard.load(dataset, window, stride, shuffle)
    samples = list(data)
    found = [(s["json"]["game"], s["json"]["map"], numbers(s)) for s in samples]
    assert sorted(found) == sorted(
        (tags.get("game", ""), tags.get("map", ""), [start + offset for offset in offsets])
        for count, tags in PLAYS.values()
        for start in range(0, count - offsets[-1], stride or offsets[-1] + 1)
    )
    assert len(data) == len(samples)
    for sample in samples:
        assert round(sample["json"]["start"] * 30) + sample["offset"] == numbers(sample)[0]
        assert sample["offset"] < CLIP
    again = data[samples[-1]["index"]]
    assert name(again) == name(samples[-1])
    assert np.array_equal(again["frames"], samples[-1]["frames"])


@settings(max_examples=12)
@given(sparse | st.integers(2, 25), st.integers(0, 9), st.booleans(), st.integers(0, 4))
def test_large_clips_are_decoded_into_the_same_samples(dataset, window, gap, shuffle, stop):
    stride = gap + (window if isinstance(window, int) else window[-1] + 1)

    def loader():
        options = {"masks": True, "all_actions": True, "memory": 60 * FRAME_BYTES}
        return playshard.load(dataset, window, stride, shuffle, **options)

    expected, stopped, resumed = list(loader()), loader(), loader()
    with mock.patch.object(loader_samples, "LARGE_CLIP_PIXELS", 0):
        found = list(islice(stopped, stop))
        resumed.load_state_dict(stopped.state_dict())
        found += resumed
    np.testing.assert_equal(found, expected)


def test_windows_that_share_no_frame_are_decoded_into_place(dataset, decoded, monkeypatch):
    monkeypatch.setattr(loader_samples, "LARGE_CLIP_PIXELS", 0)
    count = len(list(playshard.load(dataset, [0, 2, 3], 4, shuffle=True)))
    assert sum(frames for frames, _ in decoded) == 3 * count


def test_no_window_spans_a_cut_within_a_recording(tmp_path):
    throttle = np.arange(60) / 1000
    throttle[25:35] = np.nan
    logs = [{"throttle": Series.of(beat(60), throttle)}]
    channels = [Channel(name="throttle", kind=Kind.TRIGGER)]
    store_play(tmp_path / "r", "gap", [map(numbered, range(60))], 60, logs, channels=channels)
    data = playshard.load(built(tmp_path / "r", tmp_path / "set"), 15, 1)
    assert [numbers(s)[0] for s in data] == [*range(11), *range(35, 46)]


def test_random_access_follows_the_index(dataset):
    in_order = names(playshard.load(dataset, 4, 3))
    data = playshard.load(dataset, 4, 3, shuffle=True, rank=1, world_size=2)
    assert names(data[i] for i in range(data.total)) == in_order
    assert name(data[np.int64(-1)]) == in_order[-1]
    with pytest.raises(IndexError):
        data[data.total]


def test_a_sample_is_the_callers_own(dataset):
    for sample in playshard.load(dataset, CLIP, 1):
        assert np.diff(numbers(sample)).tolist() == [1] * (CLIP - 1)
        assert sample["json"].pop("fps") == 30
        sample["frames"][:] = sample["actions"][:] = 0


def test_in_order_each_clip_is_decoded_once_for_all_its_windows(dataset, decoded):
    assert len(list(playshard.load(dataset, [0, 2, 5], 1))) == TOTAL - 5 * len(PLAYS)
    assert sum(frames for frames, _ in decoded) == TOTAL


def test_a_shuffle_decodes_again_only_what_overlaps_and_stays_in_its_memory(dataset, decoded):
    data = playshard.load(dataset, 3, 1, shuffle=True, memory=55 * FRAME_BYTES)
    keys = [sample["key"] for sample in data]
    assert sum(frames for frames, _ in decoded) <= TOTAL + 2 * len(set(keys))
    assert max(held for _, held in decoded) <= 55
    assert len(set(keys[:4])) == 4


def test_a_shuffle_mixes_and_depends_on_seed_and_epoch_alone(dataset):
    def order(seed, epoch):
        data = playshard.load(dataset, 2, 1, shuffle=True, seed=seed)
        data.set_epoch(epoch)
        return [sample["index"] for sample in data]

    first = order(0, 0)
    assert first == order(0, 0)
    assert len({tuple(o) for o in (first, order(0, 1), order(1, 0))}) == 3
    assert abs(np.corrcoef(first, range(len(first)))[0, 1]) < 0.3
    assert np.mean(np.abs(np.diff(first)) <= 1) < 0.05


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_long_window_comes_in_pages_and_is_never_held_whole(dataset, decoded, shuffle):
    data = playshard.load(dataset, 45, 1, shuffle, page=10)
    pages = [(s["page"], s["pages"], s["index"], numbers(s)) for s in data]
    assert max(held for _, held in decoded) <= 2 * CLIP
    assert [page[:2] for page in pages] == [(page, 5) for page in range(5)] * 3
    assert len(data) == 15
    windows = np.concatenate([page[3] for page in pages]).reshape(3, 45).tolist()
    assert sorted(windows) == [list(range(start, start + 45)) for start in range(3)]
    assert all(numbers(data[index]) == shown for *_, index, shown in pages)


def test_the_window_can_grow_between_epochs(dataset):
    data = playshard.load(dataset, 8)
    assert Counter(len(s["frames"]) for s in data) == {8: 12}
    data.set_window(30, 10)
    assert len(data) == 3
    assert sorted(numbers(s)[0] for s in data) == [0, 0, 10]


@pytest.mark.parametrize(
    ("choice", "frames"),
    [
        ({"map": "alps"}, 55),
        ({"map": ["Alps", "Coast"]}, 85),
        ({"map": "Alps", "game": "Kart"}, 8),
        ({"split": "train"}, TOTAL),
    ],
)
def test_clips_are_chosen_by_the_index(dataset, choice, frames):
    assert len(list(playshard.load(dataset, 1, **choice))) == frames


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"map": "Moon"}, "has: Alps, Coast"),
        ({"split": "val"}, "has: train"),
        ({"map": "Coast", "game": "Kart"}, "no clip has"),
        ({"window": 48}, "longest unbroken play has 47"),
        ({"window": 0}, "from 1 up"),
        ({"window": 2.5}, "whole number"),
        ({"window": []}, "begin with 0"),
        ({"window": [0, 3, 2]}, "rise"),
        ({"window": 2, "stride": 0}, "stride"),
        ({"stride": 2}, "Give a window"),
        ({"page": 2}, "Give a window"),
        ({"rank": 0}, "both"),
        ({"rank": 2, "world_size": 2}, "at most 1"),
        ({"window": 47, "rank": 0, "world_size": 2}, "cannot feed 2 ranks"),
        ({"seed": -1}, "seed"),
    ],
)
def test_wrong_settings_are_explained(dataset, options, said):
    with pytest.raises(UsageError, match=said):
        iter(playshard.load(dataset, **options))


def colourful(root, size):
    """Two views of smooth, different colours."""
    x, y = np.meshgrid(*(np.linspace(30, 220, side) for side in size))
    views = [[np.dstack([x, y, 0 * x + blue]).astype(np.uint8)] * 6 for blue in (40, 200)]
    logs = [{"jump": Series.of(beat(6), np.zeros(6))}] * 2
    channels = [Channel(name="jump", kind=Kind.BUTTON)]
    store_play(root, "colours", views, 6, logs, channels=channels, players=[Player()] * 2)
    return np.stack(views, 1)


@pytest.mark.parametrize(
    ("codec", "size", "error"),
    [
        ("h264", (64, 48), 3),
        ("h264", (50, 38), 3),
        ("h264", (51, 37), 3),
        ("lossless", (51, 37), 0),
        ("npy", (50, 38), 0),
    ],
)
def test_every_codec_gives_rgb_in_the_order_of_the_views(tmp_path, codec, size, error):
    true = colourful(tmp_path / "r", size)
    dataset = built(tmp_path / "r", tmp_path / "set", codec=codec)
    (clip,) = playshard.load(dataset)
    assert np.abs(clip["frames"].astype(int) - true).mean() <= error
    assert np.array_equal(playshard.load(dataset, [0, 2])[0]["frames"], clip["frames"][[0, 2]])
    if codec != "h264" or size[0] % 2:
        with pytest.raises(UsageError, match="Read this dataset as RGB"):
            playshard.load(dataset, yuv=True)


@pytest.mark.parametrize("size", [(64, 48), (50, 38)])
def test_yuv_is_the_decoders_planes_and_pytorch_makes_the_same_rgb(tmp_path, size):
    torch = need_module("torch")
    colourful(tmp_path / "r", size)
    dataset = Dataset.open(built(tmp_path / "r", tmp_path / "set"))
    (rgb,), (yuv,) = (playshard.load(dataset.path, yuv=flag) for flag in (False, True))
    video = Video(dataset.clip(dataset.table("index.parquet").to_pylist()[0])["p2.mp4"])
    assert np.array_equal(yuv["frames"][:, 1], [p.frame.to_ndarray() for _, p in video.frames()])
    converted = yuv_to_rgb(torch.from_numpy(yuv["frames"])[None])[0].numpy()
    assert np.abs(converted.astype(int) - rgb["frames"]).max() <= 1
    # PyTorch's device without data refuses, as a GPU does, any tensor from another device.
    assert yuv_to_rgb(torch.from_numpy(yuv["frames"]).to("meta")).shape == rgb["frames"].shape
    with pytest.raises(UsageError, match="no I420"):
        yuv_to_rgb(torch.from_numpy(rgb["frames"]))


def test_pytorch_is_not_imported_and_may_be_imported_later(dataset):
    need_module("torch")
    script = """
import sys, playshard
data = playshard.load(sys.argv[1], 4, shuffle=True)
order = [sample["index"] for sample in data]
assert "torch" not in sys.modules
data.set_epoch(0)
from torch.utils.data import DataLoader
assert [int(batch["index"]) for batch in DataLoader(data)] == order != sorted(order)
"""
    assert subprocess.run([sys.executable, "-c", script, dataset]).returncode == 0


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_sparse_window_can_have_the_actions_of_its_whole_span(dataset, shuffle):
    for sample in playshard.load(dataset, [0, 4, 13], 3, shuffle, all_actions=True):
        first, *_, last = (number_of(frame[0]) for frame in sample["frames"])
        assert len(sample["frames"]) == 3 and sample["confidence"].shape == (14, 1, 1)
        assert np.rint(sample["actions"][:, 0, 0] * 1000).tolist() == list(range(first, last + 1))
