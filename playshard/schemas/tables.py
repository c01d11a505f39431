"""A recording's tables: when each frame was shown, and what each player did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from playshard.arrays import Doubles, Flags, Floats, Indices, Times
from playshard.schemas.time import ROUNDING, Nanos


@dataclass(frozen=True)
class Frames:
    """One row per frame of a view, in rising order."""

    time: Times  # on the recording's clock, which all its views and logs share
    video_time: Times  # the same frames as `media.reader.Video` times them
    cut: Flags  # play was interrupted just before this frame

    @classmethod
    def unbroken(cls, times: ArrayLike) -> "Frames":
        """Make the table of a video that has no cuts, and whose own clock is the recording's."""
        time = np.asarray(times, np.int64)
        return cls(time, time, np.zeros(len(time), bool))

    def cut_at(self, video_times: Sequence[Nanos]) -> "Frames":
        """Return the table with a cut before the first frame from each of these times on."""
        rows = np.searchsorted(self.video_time, np.array(video_times, np.int64) - ROUNDING)
        cut = self.cut.copy()
        cut[rows[(rows > 0) & (rows < len(self))]] = True
        return Frames(self.time, self.video_time, cut)

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Indices) -> "Frames":
        """Return these rising rows. A cut before a frame that is left out goes to the next one."""
        cuts = np.diff(np.cumsum(self.cut)[rows], prepend=0) > 0
        return Frames(self.time[rows], self.video_time[rows], cuts)


@dataclass(frozen=True)
class Series:
    """One channel or state value over time, on the recording's clock.

    A value holds until the next row. NaN is unknown, and so is all before the first row.
    In a delta channel a row is a movement, and it says that nothing moved until the next row.
    """

    time: Times  # never falling; of rows with one time the last holds
    value: Doubles
    confidence: Floats

    @classmethod
    def of(cls, times: ArrayLike, values: ArrayLike, confidence: ArrayLike = 1.0) -> "Series":
        time = np.asarray(times, np.int64)
        trust = np.broadcast_to(np.asarray(confidence, np.float32), time.shape)
        return cls(time, np.asarray(values, np.float64), trust)

    @classmethod
    def joined(cls, parts: Sequence["Series"]) -> "Series":
        columns = ((part.time, part.value, part.confidence) for part in parts)
        return cls(*map(np.concatenate, zip(*columns, strict=True)))

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Indices | Flags | slice) -> "Series":
        return Series(self.time[rows], self.value[rows], self.confidence[rows])

    @property
    def presses(self) -> Times:
        """The times at which a button goes down."""
        return np.asarray(self.time[np.diff(self.value == 1, prepend=False) & (self.value == 1)])

    def at(self, times: Times) -> Doubles:
        """Return the value that held at each of `times`."""
        return np.append(np.nan, self.value)[np.searchsorted(self.time, times, "right")]


Log: TypeAlias = Mapping[str, Series]

NO_ROWS = Series.of([], [])
