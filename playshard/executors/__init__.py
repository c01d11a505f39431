"""Independent jobs, and what runs them: this process, local worker processes, or Ray."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager
from itertools import islice
from math import ceil
from typing import Any, TypeAlias, TypeVar

from playshard.errors import PlayshardError
from playshard.executors.interface import Executor
from playshard.executors.local import InProcess, LocalExecutor

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")
# A number is that many worker processes, and 0 is this process. None is one for each core.
Workers: TypeAlias = Executor | int | None


def core_count() -> int:
    """Count the cores that this process may use, which in a container is not all there are."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def threads_for_each(jobs: int) -> int:
    """Return how many threads each of this many jobs should use: one, unless they are few."""
    return min(ceil(2 * core_count() / max(jobs, 1)), core_count())


@contextmanager
def open_executor(workers: Workers, jobs: int | None = None) -> Iterator[Executor]:
    """Open an executor for any number of runs. `jobs` is how many there will be, if known.

    In a worker process, a video that crashes the decoder costs no other. A lone job needs none.
    """
    if not isinstance(workers, int | None):
        yield workers
    elif workers == 0 or jobs == 1:
        yield InProcess()
    else:
        with closing(LocalExecutor(workers or core_count())) as executor:
            yield executor


def run_jobs(
    work: Callable[[Job], Outcome], jobs: Iterable[Job | None], workers: Workers
) -> Iterator[tuple[Job, Outcome | PlayshardError]]:
    """Yield each job with its result, or its expected failure, in the order in which they finish.

    `jobs` is drawn as workers fall free, so it may be endless. It gives None where the next job
    depends on one that is still running, and is asked again. Other errors end the run.
    """
    waiting, running = iter(jobs), dict[Future[Any], Job]()
    with open_executor(workers, len(jobs) if isinstance(jobs, list) else None) as executor:
        while True:
            for job in islice(waiting, executor.size - len(running)):
                if job is None:
                    break
                running[executor.submit(work, job)] = job
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
