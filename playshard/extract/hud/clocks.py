"""Reading a clock that is too blurred for single frames, by checking that it keeps time.

The patches that glyphs could not read go in. Out come the best guesses at them that run in step
with the video. No value is made up: each is what its own frame most looks like.
"""

import numpy as np

from playshard.arrays import Doubles, Flags, Floats, Indices, Times
from playshard.extract.hud.gauges.interface import Reading
from playshard.extract.hud.gauges.text import TextGauge, is_legible
from playshard.schemas.time import SECOND

# How strongly a patch is sharpened for each guess. Scaling blurs small text by an unknown amount.
SHARPENINGS = (0, 3, 6)
# Most frames of so many seconds must agree. That is longer than one misread second lasts.
WINDOW_SECONDS = 3
CONFIDENCE = 0.5


class RunningClock:
    """Keeps a guess for each illegible frame of a clock, and accepts those that keep time."""

    def __init__(self, gauge: TextGauge) -> None:
        self._gauge = gauge
        self._guesses: list[Floats] = []
        self._clear: list[Flags] = []  # the guesses that were legible once sharpened

    def guess(self, patches: Floats, wanted: Flags) -> None:
        """Take the next batch of YCC patches, and guess at those that are flagged in `wanted`."""
        guesses, clear = np.full(len(wanted), np.nan, np.float32), np.zeros(len(wanted), bool)
        if wanted.any():
            guesses[wanted], clear[wanted] = self._best(patches[:, wanted])
        self._guesses.append(guesses)
        self._clear.append(clear)

    def _best(self, patches: Floats) -> tuple[Floats, Flags]:
        """Return each patch's reading at the sharpness that tells its glyphs apart best."""
        gauge, detail = self._gauge, _detail(patches)
        assert gauge.font
        found = [gauge.font.match(gauge.ink(patches + by * detail)) for by in SHARPENINGS]
        values = np.array([[gauge.parse(text) for text in one.text] for one in found], np.float32)
        margins = np.array([one.lead - one.misfit for one in found])
        best = np.where(np.isnan(values), -np.inf, margins).argmax(axis=0), range(values.shape[1])
        return values[best], np.array([is_legible(one) for one in found])[best]

    def fill(self, reading: Reading, times: Times) -> None:
        """Put the guesses that keep time into the gaps of `reading`, and take out slips."""
        count = len(times)
        read, guesses = reading.value[:count], np.concatenate(self._guesses)[:count]
        gaps = np.isnan(read)
        if count < 2 or np.isnan(guesses[gaps]).all():
            return
        values, clear = np.where(gaps, guesses, read), ~gaps | np.concatenate(self._clear)[:count]
        rows = np.flatnonzero(gaps & keeping_time(values, clear, times / SECOND))
        reading.value[rows], reading.confidence[rows] = guesses[rows], CONFIDENCE
        rows = out_of_order(read, times / SECOND)
        reading.value[rows], reading.confidence[rows] = np.nan, 0


def _detail(patches: Floats) -> Floats:
    """Return what a slight blur would take from each patch."""
    wide = np.pad(patches, ((0, 0), (0, 0), (1, 1), (1, 1)), "edge")
    around = wide[..., :-2, 1:-1] + wide[..., 2:, 1:-1] + wide[..., 1:-1, :-2] + wide[..., 1:-1, 2:]
    return np.asarray(patches / 2 - around / 8, np.float32)


def keeping_time(values: Floats, clear: Flags, seconds: Doubles) -> Flags:
    """Return which of a clock's values run up or down in step with the frames' `seconds`."""
    period = float(np.median(np.diff(seconds)))
    return _steady(values - seconds, clear, period) | _steady(values + seconds, clear, period)


def out_of_order(values: Floats, seconds: Doubles) -> Indices:
    """Return the frames whose value is not between its neighbours', although those keep time."""
    before, own, after, span = values[:-2], values[1:-1], values[2:], seconds[2:] - seconds[:-2]
    running = np.abs(np.abs(after - before) - span) < span / 4
    return np.flatnonzero(running & ((own - before) * (after - own) < 0)) + 1


def _steady(leads: Doubles, clear: Flags, period: float) -> Flags:
    """Return the frames whose lead over the video is shared by most of those before or after them.

    Shared means to half a frame. One of those must be `clear`, since a digit that is always taken
    for another would keep time too. The nearest such frame on each side must share it as well,
    since near a lost frame or a pause, a misreading can have the lead of the other side.
    """
    window = max(round(WINDOW_SECONDS / period), 2)
    votes, vouched = np.zeros((2, len(leads)), np.int32), np.zeros((2, len(leads)), bool)
    for step in range(1, window + 1):
        same = np.abs(leads[step:] - leads[:-step]) < period / 2
        votes[0, step:] += same
        votes[1, :-step] += same
        vouched[0, step:] |= same & clear[:-step]
        vouched[1, :-step] |= same & clear[step:]
    steady = np.asarray(((2 * votes > window) & vouched).any(axis=0))
    rows = np.flatnonzero(steady)
    changes = np.abs(np.diff(leads[rows])) >= period / 2
    steady[rows[:-1][changes]] = steady[rows[1:][changes]] = False
    return steady
