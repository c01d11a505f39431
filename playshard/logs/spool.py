"""Keep a long log's numbers on the disk between two readings."""

import tempfile
import weakref
from collections.abc import Iterator

import numpy as np

from playshard.arrays import Doubles


class ArraySpool:
    """A list of arrays that waits in a temporary file, so a log of any length can be read twice.

    The first array stays in memory.
    """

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
