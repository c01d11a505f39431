"""What a command returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from playshard.errors import PlayshardError


@dataclass(frozen=True, kw_only=True)
class Result:
    """An input that fails is listed in `failures`, and the rest of the work is done."""

    made: list[Path] = field(default_factory=list)  # what was written, or was there already
    failures: list[PlayshardError] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.failures

    def raise_on_failure(self) -> None:
        if self.failures:
            raise self.failures[0]


def collect(
    outcomes: Iterable[Path | PlayshardError], on_made: Callable[[Path], object] | None = None
) -> Result:
    result = Result()
    for outcome in outcomes:
        if isinstance(outcome, PlayshardError):
            result.failures.append(outcome)
        else:
            result.made.append(outcome)
            if on_made:
                on_made(outcome)
    return result
