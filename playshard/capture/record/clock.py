"""The one clock of a live recording."""

import time

from playshard.schemas.time import SECOND, Nanos

# An event that claims to be older was stamped by some other clock, such as a remote display's.
OLDEST_EVENT: Nanos = 5 * SECOND

# Our clock stands still while the computer sleeps. The calendar then runs ahead by more than this.
SLEPT_SECONDS = 1.0

_ORIGIN = time.perf_counter_ns()


def now() -> Nanos:
    """Never falling, and finer than `time.monotonic` is on Windows. Zero is before any capture."""
    return time.perf_counter_ns() - _ORIGIN


def ago(age: Nanos) -> Nanos:
    """When an event happened that its source's own clock says is this old."""
    return now() - (age if 0 <= age <= OLDEST_EVENT else 0)


class SleepWatch:
    def __init__(self) -> None:
        self._calendar = time.time() - now() / SECOND

    def slept(self) -> bool:
        """Since the last call."""
        before, self._calendar = self._calendar, time.time() - now() / SECOND
        return self._calendar - before > SLEPT_SECONDS
