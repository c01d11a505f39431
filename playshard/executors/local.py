"""Independent jobs, and the crews that run them: this process, a pool of local ones, or Ray."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager, suppress
from itertools import islice
from typing import Any, Protocol, TypeAlias, TypeVar

from playshard.errors import PlayshardError, explain, is_expected

Job = TypeVar("Job")
Result = TypeVar("Result")

# A job that has brought down this many further workers is itself the cause.
REDOS = 2


class Crew(Protocol):
    size: int

    def submit(self, work: Callable[[Any], Any], job: Any) -> "Future[Any]":
        """The future gives what `attempt` returns."""
        ...

    def result(self, future: "Future[Any]", work: Callable[[Any], Any], job: Any) -> Any:
        """That of a finished future, once a job whose worker died has been done again."""
        ...


# A number is that many processes, of which one means this process. None is one for each core.
Workers: TypeAlias = Crew | int | None


def core_count() -> int:
    """The cores that this process may use, which in a container is fewer than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def size_of(workers: Workers) -> int:
    return (workers or core_count()) if isinstance(workers, int | None) else workers.size


@contextmanager
def hired(workers: Workers) -> Iterator[Crew]:
    """One crew for several runs of jobs, so that its processes start only once."""
    if not isinstance(workers, int | None):
        yield workers
    elif workers == 1:
        yield _Alone()
    else:
        with closing(Pool(size_of(workers))) as pool:
            yield pool


def run_jobs(
    work: Callable[[Job], Result], jobs: Iterable[Job | None], workers: Workers
) -> Iterator[tuple[Job, Result | PlayshardError]]:
    """Yield each job with its result, or its expected failure, in the order in which they finish.

    `jobs` is drawn as workers fall free, so it may be endless. It gives None where the next job
    depends on one that is still running, and is asked again. Other errors end the run.
    """
    waiting, running = iter(jobs), dict[Future[Any], Job]()
    with hired(workers) as crew:
        while True:
            for job in islice(waiting, crew.size - len(running)):
                if job is None:
                    break
                running[crew.submit(work, job)] = job
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                finished = running.pop(future)
                yield finished, crew.result(future, work, finished)


def attempt(work: Callable[[Job], Result], job: Job) -> Result | PlayshardError:
    try:
        return work(job)
    except PlayshardError as error:
        return error
    except Exception as error:
        if is_expected(error) and not isinstance(error, OSError):
            # A bucket that stays away ends the run. Its client's errors do not survive pickling.
            raise explain(error, getattr(job, "subject", "a bucket")) from None
        raise


def crashed(job: object) -> PlayshardError:
    """A job can name what it works on as its `subject`."""
    remedy = "If memory ran out, use fewer --workers. Else the video is likely damaged."
    subject = getattr(job, "subject", "a job")
    return PlayshardError(subject, "it crashed its worker again and again", remedy)


class _Alone:
    size = 1

    def submit(self, work: Callable[[Any], Any], job: Any) -> "Future[Any]":
        future: Future[Any] = Future()
        future.set_result(attempt(work, job))
        return future

    def result(self, future: "Future[Any]", work: Callable[[Any], Any], job: Any) -> Any:
        return future.result()


class Pool:
    """Local processes, started as they are needed. None outlives its parent."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._executor = self._start()

    def _start(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self.size, multiprocessing.get_context("spawn"), _follow_parent)

    def submit(self, work: Callable[[Any], Any], job: Any) -> "Future[Any]":
        with suppress(BrokenProcessPool):
            return self._executor.submit(attempt, work, job)
        self._executor = self._start()
        return self._executor.submit(attempt, work, job)

    def result(self, future: "Future[Any]", work: Callable[[Any], Any], job: Any) -> Any:
        with suppress(BrokenProcessPool):
            return future.result()
        # One death fails all that the pool was running. Alone, a job shows whether it is to blame.
        for _ in range(REDOS):
            with closing(Pool(1)) as alone, suppress(BrokenProcessPool):
                return alone.submit(work, job).result()
        return crashed(job)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    # Ctrl-C ends a worker at once and without a traceback; jobs are safe to cut short.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    parent = multiprocessing.parent_process()
    assert parent

    def exit_with_parent() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
