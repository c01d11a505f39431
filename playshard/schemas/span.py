"""A stretch of one view's video that is left out: every drop, exclusion and copy is one."""

from collections.abc import Iterable
from typing import NamedTuple

from playshard.arrays import Flags, Times
from playshard.schemas.time import MILLISECOND, Nanos


class Span(NamedTuple):
    """The frames of a view from `start` up to, but not including, `stop`, on the video's clock."""

    view: int
    start: Nanos
    stop: Nanos
    reason: str
    clip: str = ""  # the name of the excluded clip that it stands for, if any

    @classmethod
    def of_milliseconds(
        cls, view: int, first: int, last: int, reason: str, clip: str = ""
    ) -> "Span":
        """Make a span from its first and its last millisecond, as a dataset stores them."""
        return cls(view, first * MILLISECOND, (last + 1) * MILLISECOND, reason, clip)

    @property
    def milliseconds(self) -> tuple[int, int]:
        """Its first and its last millisecond."""
        return self.start // MILLISECOND, (self.stop - 1) // MILLISECOND

    @property
    def length(self) -> Nanos:
        return self.stop - self.start

    def contains(self, times: Times) -> Flags:
        return (times >= self.start) & (times < self.stop)

    def overlaps(self, other: "Span") -> bool:
        return self.view == other.view and self.start < other.stop and other.start < self.stop

    def covers(self, other: "Span") -> bool:
        return self.view == other.view and self.start <= other.start and other.stop <= self.stop

    def moved(self, by: Nanos) -> "Span":
        return self._replace(start=self.start + by, stop=self.stop + by)

    def widened(self, margin: Nanos) -> "Span":
        return self._replace(start=self.start - margin, stop=self.stop + margin)


def in_order(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Return each span once, sorted by reason, clip, view and time."""
    return tuple(sorted(set(spans), key=lambda span: (span.reason, span.clip, span)))


def merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Return the spans in order, with those of one reason joined where they overlap."""
    result: list[Span] = []
    for span in in_order(spans):
        if result and result[-1].reason == span.reason and result[-1].overlaps(span):
            result[-1] = result[-1]._replace(stop=max(result[-1].stop, span.stop))
        else:
            result.append(span)
    return tuple(result)
