"""What `--compare` concludes."""

import random
import re
from itertools import combinations, islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from playshard.capture.bots.random_play import held_actions
from playshard.review.excerpt import Excerpt
from playshard.review.report.comparison import compare, wasserstein
from playshard.schemas.channels import MOUSE, POINTER, Channel, Kind

KINDS = {"fire": Kind.BUTTON, "jump": Kind.BUTTON, "steer": Kind.AXIS, "mouse_dx": Kind.DELTA}
CHANNELS = tuple(Channel(name=name, kind=kind) for name, kind in KINDS.items())


def excerpt(actions, recording="", fps=30, channels=CHANNELS):
    actions = np.asarray(actions, np.float32)[:, None]
    about = {"name": "", "game": None, "map": None, "start": 0, "views": 1, "state_names": ()}
    unused = dict.fromkeys(("confidence", "state", "pictures"))
    return Excerpt(
        **about, **unused, fps=fps, channels=channels, actions=actions, recording=recording
    )


def play(seed, recordings=1, frames=3000, mood=0.0, fire=0.4, steer=0.0, mouse=3.0):
    """Held actions. With `mood`, each recording has its own liking for the trigger."""
    chance, made = random.Random(seed), []
    for number in range(recordings):
        odds = fire + chance.uniform(-mood, mood)

        def draw(odds=odds):
            pressed = chance.random() < odds, chance.random() < 0.01
            return *pressed, steer + chance.uniform(-0.5, 0.5), chance.gauss(0, mouse)

        made.append(excerpt(list(islice(held_actions(draw, 30, chance), frames)), str(number)))
    return made


@pytest.mark.parametrize(
    "policy", [{"frames": 600}, {}, {"recordings": 6, "frames": 500, "mood": 0.35}], ids=str
)
def test_seeds_of_one_policy_do_not_differ(policy):
    for one, other in combinations([play(seed, **policy) for seed in range(6)], 2):
        assert compare(one, other).verdict == "No shared channel differs by more than chance"


def test_differences_are_named_with_their_direction_worst_first():
    found = compare(play(0, fire=0.15, steer=0.5, mouse=9), play(1))
    directions = {one.channel: one.direction.split(",")[0] for one in found.differing}
    assert directions == {"steer": "higher", "fire": "down less often", "mouse_dx": "varies more"}
    assert (found.channels[0].channel, found.verdict) == ("steer", "3 of 4 shared channels differ")
    assert re.fullmatch(r"[\d.]+% against [\d.]+%", found.channels[-1].means)


def test_another_rate_is_named_and_is_no_difference_in_play():
    (fast,) = play(0)
    thirds = fast.actions[:, 0].reshape(-1, 3, 4)
    slow = np.column_stack([thirds[..., :2].max(1), thirds[..., 2].mean(1), thirds[..., 3].sum(1)])
    found = compare([fast], [excerpt(slow, fps=10)])
    assert [one.distance for one in found.channels] == pytest.approx([0] * 4, abs=1e-5)
    assert "30 frames a second here, 10 in the other set" in found.notes[0]


def test_channels_of_one_side_are_named():
    (own,) = play(0)
    others = Channel(name="brake", kind=Kind.TRIGGER), Channel(name="steer", kind=Kind.DELTA)
    found = compare([own], [excerpt(own.actions[:, 0], channels=(*CHANNELS[:2], *others))])
    assert found.notes == [
        "Only this set has: steer (axis), mouse_dx.",
        "Only the other set has: brake, steer (delta).",
    ]


def test_a_few_seconds_do_not_tell():
    assert compare(play(0, frames=90), play(1, fire=1)).verdict.startswith("Can't tell")


@given(st.lists(st.tuples(*[st.floats(-9, 9, width=32)] * 2), min_size=1), st.integers(1, 3))
def test_the_distance_is_the_least_mean_move_from_one_set_to_the_other(pairs, copies):
    first, second = np.array(pairs).T
    moved = np.abs(np.sort(first) - np.sort(second)).mean()
    assert wasserstein(first, np.tile(second, copies)) == pytest.approx(moved, abs=1e-9)


def test_a_pointer_is_compared_where_it_clicks_and_only_while_it_is_shown():
    channels = (*POINTER, MOUSE[0])
    fast = [(0.1, 0.5, 1, 0), (0.2, 0.5, 1, 1), (0.9, 0.5, 1, 0)] + [(0.9, 0.5, 0, 0)] * 3
    slow = [(0.2, 0.5, 1, 1), (0.2, 0.5, 0, 0)]
    found = compare(
        [excerpt(fast * 150, channels=channels)], [excerpt(slow * 150, fps=10, channels=channels)]
    )
    assert [one.distance for one in found.channels] == [0] * 4
