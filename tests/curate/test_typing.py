"""Typed text must not reach a log where other keys are seen, nor a dataset from any log."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from playshard.capture.record.typing_guard import KeyRow, TypingGuard
from playshard.schemas.time import NEVER, nanos
from tests.curate.keyboards import (
    EVERY_KEY,
    GAMES,
    LONG,
    SHORT,
    share_within,
    spells_in,
    tapper,
    typed,
    walked,
)

KEYS = {"w": "key_w", "a": "key_a", "s": "key_s", "d": "key_d", " ": "key_space"}
seeds = st.integers(0, 2**32 - 1)


def with_chat(play, chance, texts, seconds):
    """Return the presses of play and of these messages, with `seconds` of play around each."""
    played, chat, start = [], [], 0
    for text in texts:
        played += play(chance, start, start + seconds)
        chat += typed(chance, text, start + seconds + 0.3)
        start = chat[-1][2] + 0.4
    return played + play(chance, start, start + seconds), chat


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


@given(seeds, st.sampled_from(SHORT), st.booleans())
def test_taps_show_a_whole_message_and_none_of_the_play_around_it(seed, text, alone):
    chance = np.random.default_rng(seed)
    chat = typed(chance, text, 20.3)
    play = [] if alone else walked(chance, 0, 20) + walked(chance, chat[-1][2] + 0.3, 50)
    ((start, end),) = spells_in(play + chat, KEYS)
    assert start <= chat[0][1] and end >= chat[-1][2]
    assert not any(start + 0.2 < (down + up) / 2 < end - 0.2 for _, down, up in play)


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("seed", range(3))
def test_keys_that_are_tapped_throughout_are_controls(game, seed):
    play, keys = GAMES[game]
    presses = play(np.random.default_rng(seed), 0, 90)
    for logged in (keys, EVERY_KEY):
        assert share_within(presses, spells_in(presses, logged)) < 0.04


@pytest.mark.parametrize("text", ["dave", "see ya", "add me sarahwood"])
def test_a_message_that_is_typed_again_and_again_makes_no_controls(text):
    played, chat = with_chat(tapper("wasd ", (0.15, 0.3)), np.random.default_rng(0), [text] * 4, 30)
    assert share_within(chat, spells_in(played + chat, EVERY_KEY)) == 1


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("text", [*SHORT, *LONG], ids=lambda text: text[:10])
def test_a_message_goes_from_any_game_and_the_play_stays(game, text):
    played, chat = with_chat(GAMES[game][0], np.random.default_rng(0), [text], 40)
    spells = spells_in(played + chat, EVERY_KEY)
    assert share_within(chat, spells) == 1 and share_within(played, spells) < 0.15


@pytest.mark.parametrize(
    ("game", "logged"),
    [("shooter", KEYS), ("shooter", EVERY_KEY), ("roguelike", EVERY_KEY), ("dungeon", EVERY_KEY)],
)
@pytest.mark.parametrize(("texts", "seconds"), [(SHORT * 3, 8), (LONG[:2], 0)])
def test_text_throughout_makes_no_controls(game, logged, texts, seconds):
    played, chat = with_chat(GAMES[game][0], np.random.default_rng(0), texts, seconds)
    assert share_within(chat, spells_in(played + chat, logged)) == 1


@pytest.mark.parametrize("game", ["shooter", "strategy", "tiles", "dungeon"])
def test_a_message_of_only_the_games_own_keys_goes(game):
    play, keys = GAMES[game]
    played, chat = with_chat(play, np.random.default_rng(0), ["add a sad dad as was"], 30)
    assert share_within(chat, spells_in(played + chat, keys + " ")) == 1


@given(seeds, st.sampled_from(SHORT))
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


@given(seeds, st.sampled_from(SHORT))
def test_the_guard_lets_a_game_of_taps_go_on_after_a_message(seed, text):
    played, chat = with_chat(GAMES["dungeon"][0], np.random.default_rng(seed), [text], 25)
    stored = {row.time for row in guarded(played + chat) if row.value == 1}
    assert not stored & {nanos(down) for _, down, _ in chat}
    assert stored >= {nanos(down) for _, down, _ in played if not 22 < down < chat[-1][2] + 4}


def test_the_guard_learns_that_unlisted_letters_are_a_games_controls():
    chance = np.random.default_rng(0)
    played = tapper("wasdqezc", (0.15, 0.3))(chance, 0, 60)
    rows = guarded(played + typed(chance, SHORT[1], 60))
    stored = [row.time for row in rows if row.value == 1 and row.time > nanos(20)]
    expected = [nanos(down) for sign, down, _ in played if sign in KEYS and 20 < down < 57]
    assert stored[: len(expected)] == expected and stored[-1] < nanos(60)
