"""What a check says."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias


class Outcome(StrEnum):
    OK = "ok"
    WARNING = "warning"  # recording works, but not as well as it could
    FAILED = "FAILED"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Finding:
    """Its words are ours. They never quote a name, a path, a title or a library's message."""

    outcome: Outcome
    detail: str
    remedy: str = ""


# It may also raise a PlayshardError. Its subject, and all from a parenthesis on, is then left out.
Check: TypeAlias = Callable[[], Finding]
