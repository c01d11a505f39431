"""The errors that users see. Each names what failed, the cause and the remedy."""

import errno
import importlib
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

CHECK_ACCESS = "Check the URL, the network and your access."
# The libraries that talk to buckets and servers, whose errors are not all an OSError.
CLIENTS = ("botocore.", "aiohttp.", "gcsfs.", "google.auth.", "google.api_core.", "httpx")


class PlayshardError(Exception):
    """The error for an input that could not be processed, with its cause and a remedy.

    The command line prints it without a traceback.
    """

    exit_status = 1

    def __init__(self, subject: object, cause: str, remedy: str) -> None:
        super().__init__(str(subject), cause, remedy)
        self.subject, self.cause, self.remedy = str(subject), cause, remedy

    def __str__(self) -> str:
        return f"{self.subject}: {self.cause.rstrip('.')}. {self.remedy}"


class UsageError(PlayshardError):
    """The error for a wrong option or setting: no input can succeed until the command changes."""

    exit_status = 2


class MissingPathError(PlayshardError):
    """A file or folder that the user gave does not exist.

    Every command counts that as a failed input, and not as wrong use.
    """

    def __init__(self, path: object) -> None:
        super().__init__(path, "no such file or folder", "Check the path.")

    def __reduce__(self) -> tuple[type["MissingPathError"], tuple[str]]:
        return MissingPathError, (self.subject,)


def is_expected(error: Exception) -> bool:
    """Return whether an error is the fault of an input, the system or a bucket, and not a bug."""
    modules = [type(error).__module__]
    if isinstance(error, ValueError):  # That is how gcsfs reports a request that was refused.
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        modules += [frame.f_globals.get("__name__", "") for frame in frames[-1:]]
    of_client = any(f"{module}.".startswith(CLIENTS) for module in modules)
    return of_client or isinstance(error, PlayshardError | OSError)


def explain(error: Exception, subject: object) -> PlayshardError:
    """Convert an error of the system or of a bucket to a `PlayshardError` with a remedy.

    `subject` stands in where the error names no file.
    """
    if isinstance(error, PlayshardError):
        return error
    if not isinstance(error, OSError):
        return PlayshardError(subject, str(error) or type(error).__name__, CHECK_ACCESS)
    subject = error.filename or subject
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        remedy = "Free some space and run the command again; finished work is kept."
        return PlayshardError(subject, "the disk is full", remedy)
    cause = (error.strerror or str(error)).lower()
    return PlayshardError(subject, cause, "Check the path and its permissions.")


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Turn an `OSError` within the block into a `PlayshardError` about the input `path`."""
    try:
        yield
    except OSError as error:
        raise explain(error, path) from None


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        remedy = f'Run pip install ".[{extra}]" in the playshard checkout.'
        raise UsageError(error.name or module, "not installed", remedy) from None
