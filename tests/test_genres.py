"""A default build keeps the play of every kind of game, and moves no right label."""

import pytest

from benchmarks.genres import ATARI_GAMES, GENRES, SMALL_CASES, outcome_of

pytestmark = pytest.mark.long

# The benchmark builds all races. In these two, lettering on the car or in the street is no menu.
RACES = ("corkscrew_duel_p2", "street1_solo")
# The stick of this case rests for 12 s of 18, of which the first 5 s and a clip at the end stay.
IDLE_SHARES = {"stick-drift": (360 - 150 - 16) / 540}
# Each of these games shows a key's effect within this long, and no game before the key.
MAX_DELAY_MS = 120


@pytest.mark.parametrize("name", GENRES)
def test_a_game_keeps_its_play_and_its_panels_and_no_chat(name, footage, tmp_path):
    found = outcome_of(name, tmp_path)
    assert found.kept["play"] >= 0.97, found.left_out
    assert min(found.kept.get("inventory", 1), found.kept.get("panel", 1)) >= 0.95, found.left_out
    assert not found.kept.get("chat")
    assert 0 <= (found.delay_ms or 0) <= MAX_DELAY_MS


def test_the_shooter_keeps_its_play_and_nothing_else(footage, tmp_path):
    found = outcome_of("shooter", tmp_path)
    assert found.kept["play"] >= 0.97, found.left_out
    assert found.kept["scoreboard"] == found.kept["menu"] == found.kept["chat"] == 0
    assert found.delay_ms == pytest.approx(25, abs=10)


@pytest.mark.parametrize("name", [*RACES, *ATARI_GAMES, *SMALL_CASES])
def test_a_game_with_an_exact_log_keeps_its_frames_and_its_labels(name, footage, cases, tmp_path):
    found = outcome_of(name, tmp_path)
    expected = 1 - IDLE_SHARES.get(name, 0)
    assert found.kept["play"] == pytest.approx(expected, abs=0.005), found.left_out
    assert found.right_labels == 1 and not found.delay_ms


def test_a_capture_that_stalls_pairs_no_action_with_a_stale_picture(cases, tmp_path):
    found = outcome_of("stalls-held", tmp_path)
    assert not found.repeated and found.left_out.keys() <= {"too short"}
    assert found.kept["play"] >= 0.8
