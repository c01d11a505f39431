"""On made-up play, in which two keys turn a camera that also shakes by itself."""

import numpy as np
import pytest

from playshard.schemas.channels import Channel, Kind
from playshard.timing.following import Finding, Following
from playshard.timing.jolts import Jolts
from playshard.timing.links import Evidence
from playshard.timing.peers import among_peers
from playshard.timing.reactions import Watched

STEPS = 900
CHANNELS = [Channel(name=name, kind=Kind.BUTTON) for name in ("left", "right", "fire")]
SEEDS = pytest.mark.parametrize("seed", range(10, 16))


def keys(seed):
    chance = np.random.default_rng(seed)
    held = np.repeat(chance.random((STEPS, 3)) < 0.4, chance.integers(2, 16, STEPS), axis=0)
    return held[:STEPS].astype(np.float32)


def finding(played, logged, turn=0.02, shake=0.002, aligned=False):
    """Alone, it either is aligned or does not tell."""
    pan = np.random.default_rng(0).normal(0, shake, (STEPS, 2))
    pan[1:, 0] += (turn * (played[:, 0] - played[:, 1]))[:-1]
    watched = Watched(None, None, None, pan.astype(np.float32))
    jolts = Jolts.of(Evidence(watched, CHANNELS, logged, 30))
    if aligned:
        return Finding(Following.AT_ONCE, fits_at=0, jolts=jolts)
    return Finding(Following.UNCLEAR, jolts=jolts)


def beside_a_right_one(found):
    peer, found = among_peers([finding(keys(0), keys(0), aligned=True), found])
    assert peer.aligned
    return found


@SEEDS
def test_a_peer_places_a_log_at_its_shift(seed):
    for shift in (0, 1, -2, 7 * seed):
        found = beside_a_right_one(finding(keys(seed), np.roll(keys(seed), -shift, axis=0)))
        assert (found.aligned, found.shift) == (shift == 0, shift)


@SEEDS
def test_a_log_of_other_play_is_named_only_beside_a_peer(seed):
    found = finding(keys(seed), keys(seed + 100))
    assert among_peers([found])[0].aligned is None
    assert beside_a_right_one(found).following is Following.NOT_AT_ALL


@SEEDS
def test_the_half_that_is_of_other_play_is_found(seed):
    logged = np.concatenate([keys(seed)[: STEPS // 2], keys(seed + 100)[STEPS // 2 :]])
    (found,) = among_peers([finding(keys(seed), logged, aligned=True)])
    assert found.following is Following.PARTLY
    assert found.stretch[0] > 0.35 * STEPS and found.stretch[1] == STEPS - 1


@SEEDS
def test_keys_that_do_nothing_for_a_while_are_no_fault(seed):
    alive = (np.arange(STEPS) < STEPS // 2)[:, None]
    assert beside_a_right_one(finding(keys(seed) * alive, keys(seed), shake=0.0003)).aligned


@SEEDS
def test_a_camera_that_moves_while_no_key_does_is_no_fault(seed):
    logged = keys(seed) * (np.arange(STEPS) < STEPS // 2)[:, None]
    assert beside_a_right_one(finding(keys(seed), logged)).aligned


def test_a_player_with_other_bindings_stays_aligned():
    assert beside_a_right_one(finding(keys(1), keys(1), turn=-0.02, aligned=True)).aligned


@SEEDS
def test_turning_the_other_way_is_no_fault_of_a_log_that_does_not_tell_alone(seed):
    assert beside_a_right_one(finding(keys(seed), keys(seed), turn=-0.02)).aligned is None
