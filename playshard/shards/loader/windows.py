"""Number the windows of a dataset by recording and time, and find each one's frames."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral

import numpy as np

from playshard.arrays import Integers
from playshard.errors import UsageError
from playshard.schemas.recipe import MAX_CLIP_FRAMES
from playshard.shards.loader.index import ClipIndex


def whole_number(name: str, value: object, least: int, most: int = 2**62) -> int:
    """Return an option's value as an int. Raise unless it is one from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        remedy = f"Give a whole number from {least} up."
        raise UsageError(f"{name}={value!r:.60}", "not a possible value", remedy)
    if int(value) > most:
        raise UsageError(f"{name}={value}", "too large", f"Give at most {most:,}.")
    return int(value)


@dataclass(frozen=True)
class WindowShape:
    """The offsets of a window's frames from its first, and the frames between windows' starts."""

    offsets: tuple[int, ...]  # empty for whole clips
    stride: int

    @classmethod
    def of(
        cls, window: int | Sequence[int] | None, stride: int | None, every: int = 1
    ) -> "WindowShape":
        """Check the `window` and `stride` that `load` was given, and make their shape.

        Windows begin only at multiples of `every`, where the extras have a row.
        """
        if window is None:
            if stride is not None:
                raise UsageError("stride", "whole clips have none", "Give a window too.")
            return cls((), 1)
        if isinstance(window, Iterable):
            offsets = tuple(whole_number("window offset", offset, 0) for offset in window)
            if offsets[:1] != (0,) or any(a >= b for a, b in pairwise(offsets)):
                cause = "its offsets must begin with 0 and rise"
                raise UsageError(f"window={window!r:.60}", cause, "Write it as in [0, 4, 8, 9].")
            whole_number("len(window)", len(offsets), 1, MAX_CLIP_FRAMES)
        else:
            offsets = tuple(range(whole_number("window", window, 1, MAX_CLIP_FRAMES)))
        apart = (offsets[-1] // every + 1) * every
        step = apart if stride is None else whole_number("stride", stride, 1)
        if step % every:
            cause = f"the extras have a row for every {every} frames, and a window begins at one"
            raise UsageError(f"stride={step}", cause, f"Give a multiple of {every}.")
        return cls(offsets, step)

    @property
    def span(self) -> int:
        """Return the number of frames from a window's first to its last, both included."""
        return self.offsets[-1] + 1 if self.offsets else 1


class WindowIndex:
    """All windows of one dataset, numbered from 0.

    Windows begin every `stride` frames from the start of each run of unbroken play, and end within
    it.
    """

    def __init__(self, index: ClipIndex, window: WindowShape) -> None:
        self.index, self.window = index, window
        self._offsets = np.array(window.offsets, np.int64)
        # For each clip, the number of the first window that begins in it or later; then the total.
        self.firsts: Integers = self._count() if window.offsets else np.arange(len(index) + 1)

    def _count(self) -> Integers:
        """Count the windows, and return `firsts`. Raise if no run is long enough for one."""
        index, span, stride = self.index, self.window.span, self.window.stride
        self._origins, stops = index.usable()
        if (longest := (stops - self._origins).max(initial=0)) < span:
            cause = f"it spans {span:,} frames, and the longest unbroken play has {longest:,}"
            raise UsageError("window", cause, "Use a shorter window.")
        counts = np.maximum((stops - self._origins - span) // stride + 1, 0)
        self._before = np.append(0, np.cumsum(counts))
        runs = (np.searchsorted(self._origins, index.starts[:-1], "right") - 1).clip(0)
        begun = (-((self._origins[runs] - index.starts[:-1]) // stride)).clip(0, counts[runs])
        return np.append(begun + self._before[runs], self._before[-1])

    def __len__(self) -> int:
        return int(self.firsts[-1])

    def places(self, number: int) -> Integers:
        """Return the places of a window's frames in the `ClipIndex`."""
        if not self.window.offsets:
            return np.arange(*self.index.starts[number : number + 2], dtype=np.int64)
        return self._offsets + self._start(number)

    def overhang(self) -> float:
        """Return how many further clips the windows that begin in a clip reach into, on average."""
        if not self.window.offsets:
            return 0
        clips = np.flatnonzero(np.diff(self.firsts))
        ends = self._start(self.firsts[clips + 1] - 1) + self.window.span - 1
        return float(np.mean(np.searchsorted(self.index.starts, ends, "right") - 1 - clips))

    def reach(self, numbers: range) -> range:
        """Return the places from the first frame of these windows to their last."""
        return range(self.places(numbers[0])[0], self.places(numbers[-1])[-1] + 1)

    def _start(self, numbers: int | Integers) -> Integers:
        """Return the place of each of these windows' first frame."""
        runs = np.searchsorted(self._before, numbers, "right") - 1
        return np.asarray(self._origins[runs] + (numbers - self._before[runs]) * self.window.stride)
