"""What a meter is, and how frames are handed to several meters at once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from playshard.arrays import Pixels
from playshard.media.picture import Picture, one_thread
from playshard.schemas.time import MILLISECOND, Nanos

# The column of the table that has each frame's time in the video.
VIDEO_TIME = "video_ns"
# A frame this much before one of a meter's intervals counts as in it, so that jitter skips none.
JITTER: Nanos = 8 * MILLISECOND


@dataclass
class Meter(ABC):
    """Measures one thing in frame after frame, for some columns of the analysis table.

    A meter is a dataclass. Its fields are its settings, and it sets up what it remembers between
    frames in `__post_init__`. Each pass works on a fresh copy.
    """

    name: ClassVar[str]
    # Raise it when the meter would give other values, so that stored ones are measured again.
    version: ClassVar[int] = 1
    # Their names are unique among all meters. A frame that was not measured has nulls.
    columns: ClassVar[dict[str, pa.DataType]]
    # If set, only the first frame in each interval of this length is measured.
    interval: ClassVar[Nanos] = 0
    # Whoever asks for a frame also needs the rows from this long before it to this long after it.
    context: ClassVar[tuple[Nanos, Nanos]] = 0, 0
    # If set, the meter is first shown the frame before those that it measures.
    compares_frames: ClassVar[bool] = False

    @abstractmethod
    def measure(self, time: Nanos, picture: Picture) -> tuple[Any, ...]:
        """Return this frame's value for each of `columns`. The picture must not be changed."""

    def finish(self) -> None:  # noqa: B027
        """Follow the last frame of a pass. Until now, a meter may add to lists that it returned."""

    @property
    def stamp(self) -> str:
        """The version and the settings, which are stored with the values."""
        return str(self.version)

    def accepts(self, stamp: str) -> bool:
        """Tell whether values that were stored with this stamp will do."""
        return stamp == self.stamp

    def begins_interval(self, time: Nanos, previous: Nanos | None) -> bool:
        """Tell whether the frame at `time` is due, given the time of the frame before it."""
        if previous is None or not self.interval:
            return True
        return (time + JITTER) // self.interval != (previous + JITTER) // self.interval


class Measurement:
    """One pass of some meters over frames at rising times, which gives a table of their columns."""

    def __init__(self, meters: Sequence[Meter]) -> None:
        self._meters = [replace(meter) for meter in meters]
        self._rows: list[list[tuple[Any, ...] | None]] = [[] for _ in meters]
        self._times: list[Nanos] = []
        self._previous: Nanos | None = None

    def show_frame_before(self, time: Nanos, picture: Picture | None) -> None:
        """Tell the meters of the frame before the first one. Only some need its picture."""
        self._previous = time
        for meter in self._meters:
            if meter.compares_frames and picture:
                meter.measure(time, picture)

    def add(self, time: Nanos, picture: Picture | None, due: Sequence[bool] | None = None) -> None:
        """Add a row. `due` says which meters measure this frame; by default their intervals do."""
        if due is None:
            due = [meter.begins_interval(time, self._previous) for meter in self._meters]
        for meter, rows, is_due in zip(self._meters, self._rows, due, strict=True):
            rows.append(meter.measure(time, picture) if is_due and picture else None)
        self._times.append(time)
        self._previous = time

    def table(self) -> pa.Table:
        """End the pass, and return what it measured."""
        columns = {VIDEO_TIME: pa.array(self._times, pa.int64())}
        for meter, rows in zip(self._meters, self._rows, strict=True):
            meter.finish()
            for place, (name, kind) in enumerate(meter.columns.items()):
                columns[name] = pa.array([row and row[place] for row in rows], kind)
        return pa.table(columns)


@one_thread()
def measure_frames(frames: Iterable[tuple[Nanos, Picture]], meters: Sequence[Meter]) -> pa.Table:
    """Return the meters' columns for these frames, without storing anything."""
    measurement = Measurement(meters)
    for time, picture in frames:
        measurement.add(time, picture)
    return measurement.table()


def byte_rows(column: pa.ChunkedArray) -> Pixels:
    """Return a column of fixed-size binaries without nulls as a `[rows, bytes]` array."""
    values, width = column.combine_chunks(), column.type.byte_width
    if not len(values):
        return np.empty((0, width), np.uint8)
    data = np.frombuffer(values.buffers()[1], np.uint8, len(values) * width, values.offset * width)
    return data.reshape(-1, width)
