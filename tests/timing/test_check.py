"""On made-up play, in which two keys turn a camera that also shakes by itself."""

import numpy as np
import pyarrow as pa
import pytest

from playshard.schemas.channels import Channel, Kind
from playshard.timing.check import METERS, Following, check_actions
from playshard.timing.peers import among_peers

STEPS = 900
CHANNELS = [Channel(name=name, kind=Kind.BUTTON) for name in ("left", "right", "fire")]
SEEDS = pytest.mark.parametrize("seed", range(10, 16))


def keys(seed):
    chance = np.random.default_rng(seed)
    held = np.repeat(chance.random((STEPS, 3)) < 0.4, chance.integers(2, 16, STEPS), axis=0)
    return held[:STEPS].astype(np.float32)


def finding(played, logged, turn=0.02, shake=0.002):
    chance, columns = np.random.default_rng(0), {}
    for name, kind in (column for meter in METERS for column in meter.columns.items()):
        is_number = kind == pa.float32()
        values = chance.normal(0, shake, STEPS) if is_number else [bytes(kind.byte_width)] * STEPS
        if name == "right":
            values[1:] += (turn * (played[:, 0] - played[:, 1]))[:-1]
        columns[name] = pa.array(values, kind)
    return check_actions(pa.table(columns), CHANNELS, logged, 30)


@pytest.fixture(scope="module")
def beside_a_right_one():
    peer = finding(keys(0), keys(0))
    assert peer.aligned
    return lambda found: among_peers([peer, found])[1]


@SEEDS
def test_only_a_peer_tells_a_shifted_log_from_a_slow_game(seed, beside_a_right_one):
    for shift in (1, -2, 7 * seed):
        found = finding(keys(seed), np.roll(keys(seed), -shift, axis=0))
        assert found.aligned is None
        assert (beside_a_right_one(found).aligned, beside_a_right_one(found).shift) == (
            False,
            shift,
        )


@SEEDS
def test_a_log_of_other_play_is_named_only_beside_a_peer(seed, beside_a_right_one):
    found = finding(keys(seed), keys(seed + 100))
    assert among_peers([found])[0].aligned is None
    assert beside_a_right_one(found).following is Following.NOT_AT_ALL


@SEEDS
def test_a_half_that_is_of_other_play_raises_a_doubt(seed, beside_a_right_one):
    logged = np.concatenate([keys(seed)[: STEPS // 2], keys(seed + 100)[STEPS // 2 :]])
    found = beside_a_right_one(finding(keys(seed), logged))
    assert found.raises_doubt and found.stretch[0] > 0.35 * STEPS


@SEEDS
def test_keys_that_do_nothing_for_a_while_are_no_fault(seed, beside_a_right_one):
    alive = (np.arange(STEPS) < STEPS // 2)[:, None]
    found = finding(keys(seed) * alive, keys(seed), shake=0.0003)
    assert beside_a_right_one(found).aligned is not False


@SEEDS
def test_a_camera_that_turns_while_no_key_is_logged_raises_a_doubt(seed, beside_a_right_one):
    logged = keys(seed) * (np.arange(STEPS) < STEPS // 2)[:, None]
    assert beside_a_right_one(finding(keys(seed), logged)).raises_doubt


def test_a_player_with_other_bindings_stays_aligned(beside_a_right_one):
    assert beside_a_right_one(finding(keys(1), keys(1), turn=-0.02)).aligned
