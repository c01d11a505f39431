import json
import tarfile

import numpy as np
import pytest

import playshard as package
from playshard.errors import PlayshardError
from playshard.shards import members
from playshard.shards.verify import verify
from tests.support import build_unpainted, make_recording, playshard


@pytest.fixture
def dataset(tmp_path):
    make_recording(tmp_path / "r", count=120, map="<script>alert(1)</script>")
    build_unpainted(tmp_path / "r", tmp_path / "set", clip_frames=20, shard_size="20kB")
    return tmp_path / "set"


def flip_a_byte(shard):
    data = bytearray(shard.read_bytes())
    data[1500] ^= 1
    shard.write_bytes(data)


def cut_at_a_member(shard):
    with tarfile.open(shard) as tar:
        boundary = tar.getmembers()[4].offset
    shard.write_bytes(shard.read_bytes()[:boundary])


@pytest.mark.parametrize("harm", [flip_a_byte, cut_at_a_member, lambda shard: shard.unlink()])
def test_a_harmed_shard_is_named_by_verify_and_by_the_loader(dataset, harm):
    harm(dataset / "train-000001.tar")
    assert "train-000001.tar" in playshard("verify", dataset, status=1).stderr
    with pytest.raises(PlayshardError, match=r"train-000001\.tar"):
        list(package.load(dataset))


def test_a_changed_index_and_a_stray_shard_are_faults(dataset):
    (dataset / "train-000099.tar").write_bytes(b"")
    assert "does not list" in verify(dataset, 0)[0].cause
    flip_a_byte(dataset / "index.parquet")
    assert verify(dataset, 0)[0].subject.endswith("index.parquet")


@pytest.mark.parametrize("spoil", [lambda array: array[1:], lambda array: array * np.nan])
def test_wrong_actions_are_caught_even_under_right_checksums(tmp_path, monkeypatch, spoil):
    encode = members.encode_array
    monkeypatch.setattr(members, "encode_array", lambda array: encode(spoil(array)))
    make_recording(tmp_path / "r", count=20)
    build_unpainted(tmp_path / "r", tmp_path / "set")
    assert "actions.npy" in verify(tmp_path / "set", 0)[0].cause


def test_a_newer_format_is_refused_by_name(dataset):
    file = dataset / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 7, "novelty": 1}))
    assert "dataset format 7 is newer" in playshard("info", dataset, status=1).stderr


def test_a_maps_name_stays_text_in_the_card(dataset):
    card = (dataset / "README.md").read_text()
    assert "<script" not in card
    assert "&#60;script&#62;alert" in card


def test_info_counts_what_the_loader_yields(dataset):
    facts = json.loads(playshard("info", dataset, "--json").stdout)
    assert (facts["clips"], facts["frames"]) == (len(package.load(dataset)), 120)
