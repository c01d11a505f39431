"""Rows of numbers that wait on the disk, so that a log of any length can be read twice."""

import tempfile
import weakref
from collections.abc import Iterator

import numpy as np

from playshard.arrays import Doubles


class Spool:
    """Holds arrays in the order in which they came. The first stays in memory."""

    def __init__(self) -> None:
        self._first: list[Doubles] = []
        self._places: list[int] = []

    def __len__(self) -> int:
        return len(self._first) + len(self._places)

    def add(self, array: Doubles) -> None:
        if not self._first:
            self._first.append(array)
            return
        if not self._places:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._places.append(self._file.seek(0, 2))
        np.save(self._file, array)

    def __iter__(self) -> Iterator[Doubles]:
        yield from self._first
        for place in self._places:
            self._file.seek(place)
            yield np.load(self._file)
