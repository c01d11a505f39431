"""Reading within a service's limits."""

import os
import subprocess
import sys
from itertools import islice

import pytest

import playshard
from playshard.errors import PlayshardError
from playshard.schemas.recording import Player
from playshard.shards import remote
from playshard.shards.loader import downloads
from tests.hub import URL, stand_in
from tests.shards.loader.test_readers import as_worker
from tests.shards.sets import SIZE, built, names, numbers
from tests.support import files_of, make_recording, need_module


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    root = tmp_path_factory.mktemp("large")
    make_recording(root / "r", count=600, size=SIZE)
    return built(root / "r", root / "set", codec="npy", clip_frames=5, shard_size="500kB")


@pytest.fixture
def hub(large, tmp_path):
    with stand_in(tmp_path / "hf") as hub:
        hub.private, hub.files = True, files_of(large)
        hub.size = sum(map(len, hub.files.values()))
        yield hub


@pytest.mark.parametrize("scheme", ["hf", "http"])
def test_an_epoch_fetches_the_dataset_once_and_outlasts_a_429(large, hub, scheme):
    url, hub.limit = URL, 6
    if scheme == "http":
        need_module("aiohttp")
        url, hub.when_busy = f"{hub.url}/datasets/a/b/resolve/main", {"Retry-After": "1"}
    data = playshard.load(url, 8, 4, shuffle=True)
    hub.left, hub.window_ends = 0, hub.window_ends + 0.5
    assert list(map(numbers, data)) == list(map(numbers, playshard.load(large, 8, 4, shuffle=True)))
    assert hub.refused and sum(hub.sent) < 1.1 * hub.size
    assert len(hub.sent) == 2 + len(data.manifest.shards)


def test_a_server_that_stays_busy_is_named(hub):
    hub.limit, hub.when_busy = 0, {"Retry-After": str(remote.LONGEST_WAIT + 1)}
    with pytest.raises(PlayshardError, match=r"(?s)429.*fewer readers"):
        playshard.load(URL)


@pytest.fixture
def little_memory(monkeypatch):
    """Makes the dataset several times as large as what a reader holds."""
    monkeypatch.setattr(downloads, "BATCH_BYTES", 500_000)
    monkeypatch.setattr(downloads, "HELD_BYTES", 500_000)


@pytest.mark.parametrize("window", [None, 5])
def test_a_large_dataset_is_shuffled_with_neighbours_together(large, hub, little_memory, window):
    data = playshard.load(URL, window, shuffle=True, memory=30_000)
    first = names(data)
    assert sorted(first) == names(playshard.load(large, window)) != first
    assert len(hub.sent) < len(first) / 5 and sum(hub.sent) < 1.1 * hub.size
    assert names(data) != first


@pytest.mark.parametrize(
    ("window", "stride", "lanes", "batch", "workers"),
    [(8, 4, 12, 50_000, 1), (4, 4, 5, 1, 2), (12, 6, 2, 50_000, 1), (4, 3, 20, 10**9, 2)],
)
def test_shuffled_windows_fetch_a_dataset_of_any_size_once(
    large, hub, monkeypatch, window, stride, lanes, batch, workers
):
    monkeypatch.setattr(downloads, "BATCH_BYTES", batch)
    monkeypatch.setattr(downloads, "HELD_BYTES", 3 * batch)
    memory = lanes * (5 + window) * SIZE[0] * SIZE[1] * 3
    data, found = playshard.load(URL, window, stride, True, memory=memory), []
    data.set_epoch(0)
    for worker in range(workers):
        with as_worker(worker, workers):
            found += map(numbers, data)
    assert sorted(found) == list(map(numbers, playshard.load(large, window, stride))) != found
    assert sum(hub.sent) < 1.1 * hub.size


def test_a_reader_holds_a_small_part_of_a_large_dataset(hub, monkeypatch):
    monkeypatch.setattr(downloads, "BATCH_BYTES", 30_000)
    monkeypatch.setattr(downloads, "HELD_BYTES", 90_000)
    held, get = [], downloads.Downloads.get

    def watched(self, row):
        held.append(sum(one.size for one in self._held.values()))
        return get(self, row)

    monkeypatch.setattr(downloads.Downloads, "get", watched)
    assert len(list(playshard.load(URL, 4, shuffle=True, memory=30_000))) == 150
    assert max(held) < hub.size / 6


def test_resuming_from_a_url_is_exact(hub, little_memory):
    whole, stopped, resumed = (playshard.load(URL, 8, 4, True, memory=80_000) for _ in range(3))
    before = names(islice(stopped, 77))
    resumed.load_state_dict(stopped.state_dict())
    assert before + names(resumed) == names(whole)


def test_with_a_cache_a_second_epoch_costs_no_traffic(hub, little_memory, tmp_path):
    data = playshard.load(URL, 8, 8, True, cache=tmp_path / "cache")
    first, requests = sorted(map(numbers, data)), len(hub.requests)
    assert sorted(map(numbers, data)) == first and len(hub.requests) == requests
    next((tmp_path / "cache").glob("*-clip")).write_bytes(b"harmed")
    assert sorted(map(numbers, data)) == first and len(hub.requests) > requests


def test_a_cache_loses_a_forgotten_players_clips_and_keeps_the_rest(hub, tmp_path):
    for player in ("Ada", "Bob"):
        make_recording(tmp_path / "r", player, 20, size=SIZE, players=[Player(name=player)])
    dataset, cache = built(tmp_path / "r", tmp_path / "set", codec="npy"), tmp_path / "cache"
    playshard.annotate(dataset, lambda sample: "a caption", name="caption", workers=0)

    def cached():
        hub.files = files_of(dataset)
        keys = {sample["key"] for sample in playshard.load(URL, extras="caption", cache=cache)}
        return keys, sorted(file.read_bytes() for file in cache.glob("*-clip"))

    assert len(cached()[1]) == 8
    playshard.forget("Ada", dataset)
    hub.requests.clear()
    keys, files = cached()
    assert len(files) == 4 and {data.partition(b".")[0].decode() for data in files} == keys
    assert not any(path.endswith(".tar") for path in hub.requests)


def test_a_cache_stays_within_its_size_and_deletes_only_its_own(hub, tmp_path):
    (tmp_path / "cache").mkdir()
    (mine := tmp_path / "cache" / "mine.txt").write_text("mine")
    assert len(list(playshard.load(URL, cache=mine.parent, cache_size=200_000))) == 120
    assert 100_000 < sum(map(len, files_of(mine.parent).values())) < 200_100 and mine.exists()


@pytest.mark.long
def test_the_datasets_library_reads_clips_whose_first_maps_are_null(tmp_path):
    need_module("datasets")
    make_recording(tmp_path / "r", "unknown", 60, size=SIZE)
    built(tmp_path / "r", tmp_path / "set")
    make_recording(tmp_path / "r", "known", 10, size=SIZE, map="Alps")
    built(tmp_path / "r", tmp_path / "set")
    script = """
import datasets
for streaming in (True, False):
    clips = datasets.load_dataset("set", split="train", streaming=streaming)
    maps = [clip["json"]["map"] for clip in clips.select_columns("json")]
    assert maps == [None] * 6 + ["Alps"], maps
"""
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(tmp_path / "hf")}
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | offline, cwd=tmp_path)
    assert done.returncode == 0
