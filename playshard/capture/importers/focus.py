"""Spells in which the game did not have the focus, and a recorder logged nothing."""

import numpy as np

from playshard.arrays import Times
from playshard.runs import runs_of
from playshard.schemas.channels import Kind
from playshard.schemas.tables import Series
from playshard.schemas.time import SECOND, Nanos

# A control that is still held when the focus returns gives an event within this long: a key
# repeats, and a hand does not keep a stick still.
STILL_HELD_WITHIN: Nanos = 2 * SECOND


def spells_away(focus: Series, end: Nanos) -> Times:
    """`[spells, 2]`: when the focus was lost, and when it came back or the log ended."""
    times = np.append(focus.time, max(end, focus.time.max(initial=0)))
    return np.asarray(times[runs_of(focus.value == 0)])


def without_spells(series: Series, kind: Kind, away: Times) -> Series:
    """Unknown in each spell, and afterwards for as long as the control may have been held."""
    for lost, back in away:
        first = np.searchsorted(series.time, lost, "right")
        following = max(first, np.searchsorted(series.time, back))
        was_held = first > 0 and kind.is_active(series.value[first - 1])
        next_time = series.time[following] if following < len(series) else back + STILL_HELD_WITHIN
        if kind.is_binary and series.value[following:][:1].tolist() == [0]:
            at_rest = next_time  # Its next event is a release.
        elif was_held and not kind.is_movement:
            at_rest = min(next_time, back + STILL_HELD_WITHIN)
        else:
            at_rest = back
        series = Series.of(
            np.concatenate([series.time[:first], [lost, at_rest], series.time[following:]]),
            np.concatenate([series.value[:first], [np.nan, 0], series.value[following:]]),
        )
    return series
