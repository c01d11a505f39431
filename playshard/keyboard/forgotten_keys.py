"""Notice the keys that a player uses throughout a recording, but did not list.

Key events go in, and the names of such keys come out at the end. Only the seconds in which each key
was used for play are remembered, and only in memory. Presses that could be text count for nothing.
"""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from playshard.keyboard.typing_guard import FEW_KEYS, HOLD, LETTERS, LONG_PAUSE, TAPS
from playshard.schemas.keys import KEYS, MODIFIER_KEYS
from playshard.schemas.time import SECOND, Nanos

# A key is used throughout if it comes up in half of this many equal parts of the recording.
PARTS = 8
# A key that is down for longer may have lost its release, and no longer rules out typing.
LONGEST_HOLD: Nanos = 10 * SECOND


class ForgottenKeys:
    """A tally of the unlisted keys that are pressed in play. It takes events in order of time."""

    def __init__(self, listed: Collection[str]) -> None:
        self._listed = listed
        self._down_since: dict[str, Nanos] = {}
        self._taps: list[tuple[Nanos, str]] = []  # since the last long pause, and not yet judged
        self._follow_text = False  # those taps continue a run that was text
        self._seconds: defaultdict[str, set[int]] = defaultdict(set)

    def press(self, key: str, time: Nanos) -> None:
        if self._taps and time - self._taps[-1][0] >= LONG_PAUSE:
            self._judge_taps()
            self._follow_text = False
        elif len(self._taps) == TAPS:
            self._judge_taps()
        if any(HOLD < time - since < LONGEST_HOLD for since in self._down_since.values()):
            self._count(key, time)  # Nobody types while holding a key.
        else:
            self._taps.append((time, key))
        if key not in (*MODIFIER_KEYS, "backspace"):  # A typist does hold these.
            self._down_since[key] = time

    def release(self, key: str, time: Nanos) -> None:
        if time - (since := self._down_since.pop(key, time)) > HOLD:
            for moment in np.linspace(since, time, PARTS, endpoint=False):
                self._count(key, int(moment))

    def names(self, start: Nanos, stop: Nanos) -> list[str]:
        """Return the unlisted keys that were used throughout a recording of these times."""
        self._judge_taps()
        length = max(stop - start, PARTS * SECOND)

        def parts(key: str) -> int:
            return len(
                {(second * SECOND - start) * PARTS // length for second in self._seconds[key]}
            )

        return [key for key in KEYS if parts(key) >= PARTS / 2]

    def _judge_taps(self) -> None:
        """Count the waiting taps unless they may be text.

        A long run is play if it has few keys. A short one is play if it has too few unlisted keys
        to spell a word, and is not sent with Enter.
        """
        taps, self._taps = self._taps, []
        keys = {key for _, key in taps}
        is_sent = "enter" in keys and len(keys) > 1
        if len(taps) == TAPS:
            self._follow_text = is_text = is_sent or len(keys) > FEW_KEYS
        else:
            is_text = is_sent or self._follow_text or len(keys - set(self._listed)) >= LETTERS
        for time, key in () if is_text else taps:
            self._count(key, time)

    def _count(self, key: str, time: Nanos) -> None:
        if key not in self._listed:
            self._seconds[key].add(time // SECOND)
