"""Judge a finished keyboard log by the rules that `record` applies to a live one.

Each key's series goes in. The keys of play, or the times of typing, come out.
"""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from playshard.keyboard.forgotten_keys import LONGEST_HOLD, ForgottenKeys
from playshard.keyboard.typing_guard import KeyRow, TypingGuard
from playshard.runs import runs_of
from playshard.schemas.keys import LETTER_KEYS, key_channel
from playshard.schemas.tables import Series
from playshard.schemas.time import NEVER, Nanos


def played_keys(keys: Mapping[str, Series], listed: Collection[str]) -> list[str]:
    """Return the keys besides the listed ones that are used for play throughout the log."""
    tally, events = ForgottenKeys(listed), _events(keys, NEVER)
    for time, _, key, is_press in events:
        (tally.press if is_press else tally.release)(key, time)
    starts = (int(series.time[0]) for series in keys.values() if len(series))
    return tally.names(min(starts), events[-1][0]) if events else []


def typing_times(keys: Mapping[str, Series], listed: Collection[str]) -> Series:
    """Return a series that is NaN while text is typed, as the unlisted letters show, or else 0."""
    names = {key: key_channel(key).name for key in listed}
    guard = TypingGuard(names.values())
    for time, _, key, is_press in _events(keys, LONGEST_HOLD):
        if key in names:
            guard.listed(KeyRow(time, names[key], is_press))
        elif is_press and key in LETTER_KEYS:
            guard.unlisted(time, key)
    rows = [(-NEVER, 0.0), *((row.time, 0.0 * row.value) for row in guard.take(NEVER))]
    return Series.of(*zip(*rows, strict=True))


def _events(keys: Mapping[str, Series], longest: Nanos) -> list[tuple[Nanos, int, str, bool]]:
    """Return all presses and releases in order. No key is held for more than `longest`."""

    def each() -> Iterator[tuple[Nanos, int, str, bool]]:
        for key, series in keys.items():
            # A press that is never released counts as a tap.
            times = np.append(series.time, series.time[-1:])
            for number, (down, up) in enumerate(times[runs_of(series.value == 1)].tolist()):
                yield down, 2 * number, key, True
                yield min(up, down + longest), 2 * number + 1, key, False

    return sorted(each())
