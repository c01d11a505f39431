"""Action logs that users bring: a time or frame column, and one column per channel."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from playshard.arrays import Doubles, Flags, Times
from playshard.errors import PlayshardError, UsageError
from playshard.logs.clock import CLOCK_COLUMNS, Clock, button_times, clock_column, stamps_of
from playshard.logs.numbers import Numbers
from playshard.logs.options import LogOptions
from playshard.logs.sheet import Sheet, column_name, read_pieces
from playshard.logs.spool import Spool
from playshard.progress import progress
from playshard.schemas.channels import GAMEPAD, MOUSE, Channel, Kind
from playshard.schemas.recording import Timing, recording_id
from playshard.schemas.tables import Frames, Log, Series
from playshard.schemas.time import SECOND, Nanos

# These names settle the kind, so that a race driven flat out has the same channels as any other.
KIND_BY_NAME = {
    **{channel.name: channel.kind for channel in GAMEPAD + MOUSE if channel.kind != Kind.BUTTON},
    **dict.fromkeys(("throttle", "gas", "brake", "clutch"), Kind.TRIGGER),
    **dict.fromkeys(("steer", "steering"), Kind.AXIS),
}

# Rounding takes a value this far out of its range: -128 of 127 is the coarsest usual case.
RANGE_SLACK = 0.008

# A logger with several threads may write this many rows late.
LATE_ROWS = 1000

# State values enter datasets. Numbers this large are wall-clock times or account ids, not state.
IDENTIFYING_SIZE = 1e9
IDENTIFYING_NAME = re.compile(r"(user|player|account|steam|device|hardware|host)_?(id|name)?")


@dataclass(frozen=True)
class ActionLog:
    channels: tuple[Channel, ...]
    state: tuple[str, ...]
    log: Log  # on the clock of the video's frames
    timing: Timing = Timing.INPUT
    notes: tuple[str, ...] = ()  # for the user: what is unknown or was left out
    # Gives the further pieces of a log that is too long to hold. `log` is then its beginning.
    rest: Callable[[], Iterable[Log]] = tuple

    def pieces(self) -> Iterator[Log]:
        return chain([self.log], self.rest())

    def recording_id(self, video_checksum: str, frames: Frames) -> str:
        """It follows from the video and the labels, however they were written down."""
        labels = hashlib.sha256(frames.time.tobytes())
        for piece in self.pieces():
            for name, series in sorted(piece.items()):
                labels.update(
                    name.encode() + series.time.tobytes() + (series.value + 0.0).tobytes()
                )
        kinds = sorted(f"{channel.name}:{channel.kind}" for channel in self.channels)
        return recording_id("import", video_checksum, labels.hexdigest(), kinds, self.timing.value)


def read_action_log(path: Path, frame_times: Times, options: LogOptions | None = None) -> ActionLog:
    """Read a CSV, Parquet or JSON Lines log of the video whose frames are at `frame_times`."""
    options, frames = options or LogOptions(), np.asarray(frame_times, np.int64)
    sheets = _renamed_pieces(path, options.rename)
    first = next(sheets)
    columns = _Columns(first, options)
    with progress(f"Reading {path.name}", None, "rows") as advance:
        for sheet in chain([first], sheets):
            columns.add(sheet)
            advance(len(sheet.lines))
    clock = Clock.of(path, columns.clock, columns.outline, frames, options)
    channels, state, notes = columns.channels(), columns.state(), columns.notes()
    if clock.start > frames[0]:
        notes.append(
            f"it starts at {clock.start / SECOND:.3f} s, so the actions before that are unknown"
        )
    if clock.end is not None:
        notes.append(
            f"it ends at {clock.end / SECOND:.3f} s, so the actions after that are unknown"
        )
    kinds = {channel.name: channel.kind for channel in channels}

    def pieces() -> Iterator[Log]:
        for number, (stamps, *values) in enumerate(columns.rows, 1):
            times, log = clock.times(stamps), {}
            order, end = (
                np.argsort(times, kind="stable"),
                clock.end if number == len(columns.rows) else None,
            )
            for name, column in zip(columns.names, values, strict=True):
                if kinds.get(name) is Kind.DELTA:
                    column = column * (times >= frames[0])
                if name in kinds or name in state:
                    log[name] = _series(times[order], column[order], kinds.get(name), clock, end)
            yield log

    said = tuple(f"{path}: {note}." for note in notes)
    return ActionLog(
        channels, state, next(pieces()), options.timing, said, lambda: islice(pieces(), 1, None)
    )


class _Columns:
    """The numbers of a log's pieces, and what holds for all of them together."""

    def __init__(self, first: Sheet, options: LogOptions) -> None:
        self.clock, self.rows, self.outline = clock_column(first), Spool(), list[Doubles]()
        self._path, self._options = first.path, options
        self._asked, self._others, self._notes = _sort_columns(first, options)
        self.names = [*self._asked, *self._others]
        self._kinds: dict[str, Kind] = {}
        self._empty, self._largest = Counter[str](), dict[str, float]()
        self._sorted = True

    def add(self, sheet: Sheet) -> None:
        numbers = Numbers(sheet)
        stamps, values = stamps_of(numbers, self.clock), {}
        for name, given in self._asked.items():
            kind, values[name] = _channel_values(numbers, name, given, self._options)
            self._empty[name] += int(np.isnan(values[name]).sum())
            if not np.isnan(values[name]).all():
                self._kinds[name] = max(kind, self._kinds.get(name, kind), key=list(Kind).index)
        _check_order(sheet, stamps, values, self.outline[-1].max() if self.outline else -np.inf)
        self._sorted &= bool((np.diff(stamps) >= 0).all())
        for name in self._others:
            values[name] = numbers.column(name).values
            if len(known := np.abs(values[name][~np.isnan(values[name])])):
                self._largest[name] = max(known.max(), self._largest.get(name, 0))
        self.outline[1:] = [stamps] if self.outline else []
        self.outline = self.outline or [stamps]
        self.rows.add(np.stack([stamps, *values.values()]))

    def channels(self) -> tuple[Channel, ...]:
        if empty := [name for name in self._asked if name not in self._kinds]:
            raise PlayshardError(
                self._path, f"the column {empty[0]} is empty", "Leave it out of --channels."
            )
        return tuple(Channel(name=name, kind=self._kinds[name]) for name in self._asked)

    def state(self) -> tuple[str, ...]:
        small = (
            name for name in self._others if self._largest.get(name, np.inf) < IDENTIFYING_SIZE
        )
        return tuple(name for name in small if not IDENTIFYING_NAME.fullmatch(name))

    def notes(self) -> list[str]:
        notes = list(self._notes)
        if unfit := [name for name in self._others if name not in self.state()]:
            notes.append(f"left out as text, ids or wall-clock times: {', '.join(unfit)}")
        if counts := [f"{count:,} of {name}" for name, count in self._empty.items() if count]:
            notes.append(f"empty cells are unknown values ({', '.join(counts)})")
        if not self._sorted:
            notes.append("its rows were not in order of time, and have been sorted")
        return notes


def _series(
    times: Times, values: Doubles, kind: Kind | None, clock: Clock, end: Nanos | None
) -> Series:
    if kind is Kind.BUTTON:
        times = button_times(times, values, np.isin(times, clock.dropped))
    if end is None:
        return Series.of(times, values)
    return Series.of(np.append(times, end), np.append(values, np.nan))


def _renamed_pieces(path: Path, rename: Mapping[str, str]) -> Iterator[Sheet]:
    clocks = [*CLOCK_COLUMNS, *(old for old, new in rename.items() if new in CLOCK_COLUMNS)]
    for number, sheet in enumerate(read_pieces(path, clocks)):
        columns = {rename.get(name, name): cells for name, cells in sheet.columns.items()}
        if len(columns) < len(sheet.columns):
            cause = "--rename gives two columns one name"
            raise PlayshardError(path, cause, "Rename the other column too.")
        first_row = "".join(str(cell) for cells in columns.values() for cell in cells[:1])
        # Telemetry tools put the units under the header.
        units = 0 if number or re.search(r"\d", first_row) else 1
        yield Sheet(
            path, {name: cells[units:] for name, cells in columns.items()}, sheet.lines[units:]
        )


def _sort_columns(
    sheet: Sheet, options: LogOptions
) -> tuple[dict[str, Kind | None], list[str], list[str]]:
    """The channels with their given kinds, the state values, and notes."""
    names = [name for name in sheet.columns if name not in CLOCK_COLUMNS]
    keys = {f"key_{key}" for key in options.keys} | set(options.kinds())
    typed = [name for name in names if name.startswith("key_") and name not in keys]
    kept = [name for name in names if name not in typed]
    state = list(dict.fromkeys(map(column_name, options.state)))
    asked = options.kinds() or dict.fromkeys(name for name in kept if name not in state)
    has = f"Its columns are: {', '.join(names)[:400] or 'none'}."
    if missing := [name for name in (*asked, *state) if name not in names]:
        cause = f"it has no column {missing[0]}"
        raise PlayshardError(sheet.path, cause, f"{has} Correct the option, or use --rename.")
    if both := [name for name in state if name in asked]:
        raise UsageError(f"--state {both[0]}", "it is a channel too", "Name it once.")
    if unused := [name for name in options.scale if name not in asked]:
        raise PlayshardError(sheet.path, f"--scale names {unused[0]}, which is no channel", has)
    if not asked:
        raise PlayshardError(sheet.path, "it has no channel", f"{has} Name them with --channels.")
    notes = [f"{len(typed)} keys were not asked for with --keys and are left out"] if typed else []
    if others := [name for name in kept if name not in asked and name not in state]:
        notes.append(f"not stored, since --state does not name them: {', '.join(others)[:400]}")
    return asked, state, notes


def _channel_values(
    numbers: Numbers, name: str, given: Kind | None, options: LogOptions
) -> tuple[Kind, Doubles]:
    others = "" if options.channels else " If it is no action, list the actions with --channels."
    logged = numbers.strict(name, f"Correct the cell, or empty it.{others}")
    kind, values = given or KIND_BY_NAME.get(name), logged
    if name in options.scale:
        first, last = options.scale[name]
        kind = kind or (Kind.AXIS if min(first, last) < 0 else Kind.TRIGGER)
        low, high = (-1.0, 1.0) if kind is Kind.DELTA else kind.limits
        values = low + (logged - first) / (last - first) * (high - low)
    if not kind:
        fitting = (k for k in (Kind.BUTTON, Kind.TRIGGER) if not _outside(values, k).any())
        kind = next(fitting, Kind.AXIS)
    if (outside := _outside(values, kind)).any():
        row, ends = int(outside.argmax()), f"{np.nanmin(logged):g}:{np.nanmax(logged):g}"
        allowed = "0 or 1" if kind is Kind.BUTTON else "within {:g} to {:g}".format(*kind.limits)
        remedy = (
            f"Correct the cell, give the control's full range with --scale {name}=LOW:HIGH "
            f"(seen: {ends}), or give its kind with --channels {name}:{'|'.join(Kind)}.{others}"
        )
        raise numbers.sheet.fault(row, f"{name} is {logged[row]:g}, not {allowed}", remedy)
    return kind, values.clip(*kind.limits)


def _outside(values: Doubles, kind: Kind) -> Flags:
    if kind is Kind.BUTTON:
        return ~(np.isin(values, (0, 1)) | np.isnan(values))
    low, high = kind.limits
    return (values < low - RANGE_SLACK) | (values > high + RANGE_SLACK)


def _check_order(
    sheet: Sheet, stamps: Doubles, values: Mapping[str, Doubles], before: float
) -> None:
    """A clock that starts again must not interleave two stretches of play.

    `before` is the last stamp of the piece before.
    """
    remedy = "Give each video a log of its own, on one clock."
    order = np.argsort(stamps, kind="stable")
    clash = (np.diff(stamps[order]) == 0) & (np.diff(order) > 1)
    clash &= np.any([np.abs(np.diff(column[order])) > 0 for column in values.values()], axis=0)
    if clash.any():
        earlier, later = order[clash.argmax() :][:2]
        cause = f"it gives other values for the time of line {sheet.lines[earlier]}"
        raise sheet.fault(later, cause, remedy)
    if np.count_nonzero(stamps < before) > LATE_ROWS:
        cause = "its time goes back, and so long a log is not sorted as a whole"
        raise sheet.fault(int((stamps < before).argmax()), cause, f"Sort it. {remedy}")
