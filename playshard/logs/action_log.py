"""Read a user's action log as series on the clock of its video.

A file or a `Table` goes in, with the times of the video's frames. An `ActionLog` comes out.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from playshard.arrays import Doubles, Flags, Times
from playshard.errors import PlayshardError, UsageError
from playshard.logs.account import Account, presses_in
from playshard.logs.clock import Clock, button_times
from playshard.logs.columns import EPISODE, LogColumns
from playshard.logs.kept_keys import with_kept_keys
from playshard.logs.movements import (
    are_positions,
    centre_of,
    movements_between,
    position_spells,
    unseen_centre,
)
from playshard.logs.options import LogOptions
from playshard.logs.pace import MISSING_LAST_ROWS
from playshard.logs.pointer import PointerColumns
from playshard.logs.table import Table, read_table
from playshard.progress import progress
from playshard.schemas.channels import Channel, Kind, has_pointer
from playshard.schemas.geometry import Size
from playshard.schemas.pointer import Cursor
from playshard.schemas.recording import Timing, recording_id
from playshard.schemas.tables import Frames, Log, Series
from playshard.schemas.time import SECOND, Nanos


@dataclass(frozen=True)
class ActionLog:
    """The channels and state values that were read from a log, timed by its video."""

    channels: tuple[Channel, ...]
    state: tuple[str, ...]
    log: Log  # on the clock of the video's frames
    timing: Timing = Timing.INPUT
    notes: tuple[str, ...] = ()  # for the user: what is unknown or was left out
    # Gives the further pieces of a log that is too long to hold. `log` is then its beginning.
    rest: Callable[[], Iterable[Log]] = tuple
    cuts: tuple[Nanos, ...] = ()  # when a new episode begins
    # The cursors that the video shows, where the recorder's habits settle that.
    cursors_in_video: tuple[Cursor, ...] | None = None
    left: Counter[str] = field(default_factory=Counter)  # the events that are not in it, by reason
    stopped: Nanos | None = None  # until when the logger ran, if the log proves that

    def __post_init__(self) -> None:
        if any(channel.kind.is_place for channel in self.channels) and not has_pointer(
            self.channels
        ):
            raise UsageError("channels", "a pointer has pointer_x and pointer_y", "Give both.")

    def pieces(self) -> Iterator[Log]:
        """Iterate over the whole log, in consecutive pieces."""
        return chain([self.log], self.rest())

    def with_pieces(self, pieces: Callable[[], Iterator[Log]]) -> "ActionLog":
        """Return the log with other rows. Each call of `pieces` must yield them all anew."""
        return replace(self, log=next(pieces()), rest=lambda: islice(pieces(), 1, None))

    def account(self) -> Account:
        """Count the presses that the log holds, and give those that were left out."""
        others = tuple(channel.name for channel in self.channels if not channel.kind.is_binary)
        return Account(presses_in(self.channels, self.pieces()), others, self.left)

    def last_rows(self) -> Times:
        """Return the two latest times at which a value is given. One that it lacks is 0."""
        latest = np.array([0], np.int64)
        for piece in self.pieces():
            for series in piece.values():
                latest = np.union1d(latest, series.time[~np.isnan(series.value)][-2:])[-2:]
        return latest[[0, -1]]

    def recording_id(self, video_checksum: str, frames: Frames) -> str:
        """Return an id that depends on the video and the labels, but not on the log's format."""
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
    return action_log_of(read_table(path, options or LogOptions()), frame_times)


def action_log_of(table: Table, frame_times: Times, size: Size | None = None) -> ActionLog:
    """Read all of a table, and time its rows by the video whose frames are at `frame_times`.

    `size` is that of the picture in whose pixels a pointer is logged.
    """
    first = next(table.pieces)
    columns = LogColumns(table, first)
    with progress(f"Reading {table.path.name}", None, "rows") as advance:
        for sheet in chain([first], table.pieces):
            columns.add(sheet)
            advance(len(sheet.lines))
    channels, state = columns.channels(), columns.state()
    clock = Clock.of(table, columns.outline(), np.asarray(frame_times, np.int64))
    pointer = PointerColumns.of(columns, size, table.path) if has_pointer(channels) else None
    kinds = {channel.name: channel.kind for channel in channels}
    rows = _TimedRows(table.path, columns, clock, kinds, state, pointer)
    notes, cuts, last = rows.survey()
    notes += pointer.notes(columns) if pointer else []
    actions = ActionLog(
        channels,
        state,
        next(rows.logs()),
        table.options.timing,
        tuple(f"{table.path}: {note}." for note in (*columns.notes(), *notes)),
        lambda: islice(rows.logs(), 1, None),
        cuts,
        left=table.left,
        stopped=int(last.times[-1]) if table.are_events else last.proven_end(clock.period),
    )
    keyboard = table.layout.keyboard and table.layout.keyboard.column
    mapped = [name for name, source in table.sources.items() if source.column != keyboard]
    actions = with_kept_keys(actions, table.options, () if table.options.keys_given else mapped)
    if not actions.channels:
        raise PlayshardError(table.path, "it has only keys that are not kept", "Give --keys.")
    return actions


@dataclass(frozen=True)
class _TimedPiece:
    """One piece of a log, sorted and with each row's time in the video.

    Every piece but the first begins with the last row of the one before.
    """

    stamps: Doubles
    times: Times
    values: Mapping[str, Doubles]
    before_hole: Flags  # [rows - 1]
    repeated: int  # how many rows are those of the piece before
    is_last: bool

    def proven_end(self, period: float) -> Nanos | None:
        """Return when the step of its last row ends, or None if that repeats the row before.

        Such a row may only say that the values hold on.
        """
        before, last = (
            np.array([one[-2:][row] for one in self.values.values()]) for row in (0, -1)
        )
        is_repeat = np.array_equal(before, last, equal_nan=True)
        return None if is_repeat else int(self.times[-1]) + round(period)


class _TimedRows:
    """A log's columns together with its clock, from which the series are made piece by piece."""

    def __init__(
        self,
        path: Path,
        columns: LogColumns,
        clock: Clock,
        kinds: Mapping[str, Kind],
        state: tuple[str, ...],
        pointer: PointerColumns | None,
    ) -> None:
        self._path, self._columns, self._clock, self._pointer = path, columns, clock, pointer
        self._kinds, self._names = kinds, (*kinds, *state)
        # A scale says that the user knows what the numbers are.
        known = {*columns.positions, *columns.scales}
        self._maybe_positions = [
            n for n, kind in kinds.items() if kind.is_movement and n not in known
        ]

    def survey(self) -> tuple[list[str], tuple[Nanos, ...], _TimedPiece]:
        """Return notes on what is unknown, the times when episodes begin, and the last piece.

        Raises if a column of movements seems to hold positions.
        """
        clock, frames = self._clock, self._clock.frames
        notes = [clock.placing.note] if clock.placing.note else []
        holes, spells, cuts = list[Nanos](), set[str](), list[Nanos]()
        for piece in self._pieces():
            if not piece.repeated and piece.times[0] > frames[0]:
                start = piece.times[0] / SECOND
                notes.append(f"it starts at {start:.3f} s, so the actions before that are unknown")
            begins, ends = piece.times[:-1][piece.before_hole], piece.times[1:][piece.before_hole]
            holes += begins[(ends > frames[0]) & (begins < frames[-1])].tolist()
            self._check_movements(piece)
            spells |= {n for n in self._maybe_positions if position_spells(piece.values[n]).any()}
            notes += [note for note in self._recentring(piece) if note not in notes]
            if EPISODE in piece.values:
                cuts += piece.times[1:][np.diff(piece.values[EPISODE]) != 0].tolist()
            end = self._end(piece)
            if end is not None and np.count_nonzero(frames >= end) > MISSING_LAST_ROWS:
                notes.append(
                    f"it ends at {end / SECOND:.3f} s, so the actions after that are unknown. "
                    "If its last row holds on, repeat that at the video's end"
                )
        if holes:
            notes.append(
                f"its rows have holes ({len(holes):,}, the first at {holes[0] / SECOND:.3f} "
                "s), whose actions are unknown. Give --changes if it writes only what changes"
            )
        if spells:
            notes.append(f"{', '.join(sorted(spells))}: some rows hold positions, and are unknown")
        return notes, tuple(cuts), piece

    def logs(self) -> Iterator[Log]:
        """Yield each piece as series, with a NaN row at each hole and at an early end."""
        for piece in self._pieces():
            expiries = self._clock.expiries(piece.stamps[:-1][piece.before_hole])
            unknown = np.minimum(expiries, piece.times[1:][piece.before_hole] - 1)
            if (end := self._end(piece)) is not None:
                unknown = np.append(unknown, end)
            yield {name: self._series(piece, name, unknown) for name in self._names}

    def _check_movements(self, piece: _TimedPiece) -> None:
        """Raise if columns of movements seem to hold positions."""
        found = [n for n in self._maybe_positions if are_positions(piece.times, piece.values[n])]
        if found:
            every = ",".join([*sorted(self._columns.positions), *found])
            scales = " ".join(f"--scale {name}=-1:1" for name in found)
            remedy = f"Give --positions {every}, or {scales} if they are not."
            raise PlayshardError(self._path, f"{found[0]} seems to hold positions", remedy)

    def _recentring(self, piece: _TimedPiece) -> Iterator[str]:
        """Yield a note for each column of positions that the game recentres.

        Raises if it does so between the rows, since the movements cannot then be told.
        """
        for name in sorted(self._columns.positions & self._kinds.keys()):
            if (centre := centre_of(piece.values[name])) is not None:
                yield f"{name} keeps jumping back to {centre:g}, which is taken for no movement"
            elif (centre := unseen_centre(piece.times, piece.values[name])) is not None:
                cause = f"{name} rests only at {centre:g}, so the game recentres it between rows"
                remedy = (
                    "If there is a row for each of the game's frames, give "
                    f"--scale {name}={centre - 1:g}:{centre + 1:g} in place of --positions."
                )
                raise PlayshardError(self._path, cause, remedy)

    def _pieces(self) -> Iterator[_TimedPiece]:
        before: _TimedPiece | None = None
        for number, (clocks, values) in enumerate(self._columns.pieces(), 1):
            stamps = clocks[self._clock.placing.column]
            values |= {EPISODE: clocks[EPISODE]} if EPISODE in clocks else {}
            values |= self._pointer.convert(values) if self._pointer else {}
            order = np.argsort(stamps, kind="stable")
            stamps, values = stamps[order], {name: one[order] for name, one in values.items()}
            if before:
                stamps = np.append(min(before.stamps[-1], stamps[0]), stamps)
                values = {name: np.append(before.values[name][-1], values[name]) for name in values}
            times, holes = self._clock.times(stamps), self._clock.before_holes(stamps)
            is_last = number == self._columns.piece_count
            yield (before := _TimedPiece(stamps, times, values, holes, 1 if before else 0, is_last))

    def _end(self, piece: _TimedPiece) -> Nanos | None:
        """Return when the log ends, if this is its last piece and the video goes on."""
        end = int(self._clock.expiries(piece.stamps[-1:])[0])
        return end if piece.is_last and end <= self._clock.frames[-1] else None

    def _series(self, piece: _TimedPiece, name: str, unknown: Times) -> Series:
        """Return one column of a piece as a series, which becomes NaN at each time in `unknown`."""
        kind, values = self._kinds.get(name), piece.values[name]
        if name in self._maybe_positions:
            values = np.where(position_spells(values), np.nan, values)
        times, values = piece.times[piece.repeated :], values[piece.repeated :]
        if name in self._columns.positions:
            moved = movements_between(piece.values[name])
            times, values = _timed_movements(piece, moved, self._clock.period)
        if kind and kind.is_movement:
            values = values * (times >= self._clock.frames[0])
        if kind and kind.is_binary:
            times = button_times(times, values, np.isin(times, self._clock.dropped))
        places = np.searchsorted(times, unknown, "right")
        return Series.of(np.insert(times, places, unknown), np.insert(values, places, np.nan))


def _timed_movements(piece: _TimedPiece, moved: Doubles, period: float) -> tuple[Times, Doubles]:
    """Return the times and sizes of the movements between a piece's rows of positions.

    Each movement is put just before the row that has the new position. After the log's last row,
    the movement is unknown.
    """
    moved = np.where(piece.before_hole, np.nan, moved)
    when = piece.times[1:] - np.minimum(np.diff(piece.times), round(period)) // 2
    times = np.column_stack([piece.times[:-1], when]).ravel()
    values = np.column_stack([0 * moved, moved]).ravel()
    if piece.is_last:
        return np.append(times, piece.times[-1]), np.append(values, np.nan)
    return times, values
