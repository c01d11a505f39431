"""Gather a recorder's stream of input events into one series for each channel.

Events go in, in any order, and an `ActionLog` comes out. While the game lacked the focus the
recorder logged nothing, so those stretches are unknown.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from playshard.arrays import Times
from playshard.capture.importers.control_events import ControlEvents
from playshard.errors import PlayshardError
from playshard.logs.account import NOT_ASKED, NOT_UNDERSTOOD, OTHER_EVENTS, OUTSIDE, presses_in
from playshard.logs.action_log import ActionLog
from playshard.logs.kept_keys import with_kept_keys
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
from playshard.schemas.keys import KEY_OF_VIRTUAL_CODE, KEYS, key_channel
from playshard.schemas.tables import NO_ROWS, Log, Series
from playshard.schemas.time import NEVER, SECOND, Nanos

# What reading an event raises when its fields are missing or of the wrong type.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)

# The `Importer.honours` of a log of events. Its channels have their standard names and ranges, and
# its events their times, so no other option applies.
EVENT_OPTIONS = ("channels", "keys", "offset", "positions")

# Over a day of a mouse that reports 1,000 times a second. Each takes up to 32 bytes of the disk.
MAX_EVENTS = 100_000_000
# Codes beyond these share their counts, so that a damaged file cannot make a track of each.
MAX_CODES = 256

# A control that is still held when the focus returns gives an event within this long: a key
# repeats, and a hand does not keep a stick still.
STILL_HELD_WITHIN: Nanos = 2 * SECOND


class EventCollector:
    """The events of all controls in one log. Which keys are stored is decided at the end."""

    def __init__(self, path: Path, options: LogOptions) -> None:
        self._path, self._options, self._asked = path, options, list(options.kinds())
        self._given_kinds, self._positions = options.kinds(), options.positions
        self._codes: defaultdict[int, ControlEvents] = defaultdict(ControlEvents)
        self._count = 0
        # By channel. The presses of a name that is no channel count as not understood.
        self.tracks: defaultdict[str, ControlEvents] = defaultdict(ControlEvents)
        self.focus = ControlEvents()  # Nothing is logged from a 0 until the next 1.
        self.left = Counter[str]()  # the events that are in no track, by reason

    def count(self) -> None:
        """Count one more event, and raise if the log has too many."""
        self._count += 1
        if self._count > MAX_EVENTS:
            cause = f"it holds more than {MAX_EVENTS:,} events"
            raise PlayshardError(self._path, cause, "Record shorter sessions.")

    def key(self, time: Nanos, code: int, down: bool) -> None:
        """Store a key's press or release. `code` is a Windows virtual-key code."""
        if code in KEY_OF_VIRTUAL_CODE:
            self._codes[code].add(time, down)
        else:
            self.unknown_button(time, "key", code, down)

    def unknown_button(self, time: Nanos, device: str, code: int, down: bool) -> None:
        """Note an event of a button that has no channel, so that its presses are counted."""
        self.tracks[f"{device} {int(code) % MAX_CODES}"].add(time, down)

    def action_log(
        self, devices: Sequence[Channel], zero: Nanos, known: range, notes: Iterable[str]
    ) -> ActionLog:
        """Return the events as a log of the keys to keep and `devices`, timed from `zero`.

        Within the nanoseconds `known`, a control with no event is at rest. Outside them, all are
        unknown.
        """
        away = _unfocused_spans(self.focus.series(), known.stop)
        pressed = {KEY_OF_VIRTUAL_CODE[code] for code in self._codes}
        keys = [key for key in KEYS if key in pressed or key_channel(key).name in self._asked]
        keyboard = {key_channel(key): key for key in (*self._options.keys, *keys)}
        tracks = self.tracks | {c.name: self._key_events(key, away) for c, key in keyboard.items()}
        channels = {channel.name: channel for channel in (*keyboard, *devices)}
        if missing := [name for name in self._asked if name not in channels]:
            remedy = f"It has key_a, key_space and so on, and {', '.join(c.name for c in devices)}."
            raise PlayshardError(self._path, f"it has no channel {missing[0]}", remedy)
        chosen = tuple(channels[name] for name in self._asked or channels)
        if has_pointer(chosen) and POINTER[2] not in chosen:  # Its places mean nothing without it.
            chosen += POINTER[2:]
        self._check_options(chosen)
        for name in (channel.name for channel in chosen if channel.kind.is_movement):
            self._check_movements(name, tracks[name])
        ends = sorted({end for track in tracks.values() for end in track.block_ends})
        # What a control was when the focus was lost decides the time after, so no piece ends there.
        ends = [end for end in ends if not _is_soon_after(end, away)]

        def pieces() -> Iterator[Log]:
            for start, stop in pairwise([-NEVER, *ends, NEVER]):
                piece = {}
                for channel in chosen:
                    own = tracks[channel.name].series(start, stop)
                    if channel.kind.is_movement:
                        own = self._movements(channel.name, own, away)
                    own = _unknown_while_unfocused(own, channel.kind, away)
                    own = _within(own, channel.kind, zero, known)
                    own = own.take((own.time >= start) & (own.time < stop))
                    piece[channel.name] = replace(own, time=own.time - zero)
                yield piece

        actions = ActionLog(chosen, (), {}, notes=tuple(f"{self._path}: {n}." for n in notes))
        actions = actions.with_pieces(pieces)
        left = self.left + self._lost_presses(actions, tracks, channels)
        return with_kept_keys(replace(actions, left=left), self._options)

    def _lost_presses(
        self, actions: ActionLog, tracks: Mapping[str, ControlEvents], known: Mapping[str, Channel]
    ) -> Counter[str]:
        """Count the tracks' presses that `actions` lacks. Raises if most are not understood."""
        kept, left, total = actions.account().presses, Counter[str](), 0
        for name, track in tracks.items():
            if name not in known or (known[name].kind.is_binary and known[name] not in POINTER):
                button = Channel(name="button", kind=Kind.BUTTON)
                presses = presses_in([button], ({"button": one} for one in track.blocks())).total()
                why = OUTSIDE if name in kept else NOT_ASKED if name in known else NOT_UNDERSTOOD
                left[why] += max(presses - kept[name], 0)
                total += presses
        for what, unknown, count in (
            ("presses", left[NOT_UNDERSTOOD], total),
            ("events", self.left[OTHER_EVENTS], self._count),
        ):
            if 2 * unknown > count and not self._asked:
                cause = f"{unknown:,} of its {count:,} {what} are not understood"
                raise PlayshardError(self._path, cause, "To import the rest, name its --channels.")
        return left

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

    def _check_movements(self, name: str, track: ControlEvents) -> None:
        """Raise if a channel's movements are too large, or seem to be positions."""
        positions = name in self._positions
        largest = LARGEST_POSITION if positions else LARGEST_MOVEMENT
        for block in track.blocks():
            if (huge := np.abs(block.value) > largest).any():
                raise PlayshardError(self._path, *overflow(name, block.value[huge.argmax()]))
        first = next(track.blocks())
        if not positions and are_positions(first.time, first.value):
            cause = f"{name} seems to hold positions"
            raise PlayshardError(self._path, cause, "Give --positions mouse_dx,mouse_dy.")

    def _movements(self, name: str, logged: Series, away: Times) -> Series:
        """Return a channel's movements, which are computed if --positions names the channel.

        `away` holds the spans without focus, across which no movement is computed.
        """
        values = logged.value
        if name in self._positions:
            unbroken = np.diff(np.searchsorted(away[:, 0], logged.time), prepend=0) == 0
            return Series.of(
                logged.time, np.append(values[:1] * 0, movements_between(values)) * unbroken
            )
        return Series.of(logged.time, np.where(position_spells(values), np.nan, values))

    def _key_events(self, key: str, away: Times) -> ControlEvents:
        """Return a key's changes. It is 1 while its left or its right variant is down.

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
        return track


def _within(series: Series, kind: Kind, zero: Nanos, known: range) -> Series:
    """Cut a series to the nanoseconds `known`, and end it with NaN. `zero` is the first frame."""
    if not known:
        return NO_ROWS
    # Movement before the first frame belongs to no step, but a button pressed then is still down.
    begin = max(known.start, zero) if kind.is_movement else known.start
    first, last = np.searchsorted(series.time, [begin, known.stop])
    initial = series.value[first - 1] if first and not kind.is_movement else 0
    times = np.concatenate([[known.start], series.time[first:last], [known.stop]])
    values = np.concatenate([[initial], series.value[first:last], [np.nan]])
    return Series.of(times, values.clip(*kind.limits))


def _is_soon_after(time: Nanos, away: Times) -> bool:
    """Return whether a time is in a span without focus, or a control may be unknown since one."""
    return bool(((away[:, 0] <= time) & (time <= away[:, 1] + STILL_HELD_WITHIN)).any())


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
