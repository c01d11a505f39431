import numpy as np
import pytest

import playshard
from playshard.errors import UsageError
from playshard.schemas.channels import Channel
from playshard.schemas.keys import MOVEMENT_KEYS
from tests.support import make_recording


def record(root, game, **kinds):
    channels = [Channel(name=name, kind=kind) for name, kind in kinds.items()]
    # Footage of people, so that the filter for low confidence judges it.
    make_recording(root, game, 20, size=(32, 16), game=game, channels=channels)


def build(root, **options):
    quiet = {"not_playing": False, "duplicates": False}
    return playshard.build(
        root, root.parent / "set", workers=0, redact="off", filters=quiet, **options
    )


def test_a_union_has_every_channel_and_no_confidence_in_those_that_a_game_lacks(tmp_path):
    record(tmp_path / "r", "kart", gas="trigger")
    record(tmp_path / "r", "boat", gas="trigger", rudder="axis")
    with pytest.raises(UsageError, match="--union"):
        build(tmp_path / "r")
    assert build(tmp_path / "r", union=True).kept == 40
    record(tmp_path / "later", "raft", rudder="axis")
    assert build(tmp_path / "later").kept == 60

    has = {"kart": ["gas"], "boat": ["gas", "rudder"], "raft": ["rudder"]}
    for clip in playshard.load(tmp_path / "set"):
        own = np.isin(clip["json"]["channels"], has[clip["json"]["game"]])
        assert ((clip["confidence"] > 0) == own).all()
        assert np.allclose(clip["actions"][:, 0], np.arange(20)[:, None] / 1000 * own)


def test_further_keys_keep_no_recordings_apart_and_a_new_one_is_named(tmp_path, caplog):
    movement = {f"key_{key}": "button" for key in MOVEMENT_KEYS}
    record(tmp_path / "r", "one", **movement, key_e="button")
    record(tmp_path / "r", "two", **movement, key_r="button")
    assert build(tmp_path / "r").kept == 40
    record(tmp_path / "later", "three", **movement, key_q="button")
    assert build(tmp_path / "later").kept == 60 and "have key_q" in caplog.text

    has = {"one": ["key_e"], "two": ["key_r"], "three": []}
    for clip in playshard.load(tmp_path / "set"):
        own = np.isin(clip["json"]["channels"], [*movement, *has[clip["json"]["game"]]])
        assert len(own) == 13 and ((clip["confidence"] > 0) == own).all()


def test_one_name_cannot_have_two_kinds(tmp_path):
    record(tmp_path / "r", "kart", turn="axis")
    record(tmp_path / "r", "boat", turn="delta")
    with pytest.raises(UsageError, match="turn:axis,turn:delta"):
        build(tmp_path / "r", union=True)
