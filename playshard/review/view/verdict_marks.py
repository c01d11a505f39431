"""The alignment verdicts by which the viewer's list marks and sorts clips."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Mark(NamedTuple):
    """What speaks against the log of one recording."""

    verdict: str
    wrong: bool  # it is proven, and not only doubtful


@dataclass(frozen=True)
class Marks:
    """The marks of one edition of a source, by the names that the list gives its recordings."""

    edition: str | None = None
    by_recording: Mapping[str, Mark] = field(default_factory=dict)

    def of(self, edition: str | None) -> Mapping[str, Mark]:
        """Return the marks if they are of this edition, and else none."""
        return self.by_recording if edition == self.edition else {}
