"""The clock on which a live recording's frames and inputs are all timed, in nanoseconds."""

import time

from playshard.schemas.time import SECOND, Nanos

# An event that claims to be older was stamped by some other clock, such as a remote display's.
OLDEST_EVENT: Nanos = 5 * SECOND

# Our clock stands still while the computer sleeps. The calendar then runs ahead by more than this.
SLEPT_SECONDS = 1.0

_ORIGIN = time.perf_counter_ns()


def now() -> Nanos:
    """Return the nanoseconds since this module was imported.

    The time never falls, and is finer than `time.monotonic` is on Windows.
    """
    return time.perf_counter_ns() - _ORIGIN


def ago(age: Nanos) -> Nanos:
    """Return the time on our clock of an event that is `age` old.

    An implausible age counts as 0.
    """
    return now() - (age if 0 <= age <= OLDEST_EVENT else 0)


class SleepWatch:
    """A detector of the computer's sleep, which compares our clock with the calendar."""

    def __init__(self) -> None:
        self._calendar = time.time() - now() / SECOND

    def slept(self) -> bool:
        """Return whether the computer has slept since the last call."""
        before, self._calendar = self._calendar, time.time() - now() / SECOND
        return self._calendar - before > SLEPT_SECONDS
