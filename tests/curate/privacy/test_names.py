import pytest

from playshard.curate.privacy.names import NameFinder, Sighting
from playshard.curate.privacy.numbers import Spelling
from playshard.schemas.geometry import Box
from playshard.schemas.time import SECOND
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
