"""Typed text must not reach a log where other keys are seen, nor a dataset from any log."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from playshard.keyboard.typing_guard import KeyRow, TypingGuard
from playshard.schemas.time import NEVER, nanos
from tests.curate.keyboards import (
    EVERY_KEY,
    GAMES,
    LONG,
    SHORT,
    picture,
    share_within,
    spells_in,
    tapper,
    typed,
    walked,
)

KEYS = {"w": "key_w", "a": "key_a", "s": "key_s", "d": "key_d", " ": "key_space"}
# The share of the picture that a move changes, and that the scenery does on every frame.
LOOKS = {"scrolling": (0.3, 0), "one tile": (0.005, 0), "lively": (0.01, 0.004), "busy": (0, 0.2)}
ANSWERING = ["scrolling", "one tile", "lively"]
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


def play_lost(game, look, logged, seeds):
    """Return the mean share of presses that are taken for typing, in recordings without any."""
    lost = []
    for chance in map(np.random.default_rng, range(seeds)):
        presses = GAMES[game][0](chance, 0, 90)
        spells = spells_in(presses, logged, picture(chance, presses, [], *LOOKS[look]))
        lost.append(share_within(presses, spells))
    return np.mean(lost)


@pytest.mark.parametrize("game", GAMES)
def test_keys_that_are_tapped_throughout_are_controls(game):
    for logged in (GAMES[game][1], EVERY_KEY):
        assert play_lost(game, "lively", logged, seeds=3) < 0.03


@pytest.mark.parametrize("game", ["roguelike", "dungeon", "tiles", "blocks"])
def test_play_stays_where_the_picture_tells_nothing(game):
    assert play_lost(game, "busy", GAMES[game][1], seeds=30) < 0.03


@pytest.mark.parametrize("game", ["dungeon", "blocks", "tiles"])
@pytest.mark.parametrize("look", ANSWERING)
@pytest.mark.parametrize("logged", [KEYS, EVERY_KEY], ids=["own keys", "every key"])
def test_taps_that_the_picture_does_not_answer_are_typing(game, look, logged):
    chance, texts = np.random.default_rng(0), ["was sad", "add me as sarah wood", "what a sad day"]
    played, chat = with_chat(GAMES[game][0], chance, texts, 40)
    spells = spells_in(played + chat, logged, picture(chance, played, chat, *LOOKS[look]))
    assert share_within(chat, spells) == 1 and share_within(played, spells) < 0.15


@pytest.mark.parametrize("game", ["dungeon", "blocks"])
def test_a_word_between_two_enters_goes_whatever_the_picture(game):
    played, chat = with_chat(GAMES[game][0], np.random.default_rng(0), ["\nwas sad\n"] * 2, 40)
    assert share_within(chat, spells_in(played + chat, "wasd \n")) == 1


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


@pytest.mark.parametrize("text", ["dave", "see ya", "what a sad day", "add dawn"])
def test_one_strange_letter_amid_learned_controls_is_typing(text):
    played, chat = with_chat(GAMES["dungeon"][0], np.random.default_rng(0), [text], 25)
    stored = {row.time for row in guarded(played + chat) if row.value == 1}
    assert not stored & {nanos(down) for _, down, _ in chat}


def test_a_letter_that_came_alone_is_a_command_from_then_on():
    played = GAMES["dungeon"][0](np.random.default_rng(0), 0, 90)
    rows = guarded(played + [("i", time, time + 0.08) for time in (30, 50, 70)])
    stored = {row.time for row in rows if row.value == 1}
    assert stored >= {nanos(down) for _, down, _ in played if not 27 < down < 35}
