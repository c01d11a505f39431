"""The one clock of a live recording."""

import time

from playshard.schemas.time import Nanos

_ORIGIN = time.perf_counter_ns()


def now() -> Nanos:
    """Never falling, and finer than `time.monotonic` is on Windows. Zero is before any capture."""
    return time.perf_counter_ns() - _ORIGIN
