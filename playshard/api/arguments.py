"""Check the arguments of the public functions, and turn them into paths, names and workers."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, ParamSpec, TypeAlias, TypeVar, cast

from pydantic import ConfigDict, Field, SkipValidation, ValidationError, validate_call

from playshard.errors import UsageError, explain, is_expected
from playshard.executors import Workers
from playshard.locations import locate
from playshard.schemas.stored import field_errors

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

# A string, a path or a URL.
Location: TypeAlias = SkipValidation[str | PathLike[str]]
Locations: TypeAlias = SkipValidation[str | PathLike[str] | Iterable[str | PathLike[str]]]
# A list, or one string with commas.
Names: TypeAlias = str | Sequence[str] | None
# One or a list, each an object, its class, or "module:name".
Extensions: TypeAlias = Any
# Called with each recording's path as soon as that is whole.
OnMade: TypeAlias = Callable[[Path], object] | None
# Processes. By default one for each core, and with 0 the work is done in this one.
WorkerCount: TypeAlias = Annotated[int, Field(ge=0)] | None
Count: TypeAlias = Annotated[int, Field(ge=1)] | None
ExecutorName: TypeAlias = Literal["local", "ray"]


def command(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Wrap a public function so that its arguments are checked against their annotations.

    Wrong arguments raise `UsageError`. Other expected failures, such as a full disk, are raised as
    `PlayshardError`.
    """
    config = ConfigDict(arbitrary_types_allowed=True, defer_build=True)
    checked = validate_call(config=config)(function)
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        name, remedy = function.__name__, f"See help(playshard.{function.__name__})."
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise UsageError(name, str(error), remedy) from None
        try:
            return checked(*arguments, **keywords)
        except Exception as error:
            if isinstance(error, ValidationError) and error.title == name:
                raise UsageError(name, field_errors(error), remedy) from None
            if is_expected(error):
                raise explain(error, "playshard") from None
            raise

    return call


def one_path(location: object) -> Path:
    """Turn a string, a path or a URL into a path. Raise `UsageError` for anything else."""
    if not (isinstance(location, str | PathLike) or hasattr(location, "storage_options")):
        raise UsageError(f"{location!r:.60}", "not a path", "Give a string, a path or a URL.")
    if location == "":
        raise UsageError("a path", "it is empty", "Give . for the working folder.")
    return locate(cast(str, location))


def optional_path(location: object) -> Path | None:
    return None if location is None else one_path(location)


def paths(locations: object) -> list[Path]:
    """Turn one location or several into a list of paths, which must not be empty."""
    several = isinstance(locations, Iterable) and not isinstance(locations, str)
    found = [
        one_path(one) for one in (cast(Iterable[object], locations) if several else [locations])
    ]
    if not found:
        raise UsageError("paths", "the list is empty", "Give one or more.")
    return found


def names(given: Names) -> tuple[str, ...]:
    """Split a string with commas, or a list of such strings, into single names."""
    items = [given] if isinstance(given, str) else given or ()
    return tuple(name.strip() for item in items for name in item.split(",") if name.strip())


def listed(given: object) -> list[Any]:
    """Return `given` as a list: empty for None, its items for a list or tuple, else itself."""
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


@contextmanager
def chosen_workers(
    count: int | None, executor: ExecutorName, address: str | None
) -> Iterator[Workers]:
    """Yield what runs the jobs: a Ray executor, or else the number of local processes."""
    if executor == "ray" or address:
        from playshard.executors.ray import ray_executor

        with ray_executor(count, address) as cluster:
            yield cluster
    else:
        yield count
