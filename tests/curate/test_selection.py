"""Which recordings go in, into which split, and how a player is taken out again."""

import random
import shutil
from collections import Counter

import pytest

import playshard as package
from playshard.curate.matches import split_of
from playshard.folders import INDEX
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.schemas.lineage import Trace
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Player
from playshard.shards.dataset import Dataset
from playshard.shards.verify import verify
from tests.support import (
    UNPAINTED,
    build_unpainted,
    files_of,
    killed_before,
    make_recording,
    playshard,
)

KEY = Pseudonyms(b"key")


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    root = tmp_path_factory.mktemp("recordings")
    plays = [
        ("Ida", "A", "x"),
        ("Ida", "B", "x"),
        ("Max", "A", "x"),
        ("Max", "A", "y"),
        ("Lou", None, "x"),
    ]
    for number, (player, place, game) in enumerate(plays):
        make_recording(root, f"r{number}", 60, map=place, game=game, players=[Player(name=player)])
    return root


def clips(path):
    dataset = Dataset.open(path)
    return {row["key"]: dataset.clip(row) for row in dataset.table(INDEX).to_pylist()}


@pytest.mark.parametrize(
    ("settings", "left_out"),
    [
        ({"maps": ["a"]}, {"other map": 120}),
        ({"exclude_maps": ["a"]}, {"other map": 240}),
        ({"games": ["Y"]}, {"other game": 240}),
        ({"max_hours_per_map": 3 / 3600}, {"hours per map": 90}),
    ],
)
def test_recordings_are_left_out_by_what_they_are(recordings, tmp_path, settings, left_out):
    assert build_unpainted(recordings, tmp_path, **settings).left_out == left_out


def split_for(number, recipe, names=()):
    trace = Trace(str(number), None, footage=(KEY.draw(str(number)),), players=tuple(names))
    return split_of(trace, [trace], recipe, KEY)


def test_splits_have_their_shares_and_a_larger_val_leaves_test_alone():
    small, large = (
        [split_for(n, Recipe(split=s)) for n in range(2000)] for s in ("80,10,10", "70,20,10")
    )
    assert Counter(small) == pytest.approx({"train": 1600, "val": 200, "test": 200}, abs=50)
    assert {pair for pair in zip(small, large, strict=True) if pair[0] != pair[1]} == {
        ("train", "val")
    }


def test_no_player_is_on_both_sides():
    recipe, seen = Recipe(split="1,1,1", split_by="player"), {}
    for number in range(200):
        names = random.Random(number).sample("abcdefgh", 2)
        if split := split_for(number, recipe, names):
            assert all(seen.setdefault(name, split) == split for name in names)
    assert len(set(seen.values())) > 1


def test_shards_are_named_by_split(recordings, tmp_path):
    playshard("build", recordings, "-o", tmp_path, "--split", "1,1,1", "--workers", 1, *UNPAINTED)
    rows = Dataset.open(tmp_path).table(INDEX).to_pylist()
    assert len({row["split"] for row in rows}) > 1
    assert all(row["shard"].startswith(row["split"]) for row in rows)


@pytest.fixture
def dataset(recordings, tmp_path):
    build_unpainted(recordings, tmp_path / "set", clip_frames=20, shard_size="16kB")
    return tmp_path / "set"


def test_forget_removes_one_player_for_good_and_touches_nothing_else(recordings, dataset):
    ida, before, files = Pseudonyms.of_user().player("Ida"), clips(dataset), files_of(dataset)
    hers = {key for key, clip in before.items() if ida.encode() in clip["json"]}
    playshard("forget", "IDA", dataset)
    assert len(hers) == 6
    assert clips(dataset) == {key: clip for key, clip in before.items() if key not in hers}
    assert verify(dataset, 0) == []
    after = files_of(dataset)
    assert not any(key.split("_")[0].encode() in data for key in hers for data in after.values())
    assert not any(ida.encode() in data for data in after.values())
    untouched = [n for n, data in files.items() if n.endswith(".tar") and ida.encode() not in data]
    assert untouched
    assert all(after[name] == files[name] for name in untouched)

    for replace in (False, True):
        settings = {"clip_frames": 20, "shard_size": "16kB", "replace": replace}
        assert build_unpainted(recordings, dataset, **settings).left_out == {
            "forgotten player": 120
        }
        assert not hers & clips(dataset).keys()


def test_a_misspelt_name_or_another_key_is_no_success(dataset, monkeypatch):
    assert "no clip has the player" in playshard("forget", "Idda", dataset, status=1).stderr
    monkeypatch.setenv("PLAYSHARD_KEY", "another")
    assert "another pseudonym key" in playshard("forget", "Ida", dataset, status=2).stderr
    assert len(package.load(dataset)) == 15


@pytest.mark.parametrize("stage", ["shards.json", ".tar", "commit.json", "set/manifest.json"])
def test_a_killed_forget_is_finished_by_the_next(dataset, tmp_path, stage):
    whole = shutil.copytree(dataset, tmp_path / "whole")
    playshard("forget", "Ida", whole)
    killed_before(stage, "forget", "Ida", dataset)
    playshard("forget", "Ida", dataset)
    assert files_of(dataset) == files_of(whole)
