"""A log that is too long for memory gives what a short one does."""

from itertools import pairwise

import numpy as np
import pytest

import playshard
from playshard.extract.sync.offsets import ClockShift
from playshard.extract.sync.parts import retimed_log
from playshard.recordings import folder as folders
from playshard.recordings import tables
from playshard.recordings.folder import RecordingFolder, log_path
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.tables import Series
from playshard.schemas.time import MILLISECOND
from tests.support import make_recording

CHANNELS = [Channel(name="throttle", kind=Kind.TRIGGER), Channel(name="mouse_dx", kind=Kind.DELTA)]
LAMP = '{ gauge = "lamp", box = [8, 8, 8, 8], on = "#ffffff", off = "#000000", tolerance = 200 }'


@pytest.fixture
def long_log(tmp_path, monkeypatch):
    """A recording of one second and its log, which can only be read in many windows."""
    folder, dice = make_recording(tmp_path, count=30, channels=CHANNELS), np.random.default_rng(0)
    pieces = [
        {
            name: Series.of(
                np.arange(start, start + 100, step) * MILLISECOND, dice.random(100 // step)
            )
            for name, step in (("throttle", 50), ("mouse_dx", 1))
            if name == "mouse_dx" or start in (100, 800)
        }
        for start in range(0, 1000, 100)
    ]
    monkeypatch.setattr(tables, "GROUP_ROWS", 50)
    monkeypatch.setattr(tables, "WINDOW_ROWS", 200)
    tables.write_log(log_path(folder.path, 0), pieces)
    monkeypatch.setattr(folders, "read_log", lambda path: pytest.fail("it was read whole"))
    return folder, tables.read_log(log_path(folder.path, 0))


@pytest.mark.parametrize("seed", range(10))
def test_each_span_shows_what_held_at_that_moment_of_the_part(long_log, tmp_path, seed):
    (folder, log), dice = long_log, np.random.default_rng(seed)
    edges = np.r_[-20, np.sort(dice.choice(np.arange(50, 1000, 50), 4, replace=False)), 1020]
    spans = [
        ClockShift(
            *(np.array([start, end + dice.integers(-9, 9), dice.integers(20)]) * MILLISECOND)
        )
        for start, end in pairwise(edges)
    ]
    tables.write_log(tmp_path / "log", retimed_log(folder, spans, 7 * MILLISECOND))
    retimed, times = tables.read_log(tmp_path / "log"), np.arange(-30, 1050) * MILLISECOND
    for name, series in log.items():
        expected = np.full(len(times), np.nan)
        for span in spans:
            own = times - span.shift
            held = series.at(own)
            expected = np.where(own < span.start, expected, np.where(own < span.end, held, np.nan))
        seen = retimed[name].at(times - 7 * MILLISECOND)
        np.testing.assert_array_equal(seen, expected)


def test_extract_copies_a_long_log_row_for_row(long_log, tmp_path):
    folder, log = long_log
    (tmp_path / "p.toml").write_text(f"size = [64, 48]\nmarks = []\nstate.lit = {LAMP}")
    (made,) = playshard.extract_actions(
        folder.path, tmp_path / "r", hud=tmp_path / "p.toml", workers=0
    ).made
    assert RecordingFolder.open(made).recording.state == ("lit",)
    copied = tables.read_log(log_path(made, 0))
    assert len(copied["lit"]) == 30
    for name, series in log.items():
        np.testing.assert_array_equal(copied[name].time, series.time)
        np.testing.assert_array_equal(copied[name].value, series.value)
