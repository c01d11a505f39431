"""Decide which columns of a table are channels and of what kind, and check and scale their values.

A `Table`'s pieces go in. Channels, state values, notes for the user and pieces of numbers come out.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from playshard.arrays import Doubles, Flags
from playshard.errors import PlayshardError, UsageError
from playshard.logs.movements import LARGEST_MOVEMENT, LARGEST_POSITION, movement_named, overflow
from playshard.logs.numbers import Numbers
from playshard.logs.placing import Outline
from playshard.logs.sheet import Sheet, column_name
from playshard.logs.spool import ArraySpool
from playshard.logs.stamps import CLOCK_COLUMNS, ROW, stamps_of
from playshard.logs.table import PERCENT, Table
from playshard.schemas.camera import camera_values
from playshard.schemas.channels import GAMEPAD, MOUSE, POINTER, Channel, Kind, has_pointer
from playshard.schemas.keys import KEY_OF_CHANNEL

# These names settle the kind, so that a race driven flat out has the same channels as any other.
KIND_BY_NAME = {
    **{channel.name: channel.kind for channel in GAMEPAD + MOUSE if not channel.kind.is_binary},
    **{channel.name: channel.kind for channel in POINTER},
    **dict.fromkeys(("throttle", "gas", "brake", "clutch"), Kind.TRIGGER),
    **dict.fromkeys(("steer", "steering"), Kind.AXIS),
}

# Rounding takes a value this far out of its range: -128 of 127 is the coarsest usual case.
RANGE_SLACK = 0.008
ANGLES = ("deg", "degree", "degrees", "\N{DEGREE SIGN}", "rad")

# A logger with several threads may write this many rows late.
LATE_ROWS = 1000

# State values enter datasets. Numbers this large are wall-clock times or account ids, not state.
IDENTIFYING_SIZE = 1e9
IDENTIFYING_NAME = re.compile(r"(user|player|account|steam|device|hardware|host)_?(id|name)?")
# Where the player is and looks results from the actions, and is none of them.
POSE_NAME = re.compile(r"(position|pos|location|rotation|velocity)_([xyzw]|yaw|pitch|roll)")

# A logger on a timer writes more than this share of its rows with the mouse and all else at rest.
RESTING_SHARE = 0.02

# The names of two columns that we add to each piece's clocks. No column of a file has a space in
# its name.
CHANGED, EPISODE = "is changed", "is episode"


class LogColumns:
    """A log's columns as numbers, added piece by piece, and what is learned from all pieces."""

    def __init__(self, table: Table, first: Sheet) -> None:
        self._table, self._options, self._notes = table, table.options, list(table.notes)
        self._clocks = [name for name in (table.time and table.time.name, table.frame) if name]
        self._asked, self._state = self._choose(first)
        self.positions = set(self._options.positions)
        self.positions |= {name for name, source in table.sources.items() if source.positions}
        self.scales = {name: s.range for name, s in table.sources.items() if s.range}
        self.scales |= self._options.scale
        self._spool, self._names, self._rows = ArraySpool(), list[str](), 0
        self._ends: list[dict[str, Doubles]] = []
        self._kinds: dict[str, Kind] = {}
        self._faults: dict[str, PlayshardError] = {}
        self._empty, self._texts, self._numbers = Counter[str](), Counter[str](), Counter[str]()
        self._largest: dict[str, float] = {}
        self._touched: set[str] = set()
        self._sorted, self._unfocused, self._resting = True, 0, 0

    def add(self, sheet: Sheet) -> None:
        """Parse, scale and check the next piece of the table, and keep its numbers for `pieces`."""
        numbers, table = Numbers(sheet), self._table
        piece = {name: stamps_of(numbers, name, name == table.frame) for name in self._clocks}
        piece[ROW] = self._rows + np.arange(len(sheet.lines), dtype=np.float64)
        values = {name: self._channel(numbers, name) for name in self._asked}
        clock = next(iter(piece))
        before = self._ends[-1][clock].max() if self._ends else -np.inf
        _check_order(sheet, piece[clock], values, before)
        self._sorted &= bool((np.diff(piece[clock]) >= 0).all())
        differs = [np.abs(np.diff(column, prepend=column[0])) > 0 for column in values.values()]
        piece[CHANGED] = np.any(differs, axis=0).astype(np.float64)
        moved = np.any([values[name] != 0 for name in self._movements()], axis=0)
        self._resting += int(np.count_nonzero((piece[CHANGED] == 0) & ~moved))
        if table.layout.episode:
            piece[EPISODE] = stamps_of(numbers, table.layout.episode)
        if table.focus:
            away = ~(np.abs(numbers.strict(table.focus, "Write 1 or 0.")) > 0)
            values = {name: np.where(away, np.nan, column) for name, column in values.items()}
            self._unfocused += int(away.sum())
        for name in self._state:
            values[name] = numbers.column(name).values
            self._note_size(name, values[name])
        self._ends = [*self._ends[:1], dict(piece)]
        self._names, self._rows = [*piece, *values], self._rows + len(sheet.lines)
        self._spool.add(np.stack([*piece.values(), *values.values()]))

    @property
    def piece_count(self) -> int:
        return len(self._spool)

    def pieces(self) -> Iterator[tuple[dict[str, Doubles], dict[str, Doubles]]]:
        """Yield each added piece as two mappings of columns: its clocks, and its values."""
        clocks = len(self._ends[0])
        for rows in self._spool:
            named = list(zip(self._names, rows, strict=True))
            yield dict(named[:clocks]), dict(named[clocks:])

    def outline(self) -> Outline:
        """Return the clock columns of the first and the last piece, to place the log by."""
        stamps = {name: [end[name] for end in self._ends] for name in (*self._clocks, ROW)}
        changed = np.concatenate([end[CHANGED] for end in self._ends]) > 0
        restless = bool(self._movements()) and self._resting < RESTING_SHARE * self._rows
        return Outline(self._rows, stamps, changed, restless)

    def channels(self) -> tuple[Channel, ...]:
        """Return the channels with their kinds, once all pieces are added.

        Raises for a faulty column.
        """
        names = [name for name in self._asked if not self._is_remark(name)] or list(self._asked)
        for name in names:
            if name in self._faults:
                raise self._faults[name]
            if name not in self._kinds:
                cause = f"the column {name} is empty"
                raise PlayshardError(self._table.path, cause, "Leave it out of --channels.")
            if self._is_percent(name) and 0 < self._largest[name] <= 1:
                cause = f"{name} is in % but never above 1, so it may be a share of 1"
                remedy = f"Give its full range with --scale {name}=0:1 or {name}=0:100."
                raise PlayshardError(self._table.path, cause, remedy)
        places = [name for name in names if self._kinds[name].is_place]
        if places and sorted(places) != [channel.name for channel in POINTER[:2]]:
            cause = (
                f"its positions are {', '.join(places)}, and a pointer has pointer_x and pointer_y"
            )
            raise PlayshardError(self._table.path, cause, "Give both, with --rename if need be.")
        channels = [Channel(name=name, kind=self._kinds[name]) for name in names]
        if has_pointer(channels) and POINTER[2].name not in (*names, *self._state):
            channels.append(POINTER[2])
        return tuple(channels)

    def largest(self, name: str) -> float:
        """Return the largest magnitude that a column has in the file."""
        return self._largest.get(name, 0)

    def state(self) -> tuple[str, ...]:
        """Return the state values to store, without any that look like ids or wall clocks."""
        small = (name for name in self._state if self._largest.get(name, np.inf) < IDENTIFYING_SIZE)
        return tuple(name for name in small if not IDENTIFYING_NAME.fullmatch(name))

    def notes(self) -> list[str]:
        """Return remarks for the user on the columns and cells that are left out or unknown."""
        notes = list(self._notes)
        remarks = [name for name in self._asked if self._is_remark(name)]
        if remarks:
            unnamed = ", ".join(dict.fromkeys(map(_without_key, remarks)))[:400]
            notes.append(f"left out as text or empty: {unnamed}")
        if unfit := [name for name in self._state if name not in self.state()]:
            notes.append(f"left out as text, ids or wall-clock times: {', '.join(unfit)}")
        # A pointer that is not shown needs no place.
        places = [channel.name for channel in POINTER[:2] if POINTER[2].name in self._asked]
        empty = Counter[str]()
        for name, count in self._empty.items():
            empty[_without_key(name)] += count * (name not in (*remarks, *places))
        counts = [f"{n:,} of {name}" for name, n in empty.items() if n]
        if counts:
            notes.append(f"empty cells are unknown values ({', '.join(counts)[:400]})")
        if self._unfocused:
            notes.append(f"{self._table.focus} is 0 in {self._unfocused:,} rows, which are unknown")
        if not self._sorted:
            notes.append("its rows were not in order of time, and have been sorted")
        return notes

    def _choose(self, sheet: Sheet) -> tuple[dict[str, Kind | None], list[str]]:
        """Return the channels' columns, each with any given kind, and the state values'."""
        table, options = self._table, self._options
        names = [name for name in sheet.columns if name not in (*self._clocks, "time", "frame")]
        # Which of the keyboard's keys are stored is decided later, from their presses.
        keys = {*KEY_OF_CHANNEL, *options.kinds(), *table.sources}
        typed = [name for name in names if name.startswith("key_") and name not in keys]
        actions = (*options.kinds(), *table.sources)
        camera = camera_values([name for name in names if name not in actions])
        state = list(dict.fromkeys([*map(column_name, options.state), *camera]))
        other_uses = (*typed, *state, *CLOCK_COLUMNS, table.focus, table.layout.episode)
        free = [name for name in table.sources or names if name not in other_uses]
        asked = options.kinds() or dict.fromkeys(n for n in free if not self._is_measurement(n))
        has = f"Its columns are: {', '.join(names)[:400] or 'none'}."
        if missing := [
            name for name in (*asked, *state, table.focus) if name and name not in names
        ]:
            cause = f"it has no column {missing[0]}"
            raise PlayshardError(sheet.path, cause, f"{has} Correct the option, or use --rename.")
        if both := [name for name in state if name in asked]:
            raise UsageError(f"--state {both[0]}", "it is a channel too", "Name it once.")
        for option, named in (("scale", options.scale), ("positions", options.positions)):
            if unused := [name for name in named if name not in asked]:
                cause = f"--{option} names {unused[0]}, which is no channel"
                raise PlayshardError(sheet.path, cause, has)
        if not asked:
            remedy = f"{has} Name them with --channels."
            raise PlayshardError(sheet.path, "it has no channel", remedy)
        if typed:
            self._notes.append(f"{len(typed)} columns that begin with key_ name no known key")
        if not table.sources and (others := [name for name in free if name not in asked]):
            unnamed = ", ".join(dict.fromkeys(_without_key(name) for name in others))[:400]
            self._notes.append(f"not stored, since no --channels or --state names them: {unnamed}")
        return asked, state

    def _movements(self) -> list[str]:
        """Return the channels that were logged as movements, and not as positions."""
        deltas = (name for name, kind in self._kinds.items() if kind.is_movement)
        return [name for name in deltas if name not in self.positions]

    def _is_named(self, name: str) -> bool:
        """Return whether an option, the layout or a known name makes this column an action."""
        options = self._options
        named = (*options.kinds(), *options.scale, *options.positions, *self._table.sources)
        return name in named or name in KIND_BY_NAME

    def _is_measurement(self, name: str) -> bool:
        """Return whether a column's name, or a unit such as km/h, shows that it is no action."""
        by_name = POSE_NAME.fullmatch(name) or IDENTIFYING_NAME.fullmatch(name)
        by_unit = self._table.units.get(name, PERCENT) != PERCENT
        return bool(by_name or by_unit) and not self._is_named(name)

    def _is_remark(self, name: str) -> bool:
        """Return whether a column is mostly text or empty, and is not named as an action."""
        is_text = self._texts[name] > self._numbers[name] or not self._numbers[name]
        return is_text and not self._is_named(name)

    def _is_percent(self, name: str) -> bool:
        return self._table.units.get(name) == PERCENT and name not in self.scales

    def _note_size(self, name: str, values: Doubles) -> None:
        """Remember the largest magnitude that a column has had so far."""
        if len(known := np.abs(values[~np.isnan(values)])):
            self._largest[name] = max(known.max(), self._largest.get(name, 0))

    def _channel(self, numbers: Numbers, name: str) -> Doubles:
        """Return one piece of a channel's scaled values, and widen the channel's kind to fit them.

        A fault in a column that nothing names as an action is kept for `channels` to raise, because
        the whole table may yet show the column to be text.
        """
        column = numbers.column(name)
        self._texts[name] += int(column.unreadable.sum())
        self._numbers[name] += int((~np.isnan(column.values)).sum())
        self._empty[name] += int(np.isnan(column.values).sum())
        self._note_size(name, column.values)
        try:
            kind, values = self._scaled(numbers, name)
        except PlayshardError as fault:
            if self._is_named(name):
                raise
            self._faults.setdefault(name, fault)
            return np.full(len(column.values), np.nan)
        if not np.isnan(values).all():
            self._kinds[name] = max(kind, self._kinds.get(name, kind), key=list(Kind).index)
        return values

    def _given_kind(self, name: str) -> Kind | None:
        """Return the kind that the options, the layout or its name give a column, or None."""
        if name in self.positions:
            return Kind.DELTA
        is_movement = name.startswith("mouse") and movement_named(name)
        kind = Kind.DELTA if is_movement else KIND_BY_NAME.get(name)
        if source := self._table.sources.get(name):
            before = next((old for old, new in self._options.rename.items() if new == name), name)
            kind = source.kind or kind or KIND_BY_NAME.get(before)
        return self._asked[name] or kind

    def _untouched(self, name: str, logged: Doubles) -> Flags:
        """Flag the zeros with which a trigger's column begins, where 0 is not its end.

        Many drivers report 0 for any axis until it first moves.
        """
        at_zero = np.logical_and.accumulate(~(np.abs(logged) > 0)) & (name not in self._touched)
        if not at_zero.all():
            self._touched.add(name)
        note = f"{name} is 0 until it is first touched, which is taken for released"
        if (untouched := at_zero & (logged == 0)).any() and note not in self._notes:
            self._notes.append(note)
        return np.asarray(untouched)

    def _scaled(self, numbers: Numbers, name: str) -> tuple[Kind, Doubles]:
        """Return a column's kind, given or guessed, and its values scaled to that kind's range.

        Raises for a value that the kind cannot have.
        """
        sheet, kind = numbers.sheet, self._given_kind(name)
        others = (
            "" if self._options.channels else " If it is no action, list those with --channels."
        )
        values = logged = numbers.strict(name, f"Correct the cell, or empty it.{others}")
        if name in self.scales:
            first, last = self.scales[name]
            kind = kind or (Kind.AXIS if min(first, last) < 0 else Kind.TRIGGER)
            low, high = (-1.0, 1.0) if kind.is_movement else kind.limits
            values = low + (logged - first) / (last - first) * (high - low)
            if kind is Kind.TRIGGER and first * last < 0:
                values = np.where(self._untouched(name, logged), 0, values)
        elif self._is_percent(name):
            values = logged / np.where(numbers.has_percent_sign(name), 1, 100)
            self._note_size(name, values * 100)
            kind = kind or (Kind.AXIS if (values < 0).any() else Kind.TRIGGER)
        elif self._table.units.get(name) in ANGLES and not (kind and kind.is_movement):
            cause = f"{name} is an angle, and its unit does not say how far the control goes"
            remedy = f"Give full left and full right with --scale {name}=LOW:HIGH."
            raise PlayshardError(sheet.path, cause, remedy)
        if not kind:
            fitting = (k for k in (Kind.BUTTON, Kind.TRIGGER) if not _outside(values, k).any())
            kind = next(fitting, Kind.AXIS)
        if kind.is_place:  # Only the whole table tells its unit, and it may lie off the picture.
            return kind, values
        if kind.is_movement:
            largest = LARGEST_POSITION if name in self.positions else LARGEST_MOVEMENT
            if (huge := np.abs(values) > largest).any():
                raise sheet.fault(int(huge.argmax()), *overflow(name, logged[huge.argmax()]))
        if (outside := _outside(values, kind)).any():
            row, ends = int(outside.argmax()), f"{np.nanmin(logged):g}:{np.nanmax(logged):g}"
            allowed = kind.describe_valid(range_prefix="within ")
            if name not in self.scales and np.nanmax(np.abs(logged)) >= IDENTIFYING_SIZE:
                cause = f"{name} is as large as an id or a date, and no action"
                raise sheet.fault(row, cause, "List the actions with --channels.")
            if kind is Kind.TRIGGER and not _outside(logged, Kind.AXIS).any() and logged[row] < 0:
                remedy = f"Give --scale {name}=-1:1 if it rests at -1, or else correct the cell."
                raise sheet.fault(row, f"{name} is {logged[row]:g}, not {allowed}", remedy)
            kinds = "|".join(one for one in Kind if not one.is_place)
            remedy = (
                f"Correct the cell, give the control's full range with --scale {name}=LOW:HIGH "
                f"(seen: {ends}), or give its kind with --channels {name}:{kinds}.{others}"
            )
            raise sheet.fault(row, f"{name} is {logged[row]:g}, not {allowed}", remedy)
        return kind, values.clip(*kind.limits)


def _without_key(name: str) -> str:
    """Return a column's name for a message. The keys that a log has may spell a password."""
    return "keys" if name in KEY_OF_CHANNEL else name


def _outside(values: Doubles, kind: Kind) -> Flags:
    """Flag the known values that a channel of this kind cannot have, even with rounding."""
    return ~(kind.is_valid(values, RANGE_SLACK) | np.isnan(values))


def _check_order(
    sheet: Sheet, stamps: Doubles, values: Mapping[str, Doubles], before: float
) -> None:
    """Raise if the log's clock starts again, since sorting would interleave two stretches of play.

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
