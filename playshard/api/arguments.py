"""From what a caller writes to what the packages below take."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, ParamSpec, TypeAlias, TypeVar, cast

from pydantic import ConfigDict, Field, SkipValidation, ValidationError, validate_call

from playshard.errors import UsageError, explain, is_expected
from playshard.executors import Workers
from playshard.executors.ray import ray_executor
from playshard.locations import locate
from playshard.logs.options import LogOptions, parse_renames, parse_scales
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
Renames: TypeAlias = Mapping[str, str] | Names
Scales: TypeAlias = Mapping[str, tuple[float, float]] | Names
TimeUnit: TypeAlias = Literal["s", "ms", "us", "ns"] | None


def command(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Check the arguments by their types, and raise every expected failure as ours."""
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
    if not (isinstance(location, str | PathLike) or hasattr(location, "storage_options")):
        raise UsageError(f"{location!r:.60}", "not a path", "Give a string, a path or a URL.")
    if location == "":
        raise UsageError("a path", "it is empty", "Give . for the working folder.")
    return locate(cast(str, location))


def optional_path(location: object) -> Path | None:
    return None if location is None else one_path(location)


def paths(locations: object) -> list[Path]:
    several = isinstance(locations, Iterable) and not isinstance(locations, str)
    found = [
        one_path(one) for one in (cast(Iterable[object], locations) if several else [locations])
    ]
    if not found:
        raise UsageError("paths", "the list is empty", "Give one or more.")
    return found


def names(given: Names) -> tuple[str, ...]:
    items = [given] if isinstance(given, str) else given or ()
    return tuple(name.strip() for item in items for name in item.split(",") if name.strip())


def listed(given: object) -> list[Any]:
    """None, one or several, as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def log_options(
    channels: Names, rename: Renames, scale: Scales, offset: float | None, time_unit: TimeUnit
) -> LogOptions:
    if isinstance(rename, Mapping):
        renames = parse_renames(f"{old}={new}" for old, new in rename.items())
    else:
        renames = parse_renames(names(rename))
    if isinstance(scale, Mapping):
        scales = parse_scales(f"{name}={low}:{high}" for name, (low, high) in scale.items())
    else:
        scales = parse_scales(names(scale))
    return LogOptions(
        names(channels), rename=renames, scale=scales, offset=offset, time_unit=time_unit
    )


@contextmanager
def chosen_workers(
    count: int | None, executor: ExecutorName, address: str | None
) -> Iterator[Workers]:
    if executor == "ray" or address:
        with ray_executor(count, address) as cluster:
            yield cluster
    else:
        yield count
