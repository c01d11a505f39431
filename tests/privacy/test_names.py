"""Which words are painted, given the lines that were read."""

from dataclasses import replace

import numpy as np
import pytest

from playshard.analysis.meters.text import StoredLine
from playshard.privacy.names import words_to_paint
from playshard.privacy.paint import names_on_frames
from playshard.privacy.redact import Spared
from playshard.schemas.geometry import Box
from playshard.vision.outlines import Outline
from playshard.vision.reading import Reading, Word

SIGN, HEIGHT = 10, 16
TIMES = np.arange(200) * 50_000_000


def line(text, frames=range(20), *, left=100, y=50, score=0.97, confidence=0.99, **more):
    """A line in which each sign takes `SIGN` pixels. An underscore is a sign that was not read."""
    words, at = [], 0
    for word in text.split(" "):
        if word.strip("_"):
            ends = (at + 0.5) / len(text), (at + len(word) - 0.5) / len(text)
            words.append(Word(word, confidence, *ends))
        at += len(word) + 1
    outline = Outline(
        left + SIGN * len(text) / 2, y, SIGN * len(text), HEIGHT, more.get("angle", 0)
    )
    reading = Reading(outline, score, True, more.get("confirmed", False), tuple(words))
    times = TIMES[list(frames)]
    return StoredLine(
        reading, times, np.full(len(times), outline.x), np.full(len(times), outline.y)
    )


def painted(one, *others, keep=(), players=(), words=()):
    """The words of the first line that are painted."""
    parts = dict(words_to_paint([one, *others], Spared(keep, words), players)).get(one, [])
    outline = one.reading.outline
    left = outline.x - outline.width / 2
    return [
        word.text
        for word in one.reading.words or [Word("_", 0, 0.5, 0.5)]
        if any(abs(left + word.start * outline.width - part.x) < part.width / 2 for part in parts)
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("100", ""),
        ("Health: 19/19", ""),
        ("TarnWick 21/90", "TarnWick"),
        ("TarnWick Health: 19", "TarnWick"),
        ("berniw 4", "berniw 4"),
        ("mira: see you at 8:30", "mira: see you at 8:30"),
        ("76561198042", "76561198042"),
        ("______ 12", "12"),
    ],
)
def test_words_are_painted_and_not_whole_rows(text, words):
    assert painted(line(text)) == words.split()


def test_a_label_stays_only_beside_a_quantity():
    assert painted(line("Fuel"), line("12.01", left=170)) == []
    assert painted(line("Fuel"), line("12.01", range(30, 50), left=170)) == ["Fuel"]


def test_a_number_is_painted_where_names_stand_and_if_it_is_a_players():
    names = line("TarnWick", range(30, 60))
    assert painted(line("9021"), names) == painted(line("9021"), players=["9021"]) == ["9021"]
    assert painted(line("9021", y=90), names) == []


@pytest.mark.parametrize("name", ["Dex99", "Top1", "4K", "Lap 2"])
def test_a_name_that_reads_as_a_quantity_is_painted_where_names_stand(name):
    assert painted(line(name), line("TarnWick", range(30, 60))) == name.split()


def test_chat_of_which_little_is_read_is_painted():
    assert painted(line("____ : __ , ____ _____ , ____ .")) == [":", ",", ",", "."]
    assert painted(line("_" * 40, score=0.85, confirmed=True)) == ["_"]
    assert painted(line("meet me at the station at nine and then", confidence=0.8))


def test_a_sign_that_only_looks_like_a_number_does_no_harm():
    assert painted(line("123456"), line("⑩", range(30, 40))) == ["123456"]


def test_a_passing_word_does_not_make_a_counters_place_one_of_names():
    assert painted(line("100", range(150)), line("Paused", range(150, 160))) == []


@pytest.mark.parametrize(
    ("values", "stays"),
    [
        (["1204560", "1205610", "1206660"], True),
        (["1204560", "1204566", "1204560"], False),
        (["32939071", "81104452", "57760313"], False),
        (["812345678", "845566771", "899102030"], False),
        (["76561198042", "76561198555", "76561198913"], False),
    ],
)
def test_a_long_number_stays_only_if_it_counts(values, stays):
    lines = [line(value, range(20 * at, 20 * at + 20)) for at, value in enumerate(values)]
    assert (painted(*lines) == []) == stays


def test_what_cannot_be_read_is_painted_if_it_is_surely_text_or_where_names_stand():
    assert painted(line("______")) == ["_"]
    faint = line("______", score=0.55)
    assert painted(faint) == []
    assert painted(faint, line("TarnWick", range(30, 60))) == ["_"]


def test_a_row_of_icons_that_reads_as_nonsense_stays():
    assert painted(line("OOOOOVOOO", confidence=0.4, confirmed=True)) == []
    assert painted(line("Wa2S>4eWa2S>4xyz", score=0.92, confidence=0.4, confirmed=True)) == []
    assert painted(line("Kehr:ga6ygyxgatb", score=0.96, confidence=0.5))


def test_a_doubtful_reading_clears_nothing():
    assert painted(line("1st 3", confidence=0.6)) == ["1st", "3"]
    assert painted(line("unn", score=0.7, confidence=0.5, confirmed=True)) == ["unn"]


def test_a_counter_stays_on_a_frame_that_misread_it():
    assert painted(line("gg", confidence=0.5), line("99", range(20, 60))) == []
    assert painted(line("Bo"), line("99", range(20, 60))) == ["Bo"]


def test_a_profile_keeps_the_text_in_its_box():
    assert painted(line("Road Construction"), keep=[Box(90, 40, 200, 20)]) == []


def test_a_standing_line_is_painted_alike_on_all_its_frames_and_two_beyond():
    boxes = names_on_frames([line("TarnWick", range(10, 30))], TIMES, Spared(), ())
    assert sorted(boxes) == list(range(8, 32))
    assert len({tuple(own) for own in boxes.values()}) == 1


def test_a_tilted_line_is_painted_in_its_own_outline():
    tilted = line("TarnWick_the_Bold", angle=0.5, y=100)
    mask = np.zeros((200, 400), bool)
    for box in names_on_frames([tilted], TIMES, Spared(), ())[5]:
        mask[box.slices] = True
    outline = tilted.reading.outline
    for along in np.linspace(-0.5, 0.5, 50) * outline.width:
        for across in (-HEIGHT / 2, 0, HEIGHT / 2):
            x, y = outline.point(along, across)
            assert mask[int(y), int(x)]
    assert mask.sum() < 0.4 * outline.box.area


OWN = ("The bat hits you but does no damage.", "Noise:", "Place: Dungeon:#", "Speed #", "Seed #")


@pytest.mark.parametrize(
    "text",
    [
        "THE BAT HITS YOU but does no damage",
        "The bat hlts you but does no damage.",
        "hits you but does",
        "XL:1 Place: Dungeon:12",
        "Noise: Speed 40",
    ],
)
def test_a_profiles_words_stay_though_misread_cut_off_or_run_together(text):
    assert painted(line(text)) and not painted(line(text), words=OWN)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("The Bob hits you but does no damage.", "Bob"),
        ("Ada hits you but does no damage.", "Ada"),
        ("The bat hits you Kim", "Kim"),
        ("The Cat hits you but does no damage.", "Cat"),
        ("Dex99 hits you but does no damage.", "Dex99"),
        ("007 hits you but does no damage.", "007"),
        ("Noisy", "Noisy"),
        ("damage", "damage"),
        ("Speed99", "Speed99"),
        ("Seed 48211937456", "48211937456"),
    ],
)
def test_a_name_among_or_like_a_profiles_words_is_painted(text, name):
    assert name in painted(line(text), words=OWN)


def test_a_letter_may_be_wrong_where_the_reader_is_unsure_but_not_in_a_players_name():
    unsure = line("The Cat hits you but does no damage.", confidence=0.9)
    assert not painted(unsure, words=OWN) and painted(unsure, words=OWN, players=["The Cat"])


def test_a_name_that_stays_in_a_counters_place_is_painted():
    counter = line("12:30.55", range(165))
    assert painted(line("TarnWick", range(165, 200), confidence=0.84), counter) == ["TarnWick"]
    assert painted(line("________", range(165, 200), confirmed=True), counter)


def test_an_id_is_painted_whatever_counts_beside_it_or_before_it():
    pings = [line(f"48213977 {31 + n}", range(20 * n, 20 * n + 20)) for n in range(3)]
    counts = [line(f"{10 + n}", range(20 * n, 20 * n + 20)) for n in range(3)]
    assert "48213977" in painted(*pings)
    assert painted(line("48213977", range(100, 200)), *counts) == ["48213977"]


def test_a_counter_whose_icon_reads_as_a_letter_stays_once_it_changes():
    counts = [line(f"S{96 - n}", range(20 * n, 20 * n + 20)) for n in range(3)]
    assert not painted(*counts) and painted(counts[0]) == ["S96"]


def test_a_name_of_few_different_letters_is_no_row_of_icons():
    assert painted(line("xXxXxX", confidence=0.84, confirmed=True)) == ["xXxXxX"]


def test_a_name_that_only_passes_through_a_kept_box_is_painted():
    still, keep = line("TarnWick", range(100)), [Box(90, 30, 110, 110)]
    moving = replace(still, x=still.x + 4.0 * np.arange(100))
    assert not painted(still, keep=keep) and painted(moving, keep=keep) == ["TarnWick"]


def test_small_letters_are_painted_though_the_reader_makes_little_of_them():
    def tiny(text, **more):
        one = line(text, confidence=0.5, score=0.79, **more)
        outline = one.reading.outline
        return replace(one, reading=replace(one.reading, outline=outline._replace(height=9)))

    assert painted(tiny("<- inTeinu 5", confirmed=True)) and painted(tiny("tita 3"))
