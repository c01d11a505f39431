"""The epoch and the window, in memory that a DataLoader's lasting workers see too."""

import ctypes
from multiprocessing.context import get_spawning_popen
from multiprocessing.sharedctypes import RawArray
from typing import Any

from playshard.schemas.recipe import MAX_CLIP_FRAMES
from playshard.shards.loader.windows import Window

EPOCH, STRIDE, LENGTH, OFFSETS = range(4)


class SharedEpoch:
    def __init__(self, epoch: int, window: Window) -> None:
        self._cells = RawArray(ctypes.c_int64, OFFSETS + MAX_CLIP_FRAMES)
        self.epoch, self.window = epoch, window

    @property
    def epoch(self) -> int:
        return int(self._cells[EPOCH])

    @epoch.setter
    def epoch(self, epoch: int) -> None:
        self._cells[EPOCH] = epoch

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
        return SharedEpoch, (self.epoch, self.window)
