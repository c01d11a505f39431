"""Recognizing typing in a log that has only some of the keys."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from string import ascii_lowercase

import numpy as np

from playshard.arrays import Flags, Times
from playshard.recordings.controls import Control
from playshard.runs import runs_of
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.keys import MODIFIER_KEYS, TEXT_KEYS
from playshard.schemas.tables import NO_ROWS, Log, Series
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


@dataclass(frozen=True, order=True)
class _Press:
    down: Nanos
    up: Nanos
    key: str

    @property
    def is_tap(self) -> bool:
        return self.up - self.down <= TAP


def typing_spells(channels: Sequence[Channel], log: Log) -> list[tuple[Nanos, Nanos]]:
    """From when to when text was typed: taps on letters, while no other control is in use."""
    text = _text_channels(channels)
    presses = sorted(
        press for name, key in text.items() for press in _presses(log.get(name, NO_ROWS), key)
    )
    others = [
        c
        for c in channels
        if c.name not in text and c.name.removeprefix("key_") not in MODIFIER_KEYS
    ]
    if not (taps := [press for press in presses if press.is_tap]):
        return []
    bounds = np.arange(taps[0].down - UNSEEN, max(t.up for t in taps) + UNSEEN + STEP, STEP)
    spells = []
    for start, stop in bounds[runs_of(~_busy(others, log, presses, bounds))]:
        first, last = bisect_left(taps, start - STEP, key=_down), bisect_left(taps, stop, key=_down)
        for chain in _chains(taps[first:last]):
            if _is_text(chain):
                spells.append(
                    (max(start, chain[0].down - UNSEEN), min(stop, chain[-1].up + UNSEEN), chain)
                )
    # Where the game itself is played by tapping, only words with spaces between them tell.
    in_play = len(presses) - sum(len(chain) for *_, chain in spells)
    if len(presses) - len(taps) < max(in_play, len(presses) / 4) / 2:
        spells = [spell for spell in spells if _has_words(spell[2])]
    return [(int(start) - STEP, int(end) + STEP) for start, end, _ in spells]


def only_keys_unknown(channels: Sequence[Channel], log: Log, times: Times) -> Flags:
    """That is how a recorder marks the spells of typing that it saw."""
    keys, others = list[Flags](), list[Flags]()
    for channel in channels:
        unknown = np.isnan(log.get(channel.name, NO_ROWS).at(times))
        (keys if channel.name.startswith("key_") else others).append(unknown)
    if not (keys and others):
        return np.zeros(len(times), bool)
    return np.asarray(np.all(keys, axis=0) & ~np.all(others, axis=0))


def _text_channels(channels: Sequence[Channel]) -> dict[str, str]:
    """Each one's key. A table may name them bare, but so are a gamepad's a, b, x and y."""
    buttons = {channel.name for channel in channels if channel.kind is Kind.BUTTON}
    bare = len(buttons & set(ascii_lowercase) - set("abxy")) >= 2
    keys = {name: name.removeprefix("key_") for name in buttons if bare or name.startswith("key_")}
    return {name: key for name, key in keys.items() if key in TEXT_KEYS}


def _down(press: _Press) -> Nanos:
    return press.down


def _presses(series: Series, key: str) -> Iterator[_Press]:
    times = [*series.time.tolist(), NEVER]
    return (_Press(times[start], times[stop], key) for start, stop in runs_of(series.value == 1))


def _busy(channels: Sequence[Channel], log: Log, presses: Sequence[_Press], bounds: Times) -> Flags:
    busy = np.zeros(len(bounds) - 1, bool)
    for press in presses:
        if not press.is_tap:
            first, last = np.searchsorted(bounds, [press.down, press.up])
            busy[max(first - 1, 0) : last] = True
    for channel in channels:
        control = Control(channel, log.get(channel.name, NO_ROWS))
        used, travel = control.active(bounds), control.travel(bounds)
        if channel.kind is not Kind.DELTA:
            # What is always down is a pedal that rests at one end, or has lost its release.
            busy |= (used & ~used.all()) | (travel > DRIFT)
        elif travel.any():
            busy |= travel > TREMOR * np.median(travel[travel > 0]) + (travel % 1 == 0).all()
    return busy


def _chains(taps: Sequence[_Press]) -> Iterator[Sequence[_Press]]:
    breaks = [i for i in range(1, len(taps)) if taps[i].down - taps[i - 1].up > UNSEEN]
    return (taps[start:stop] for start, stop in pairwise([0, *breaks, len(taps)]))


def _is_text(chain: Sequence[_Press]) -> bool:
    """Two keys in turn are a player's dodging."""
    names = {press.key for press in chain}
    if len(chain) < 3 or len(names) < (2 if "space" in names else 3):
        return False
    together = sum(
        min(abs(after.down - before.down), abs(after.down - before.up)) <= TOGETHER
        for before, after in pairwise(chain)
    )
    return together <= 0.5 * (len(chain) - 1)


def _has_words(chain: Sequence[_Press]) -> bool:
    spaces = sum(press.key == "space" for press in chain) / len(chain)
    return 0.1 <= spaces <= 0.7 or len({press.key for press in chain}) > 6
