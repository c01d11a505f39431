"""When each row of a user's log holds, on the clock of its video."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from playshard.arrays import Doubles, Flags, Times
from playshard.errors import PlayshardError
from playshard.logs.numbers import Numbers
from playshard.logs.options import TIME_UNITS, LogOptions
from playshard.logs.sheet import Sheet
from playshard.schemas.time import (
    LONGEST_BRIDGE,
    MILLISECOND,
    ROUNDING,
    SECOND,
    Nanos,
    measure_fps,
    nearest,
)

# The names under which a log gives its time, best first, with the unit that each name states.
TIME_COLUMNS = {"time": None, "time_seconds": "s"} | {f"time_{unit}": unit for unit in TIME_UNITS}
CLOCK_COLUMNS = (*TIME_COLUMNS, "frame")

HUNDREDTH: Nanos = 10 * MILLISECOND

# Milliseconds read as seconds outlast the video, with a second or more between rows. A log of a
# whole session outlasts an excerpt too, but has many rows a second, and hardly by this much.
OUTLASTS, OUTLASTS_FAR = 3, 500

# A log with fewer rows lists changes, and its last row holds to the end.
FEW_ROWS = 8
# Rows that are mostly this close come from a program that kept writing as long as it ran.
DENSE_STEP: Nanos = SECOND // 4
STEADY_SHARE = 0.9
# The last row of a sparse log is good for this long, or for its longest wait if that is longer.
SPARSE_HOLD: Nanos = 60 * SECOND

# Times are kept within this (73 years) of the video, so that their sums cannot overflow.
FARTHEST: Nanos = 2**61
LARGEST_STAMP = 1e30


@dataclass(frozen=True)
class Clock:
    """From a log's stamps to the video's time."""

    exact: Callable[[Doubles], Doubles]
    beat: Times  # the frames, and the times at which lost ones were due
    dropped: Times  # the latter alone
    reach: float
    start: Nanos
    end: Nanos | None  # when the log stops being known, if that is before the video's last frame

    @classmethod
    def of(
        cls, path: Path, column: str, outline: Sequence[Doubles], frames: Times, options: LogOptions
    ) -> "Clock":
        """`outline` has the stamps of the log's first and last piece, or of its only one."""
        stamps, period = np.concatenate(outline), SECOND / measure_fps(frames)
        if column == "frame":
            exact = _by_frame(path, stamps, frames, period, options)
        else:
            exact = _by_time(path, column, stamps, frames, period, options)
        times = _whole(exact(stamps))
        steps: Times = np.concatenate(
            [np.diff(np.unique(_whole(exact(piece)))) for piece in outline]
        )
        reach, beat = _reach(times, steps, period), _beat(frames, period)
        end = _snapped(times.max(keepdims=True) + _last_hold(steps, period), beat, 2 * reach)[0]
        times = _snapped(times, beat, reach)
        if times.max() < frames[0] or times.min() > frames[-1]:
            raise _misses(path, column, stamps, frames, options)
        known_until = int(end) if end <= frames[-1] else None
        return cls(exact, beat, np.setdiff1d(beat, frames), reach, int(times.min()), known_until)

    def times(self, stamps: Doubles) -> Times:
        return _snapped(_whole(self.exact(stamps)), self.beat, self.reach)


def clock_column(sheet: Sheet) -> str:
    column = next((name for name in CLOCK_COLUMNS if name in sheet.columns), None)
    if column is None:
        if not sheet.columns:
            raise PlayshardError(sheet.path, "it has no header", "Give the whole log.")
        cause = f"it has no time or frame column (it has: {', '.join(sheet.columns)[:200]})"
        raise PlayshardError(sheet.path, cause, "Name the column with --rename COLUMN=time.")
    return column


def stamps_of(numbers: Numbers, column: str) -> Doubles:
    sheet, remedy = (
        numbers.sheet,
        "Give each row its frame number, or its time as a number of seconds.",
    )
    stamps = numbers.strict(column, remedy)
    if not len(stamps):
        raise PlayshardError(sheet.path, "it has a header and no rows", "Give the whole log.")
    if np.isnan(stamps).any():
        raise sheet.fault(int(np.isnan(stamps).argmax()), f"{column} is empty", remedy)
    if column == "frame" and (broken := stamps != np.rint(stamps)).any():
        row = int(broken.argmax())
        raise sheet.fault(row, f"frame is {stamps[row]:g}", "Give whole frame numbers.")
    return stamps.clip(-LARGEST_STAMP, LARGEST_STAMP)


def _whole(exact: Doubles) -> Times:
    return np.asarray(np.rint(exact.clip(-FARTHEST, FARTHEST)), np.int64)


def button_times(times: Times, values: Doubles, dropped: Flags) -> Times:
    """A button's rows, given in order of time, kept within the steps that they mean.

    Where a frame is missing, the edge of its step is known only to within rounding, and a button
    counts for each step that it touches. So a press there comes a little late and a release early.
    """
    apart = np.diff(times) > 2 * ROUNDING
    free = dropped & np.append(True, apart) & np.append(apart, True)
    return np.asarray(times + free * np.where(values == 1, ROUNDING, -ROUNDING))


def _by_time(
    path: Path,
    column: str,
    stamps: Doubles,
    frames: Times,
    period: float,
    options: LogOptions,
) -> Callable[[Doubles], Doubles]:
    unit = options.time_unit or TIME_COLUMNS[column]
    lasts, span = (frames[-1] + period) / SECOND, np.ptp(stamps)
    if not unit and span > OUTLASTS * lasts:
        sparse = np.median(np.diff(np.unique(stamps))) >= 1
        if sparse or span > OUTLASTS_FAR * lasts:
            cause = f"{_seen(column, stamps, frames)}, so these may not be seconds"
            remedy = f"Say which unit it is with --time-unit {'|'.join(TIME_UNITS)}."
            raise PlayshardError(path, cause, remedy)
    tick = TIME_UNITS[unit or "s"]
    return lambda own: (own + (options.offset or 0) * SECOND / tick) * tick


def _by_frame(
    path: Path, stamps: Doubles, frames: Times, period: float, options: LogOptions
) -> Callable[[Doubles], Doubles]:
    count = len(frames)
    if options.offset is None and stamps.max() >= count > stamps.min():
        seen = f"frame runs from {stamps.min():.0f} to {stamps.max():.0f} for {count} frames"
        if stamps.min() == 1:
            remedy = f"Give --offset {-period / SECOND:.4f} if it counts from 1, else --offset 0."
            raise PlayshardError(path, seen, remedy)
        if len(_beat(frames, period)) > count:
            cause = f"{seen}, and the video has lost frames that the log may count"
            remedy = "Add a time column, or give --offset 0 if it counts the stored frames only."
            raise PlayshardError(path, cause, remedy)

    def exact(own: Doubles) -> Doubles:
        index = own + np.rint((options.offset or 0) * SECOND / period)
        inside = index.clip(0, count - 1)
        return np.asarray(frames[inside.astype(np.intp)] + (index - inside) * period)

    return exact


def _seen(column: str, stamps: Doubles, frames: Times) -> str:
    video = f"the video has {len(frames):,} frames in {frames[-1] / SECOND:.3f} s"
    return f"{column} runs from {stamps.min():.15g} to {stamps.max():.15g} and {video}"


def _misses(
    path: Path, column: str, stamps: Doubles, frames: Times, options: LogOptions
) -> PlayshardError:
    unit = options.time_unit or TIME_COLUMNS.get(column) or "s"
    tick = SECOND / measure_fps(frames) if column == "frame" else TIME_UNITS[unit]
    remedy = (
        "Give --offset, the seconds to add to the log's times: "
        f"{0 - stamps.min() * tick / SECOND:.6f} if its first row belongs to the first frame."
    )
    cause = f"{_seen(column, stamps, frames)}, so no row falls within the video"
    return PlayshardError(path, cause, remedy)


def _beat(frames: Times, period: float) -> Times:
    """The frames' times, and those at which dropped frames were due: of a long gap, the first."""
    steps = np.diff(frames)
    brief = steps <= period + LONGEST_BRIDGE
    places = np.append(0, np.where(brief, np.rint(steps / period).clip(1), 1).cumsum())
    due = np.interp(np.arange(places[-1] + 1), places, frames)
    return np.asarray(np.rint(np.union1d(due, frames[:-1][~brief] + period)), np.int64)


def _reach(times: Times, steps: Times, period: float) -> float:
    """How far rounding can have moved a row from the frame that it means."""
    step = float(np.median(steps)) if len(steps) else np.inf
    two_decimals = step > 0.8 * period and not ((times - times[0]) % HUNDREDTH).any()
    return min(ROUNDING + two_decimals * HUNDREDTH / 2, 0.49 * step, 0.49 * period)


def _snapped(times: Times, beat: Times, reach: float) -> Times:
    closest = nearest(times, beat)
    return np.where(np.abs(closest - times) <= reach, closest, times)


def _last_hold(steps: Times, period: float) -> Nanos:
    """How long the last row holds. A log that stopped early says nothing about the rest."""
    longest = int(steps.max(initial=0))
    if len(steps) + 1 < FEW_ROWS:
        return FARTHEST
    if (step := float(np.median(steps))) > DENSE_STEP:
        return max(longest, SPARSE_HOLD)
    steady = (np.abs(steps - step) <= step / 2).mean() >= STEADY_SHARE
    return round(max(step if steady else longest, period))
