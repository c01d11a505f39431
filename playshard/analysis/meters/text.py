"""The lines of text in a view: what each reads, and where it is on each frame.

Places are in the pixels of the part of the picture that was searched. A line is stored in the row
of the frame in which it was read. The words are stored as read, names included, as in the video.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from playshard.analysis.meter import Meter
from playshard.arrays import Doubles, Times
from playshard.media.picture import Picture
from playshard.media.reframe import cropped
from playshard.schemas.geometry import Box
from playshard.schemas.time import Nanos
from playshard.vision.followed_line import FollowedLine
from playshard.vision.networks import Planes
from playshard.vision.outlines import Outline
from playshard.vision.reading import Reading, Word
from playshard.vision.text_tracker import TextTracker

_WORD_TYPE = pa.struct({"text": pa.string(), **dict.fromkeys(Word._fields[1:], pa.float32())})
_LINE_TYPE = pa.struct(
    {
        "outline": pa.list_(pa.float32()),
        "score": pa.float32(),
        **dict.fromkeys(("was_read", "is_confirmed"), pa.bool_()),
        "words": pa.list_(_WORD_TYPE),
        "floats": pa.bool_(),
        "times": pa.list_(pa.int64()),
        **dict.fromkeys("xy", pa.list_(pa.float32())),
    }
)


@dataclass
class TextMeter(Meter):
    """Finds, reads and follows the lines of text."""

    area: Box  # the part of the picture that is searched
    scale: float  # at which the detectors see it

    name = "text"
    version = 3
    columns: ClassVar = {"text": pa.list_(_LINE_TYPE)}

    def __post_init__(self) -> None:
        self._tracker = TextTracker(self.scale)
        self._rows = list[tuple[list[FollowedLine], list[tuple[Any, ...]]]]()

    @property
    def stamp(self) -> str:
        return f"{self.version} {self.area} at {self.scale}"

    def accepts(self, stamp: str) -> bool:
        """Tell whether stored lines will do. They do if they were sought at least as closely."""
        search, _, scale = stamp.rpartition(" at ")
        return search == f"{self.version} {self.area}" and float(scale) >= self.scale

    def measure(self, time: Nanos, picture: Picture) -> tuple[list[tuple[Any, ...]]]:
        self._rows.append((self._tracker.add(time, Planes.of(cropped(picture, self.area))), []))
        return (self._rows[-1][1],)

    def finish(self) -> None:
        """Fill the rows, now that all of each line's places are known."""
        if self._rows:
            self._rows[-1][0].extend(self._tracker.finish())
        for lines, row in self._rows:
            row += map(_packed, lines)


@dataclass(frozen=True, eq=False)
class StoredLine:
    """One reading, and the middle of its outline at rising times. A time can occur twice."""

    reading: Reading
    times: Times
    x: Doubles
    y: Doubles


def lines_in(table: pa.Table) -> list[StoredLine]:
    """Return all the lines in a table with the column of `TextMeter`."""
    *facts, times, x, y = table["text"].combine_chunks().flatten().flatten()
    readings = [
        Reading(
            Outline(*outline),
            score,
            was_read,
            is_confirmed,
            tuple(Word(**word) for word in words),
            floats,
        )
        for outline, score, was_read, is_confirmed, words, floats in zip(
            *(f.to_pylist() for f in facts), strict=True
        )
    ]
    ends = np.cumsum(times.value_lengths().to_numpy())
    paths = (np.split(column.flatten().to_numpy(), ends)[:-1] for column in (times, x, y))
    return [StoredLine(*line) for line in zip(readings, *paths, strict=True)]


def _packed(line: FollowedLine) -> tuple[Any, ...]:
    reading, path = line.summary, zip(*sorted(line.places), strict=True)
    return *vars(reading).values(), *path
