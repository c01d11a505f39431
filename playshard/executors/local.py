"""Executors that run jobs on this machine, in this process or in worker processes.

The standard library's pool would run a user's script again in every worker, and fails all jobs when
one worker dies.
"""

import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, LifoQueue
from typing import Any

from playshard.executors.interface import TRIES, attempt, crashed, pack_job, relay

START_WORKER = (
    "import sys; sys.path[:] = sys.argv[2:]; import playshard.executors.worker as w; w.serve()"
)


class InProcess:
    """An executor that runs each job at once, in the calling process."""

    size = 1

    def submit(self, work: Callable[[Any], Any], job: Any) -> "Future[Any]":
        future: Future[Any] = Future()
        future.set_result(attempt(work, job))
        return future


class LocalExecutor:
    """An executor with up to `size` worker processes, which start when they are needed.

    No worker outlives its parent.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._threads = ThreadPoolExecutor(size)
        self._idle: LifoQueue[_Worker] = LifoQueue()
        self._busy: set[_Worker] = set()
        self._closed = False

    def submit(self, work: Callable[[Any], Any], job: Any) -> "Future[Any]":
        return self._threads.submit(self._run, pack_job(work, job), job)

    def close(self) -> None:
        """Kill all workers and cancel the waiting jobs.

        Running jobs are cut short, which every job must be safe against.
        """
        self._closed = True
        for worker in list(self._busy):
            worker.process.kill()
        self._threads.shutdown(cancel_futures=True)
        while not self._idle.empty():
            self._idle.get().end()

    def _run(self, packed: bytes, job: object) -> Any:
        """Run a packed job on an idle worker, and on a new one whenever the worker dies."""
        for _ in range(TRIES):
            if self._closed:
                break
            try:
                worker = self._idle.get_nowait()
            except Empty:
                worker = _Worker()
            self._busy.add(worker)
            try:
                outcome, error = worker.run(packed)
            except (EOFError, OSError, pickle.UnpicklingError):
                worker.end()
                continue
            finally:
                self._busy.remove(worker)
            self._idle.put(worker)
            if error:
                raise error
            return outcome
        return crashed(job)


class _Worker:
    """One worker process, and the pipes that carry its jobs and answers."""

    def __init__(self) -> None:
        # Work is spread over processes and codec threads; a BLAS pool beside them only spins.
        environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ}
        command = [sys.executable, "-c", START_WORKER, str(os.getpid()), *sys.path]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)
        assert self.process.stdin and self.process.stdout
        self._jobs, self._answers = self.process.stdin, self.process.stdout

    def run(self, packed: bytes) -> tuple[Any, Exception | None]:
        """Send a job and wait for `(result, unexpected error)`, relaying log records meanwhile."""
        pickle.dump(packed, self._jobs)
        self._jobs.flush()
        while isinstance(answer := pickle.load(self._answers), logging.LogRecord):
            relay(answer)
        outcome, error = answer
        return outcome, error

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        self._answers.close()
        with suppress(OSError):  # Closing tries once more to send what a dead worker did not take.
            self._jobs.close()
