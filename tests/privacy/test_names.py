import pytest

from playshard.privacy.lines import Sighting
from playshard.privacy.names import NameFinder
from playshard.privacy.paint import find_names, sightings_of
from playshard.schemas.geometry import Box
from playshard.schemas.time import SECOND
from playshard.vision.numbers import Spelling
from playshard.vision.text_lines import TextLine

TIMES = [frame * SECOND // 15 for frame in [*range(30), *range(75, 105)]]


def painted_frames(shown):
    """Of a tiny line that neither the detector nor the reader is sure of."""
    finder, line = NameFinder([], []), TextLine(Box(168, 78, 79, 9), 0.85)
    for frame, time in enumerate(TIMES):
        finder.add(time, [Sighting(line, Spelling("x", 0.8))] if frame in shown else [])
    finder.end()
    return [frame for frame, time in enumerate(TIMES) if finder.boxes_at(time)]


@pytest.mark.parametrize("shown", [[0], [28, 29], [30, 31], [59]])
def test_unsure_text_is_painted_where_play_ends_before_it_can_be_seen_to_last(shown):
    assert painted_frames(shown) == shown


def test_the_same_glimpse_amid_play_is_scenery():
    assert painted_frames([14, 15]) == []


# A right-aligned place, with a long name and a short one in it. Each line is a sighting's box,
# score and reading.
LONG, SHORT = Box(514, 60, 126, 16), Box(592, 59, 48, 17)
WORD = LONG, 0.97, Spelling("xxxxxxxx", 0.99)
FAINT = SHORT, 0.5, Spelling()


def painted(*spells):
    """The frames on which `SHORT` is painted, of six seconds with these frames and their lines."""
    finder, times = NameFinder([], []), [frame * SECOND // 20 for frame in range(120)]
    for frame, time in enumerate(times):
        lines = [line for frames, line in spells if frame in frames]
        finder.add(time, [Sighting(TextLine(box, score), read) for box, score, read in lines])
    finder.end()
    covered = [any(box.holds(SHORT) for box in finder.boxes_at(time)) for time in times]
    return {frame for frame, flag in enumerate(covered) if flag}


def test_a_brief_name_that_cannot_be_read_is_painted_if_it_stands_still():
    assert painted((range(40, 44), (SHORT, 0.8, Spelling()))) == set(range(40, 44))


def test_a_brief_line_that_drifts_is_scenery():
    drifting = [([40 + step], (SHORT.moved(-3 * step, 0), 0.8, Spelling())) for step in range(4)]
    assert not painted(*drifting)


@pytest.mark.parametrize("named", [range(5, 15), range(68, 90)])
def test_a_faint_line_is_a_name_where_a_name_stood_before_or_stands_soon_after(named):
    assert painted((named, WORD), (range(60, 64), FAINT)) >= set(range(57, 68))


def test_a_faint_line_in_another_row_is_scenery():
    below = LONG.moved(0, 30), *WORD[1:]
    assert not painted((range(5, 15), below), (range(60, 64), FAINT))


@pytest.mark.parametrize(("sure", "frames"), [(False, 120), (True, 0)])
def test_upright_strokes_are_a_counter_only_if_surely_read_as_ones(sure, frames):
    assert len(painted((range(120), (SHORT, 0.86, Spelling("11", 0.3, sure))))) == frames


@pytest.mark.parametrize(("sure", "frames"), [(False, 60), (True, 0)])
def test_where_words_stood_a_counter_must_be_read_surely(sure, frames):
    number = SHORT, 0.95, Spelling("80", 0.2, sure)
    later = range(60, 120)
    assert len(painted((range(5, 15), WORD), (later, number)) & set(later)) == frames


def test_a_name_of_digits_does_not_shield_the_names_that_follow_it():
    digits, unread = (SHORT, 0.95, Spelling("204", 0.1, True)), (SHORT, 0.86, Spelling("x", 0.5))
    spells = (range(20), digits), (range(40, 60), WORD), (range(80, 120), unread)
    assert painted(*spells) >= set(range(80, 120))


@pytest.mark.parametrize("number", [(0.6, Spelling("12", 0.1, True)), (0.8, Spelling("7", 0.1))])
def test_a_line_that_is_barely_text_makes_no_counter(number):
    before = [(range(5, 15), WORD)] if number[1].sure else []
    name = range(80, 120), (SHORT, 0.97, Spelling("xxx", 0.85))
    assert painted(*before, (range(40, 49), (SHORT, *number)), name) >= set(range(80, 120))


@pytest.mark.parametrize(("frame", "whole"), [(119, True), (60, False)])
def test_a_name_that_ran_together_with_scenery_is_painted_whole_on_the_last_frame(frame, whole):
    part, merged = Box(570, 60, 24, 8), Box(560, 59, 80, 17)
    spells = ([frame], (part, 0.92, Spelling())), ([frame], (merged, 0.68, Spelling()))
    assert (frame in painted(*spells)) == whole


@pytest.mark.parametrize(("letters", "frames"), [("xxxxx", {40}), ("xx", set())])
def test_a_glimpse_that_the_reader_spells_as_a_word_is_painted(letters, frames):
    assert painted(([40], (SHORT, 0.55, Spelling(letters, 0.99)))) == frames


def test_a_line_that_stands_is_painted_on_a_frame_that_missed_it():
    shown = [frame for frame in range(120) if frame != 60]
    assert painted((shown, (SHORT, 0.65, Spelling("xx", 0.9)))) == set(range(120))


@pytest.mark.parametrize(("down", "is_painted"), [(0, True), (30, False)])
def test_a_sentence_is_painted_from_where_others_began_in_its_row(down, is_painted):
    whole = SHORT._replace(width=150).moved(0, down), *WORD[1:]
    without_name = SHORT._replace(x=SHORT.right, width=200), *WORD[1:]
    later = range(60, 120)
    assert (painted((range(5, 15), whole), (later, without_name)) >= set(later)) == is_painted


@pytest.mark.parametrize(("reading", "frames"), [("x", 30), ("", 0)])
def test_a_faint_line_that_stands_for_long_is_painted_if_it_has_a_letter(reading, frames):
    shown = range(40, 70)
    assert len(painted((shown, (SHORT, 0.5, Spelling(reading, 0.5)))) & set(shown)) == frames


def test_a_piece_of_a_name_that_reads_as_a_digit_makes_no_counter():
    lines = [TextLine(SHORT, 0.8), TextLine(SHORT._replace(width=16).moved(16, 0), 0.96)]
    readings = {lines[0].box: Spelling("xx", 0.8), lines[1].box: Spelling("7", 0.1, True)}
    frames = [(time, sightings_of((line, readings[line.box]) for line in lines)) for time in TIMES]
    painted = list(find_names(frames, [], []))
    assert len(painted) == len(TIMES)
    assert all(any(box.holds(SHORT) for box in boxes) for boxes in painted)
