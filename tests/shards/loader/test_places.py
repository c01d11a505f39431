"""Datasets at URLs, and readers that know nothing of playshard."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from upath import UPath

import playshard
from playshard.errors import PlayshardError, UsageError
from playshard.shards import dataset as reading
from playshard.shards import remote
from tests.shards.loader.stage import serving
from tests.shards.sets import documented, names, names_in, numbers
from tests.support import need_module, number_of


@pytest.fixture(autouse=True)
def direct_and_quick(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(remote, "RETRY_PAUSES", (0, 0))


@pytest.fixture
def server(dataset, tmp_path):
    need_module("aiohttp")
    with serving(shutil.copytree(dataset, tmp_path / "set")) as server:
        yield server


def described(path, **options):
    return [(s["key"], numbers(s)) for s in playshard.load(path, **options)]


@pytest.mark.parametrize("options", [{}, {"window": 7, "stride": 2}])
def test_http_gives_the_same_samples_and_fetches_each_shard_once(dataset, server, options):
    assert described(f"{server.url}/set/", **options) == described(dataset, **options)
    index = reading.Dataset.open(dataset).table("index.parquet")
    assert sum(server.parts) == sum(index["size"].to_pylist())
    assert len(server.parts) == len(index["shard"].unique()) < len(index)


@pytest.mark.parametrize("scheme", ["http", "s3"])
def test_forked_workers_shuffle_from_a_web_server_and_a_bucket(dataset, server, scheme):
    need_module("torch")
    place = server.url
    if scheme == "s3":
        need_module("s3fs")
        place = UPath("s3://bucket/set", anon=True, endpoint_url=server.url)
    options = {"window": 12, "stride": 3, "shuffle": True}
    assert described(place, **options) == described(dataset, **options)
    data = playshard.load(place, **options)
    batches = need_module("torch.utils.data").DataLoader(data, 4, num_workers=1, timeout=120)
    assert names_in(batches) == names(playshard.load(dataset, **options))


def test_a_server_without_ranges_works_and_is_called_slow(dataset, server):
    server.ranges = False
    with pytest.warns(UserWarning, match="ignores Range"):
        assert described(server.url) == described(dataset)


def test_a_passing_failure_is_tried_again_and_a_lasting_one_names_the_shard(server):
    data = playshard.load(server.url)
    server.refusals += [503] * 2
    assert numbers(data[0])[0] == 0
    server.refusals += [503] * 3
    with pytest.raises(PlayshardError, match=r"train-\d+\.tar: it cannot be read \(503"):
        data[0]


@pytest.mark.parametrize(
    ("keep", "said"), [(0, "cut short"), (700, "cut short"), (None, "missing")]
)
def test_a_short_or_missing_shard_is_named_over_http(server, keep, said):
    shard = server.folder / "train-000001.tar"
    shard.unlink() if keep is None else shard.write_bytes(shard.read_bytes()[:keep])
    with pytest.raises(PlayshardError, match=rf"train-000001\.tar: the shard is {said}"):
        list(playshard.load(server.url, 4))


def test_a_wrong_url_is_explained(server):
    (server.folder / "manifest.json").unlink()
    with pytest.raises(PlayshardError, match="not a dataset"):
        playshard.load(server.url)
    with pytest.raises(UsageError, match="fsspec can open"):
        playshard.load("nonsense://dataset")


@pytest.fixture
def beside(dataset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(dataset, "dataset")


def test_the_webdataset_snippet_reads_frames_with_their_actions(beside):
    exec(documented("loading.md", "WebDataset"), scope := {})
    assert [number_of(f) for f in scope["frames"]] == np.rint(
        scope["actions"][:, 0, 0] * 1000
    ).tolist()
    assert len(list(scope["clips"])) == 12


def test_the_hugging_face_snippet_reads_every_clip(beside, tmp_path):
    need_module("datasets")
    check = """
assert len(list(clips)) == 12
assert actions.shape == (clip["json"]["frames"], 1, 1) and video[4:8] == b"ftyp"
"""
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(tmp_path / "hf")}
    script = documented("loading.md", "Hugging Face datasets") + check
    assert subprocess.run([sys.executable, "-c", script], env=os.environ | offline).returncode == 0


def test_the_index_snippet_counts_frames_by_map(beside):
    need_module("duckdb"), need_module("pandas")
    exec(documented("loading.md", "DuckDB and pandas"), scope := {})
    assert dict(scope["by_sql"]) == {"Alps": 55, "Coast": 30, None: 25}
    assert scope["by_pandas"].to_dict() == {"Alps": 55, "Coast": 30}
