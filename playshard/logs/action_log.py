"""Action logs that users bring: a time or frame column, and one column per channel."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from playshard.arrays import Doubles, Flags, Times
from playshard.errors import PlayshardError, UsageError
from playshard.logs.clock import CLOCK_COLUMNS, RowTimes, button_times, row_times
from playshard.logs.numbers import Numbers
from playshard.logs.options import LogOptions
from playshard.logs.sheet import Sheet, column_name, read_sheet
from playshard.schemas.channels import GAMEPAD, MOUSE, Channel, Kind
from playshard.schemas.recording import Timing, recording_id
from playshard.schemas.tables import Frames, Log, Series
from playshard.schemas.time import SECOND

# These names settle the kind, so that a race driven flat out has the same channels as any other.
KIND_BY_NAME = {
    **{channel.name: channel.kind for channel in GAMEPAD + MOUSE if channel.kind != Kind.BUTTON},
    **dict.fromkeys(("throttle", "gas", "brake", "clutch"), Kind.TRIGGER),
    **dict.fromkeys(("steer", "steering"), Kind.AXIS),
}

# Rounding takes a value this far out of its range: -128 of 127 is the coarsest usual case.
RANGE_SLACK = 0.008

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

    def recording_id(self, video_checksum: str, frames: Frames) -> str:
        """It follows from the video and the labels, however they were written down."""
        labels = hashlib.sha256(frames.time.tobytes())
        for name, series in sorted(self.log.items()):
            labels.update(name.encode() + series.time.tobytes() + (series.value + 0.0).tobytes())
        kinds = sorted(f"{channel.name}:{channel.kind}" for channel in self.channels)
        return recording_id("import", video_checksum, labels.hexdigest(), kinds, self.timing.value)


def read_action_log(path: Path, frame_times: Times, options: LogOptions | None = None) -> ActionLog:
    """Read a CSV, Parquet or JSON Lines log of the video whose frames are at `frame_times`."""
    options, frames = options or LogOptions(), np.asarray(frame_times, np.int64)
    numbers = Numbers(_renamed_sheet(path, options.rename))
    rows = row_times(numbers, frames, options)
    asked, others, notes = _sort_columns(numbers.sheet, options)

    channels, values = [], {}
    for name, given in asked.items():
        kind, values[name] = _channel_values(numbers, name, given, options)
        channels.append(Channel(name=name, kind=kind))
        if kind is Kind.DELTA:
            values[name] = values[name] * (rows.times >= frames[0])
    state = {name: numbers.column(name).values for name in others}
    if unfit := [name for name in state if not _is_state(name, state[name])]:
        notes.append(f"left out as text, ids or wall-clock times: {', '.join(unfit)}")
    state = {name: column for name, column in state.items() if name not in unfit}

    notes += _gaps(rows, frames, values)
    order = _order(numbers.sheet, rows.times, values)
    if (np.diff(order) < 0).any():
        notes.append("its rows were not in order of time, and have been sorted")
    buttons = {channel.name for channel in channels if channel.kind is Kind.BUTTON}
    log = {
        name: _series(rows, order, column, name in buttons)
        for name, column in (values | state).items()
    }
    said = tuple(f"{path}: {note}." for note in notes)
    return ActionLog(tuple(channels), tuple(state), log, options.timing, said)


def _series(rows: RowTimes, order: Times, column: Doubles, button: bool) -> Series:
    times, values = rows.times[order], column[order]
    if button:
        times = button_times(times, values, rows.dropped[order])
    if rows.end is None:
        return Series.of(times, values)
    return Series.of(np.append(times, rows.end), np.append(values, np.nan))


def _renamed_sheet(path: Path, rename: Mapping[str, str]) -> Sheet:
    clocks = [*CLOCK_COLUMNS, *(old for old, new in rename.items() if new in CLOCK_COLUMNS)]
    sheet = read_sheet(path, clocks)
    columns = {rename.get(name, name): cells for name, cells in sheet.columns.items()}
    if len(columns) < len(sheet.columns):
        cause = "--rename gives two columns one name"
        raise PlayshardError(path, cause, "Rename the other column too.")
    first_row = "".join(str(cell) for cells in columns.values() for cell in cells[:1])
    units = 0 if re.search(r"\d", first_row) else 1  # Telemetry tools put them under the header.
    columns = {name: cells[units:] for name, cells in columns.items()}
    return Sheet(path, columns, sheet.lines[units:])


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
    if np.isnan(logged).all():
        cause = f"the column {name} is empty"
        raise PlayshardError(numbers.sheet.path, cause, "Leave it out of --channels.")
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


def _is_state(name: str, values: Doubles) -> bool:
    known = np.abs(values[~np.isnan(values)])
    return bool(len(known) and known.max() < IDENTIFYING_SIZE) and not (
        IDENTIFYING_NAME.fullmatch(name)
    )


def _gaps(rows: RowTimes, frames: Times, values: Mapping[str, Doubles]) -> Iterator[str]:
    if (start := rows.times.min()) > frames[0]:
        yield f"it starts at {start / SECOND:.3f} s, so the actions before that are unknown"
    if rows.end is not None:
        yield f"it ends at {rows.end / SECOND:.3f} s, so the actions after that are unknown"
    empty = {name: int(np.isnan(column).sum()) for name, column in values.items()}
    if counts := [f"{count:,} of {name}" for name, count in empty.items() if count]:
        yield f"empty cells are unknown values ({', '.join(counts)})"


def _order(sheet: Sheet, times: Times, values: Mapping[str, Doubles]) -> Times:
    """The rows by time. A clock that starts again must not interleave two stretches of play."""
    order = np.argsort(times, kind="stable")
    clash = (np.diff(times[order]) == 0) & (np.diff(order) > 1)
    clash &= np.any([np.abs(np.diff(column[order])) > 0 for column in values.values()], axis=0)
    if clash.any():
        earlier, later = order[clash.argmax() :][:2]
        cause = f"it gives other values for the time of line {sheet.lines[earlier]}"
        raise sheet.fault(later, cause, "Give each video a log of its own, on one clock.")
    return order
