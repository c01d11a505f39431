"""The `Result` that every command returns: what it made, and which inputs failed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from playshard.errors import PlayshardError


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a command made, and the errors of the inputs that failed.

    One input's failure does not stop the rest of the work.
    """

    made: list[Path] = field(default_factory=list)  # what was written, or was there already
    failures: list[PlayshardError] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.failures

    def raise_on_failure(self) -> None:
        """Raise the first failure, if there is one."""
        if self.failures:
            raise self.failures[0]


def collect(
    outcomes: Iterable[Path | PlayshardError], on_made: Callable[[Path], object] | None = None
) -> Result:
    """Gather paths and errors into a `Result`, and call `on_made` with each path as it comes."""
    result = Result()
    for outcome in outcomes:
        if isinstance(outcome, PlayshardError):
            result.failures.append(outcome)
        else:
            result.made.append(outcome)
            if on_made:
                on_made(outcome)
    return result
