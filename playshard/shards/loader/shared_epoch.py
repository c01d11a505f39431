"""The epoch and the window, in memory that a DataLoader's lasting workers see too."""

import ctypes
from multiprocessing.context import get_spawning_popen
from multiprocessing.sharedctypes import RawArray
from typing import Any

from playshard.schemas.recipe import MAX_CLIP_FRAMES
from playshard.shards.loader.windows import Window

# The last passes of workers that are remembered, each as a token and an epoch. More than one, since
# several DataLoaders may read at once.
SLOTS = 64
EPOCH, WAS_SET, STRIDE, LENGTH, OFFSETS = range(2 * SLOTS, 2 * SLOTS + 5)


class SharedEpoch:
    def __init__(self, epoch: int, window: Window, was_set: bool = False) -> None:
        self._cells = RawArray(ctypes.c_int64, OFFSETS + MAX_CLIP_FRAMES)
        self.epoch, self.window = epoch, window
        self._cells[WAS_SET] = was_set

    @property
    def epoch(self) -> int:
        """That of the next pass."""
        return int(self._cells[EPOCH])

    @epoch.setter
    def epoch(self, epoch: int) -> None:
        self._cells[EPOCH] = epoch

    @property
    def was_set(self) -> bool:
        return bool(self._cells[WAS_SET])

    def set(self, epoch: int) -> None:
        self._cells[EPOCH], self._cells[WAS_SET] = epoch, True

    def join(self, token: int) -> int:
        """The epoch of the pass whose workers have this token. The first of them counts it.

        It needs no lock: whoever sees the next epoch counted also sees the token.
        """
        cells, slot, epoch = self._cells, 2 * (token % SLOTS), self.epoch
        if cells[slot] != token:
            cells[slot + 1] = epoch
            cells[slot] = token
            self.epoch = epoch + 1
        return int(cells[slot + 1])

    @property
    def window(self) -> Window:
        cells = self._cells
        return Window(tuple(cells[OFFSETS : OFFSETS + cells[LENGTH]]), cells[STRIDE])

    @window.setter
    def window(self, window: Window) -> None:
        cells: list[Any] = [window.stride, len(window.offsets), *window.offsets]
        self._cells[STRIDE : STRIDE + len(cells)] = cells

    def __reduce__(self) -> str | tuple[Any, ...]:
        """A process that is being started shares the memory. Any other copy gets its own."""
        if get_spawning_popen():
            return object.__new__, (SharedEpoch,), self.__dict__
        return SharedEpoch, (self.epoch, self.window, self.was_set)
