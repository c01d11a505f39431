"""Find the keys of play, and the times of typing, in a finished keyboard log.

Each key's series goes in. Typing is judged by the order of the taps and not by their pace, which
`record` cannot do, since it must not hold events back for long.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from playshard.keyboard.forgotten_keys import ForgottenKeys
from playshard.keyboard.typing_guard import HOLD, LETTERS, TAPS
from playshard.runs import runs_of
from playshard.schemas.keys import MODIFIER_KEYS, TEXT_KEYS
from playshard.schemas.tables import Series
from playshard.schemas.time import NEVER, SECOND, Nanos

CHARACTERS = frozenset(TEXT_KEYS) - {"space", "enter", "backspace"}
# A tap is judged together with this many before and after it, which is a long word.
NEARBY_TAPS = 10
# Even a typist who looks for each key finds it within this long.
SLOWEST: Nanos = 5 * SECOND


class _Press(NamedTuple):
    down: Nanos
    up: Nanos
    key: str


def played_keys(keys: Mapping[str, Series], listed: Collection[str]) -> list[str]:
    """Return the keys besides the listed ones that are used for play throughout the log."""
    tally = ForgottenKeys(listed)
    events = sorted(
        (time, number, is_release, press.key)
        for number, press in enumerate(_presses(keys))
        for is_release, time in enumerate((press.down, press.up))
    )
    for time, _, is_release, key in events:
        (tally.release if is_release else tally.press)(key, time)
    starts = (int(series.time[0]) for series in keys.values() if len(series))
    return tally.names(min(starts), events[-1][0]) if events else []


def typing_times(
    keys: Mapping[str, Series], listed: Collection[str], played: Collection[str]
) -> Series:
    """Return a series that is NaN while text is typed, and else 0.

    A tap is text if the taps around it have several characters that are neither listed nor played.
    In a short run of taps with Enter the played ones count too, since they alone may spell a
    password. A long run is that of a game which is played by tapping.
    """
    unlisted = CHARACTERS - set(listed)
    unplayed = unlisted - set(played)
    rows = [(-NEVER, 0.0)]
    for taps in _runs_of_taps(_presses(keys)):
        names = [tap.key for tap in taps]
        telling = unlisted if "enter" in names and len(names) < TAPS else unplayed
        nearby = (names[max(n - NEARBY_TAPS, 0) : n + NEARBY_TAPS + 1] for n in range(len(names)))
        is_text = np.array([len(telling.intersection(some)) >= LETTERS for some in nearby])
        for first, stop in runs_of(is_text):
            if taps[first].down <= rows[-1][0]:
                rows.pop()  # The spell before goes on.
            else:
                rows.append((taps[first].down, np.nan))
            rows.append((taps[stop - 1].down + HOLD, 0.0))
    return Series.of(*zip(*rows, strict=True))


def _runs_of_taps(presses: list[_Press]) -> Iterator[list[_Press]]:
    """Split presses at each long pause and each key that is held, and leave out the held ones."""
    # A typist does hold these.
    presses = [press for press in presses if press.key not in (*MODIFIER_KEYS, "backspace")]
    for is_tap, group in groupby(presses, lambda press: press.up - press.down <= HOLD):
        if is_tap:
            taps = list(group)
            pauses = np.flatnonzero(np.diff([tap.down for tap in taps]) >= SLOWEST) + 1
            yield from (taps[first:stop] for first, stop in pairwise([0, *pauses, len(taps)]))


def _presses(keys: Mapping[str, Series]) -> list[_Press]:
    """Return all presses in order. One that is never released counts as a tap."""
    return sorted(
        _Press(down, up, key)
        for key, series in keys.items()
        for down, up in np.append(series.time, series.time[-1:])[
            runs_of(series.value == 1)
        ].tolist()
    )
