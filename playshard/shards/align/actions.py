"""Turn one channel's logged rows into one action for each step between two frames.

A series goes in, in nanoseconds on the recording's clock. It is moved to the time at which it
reaches the screen, its short gaps are bridged, and it is gathered over each step. The arithmetic
that depends on the channel's kind is in `schemas/kinds.py`.
"""

import numpy as np

from playshard.arrays import Doubles, Times
from playshard.schemas.kinds import Kind, StepSlices
from playshard.schemas.tables import NO_ROWS, Series
from playshard.schemas.time import LONGEST_BRIDGE, NEVER, ROUNDING, Nanos, nearest

# A step between frames this many periods long has lost at least one.
DROP_PERIODS = 1.5


def delayed(series: Series, delay: Nanos, frames: Times) -> Series:
    """Shift logged inputs later by `delay`, to the time at which they reach the screen.

    If the rows then lie on the `frames` but for rounding, they are snapped to them. Otherwise a
    press would spill into one more step.
    """
    time = series.time + delay
    if delay and len(time):
        closest = nearest(time, frames)
        on_frame = np.abs(closest - time) <= ROUNDING
        if on_frame.mean() > 0.5 and np.count_nonzero(np.diff(closest) == 0) < 0.1 * len(time):
            time = np.where(on_frame, closest, time)
    return Series(time, series.value, series.confidence)


def before_shown(series: Series, kind: Kind, frames: Times, period: Nanos | None) -> Series:
    """Convert values that were read off frames, as from a HUD, into the inputs that caused them.

    Each reading is moved to the step before the frame that shows it. What was done while frames
    were lost is unknown. `period` is the usual time between frames, or None if no frame can be
    lost.
    """
    if kind.is_movement:
        return _moved_before(series, frames, period)
    row = np.searchsorted(series.time, frames[1:], "right")
    value = np.append(np.append(np.nan, series.value)[row], np.nan)
    if kind.is_binary:  # A log that is faster than the video has taps that no frame shows.
        pressed = np.searchsorted(frames, series.time[series.value == 1]) - 1
        value[pressed[pressed >= 0]] = np.maximum(value[pressed[pressed >= 0]], 1)
    confidence = np.pad(np.pad(series.confidence, (1, 0))[row], (0, 1))
    if period is None:
        return Series.of(frames, value, confidence)
    lost = np.flatnonzero(np.diff(frames) > DROP_PERIODS * period)
    return Series.of(
        np.insert(frames, lost + 1, frames[lost + 1] - period),
        np.insert(value, lost, np.nan),
        np.insert(confidence, lost, 0),
    )


def _moved_before(series: Series, frames: Times, period: Nanos | None) -> Series:
    """Move each movement to the start of the step before the first frame that shows it.

    Where frames were lost, that step is only one `period` long. Movements up to the first frame
    become 0, and the result is unknown from the last frame on.
    """
    showing = np.searchsorted(frames, series.time)
    inside = showing < len(frames)
    showing, value = showing[inside], series.value[inside]
    time = frames[(showing - 1).clip(0)]
    if period is not None:
        lost = frames[showing] - time > DROP_PERIODS * period
        time = np.where(lost, frames[showing] - period, time)
    return Series.of(
        np.append(time, frames[-1]),
        np.append(value * (showing > 0), np.nan),
        np.pad(series.confidence[inside], (0, 1)),
    )


def bridged(series: Series, kind: Kind) -> Series:
    """Fill each short unknown stretch between known values, with confidence 0."""
    unknown = np.isnan(series.value)
    known, gaps = np.flatnonzero(~unknown), np.flatnonzero(unknown)
    following = np.searchsorted(known, gaps)
    inner = (following > 0) & (following < len(known))
    gaps, before, after = gaps[inner], known[following[inner] - 1], known[following[inner]]
    short = series.time[after] - series.time[before + 1] <= LONGEST_BRIDGE
    gaps, before, after = gaps[short], before[short], after[short]

    value, confidence = series.value.copy(), series.confidence.copy()
    confidence[gaps] = 0
    share = (gaps - before) / (after - before)
    value[gaps] = kind.bridge(value[before], value[after], share)
    return Series(series.time, value, confidence)


def over_steps(
    series: Series, kind: Kind, bounds: Times, clicks: Times = NO_ROWS.time
) -> tuple[Doubles, Doubles]:
    """Return the action and the confidence of each step from `bounds[i]` to `bounds[i + 1]`.

    A step includes its start and not its end. One with any unknown moment is NaN, and a step's
    confidence is that of its weakest moment. `clicks` are the rising times at which a mouse button
    went down, the first of which in a step decides a position.
    """
    first, last = np.searchsorted(series.time, bounds[[0, -1]])
    events, amounts = series.time[first:last], series.value[first:last]
    # Cut time at every bound and every event, so that one row holds throughout each slice.
    edges = np.union1d(bounds, events)
    row = np.searchsorted(series.time, edges[:-1], "right") - 1
    if not len(series):
        return np.full(len(bounds) - 1, np.nan), np.zeros(len(bounds) - 1)
    value = np.where(row < 0, np.nan, series.value[row])
    starts = np.searchsorted(edges, bounds[:-1])
    confidence = np.minimum.reduceat(np.where(row < 0, 0, series.confidence[row]), starts)

    first_click = np.append(clicks, NEVER)[np.searchsorted(clicks, bounds[:-1])]
    slices = StepSlices(
        held=value,
        lengths=np.diff(edges),
        first_slice=starts,
        step_lengths=np.diff(bounds),
        row_values=amounts,
        row_steps=np.searchsorted(bounds, events, "right") - 1,
        aimed=np.searchsorted(edges, np.minimum(first_click, bounds[1:] - 1), "right") - 1,
    )
    return kind.gather(slices), confidence.astype(np.float64)
