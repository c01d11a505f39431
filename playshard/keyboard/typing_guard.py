"""Keep typed text out of a recording's log.

Key events go in. The rows of the listed keys, which are those being recorded, come out once they
are known to be play. This rule differs from the build's in `curate`, because a build never sees
the presses of unlisted keys, which are not stored. In both, the keys that a game is played by
tapping are no sign of typing.
"""

import math
from collections import Counter, deque
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from playshard.schemas.keys import MODIFIER_KEYS, key_channel
from playshard.schemas.time import MILLISECOND, Nanos

# Presses of this many different unlisted letters are typing. One or two may be play, such as a
# reload.
LETTERS = 3
# They must all come within this long.
WINDOW = 2500 * MILLISECOND
# A pause this long ends a word.
PAUSE = 1000 * MILLISECOND
# A pause this long ends a spell of typing.
LONG_PAUSE = 2000 * MILLISECOND
# No typist holds a letter for this long.
HOLD: Nanos = 400 * MILLISECOND
# Text has about 17 different keys in this many taps. With only this few, they are a game's.
TAPS, FEW_KEYS = 40, 10
# Each of those keys that was tapped this often is a control.
CONTROL_TAPS = 3
MODIFIERS = {key_channel(key).name for key in MODIFIER_KEYS}


class KeyRow(NamedTuple):
    """One change of a listed key: 1 is down, 0 is up and NaN is unknown."""

    time: Nanos
    name: str
    value: float


class TypingGuard:
    """A filter that holds key events back, and makes every listed key unknown while text is typed.

    It must be given its events in order of time.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._values = dict.fromkeys(names, 0.0)
        self._down_since: dict[str, Nanos] = {}
        self._waiting: list[KeyRow] = []
        self._passed: list[KeyRow] = []
        self._letters: list[tuple[Nanos, Hashable]] = []
        self._presses: list[Nanos] = []
        self._typing = False
        self._taps: deque[Hashable] = deque(maxlen=TAPS)  # the last keys, since one was held
        self._controls: set[Hashable] = set()
        self._spelt: set[Hashable] = set()  # the other letters of this spell of typing
        self._commands: set[Hashable] = set()  # those that were the only one of their spell
        self._other_press: Nanos = 0  # the last of a key that is no control

    @property
    def waiting_since(self) -> Nanos | None:
        """The time of the oldest row that is still held back, or None."""
        return self._waiting[0].time if self._waiting else None

    def listed(self, row: KeyRow) -> None:
        """Take an event of a recorded key, and hold it back until it is known to be play."""
        self._advance(row.time)
        self._values[row.name] = row.value
        if row.value != 1:
            self._down_since.pop(row.name, None)
        elif row.name not in self._down_since and row.name not in MODIFIERS:
            self._down_since[row.name] = row.time
            self._note_press(row.time, row.name)
        if not self._typing:
            self._waiting.append(row)

    def unlisted(self, time: Nanos, code: Hashable) -> None:
        """Note the press of a letter that is not recorded, which may show that typing has begun.

        `code` only tells it from other letters, and is not passed on.
        """
        self._advance(time)
        self._note_press(time, code)
        if code in self._controls:
            return
        self._letters.append((time, code))
        held = any(time - since > HOLD for since in self._down_since.values())
        letters = {code for _, code in self._letters}
        # In a game of taps one letter is enough, as the controls may spell the rest of a message.
        is_strange = bool(self._controls) and code not in self._commands
        if self._typing:
            self._spelt.add(code)
        elif not held and (is_strange or len(letters) >= LETTERS):
            began = self._presses[0]
            self._passed += [row for row in self._waiting if row.time < began]
            self._passed += [KeyRow(began, name, math.nan) for name in self._values]
            self._waiting, self._spelt, self._typing = [], letters, True

    def take(self, now: Nanos) -> list[KeyRow]:
        """Return the rows that are no longer held back.

        The caller promises that no event from before `now` is still to come.
        """
        self._advance(now)
        rows, self._passed = self._passed, []
        return rows

    def _note_press(self, time: Nanos, key: Hashable) -> None:
        """Note a press, and learn the tapped controls, which alone cannot keep typing going."""
        self._taps.append(key)
        if len(self._taps) == TAPS and len(counts := Counter(self._taps)) <= FEW_KEYS:
            self._controls.update(one for one, count in counts.items() if count >= CONTROL_TAPS)
        if key not in self._controls:
            self._other_press = time
        # A word or two may be spelt with the controls alone.
        if not self._typing or time - self._other_press < LONG_PAUSE:
            self._presses.append(time)

    def _advance(self, now: Nanos) -> None:
        """Release the rows that by `now` cannot be typing, and end typing that has stopped."""
        holds = [since for since in self._down_since.values() if now - since > HOLD]
        quiet = (
            self._presses[-1] + (LONG_PAUSE if self._typing else PAUSE) if self._presses else now
        )
        if holds:
            self._taps.clear()
        if holds or now >= quiet:
            if self._typing:
                ended = min([quiet, *(since + HOLD for since in holds)])
                self._passed += [KeyRow(ended, *pair) for pair in self._values.items()]
                if len(self._spelt) == 1:
                    self._commands |= self._spelt
                self._spelt = set()
            self._passed += self._waiting
            self._waiting, self._letters, self._presses, self._typing = [], [], [], False
        elif self._typing:
            self._letters, self._presses = [], self._presses[-1:]
        else:
            self._passed += [row for row in self._waiting if row.time < now - WINDOW]
            self._waiting = [row for row in self._waiting if row.time >= now - WINDOW]
            self._letters = [letter for letter in self._letters if letter[0] >= now - WINDOW]
            self._presses = [time for time in self._presses if time >= now - WINDOW]
