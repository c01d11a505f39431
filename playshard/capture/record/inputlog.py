"""Hold live inputs back until they are known to be meant for the game.

Events from the devices go in, and rows for the recording's journal come out. What was done during a
pause or while typing comes out as unknown.
"""

import math
import threading
from collections.abc import Hashable, Iterable

from playshard.keyboard.typing_guard import KeyRow, TypingGuard
from playshard.recordings.journal import KEYS_WAIT, Row
from playshard.schemas.channels import Channel, has_pointer
from playshard.schemas.pointer import CURSOR, POINTER_NAMES
from playshard.schemas.time import NEVER, Nanos


class InputLog:
    """The buffer between the input devices and a live recording.

    Any thread may call any method. Channels and players can join at any time.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rest: dict[Channel, float] = {}
        self._deltas: set[str] = set()
        self._players = 1
        self._held: dict[tuple[int, str], float] = {}
        self._latest: dict[tuple[int, str], Nanos] = {}
        self._waiting: list[Row] = []
        self._passed: list[Row] = []
        self._open = True
        self._changed: Nanos = 0  # when the log last opened or closed
        self._judged: Nanos = 0
        self._guard = TypingGuard(())
        self._guarded: set[str] = set()
        self._letters: list[tuple[Nanos, Hashable]] = []
        self._unsettled: Nanos | None = None

    @property
    def is_open(self) -> bool:
        """Whether inputs were meant for the game when that was last judged."""
        return self._open

    def guard_against_typing(self, keys: Iterable[Channel]) -> None:
        """Make these channels of the first player unknown whenever text is being typed."""
        self._guarded = {channel.name for channel in keys}
        self._guard = TypingGuard(sorted(self._guarded))

    def note_letter(self, time: Nanos, code: Hashable) -> None:
        """Tell the typing guard that a letter that is not recorded was pressed.

        It is never stored.
        """
        with self._lock:
            if self._open:
                self._letters.append((time, code))

    def declare(self, channels: Iterable[Channel], player: int = 0, rest: float = 0.0) -> None:
        """Add channels or a player. What is new has been at `rest` since the recording began."""
        with self._lock:
            self._rest |= {channel: rest for channel in channels if channel not in self._rest}
            self._deltas = {channel.name for channel in self._rest if channel.kind.is_movement}
            self._players = max(self._players, player + 1)
            names = {channel.name: value for channel, value in self._rest.items()}
            names |= {CURSOR: 0.0} if has_pointer(self._rest) else {}
            for seat in range(self._players):
                for name, value in names.items():
                    if (seat, name) not in self._held:
                        self._held[seat, name] = value
                        self._passed.append(Row(seat, name, 0, value))
                        if not self._open:
                            self._passed.append(Row(seat, name, self._changed, math.nan))

    def add(self, name: str, time: Nanos, value: float, player: int = 0) -> None:
        """Queue a channel's new value, which waits there until `judge` allows or drops it."""
        with self._lock:
            if (player, name) not in self._held:
                raise KeyError(f"player {player} has no channel {name}")
            # Clocks round, and a release must not come to lie before its press.
            self._latest[player, name] = time = max(time, self._latest.get((player, name), 0))
            self._waiting.append(Row(player, name, time, value))

    def judge(self, until: Nanos, allowed: bool) -> None:
        """Pass the queued inputs up to `until` if `allowed`, or else log them as unknown.

        After a drop, the log reopens at `until` with what is held then, never with how that came
        about.
        """
        with self._lock:
            due = [row for row in self._waiting if row.time <= until]
            self._waiting = [row for row in self._waiting if row.time > until]
            overdue = False
            for row in due:
                if row.name not in self._deltas:
                    self._held[row.player, row.name] = row.value
                if allowed and self._open:
                    if row.time >= self._changed:
                        self._passed.append(row)
                    else:
                        overdue = True
            if allowed != self._open:
                self._open, self._changed = allowed, until if allowed else self._judged
                self._restate(self._changed)
            elif overdue:
                self._restate(until)
            self._judged = until

    def take(self, last: bool = False) -> tuple[tuple[Channel, ...], int, list[Row]]:
        """Return all channels, the number of players, and the rows passed since the last call.

        `last` also flushes the keys that the typing guard still holds back.
        """
        with self._lock:
            rows, self._passed = self._passed, []
            if self._guarded:
                rows = self._without_typing(rows, NEVER if last else self._judged)
            return tuple(self._rest), self._players, rows

    def activity(self) -> tuple[Nanos | None, dict[str, float]]:
        """Return the time of the last input, and the values of the first player's controls."""
        with self._lock:
            held = {
                name: value
                for (player, name), value in self._held.items()
                if not player and name not in (*POINTER_NAMES, CURSOR)
            }
            return max(self._latest.values(), default=None), held

    def _without_typing(self, rows: list[Row], until: Nanos) -> list[Row]:
        """Send the keys' rows through the typing guard, and return the rows to store."""
        keys = [row for row in rows if not row.player and row.name in self._guarded]
        others = [row for row in rows if row.player or row.name not in self._guarded]
        letters = [letter for letter in self._letters if letter[0] <= until]
        self._letters = self._letters[len(letters) :]
        events = [*((row.time, row) for row in keys), *letters]
        for time, event in sorted(events, key=lambda event: event[0]):
            if isinstance(event, Row):
                self._guard.listed(KeyRow(time, event.name, event.value))
            else:
                self._guard.unlisted(time, event)
        others += [Row(0, name, time, value) for time, name, value in self._guard.take(until)]
        if (since := self._guard.waiting_since) != self._unsettled:
            self._unsettled = since
            others.append(Row(0, KEYS_WAIT, since or 0, float(since is not None)))
        return others

    def _restate(self, time: Nanos) -> None:
        """Add a row for every channel at `time`: its current value, or NaN if the log is closed."""
        self._passed += [
            Row(player, name, time, value if self._open else math.nan)
            for (player, name), value in self._held.items()
        ]
