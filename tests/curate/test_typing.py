"""Typed text must not reach a log where other keys are seen, nor a dataset from any log."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from playshard.capture.record.typing_guard import KeyRow, TypingGuard
from playshard.curate.typed_text import typing_spells
from playshard.logs.events import EventLog
from playshard.schemas.time import NEVER, SECOND, nanos
from tests.support import beat

KEYS = {"w": "key_w", "a": "key_a", "s": "key_s", "d": "key_d", " ": "key_space"}
TEXTS = ["was that your dad as well", "my password is swordfish and sad", "add me on steam, sam"]
seeds = st.integers(0, 2**32 - 1)


def typed(chance, text, start):
    """Each sign with the seconds at which it goes down and up."""
    downs = start + np.cumsum(chance.uniform(0.12, 0.3, len(text)))
    return [
        (sign, down, down + chance.uniform(0.04, 0.11))
        for sign, down in zip(text, downs, strict=True)
    ]


def walked(chance, start, stop):
    presses = []
    while (end := start + chance.uniform(0.5, 1.5)) < stop:
        presses.append((chance.choice(list("wasd")), start, end))
        start = end + chance.uniform(0.01, 0.2)
    return presses


def spells_in(presses):
    events = EventLog(dict.fromkeys(KEYS.values(), "button"))
    for sign, down, up in presses:
        if sign in KEYS:
            events.add(down, KEYS[sign], 1)
            events.add(up, KEYS[sign], 0)
    actions = events.action_log(beat(2))
    return [
        (start / SECOND, end / SECOND)
        for start, end in typing_spells(actions.channels, actions.log)
    ]


def guarded(presses):
    guard = TypingGuard(KEYS.values())
    events = [
        (nanos(time), sign, value)
        for sign, *times in presses
        for time, value in zip(times, (1, 0), strict=True)
    ]
    rows = []
    for time, sign, value in sorted(events):
        if sign in KEYS:
            guard.listed(KeyRow(time, KEYS[sign], value))
        elif value:
            guard.unlisted(time, sign)
        rows += guard.take(time)
    return rows + guard.take(NEVER)


@given(seeds, st.sampled_from(TEXTS), st.booleans())
def test_taps_show_a_whole_message_and_none_of_the_play_around_it(seed, text, alone):
    chance = np.random.default_rng(seed)
    chat = typed(chance, text, 20.3)
    play = [] if alone else walked(chance, 0, 20) + walked(chance, chat[-1][2] + 0.3, 50)
    ((start, end),) = spells_in(play + chat)
    assert start <= chat[0][1] and end >= chat[-1][2]
    assert not any(start + 0.2 < (down + up) / 2 < end - 0.2 for _, down, up in play)


@given(seeds, st.sampled_from(["wasd", "ad"]))
def test_a_game_that_is_played_by_tapping_is_not_typing(seed, keys):
    chance = np.random.default_rng(seed)
    assert spells_in(typed(chance, chance.choice(list(keys), 100), 0)) == []


@given(seeds, st.sampled_from(TEXTS))
def test_no_listed_key_of_a_message_passes_the_guard(seed, text):
    chance = np.random.default_rng(seed)
    chat = typed(chance, text, 10.3)
    play = walked(chance, 0, 10) + walked(chance, chat[-1][2] + 2.5, 30)
    rows = guarded(play + chat)
    assert [row.time for row in rows if row.value == 1] == [nanos(down) for _, down, _ in play]
    assert {row.name for row in rows if math.isnan(row.value)} == set(KEYS.values())


@given(seeds)
def test_unlisted_keys_in_the_course_of_play_cost_nothing(seed):
    chance = np.random.default_rng(seed)
    play = walked(chance, 0, 30)
    abilities = [(chance.choice(list("qerf")), t, t + 0.08) for t in np.arange(0, 30, 0.9)]
    assert guarded(play + abilities) == guarded(play)
    assert len(guarded(play)) == 2 * len(play)
