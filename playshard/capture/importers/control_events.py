"""Keep one control's events on the disk, so that a log of any length needs little memory."""

import tempfile
import weakref
from array import array
from collections.abc import Iterator
from math import isfinite
from typing import IO, NamedTuple

import numpy as np

from playshard.schemas.tables import NO_ROWS, Series
from playshard.schemas.time import NEVER, Nanos

# A megabyte, and a minute of a mouse that reports 1,000 times a second.
BLOCK_EVENTS = 65_536


class _Block(NamedTuple):
    """Events that were added one after another, and wait in the file in order of time."""

    place: int
    first: Nanos
    last: Nanos


class ControlEvents:
    """The times and values of one control's events, which may be added in any order."""

    def __init__(self) -> None:
        self._times, self._values = array("q"), array("d")
        self._blocks: list[_Block] = []
        self._file: IO[bytes] | None = None

    def __len__(self) -> int:
        return len(self._blocks) * BLOCK_EVENTS + len(self._times)

    def add(self, time: Nanos, value: float) -> None:
        if not isfinite(value):
            raise ValueError(value)
        self._append(time, value)

    def add_unknown(self, time: Nanos) -> None:
        self._append(time, np.nan)

    @property
    def block_ends(self) -> list[Nanos]:
        """Times that divide the events into parts which are small enough to hold."""
        return [block.last for block in self._blocks]

    def blocks(self) -> Iterator[Series]:
        """Yield all events in parts, each in order of time."""
        yield from map(self._load, self._blocks)
        yield self._latest()

    def series(self, start: Nanos = -NEVER, stop: Nanos = NEVER) -> Series:
        """Return the events from `start` up to `stop`, with the nearest one on either side."""
        blocks = self._blocks
        before = max((block.last for block in blocks if block.last < start), default=start)
        after = min((block.first for block in blocks if block.first >= stop), default=stop)
        parts = [self._load(b) for b in blocks if b.last >= before and b.first <= after]
        whole = _sorted(Series.joined([*parts, self._latest()]))
        first, last = np.searchsorted(whole.time, [start, stop])
        return whole.take(slice(max(first - 1, 0), last + 1))

    def _append(self, time: Nanos, value: float) -> None:
        self._times.append(time)
        self._values.append(value)
        if len(self._times) < BLOCK_EVENTS:
            return
        if not self._file:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        events = self._latest()
        self._blocks.append(_Block(self._file.seek(0, 2), *events.time[[0, -1]].tolist()))
        np.save(self._file, events.time)
        np.save(self._file, events.value)
        self._times, self._values = array("q"), array("d")

    def _latest(self) -> Series:
        return _sorted(Series.of(np.array(self._times), np.array(self._values)))

    def _load(self, block: _Block) -> Series:
        if not self._file:
            return NO_ROWS
        self._file.seek(block.place)
        return Series.of(np.load(self._file), np.load(self._file))


def _sorted(series: Series) -> Series:
    return series.take(np.argsort(series.time, kind="stable"))
