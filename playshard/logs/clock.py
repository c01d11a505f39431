"""Convert a log's stamps to the time of its video, and find the holes in the log.

A stamp is a number in the log's clock column, in that column's own unit. Times come out in
nanoseconds from the first frame, snapped to a frame where they differ only by rounding.
"""

from dataclasses import dataclass

import numpy as np

from playshard.arrays import Doubles, Flags, Times
from playshard.errors import PlayshardError
from playshard.logs.pace import Pace
from playshard.logs.placing import Outline, Placer, Placing
from playshard.logs.table import Table
from playshard.schemas.time import (
    LONGEST_BRIDGE,
    MILLISECOND,
    ROUNDING,
    SECOND,
    Nanos,
    measure_fps,
    nearest,
)

HUNDREDTH: Nanos = 10 * MILLISECOND

# A log whose step is below this share of a frame's period has more than one row a frame.
FASTER_THAN_FRAMES = 0.8

# A hand lets the mouse rest at least this many times. Fewer silences are a logger's faults.
FEW_RESTS = 5
# On average, it rests at least once in this long.
RESTS_WITHIN = 20 * SECOND

# Times are kept within this (73 years) of the video, so that their sums cannot overflow.
FARTHEST: Nanos = 2**61


@dataclass(frozen=True)
class Clock:
    """The conversion from one log's stamps to nanoseconds on its video's clock."""

    placing: Placing
    frames: Times
    period: float  # nanoseconds between frames
    grid: Times  # the frames, and the times at which lost ones were due
    dropped: Times  # only the times at which lost frames were due
    snap_distance: float  # a row this close to a time of `grid` is moved onto it
    pace: Pace

    @classmethod
    def of(cls, table: Table, outline: Outline, frames: Times) -> "Clock":
        """Work out a log's clock from its outline and the times of the video's `frames`.

        Raises if no row falls within the video.
        """
        period = SECOND / measure_fps(frames)
        grid = _frame_grid(frames, period)
        placer = Placer(table, outline, frames, period, len(grid) > len(frames))
        placing = placer.place()
        pieces = [_rounded(placing.exact(piece)) for piece in outline.stamps[placing.column]]
        snap_distance = _snap_distance(np.concatenate(pieces), _steps(pieces), period)
        pieces = [snapped(piece, grid, snap_distance) for piece in pieces]
        times = np.concatenate(pieces)
        if times.max() < frames[0] or times.min() > frames[-1]:
            first = (table.options.offset or 0) - times.min() / SECOND
            remedy = (
                f"Give --offset {first:.6f} if its first row belongs to the first frame, or else "
                "the seconds to add to its times."
            )
            cause = f"{placer.describe_span(placing.column)}, so no row falls within the video"
            raise PlayshardError(table.path, cause, remedy)
        counted = placing.counts_frames
        steps = outline.steps(placing.column) * period if counted else _steps(pieces)
        events = outline.restless and _comes_in_bursts(steps, period)
        pace = Pace.of(steps, period, table.options.changes or events)
        return cls(placing, frames, period, grid, np.setdiff1d(grid, frames), snap_distance, pace)

    def times(self, stamps: Doubles) -> Times:
        """Return each stamp's time in the video, snapped to a frame that is within rounding."""
        return snapped(_rounded(self.placing.exact(stamps)), self.grid, self.snap_distance)

    def before_holes(self, stamps: Doubles) -> Flags:
        """Flag each of these rising stamps after which rows are missing from the log.

        The result has one element fewer than `stamps`.
        """
        if self.placing.counts_frames:
            return np.asarray(np.diff(stamps) * self.period > self.pace.longest)
        times = self.times(stamps)
        # A log with a row for each frame has none where the video has none.
        on_frame, frame = np.isin(times, self.frames), np.searchsorted(self.frames, times)
        with_video = on_frame[:-1] & on_frame[1:] & (np.diff(frame) == 1)
        with_video &= self.pace.step > FASTER_THAN_FRAMES * self.period
        return np.asarray((np.diff(times) > self.pace.longest) & ~with_video)

    def expiries(self, stamps: Doubles) -> Times:
        """Return when each of these rows becomes unknown, if no further row follows it."""
        hold = self.pace.last_row(self.period)
        if self.placing.counts_frames:
            return self.times(stamps + max(round(hold / self.period), 1))
        times = self.times(stamps)
        return np.maximum(
            snapped(times + round(hold), self.grid, 2 * self.snap_distance), times + 1
        )


def _comes_in_bursts(steps: Doubles, period: float) -> bool:
    """Return whether the gaps between rows look like those between a mouse's own reports.

    A mouse reports many times a frame while it moves, and not at all while it rests. `steps` and
    the frame `period` are in nanoseconds.
    """
    rests = np.count_nonzero(steps > max(LONGEST_BRIDGE, period))
    often = rests >= max(FEW_RESTS, steps.sum() / RESTS_WITHIN)
    return bool(often and np.median(steps) < FASTER_THAN_FRAMES * period)


def _steps(pieces: list[Times]) -> Doubles:
    """Return the gaps between consecutive distinct times, within each piece."""
    return np.concatenate([np.diff(np.unique(piece)) for piece in pieces]).astype(np.float64)


def _rounded(exact: Doubles) -> Times:
    return np.asarray(np.rint(exact.clip(-FARTHEST, FARTHEST)), np.int64)


def button_times(times: Times, values: Doubles, dropped: Flags) -> Times:
    """Nudge a button's rows that lie on a dropped frame, so each counts for one step only.

    Where a frame is missing, the edge of its step is known only to within rounding, and a button
    counts for each step that it touches. So a press there is moved a little later and a release a
    little earlier. `times` rise, and `dropped` flags the rows that lie on such a frame.
    """
    apart = np.diff(times) > 2 * ROUNDING
    free = dropped & np.append(True, apart) & np.append(apart, True)
    return np.asarray(times + free * np.where(values == 1, ROUNDING, -ROUNDING))


def _frame_grid(frames: Times, period: float) -> Times:
    """Return the frames' times together with the times at which dropped frames were due.

    Of a long gap, only the first missing frame is added.
    """
    steps = np.diff(frames)
    brief = steps <= period + LONGEST_BRIDGE
    places = np.append(0, np.where(brief, np.rint(steps / period).clip(1), 1).cumsum())
    due = np.interp(np.arange(places[-1] + 1), places, frames)
    return np.asarray(np.rint(np.union1d(due, frames[:-1][~brief] + period)), np.int64)


def _snap_distance(times: Times, steps: Doubles, period: float) -> float:
    """Return how many nanoseconds rounding can have moved a row from the frame that it means."""
    step = float(np.median(steps)) if len(steps) else np.inf
    two_decimals = step > FASTER_THAN_FRAMES * period and not ((times - times[0]) % HUNDREDTH).any()
    return min(ROUNDING + two_decimals * HUNDREDTH / 2, 0.49 * step, 0.49 * period)


def snapped(times: Times, grid: Times, snap_distance: float) -> Times:
    """Move each time to the nearest time of `grid`, if that is at most `snap_distance` away."""
    closest = nearest(times, grid)
    return np.where(np.abs(closest - times) <= snap_distance, closest, times)
