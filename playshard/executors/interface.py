"""What every executor provides, and how a job and its messages travel."""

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
    size: int  # how many jobs it runs at once

    def submit(self, work: Callable[[Any], Any], job: Any) -> "Future[Any]":
        """The future gives what `attempt` returns. A job whose worker dies is done again."""
        ...


def attempt(work: Callable[[Job], Returned], job: Job) -> Returned | PlayshardError:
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


def pack_job(work: Callable[[Any], Any], job: Any) -> bytes:
    """cloudpickle also carries the classes of a user's script or notebook."""
    return bytes(cloudpickle.dumps((work, job)))


def run_packed_job(packed: bytes, send: Callable[[logging.LogRecord], object]) -> Any:
    """In a worker. Its messages go to `send`, for `relay` to log in the process that asked."""
    progress.be_a_worker()
    logger = logging.getLogger("playshard")
    logger.handlers, logger.propagate = [_Sender(send)], False
    logger.setLevel(logging.INFO)
    return attempt(*pickle.loads(packed))


def relay(record: logging.LogRecord) -> None:
    logger = logging.getLogger(record.name)
    if logger.isEnabledFor(record.levelno):
        logger.handle(record)


class _Sender(QueueHandler):
    def __init__(self, send: Callable[[logging.LogRecord], object]) -> None:
        logging.Handler.__init__(self)
        self._send = send

    def enqueue(self, record: logging.LogRecord) -> None:
        self._send(record)
