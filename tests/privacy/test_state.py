"""A log's further columns reach a dataset only when they are asked for."""

import json

import pytest

import playshard
from tests.support import numbered, write_video


@pytest.fixture
def video(tmp_path):
    rows = "".join(f"{frame},0.5,{frame},22202,104\n" for frame in range(20))
    (tmp_path / "v.csv").write_text(f"frame,steer,speed,account,keycode\n{rows}")
    return write_video(tmp_path / "v.mp4", map(numbered, range(20)))


def state_of(folder, name, **recipe):
    playshard.build(folder / "r", folder / name, filters={"footage": "none"}, workers=0, **recipe)
    (sample,) = playshard.load(folder / name)
    values = sample["state"][-1, 0].tolist() if "state" in sample else []
    return dict(zip(sample["json"]["state"], values, strict=True))


@pytest.mark.parametrize(("asked", "stored"), [(None, {}), ("speed", {"speed": 19})])
def test_import_stores_only_the_state_that_is_named(video, tmp_path, asked, stored):
    playshard.import_recordings(video, tmp_path / "r", channels="steer", state=asked)
    assert state_of(tmp_path, "set") == stored


def test_the_state_of_a_format_1_import_is_built_only_when_named(video, tmp_path):
    playshard.import_recordings(video, tmp_path / "r", channels="steer", state="speed,keycode")
    (path,) = tmp_path.glob("r/*/recording.json")
    description = json.loads(path.read_text()) | {"format": 1}
    del description["private_state"]
    path.write_text(json.dumps(description))
    assert state_of(tmp_path, "plain") == {}
    assert state_of(tmp_path, "asked", state="speed") == {"speed": 19}
