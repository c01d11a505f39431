"""Recognizing typing in a log that has only some of the keys."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from playshard.arrays import Flags, Times
from playshard.extract.timing.controls import Control
from playshard.runs import runs_of
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.keys import MODIFIER_KEYS, TEXT_KEYS, key_channel
from playshard.schemas.tables import NO_ROWS, Log
from playshard.schemas.time import MILLISECOND, NEVER, Nanos

# A typist holds a key for no longer than this.
TAP: Nanos = 210 * MILLISECOND
# Most letters are not logged, so this long may pass between two taps, and before and after them.
UNSEEN: Nanos = 2500 * MILLISECOND
# Whether the hands are at other controls is judged in steps this long.
STEP: Nanos = 50 * MILLISECOND
# A mouse that rests on a desk moves by less than this share of its usual step, and a stick by this.
TREMOR, DRIFT = 0.15, 0.05
# Keys that change within this long of each other were moved together, as no typist's are.
TOGETHER: Nanos = 3 * MILLISECOND

TEXT_CHANNELS = {key_channel(key).name for key in TEXT_KEYS}
MODIFIER_CHANNELS = {key_channel(key).name for key in MODIFIER_KEYS}


@dataclass(frozen=True, order=True)
class _Press:
    down: Nanos
    up: Nanos
    name: str

    @property
    def is_tap(self) -> bool:
        return self.up - self.down <= TAP


def typing_spells(channels: Sequence[Channel], log: Log) -> list[tuple[Nanos, Nanos]]:
    """From when to when text was typed: taps on letters, while no other control is in use."""
    presses = sorted(p for c in channels if c.name in TEXT_CHANNELS for p in _presses(c.name, log))
    if not (taps := [press for press in presses if press.is_tap]):
        return []
    bounds = np.arange(taps[0].down - UNSEEN, max(t.up for t in taps) + UNSEEN + STEP, STEP)
    spells = []
    for start, stop in bounds[runs_of(~_busy(channels, log, presses, bounds))]:
        first, last = bisect_left(taps, start - STEP, key=_down), bisect_left(taps, stop, key=_down)
        for chain in _chains(taps[first:last]):
            if _is_text(chain):
                spells.append(
                    (max(start, chain[0].down - UNSEEN), min(stop, chain[-1].up + UNSEEN), chain)
                )
    # Where the game itself is played by tapping, only words with spaces between them tell.
    others = len(presses) - sum(len(chain) for *_, chain in spells)
    if len(presses) - len(taps) < max(others, len(presses) / 4) / 2:
        spells = [spell for spell in spells if _has_words(spell[2])]
    return [(int(start) - STEP, int(end) + STEP) for start, end, _ in spells]


def _down(press: _Press) -> Nanos:
    return press.down


def _presses(name: str, log: Log) -> Iterator[_Press]:
    series = log.get(name, NO_ROWS)
    times = [*series.time.tolist(), NEVER]
    return (_Press(times[start], times[stop], name) for start, stop in runs_of(series.value == 1))


def _busy(channels: Sequence[Channel], log: Log, presses: Sequence[_Press], bounds: Times) -> Flags:
    busy = np.zeros(len(bounds) - 1, bool)
    for press in presses:
        if not press.is_tap:
            first, last = np.searchsorted(bounds, [press.down, press.up])
            busy[max(first - 1, 0) : last] = True
    for channel in channels:
        if channel.name in TEXT_CHANNELS | MODIFIER_CHANNELS:
            continue
        control = Control(channel, log.get(channel.name, NO_ROWS))
        if channel.kind is Kind.BUTTON:
            busy |= control.active(bounds)
        elif (travel := control.travel(bounds)).any():
            relative = channel.kind is Kind.DELTA
            busy |= travel > (max(TREMOR * np.median(travel[travel > 0]), 2) if relative else DRIFT)
    return busy


def _chains(taps: Sequence[_Press]) -> Iterator[Sequence[_Press]]:
    breaks = [i for i in range(1, len(taps)) if taps[i].down - taps[i - 1].up > UNSEEN]
    return (taps[start:stop] for start, stop in pairwise([0, *breaks, len(taps)]))


def _is_text(chain: Sequence[_Press]) -> bool:
    """Two keys in turn are a player's dodging."""
    names = {press.name for press in chain}
    if len(chain) < 3 or len(names) < (2 if "key_space" in names else 3):
        return False
    together = sum(
        min(abs(after.down - before.down), abs(after.down - before.up)) <= TOGETHER
        for before, after in pairwise(chain)
    )
    return together <= 0.5 * (len(chain) - 1)


def _has_words(chain: Sequence[_Press]) -> bool:
    spaces = sum(press.name == "key_space" for press in chain) / len(chain)
    return 0.1 <= spaces <= 0.7 or len({press.name for press in chain}) > 6
