"""The interface of every executor, and how jobs and their log messages cross between processes.

A job and its function go in. The function's result comes out, or the `PlayshardError` that it
raised.
"""

import logging
import pickle
from collections.abc import Callable
from concurrent.futures import Future
from logging.handlers import QueueHandler
from typing import Any, Protocol, TypeVar

import cloudpickle

from playshard import progress
from playshard.errors import PlayshardError, explain, is_expected

Job = TypeVar("Job")
Returned = TypeVar("Returned")
# A job that has brought down this many workers is itself the cause.
TRIES = 3


class Executor(Protocol):
    """Something that runs jobs: this process, local worker processes or Ray."""

    size: int  # how many jobs it runs at once

    def submit(self, work: Callable[[Any], Any], job: Any) -> "Future[Any]":
        """Start `work(job)`, and return a future of what `attempt` returns for it.

        A job whose worker dies is run again.
        """
        ...


def attempt(work: Callable[[Job], Returned], job: Job) -> Returned | PlayshardError:
    """Return `work(job)`, or the `PlayshardError` that it raised. Other errors propagate."""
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
    """Return the error for a job that killed its worker on every try.

    The error names the job's `subject` attribute, if it has one.
    """
    remedy = "If memory ran out, use fewer --workers. Else the video is likely damaged."
    subject = getattr(job, "subject", "a job")
    return PlayshardError(subject, "it crashed its worker again and again", remedy)


def pack_job(work: Callable[[Any], Any], job: Any) -> bytes:
    """Serialize a job and its function for `run_packed_job` in another process.

    Unlike pickle, cloudpickle also carries the classes of a user's script or notebook.
    """
    return bytes(cloudpickle.dumps((work, job)))


def run_packed_job(packed: bytes, send: Callable[[logging.LogRecord], object]) -> Any:
    """Run a job from `pack_job` inside a worker, and return its result or its error.

    Log records go to `send`, so that `relay` can log them in the process that submitted the job.
    """
    progress.be_a_worker()
    logger = logging.getLogger("playshard")
    logger.handlers, logger.propagate = [_Sender(send)], False
    logger.setLevel(logging.INFO)
    return attempt(*pickle.loads(packed))


def relay(record: logging.LogRecord) -> None:
    """Log a worker's record in this process, if its level is enabled here."""
    logger = logging.getLogger(record.name)
    if logger.isEnabledFor(record.levelno):
        logger.handle(record)


class _Sender(QueueHandler):
    """A logging handler that passes each record, made picklable, to a function."""

    def __init__(self, send: Callable[[logging.LogRecord], object]) -> None:
        logging.Handler.__init__(self)
        self._send = send

    def enqueue(self, record: logging.LogRecord) -> None:
        self._send(record)
