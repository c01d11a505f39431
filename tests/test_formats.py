"""What each released format stored must open in every later release. Never remake these files."""

import json
import shutil

import numpy as np
import pytest

import playshard as package
from playshard.extract.hud.profiles import load_profile
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Recording
from playshard.shards.builder.run import build
from playshard.shards.verify import verify
from tests.support import ROOT, make_recording, number_of

SAMPLES = sorted((ROOT / "tests" / "formats").iterdir())


def labelled_frames(dataset):
    return sorted(
        (number_of(frame[0]), round(action[0, 0] * 1000))
        for sample in package.load(dataset)
        for frame, action in zip(sample["frames"], np.float64(sample["actions"]), strict=True)
    )


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_stored_things_open_build_and_grow(sample, tmp_path):
    folder = shutil.copytree(sample, tmp_path / "copy")
    expected = [(n, n) for n in range(20)]
    assert verify(folder / "dataset", 0) == []
    assert labelled_frames(folder / "dataset") == expected
    assert load_profile(folder / "profile.toml").channels["throttle"].grows == "up"

    build([folder / "recordings"], tmp_path / "again", Recipe(), 0)
    assert labelled_frames(tmp_path / "again") == expected
    make_recording(folder / "recordings", "later", 20)
    build([folder / "recordings"], folder / "dataset", Recipe(), 0)
    assert labelled_frames(folder / "dataset") == sorted(expected * 2)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_a_stored_dataset_grows_without_its_recordings_and_forgets(sample, tmp_path):
    dataset = shutil.copytree(sample / "dataset", tmp_path / "dataset")
    (player,) = next(iter(package.load(dataset)))["json"]["players"]
    make_recording(tmp_path / "r", "later", 30)
    assert package.build(tmp_path / "r", dataset, workers=0).failures == []
    assert len(labelled_frames(dataset)) == 50
    assert package.forget(player, dataset).removed == 1
    assert package.build([sample / "recordings", tmp_path / "r"], dataset, workers=0).kept == 30
    assert verify(dataset, 0) == []


def test_format_1s_list_of_joined_recordings_is_parted():
    fields = json.loads(next(SAMPLES[0].glob("recordings/*/recording.json")).read_text())
    fields |= {"views": fields["views"] * 2, "players": fields["players"] * 2}
    duel = Recording.from_json(json.dumps(fields | {"joined": list("abc")}).encode(), "duel")
    assert ([part.id for part in duel.parts], duel.replaces) == (["a", "b"], ("c",))
