"""Independent jobs on a pool of local processes, none of which outlives its parent."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import TypeVar

from playshard.errors import PlayshardError

Job = TypeVar("Job")
Result = TypeVar("Result")


def core_count() -> int:
    """The cores that this process may use, which in a container is fewer than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_jobs(
    work: Callable[[Job], Result], jobs: Iterable[Job | None], workers: int
) -> Iterator[tuple[Job, Result | PlayshardError]]:
    """Yield each job with its result, or its expected failure, in the order in which they finish.

    `jobs` is drawn as workers fall free, so it may be endless. It gives None where the next job
    depends on one that is still running, and is asked again. Other errors end the run.
    """
    if workers == 1:
        for job in jobs:
            if job is not None:
                yield job, _attempt(work, job)
        return
    waiting = iter(jobs)
    running: dict[Future[Result | PlayshardError], Job] = {}
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        while True:
            for job in islice(waiting, workers - len(running)):
                if job is None:
                    break
                running[pool.submit(_attempt, work, job)] = job
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    except BrokenProcessPool:
        remedy = "Run the command again, with fewer --workers if memory ran out."
        raise PlayshardError("a worker process", "died", remedy) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _attempt(work: Callable[[Job], Result], job: Job) -> Result | PlayshardError:
    try:
        return work(job)
    except PlayshardError as error:
        return error


def _follow_parent() -> None:
    # Ctrl-C ends a worker at once and without a traceback; jobs are safe to cut short.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    parent = multiprocessing.parent_process()
    assert parent

    def exit_with_parent() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
