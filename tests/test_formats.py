"""What each released format stored must open in every later release. Never remake these files."""

import shutil

import numpy as np
import pytest

import playshard as package
from playshard.extract.hud.profiles import load_profile
from playshard.schemas.recipe import Recipe
from playshard.shards.build.run import build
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
