"""Gather a recorder's stream of input events into one series for each channel.

Events go in, in any order, and an `ActionLog` comes out. While the game lacked the focus the
recorder logged nothing, so those stretches are unknown.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import isfinite
from pathlib import Path

import numpy as np

from playshard.arrays import Times
from playshard.errors import PlayshardError
from playshard.logs.action_log import ActionLog
from playshard.logs.movements import (
    LARGEST_MOVEMENT,
    LARGEST_POSITION,
    are_positions,
    movements_between,
    overflow,
    position_spells,
)
from playshard.logs.options import LogOptions
from playshard.runs import runs_of
from playshard.schemas.channels import POINTER, Channel, Kind, has_pointer
from playshard.schemas.keys import KEYS, key_channel
from playshard.schemas.tables import NO_ROWS, Series
from playshard.schemas.time import SECOND, Nanos

# What reading an event raises when its fields are missing or of the wrong type.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)

# The `Importer.honours` of a log of events. Its channels have their standard names and ranges, and
# its events their times, so no other option applies.
EVENT_OPTIONS = ("channels", "keys", "offset", "positions")

# A bound on memory: 16 bytes each, and 14 hours of a mouse that reports 1,000 times a second.
MAX_EVENTS = 100_000_000

# A control that is still held when the focus returns gives an event within this long: a key
# repeats, and a hand does not keep a stick still.
STILL_HELD_WITHIN: Nanos = 2 * SECOND


class ControlEvents:
    """The times and values of one control's events, which may be added in any order."""

    def __init__(self) -> None:
        self._times, self._values = array("q"), array("d")

    def __len__(self) -> int:
        return len(self._times)

    def add(self, time: Nanos, value: float) -> None:
        if not isfinite(value):
            raise ValueError(value)
        self._times.append(time)
        self._values.append(value)

    def add_unknown(self, time: Nanos) -> None:
        self._times.append(time)
        self._values.append(np.nan)

    def series(self) -> Series:
        order = np.argsort(self._times, kind="stable")
        return Series.of(np.array(self._times)[order], np.array(self._values)[order])


class EventCollector:
    """The events of all controls in one log. A key that was not asked for is never stored."""

    def __init__(self, path: Path, options: LogOptions) -> None:
        self._path, self._asked = path, list(options.kinds())
        self._given_kinds, self._positions = options.kinds(), options.positions
        named = [key for key in KEYS if key_channel(key).name in self._asked]
        self._keys = named if self._asked else list(options.keys)
        self._codes = {code: ControlEvents() for key in self._keys for code in KEYS[key].virtual}
        self._count = 0
        self.tracks: defaultdict[str, ControlEvents] = defaultdict(ControlEvents)
        self.focus = ControlEvents()  # Nothing is logged from a 0 until the next 1.

    def count(self) -> None:
        """Count one more event, and raise if the log has more than fit in memory."""
        self._count += 1
        if self._count > MAX_EVENTS:
            cause = f"it holds more than {MAX_EVENTS:,} events"
            raise PlayshardError(self._path, cause, "Record shorter sessions.")

    def key(self, time: Nanos, code: int, down: bool) -> None:
        """Store a key's press or release, if that key is wanted.

        `code` is a Windows virtual-key code.
        """
        if code in self._codes:
            self._codes[code].add(time, down)

    def action_log(
        self, devices: Sequence[Channel], zero: Nanos, known: range, notes: Iterable[str]
    ) -> ActionLog:
        """Return the events as a log of the wanted keys and `devices`, timed from `zero`.

        Within the nanoseconds `known`, a control with no event is at rest. Outside them, all are
        unknown.
        """
        series = {name: track.series() for name, track in self.tracks.items()}
        away = _unfocused_spans(self.focus.series(), known.stop)
        series |= {key_channel(key).name: self._key_series(key, away) for key in self._keys}
        channels = {channel.name: channel for channel in (*map(key_channel, self._keys), *devices)}
        if missing := [name for name in self._asked if name not in channels]:
            remedy = f"It has key_a, key_space and so on, and {', '.join(c.name for c in devices)}."
            raise PlayshardError(self._path, f"it has no channel {missing[0]}", remedy)
        chosen = tuple(channels[name] for name in self._asked or channels)
        if has_pointer(chosen) and POINTER[2] not in chosen:  # Its places mean nothing without it.
            chosen += POINTER[2:]
        self._check_options(chosen)
        log = {}
        for channel in chosen:
            own = series.get(channel.name, NO_ROWS)
            if channel.kind.is_movement:
                own = self._movements(channel.name, own, away)
            own = _unknown_while_unfocused(own, channel.kind, away)
            log[channel.name] = _within(own, channel.kind, zero, known)
        return ActionLog(chosen, (), log, notes=tuple(f"{self._path}: {note}." for note in notes))

    def _check_options(self, chosen: Sequence[Channel]) -> None:
        """Raise if --channels or --positions contradicts the kind of one of these channels."""
        for channel in chosen:
            if self._given_kinds.get(channel.name) not in (None, channel.kind):
                cause = f"its {channel.name} is of the kind {channel.kind}"
                raise PlayshardError(self._path, cause, "Leave the kind out of --channels.")
        deltas = [channel.name for channel in chosen if channel.kind.is_movement]
        if others := [name for name in self._positions if name not in deltas]:
            cause = f"--positions names {others[0]}, which is no movement"
            raise PlayshardError(self._path, cause, f"It has {', '.join(deltas) or 'none'}.")

    def _movements(self, name: str, logged: Series, away: Times) -> Series:
        """Check a channel's movements, or compute them if --positions names the channel.

        `away` holds the spans without focus, across which no movement is computed.
        """
        values, positions = logged.value, name in self._positions
        if (huge := np.abs(values) > (LARGEST_POSITION if positions else LARGEST_MOVEMENT)).any():
            raise PlayshardError(self._path, *overflow(name, values[huge.argmax()]))
        if positions:
            unbroken = np.diff(np.searchsorted(away[:, 0], logged.time), prepend=0) == 0
            return Series.of(
                logged.time, np.append(values[:1] * 0, movements_between(values)) * unbroken
            )
        if are_positions(logged.time, values):
            cause = f"{name} seems to hold positions"
            raise PlayshardError(self._path, cause, "Give --positions mouse_dx,mouse_dy.")
        return Series.of(logged.time, np.where(position_spells(values), np.nan, values))

    def _key_series(self, key: str, away: Times) -> Series:
        """Return a key's series, which is 1 while its left or its right variant is down.

        Auto-repeat adds no rows. `away` holds the spans without focus.
        """
        parts = [self._codes[code].series() for code in KEYS[key].virtual]
        events = [
            (time, side, down)
            for side, part in enumerate(parts)
            for time, down in zip(part.time, part.value, strict=True)
        ]
        track, held, spells = ControlEvents(), set[int](), 0
        for time, side, down in sorted(events, key=lambda event: event[0]):
            # The first event after a spell without focus always tells something.
            if returned := spells < len(away) and away[spells, 0] < time:
                held, spells = set(), int(np.searchsorted(away[:, 0], time))
            # A snapshot of held keys lists a modifier under its general code too (side 0), which
            # never gets a release of its own.
            before, held = held, held | {side} if down else held - {side, 0}
            if returned or bool(held) != bool(before):
                track.add(time, bool(held))
        return track.series()


def _within(series: Series, kind: Kind, zero: Nanos, known: range) -> Series:
    """Cut a series to the nanoseconds `known`, end it with NaN, and count its times from `zero`."""
    if not known:
        return NO_ROWS
    # Movement before the first frame belongs to no step, but a button pressed then is still down.
    begin = max(known.start, zero) if kind.is_movement else known.start
    first, last = np.searchsorted(series.time, [begin, known.stop])
    initial = series.value[first - 1] if first and not kind.is_movement else 0
    times = np.concatenate([[known.start], series.time[first:last], [known.stop]])
    values = np.concatenate([[initial], series.value[first:last], [np.nan]])
    return Series.of(times - zero, values.clip(*kind.limits))


def _unfocused_spans(focus: Series, end: Nanos) -> Times:
    """Return `[spans, 2]`: each time the focus was lost, and when it came back or the log ended."""
    times = np.append(focus.time, max(end, focus.time.max(initial=0)))
    return np.asarray(times[runs_of(focus.value == 0)])


def _unknown_while_unfocused(series: Series, kind: Kind, away: Times) -> Series:
    """Make a series unknown in each span of `away`, and after it while the control may be held."""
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
