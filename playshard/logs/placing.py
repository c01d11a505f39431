"""Choose which of a log's clocks to believe, by checking each against the video.

A table's clock columns and the video's frame times go in. A `Placing` comes out, or an error that
says which option settles the doubt. A given offset, even of 0, says that the user has checked the
clock, and turns the checks off.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from playshard.arrays import Doubles, Flags, Times
from playshard.errors import PlayshardError
from playshard.logs.options import TIME_UNITS
from playshard.logs.pace import FEW_STEPS, MISSING_LAST_ROWS, Pace
from playshard.logs.stamps import ROW
from playshard.logs.table import Table, TimeColumn
from playshard.schemas.time import ROUNDING, SECOND

# Milliseconds that are read as seconds make a log this many times as long as its video or more,
# with a second or more between rows.
OUTLASTS = 3
# The log of a whole session outlasts an excerpt too, with many rows a second, but hardly this many
# times.
OUTLASTS_FAR = 500
# Unix time in seconds, from 1973 to 2286. In each finer unit it is 1,000 times as much.
UNIX_TIME = (1e8, 1e10)
# A row's time may be this many frames before or after the frame that it names: it can be rounded,
# or lie anywhere in that frame's step.
BEFORE_FRAME, AFTER_FRAME = 0.55, 0.98
# A clock is coarse if more rows than this have the time of the row before.
FEW_TIES = 2
# Those rows must also be more than this share of all.
TIED_SHARE = 0.02
# A steady log may have a row for each frame though their numbers differ by this share.
SPARE_ROWS = 0.05


@dataclass(frozen=True)
class Outline:
    """The clock columns of a log's first and last piece, by which it is placed on the video."""

    rows: int  # of the whole log
    stamps: Mapping[str, Sequence[Doubles]]  # each clock column's, piece by piece
    changed: Flags  # the row differs from the one before
    restless: bool  # it has movements, and next to no row in which nothing happens

    def all(self, column: str) -> Doubles:
        """Return a clock column's stamps in the first and the last piece, joined."""
        return np.concatenate(self.stamps[column])

    def steps(self, column: str) -> Doubles:
        """Return the gaps between a clock column's distinct stamps, in the column's own unit."""
        return np.concatenate([np.diff(np.unique(piece)) for piece in self.stamps[column]])


@dataclass(frozen=True)
class Placing:
    """The chosen clock column, with the function that converts its stamps to the video's time."""

    column: str
    exact: Callable[[Doubles], Doubles]  # from its stamps to the video's nanoseconds
    counts_frames: bool = False
    note: str = ""


@dataclass(frozen=True)
class Placer:
    """The rules that choose a log's clock.

    `frames` and `period` are the video's, in nanoseconds.
    """

    table: Table
    outline: Outline
    frames: Times
    period: float
    has_lost_frames: bool

    def place(self) -> Placing:
        """Return how the log's rows are timed, or raise if that is in doubt."""
        time, frame, options = self.table.time, self.table.frame, self.table.options
        if options.time_unit and not time:
            cause = "it is not read by a time column, so --time-unit cannot be honoured"
            raise self._refusal(cause, "Leave it out, or name the column with --clock.")
        if options.rate and frame:
            self._check_first_frame(frame, SECOND / options.rate)
            return self._at_rate(frame, options.rate)
        if options.rate and time:
            return self._spread_evenly(time, options.rate)
        if time and frame:
            return self._by_time_or_frame(time, frame)
        if time:
            placing = self._by_time(time)
            self._check_not_coarse(time)
            self._check_rows_are_not_frames(placing)
            return placing
        if self._counts_lost_frames(frame or ROW):
            return self._by_beat(frame or ROW)
        if frame:
            self._check_frames(frame)
            return self._by_frame(frame)
        return self._by_row()

    def describe_span(self, column: str) -> str:
        """Return words for an error that compare a clock column's range with the video's."""
        stamps = self.outline.all(column)
        video = f"the video has {len(self.frames):,} frames in {self._video_length / SECOND:.3f} s"
        if column == ROW:
            return f"it has {self.outline.rows:,} rows and {video}"
        return f"{column} runs from {stamps.min():.15g} to {stamps.max():.15g} and {video}"

    @cached_property
    def _video_length(self) -> float:
        """The video's length in nanoseconds, to the end of its last frame."""
        return float(self.frames[-1] + self.period)

    @property
    def _offset_given(self) -> bool:
        return self.table.options.offset is not None

    @property
    def _offset(self) -> float:
        return (self.table.options.offset or 0) * SECOND

    def _refusal(self, cause: str, remedy: str) -> PlayshardError:
        return PlayshardError(self.table.path, cause, remedy)

    def _by_row(self) -> Placing:
        """Place a log that has no clock column, by --rate or with one row for each frame."""
        options, surplus = self.table.options, self.outline.rows - len(self.frames)
        if options.clock == ROW and -MISSING_LAST_ROWS <= surplus <= 1:
            return self._by_frame(ROW)
        if options.rate:
            return self._at_rate(ROW, options.rate)
        if not surplus or (options.clock == ROW and self._offset_given):
            return self._by_frame(ROW)
        if options.clock == ROW:
            remedy = "Give its rows a second with --rate, or --offset 0 if they are the frames'."
            raise self._refusal(self.describe_span(ROW), remedy)
        remedy = (
            "Give its rows a second with --rate, or --clock row --offset 0 if it has one row a "
            "frame from the first on. Name a time column with --clock COLUMN or --rename."
        )
        raise self._refusal(
            f"{self.describe_span(ROW)}, and no column says when a row holds", remedy
        )

    def _at_rate(self, column: str, rate: float, start: float = 0) -> Placing:
        """Place a column that counts `rate` times a second, with its 0 at `start` nanoseconds."""
        first = start + self._offset
        return Placing(column, lambda stamps: stamps * (SECOND / rate) + first)

    def _by_frame(self, column: str) -> Placing:
        """Place a column of frame numbers on those frames.

        Beyond the video, the beat is continued.
        """
        frames, period, shift = self.frames, self.period, np.rint(self._offset / self.period)

        def exact(stamps: Doubles) -> Doubles:
            inside = (stamps + shift).clip(0, len(frames) - 1)
            return np.asarray(frames[inside.astype(np.intp)] + (stamps + shift - inside) * period)

        return Placing(column, exact, counts_frames=True)

    @cached_property
    def _beats(self) -> Doubles:
        """Each frame's number if the lost ones are counted, as an AVI counts its empty frames."""
        return np.append(0, np.rint(np.diff(self.frames) / self.period).clip(1).cumsum())

    def _counts_lost_frames(self, column: str) -> bool:
        """Return whether a column counts exactly the video's frames and those that it has lost.

        A single lost frame proves nothing, since a log may have a row too many. Nor do frames that
        only came late, which leave gaps but do not lengthen the video.
        """
        last, stamps = self._beats[-1], self.outline.all(column)
        if self._offset_given or self.table.options.rate or last <= len(self.frames):
            return False
        by_length = round(np.ptp(self.frames) / self.period)
        return bool(stamps.min() == 0 and stamps.max() == last == by_length)

    def _by_beat(self, column: str) -> Placing:
        """Place a column that counts the lost frames too."""
        beats, frames, period = self._beats, self.frames, self.period

        def exact(stamps: Doubles) -> Doubles:
            beyond = (stamps - beats[-1]).clip(0) * period
            return np.asarray(np.interp(stamps, beats, frames) + beyond)

        return Placing(column, exact, counts_frames=True)

    def _check_first_frame(self, column: str, step: float) -> None:
        """Raise if frame numbers start at 1, which leaves open whether they count from 0 or 1."""
        if not self._offset_given and self.outline.all(column).min() == 1:
            remedy = f"Give --offset {-step / SECOND:.4f} if it counts from 1, else --offset 0."
            raise self._refusal(self.describe_span(column), remedy)

    def _check_frames(self, column: str) -> None:
        """Raise if frame numbers end before or after the video, as those of another rate would."""
        self._check_first_frame(column, self.period)
        stamps, count = self.outline.all(column), len(self.frames)
        if self._offset_given or stamps.min() >= count:
            return
        if stamps.max() >= count and self.has_lost_frames:
            span = self.describe_span(column)
            cause = f"{span}, and the video has lost frames that the log may count"
            remedy = (
                f"Give --rate {SECOND / self.period:g} if it does, or --offset 0 if it counts the "
                "stored frames only."
            )
            raise self._refusal(cause, remedy)
        pace = Pace.of(self.outline.steps(column) * self.period, self.period, False)
        reach = stamps.max() + round(pace.step / self.period)
        # One row more is usual: a logger may write one after the last frame.
        too_long = stamps.max() > count or (stamps.max() == count and stamps.min() > 0)
        too_short = reach < count - MISSING_LAST_ROWS
        if too_long or (too_short and pace.steady and not self.table.options.changes):
            rate = reach * SECOND / self._video_length
            remedy = (
                f"Give --rate if it counts at another rate ({rate:.4g} "
                "would fit), or --offset 0 if these are the video's own frames, counted from 0."
            )
            remedy += _pause_advice((reach - count) * self.period)
            raise self._refusal(self.describe_span(column), remedy)

    def _by_time(self, time: TimeColumn) -> Placing:
        """Place a time column, after working out its unit and where its zero is."""
        stamps, tick = self.outline.all(time.name), self._tick(time)
        zero, note = 0.0, ""
        if not time.from_first_frame and self._begins_elsewhere(time, tick):
            zero = stamps.min()
            note = (
                "" if self._offset_given else "it lasts as long as the video, and is laid on that"
            )
        shift = self._offset / tick - zero
        return Placing(time.name, lambda own: (own + shift) * tick, note=note)

    def _tick(self, time: TimeColumn) -> float:
        """Return the nanoseconds in one unit of a time column, guessing an unstated unit."""
        if unit := self.table.options.time_unit or time.unit:
            return TIME_UNITS[unit]
        stamps, steps = self.outline.all(time.name), self.outline.steps(time.name)
        if not time.from_first_frame:
            fitting = [tick for tick in TIME_UNITS.values() if self._lasts_as_video(time, tick)]
            if tick := fitting[0] if len(fitting) == 1 else unix_tick(stamps.min()):
                return tick
        outlasts = np.ptp(stamps) * SECOND / self._video_length
        if outlasts > OUTLASTS_FAR or (outlasts > OUTLASTS and np.median(steps) >= 1):
            cause = f"{self.describe_span(time.name)}, so these may not be seconds"
            remedy = f"Say which unit it is with --time-unit {'|'.join(TIME_UNITS)}."
            raise self._refusal(cause, remedy)
        return SECOND

    def _lasts_as_video(self, time: TimeColumn, tick: float) -> bool:
        """Return whether the log is as long as the video, if its unit is `tick` nanoseconds."""
        steps = self.outline.steps(time.name) * tick
        pace = Pace.of(steps, self.period, self.table.options.changes)
        step = pace.step if pace.steady else self.period
        short = self._video_length - np.ptp(self.outline.all(time.name)) * tick
        return bool(-self.period / 2 <= short <= max(step, self.period) + self.period + ROUNDING)

    def _begins_elsewhere(self, time: TimeColumn, tick: float) -> bool:
        """Return whether a timestamp counts from elsewhere, so its first row is the video's zero.

        Without an offset, only a log as long as the video proves that. An unclear case raises.
        """
        first = self.outline.all(time.name).min() * tick
        outside = first >= self._video_length
        if self._offset_given:
            # An offset that brings the clock itself near the video is added to it as it is.
            return bool(outside and abs(first + self._offset) > first / 2)
        fits = self._lasts_as_video(time, tick)
        if outside != fits and first >= self.period:
            cause = f"{self.describe_span(time.name)}, so it is not known when the video began"
            remedy = (
                "Give --offset, the second of the video at which the first row holds: 0 if they "
                "began together."
                if outside
                else f"Give --offset {-first / SECOND:.6f} if they began together, else --offset 0."
            )
            overhang = np.ptp(self.outline.all(time.name)) * tick - self.frames[-1]
            raise self._refusal(cause, remedy + _pause_advice(overhang))
        return bool(outside)

    def _is_coarse(self, time: TimeColumn) -> bool:
        """Return whether a time column ticks so slowly that differing rows share a time."""
        stamps, steps = self.outline.all(time.name), self.outline.steps(time.name)
        ties = np.count_nonzero((np.diff(stamps) == 0) & self.outline.changed[1:])
        if self.table.options.changes or ties <= max(FEW_TIES, TIED_SHARE * len(stamps)):
            return False
        return bool(steps.min(initial=np.inf) * self._tick(time) > self.period + ROUNDING)

    def _check_not_coarse(self, time: TimeColumn) -> None:
        if self._is_coarse(time):
            cause = f"rows that differ share one {time.name}, which is coarser than the frames"
            remedy = (
                "Give --rate if the rows are evenly spaced, --clock row if there is one a frame, "
                "or --changes if rows of one time happened at once."
            )
            raise self._refusal(cause, remedy)

    def _spread_evenly(self, time: TimeColumn, rate: float) -> Placing:
        """Place the rows at `rate` a second from the first row's time.

        Raises if the rows' own coarse times contradict that rate.
        """
        tick, stamps = self._tick(time), self.outline.all(time.name)
        start = (
            0.0
            if not time.from_first_frame and stamps[0] * tick >= self._video_length
            else stamps[0]
        )
        apart = (stamps - stamps[0]) * tick - self.outline.all(ROW) * SECOND / rate
        steps = self.outline.steps(time.name)
        if len(steps) and np.ptp(apart) > steps.min() * tick + ROUNDING:
            cause = f"its {time.name} is not that of {rate:g} rows a second without a gap"
            remedy = "Correct --rate or leave it out. With --clock row, the column is not read."
            raise self._refusal(cause, remedy)
        return self._at_rate(ROW, rate, start * tick)

    def _agree(self, times: Doubles, named: Doubles) -> bool:
        """Return whether each row's time is within a frame of that of the frame it names."""
        late = (times - named) / self.period
        return bool(late.min() >= -BEFORE_FRAME and late.max() <= AFTER_FRAME)

    def _check_rows_are_not_frames(self, placing: Placing) -> None:
        """Raise if the log has as many rows as the video has frames, but at other times.

        The video may then have been written at a wrong rate.
        """
        surplus = abs(self.outline.rows - len(self.frames))
        steps = np.diff(np.unique(placing.exact(self.outline.all(placing.column))))
        spare = SPARE_ROWS * len(self.frames) * Pace.of(steps, self.period, False).steady
        if self._offset_given or self.table.options.changes or surplus > max(spare, 1):
            return
        times = np.sort(placing.exact(self.outline.all(placing.column)))
        if len(times) <= FEW_STEPS or times[0] > self.frames[-1] or times[-1] < 0:
            return
        named = self._by_frame(ROW).exact(self.outline.all(ROW))
        drift = abs(np.ptp(times) - np.ptp(named)) / self.period
        shifted = not surplus and abs(np.median(times - named)) > AFTER_FRAME * self.period
        if shifted or drift > surplus + BEFORE_FRAME:
            cause = f"it has a row for each frame, but {self.describe_span(placing.column)}"
            remedy = "Give --clock row if each row is its frame's, or --offset 0 to go by the time."
            raise self._refusal(cause, remedy)

    def _by_time_or_frame(self, time: TimeColumn, frame: str) -> Placing:
        """Choose between a log's time column and its frame column, or raise if they disagree."""
        numbers, count = self.outline.all(frame), len(self.frames)
        by_frame = self._by_frame(frame)
        reaches_end = 0 <= count - 1 - numbers.max() <= MISSING_LAST_ROWS
        is_whole_video = numbers.min() == 0 and reaches_end and not self._offset_given
        try:
            by_time, coarse = self._by_time(time), self._is_coarse(time)
        except PlayshardError:
            if is_whole_video:
                return by_frame
            raise
        if coarse:
            self._check_frames(frame)
            return by_frame
        if self._offset_given:
            return by_time
        times = by_time.exact(self.outline.all(time.name))
        if self._agree(times, by_frame.exact(numbers)):
            steps = np.diff(np.sort(numbers))
            one_each = len(steps) and steps.min() == 1 and np.median(steps) == 1
            if one_each:
                self._check_first_frame(frame, self.period)
            return by_frame if one_each else by_time
        if self._agree(times, numbers * self.period):
            return by_time  # The numbers count frames that the video has lost, too.
        with_video = abs(times.min()) < self.period / 2
        if is_whole_video and (with_video or times.min() >= self._video_length):
            note = f"its {time.name} is not the video's, so each row goes to the frame it names"
            return Placing(frame, by_frame.exact, True, note)
        from_one = numbers.min() == 1 and self._agree(times, (numbers - 1) * self.period)
        fits = with_video and self._lasts_as_video(time, self._tick(time))
        if from_one or fits or numbers.min() >= count:
            return by_time
        cause = (
            f"its two clocks disagree: {frame} runs from {numbers.min():.0f} to "
            f"{numbers.max():.0f}, {self.describe_span(time.name)}"
        )
        raise self._refusal(cause, f"Choose with --clock {time.name} or --clock {frame}.")


def _pause_advice(overhang: float) -> str:
    """Return a further remedy for a log that is so many nanoseconds longer than its video."""
    advice = f" If the video was paused, give --paused SECOND:{overhang / SECOND:.3f}."
    return advice if overhang > SECOND else ""


def unix_tick(stamp: float) -> int | None:
    """Return the nanoseconds in the unit that makes `stamp` a plausible Unix time, or None."""
    ticks = TIME_UNITS.values()
    return next((t for t in ticks if UNIX_TIME[0] <= stamp * t / SECOND < UNIX_TIME[1]), None)
