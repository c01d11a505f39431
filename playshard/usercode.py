"""Loading the user's own policies, scripts and extensions, and reporting where they failed."""

import hashlib
import importlib
import importlib.util
import inspect
import random
import sys
import traceback
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar

import cloudpickle
import numpy as np

from playshard.errors import MissingPathError, PlayshardError, UsageError, explain, is_expected

Extension = TypeVar("Extension")
FIX_IT = "Correct it and run the command again; finished work is kept."


def load_function(place: str, name: str) -> Callable[..., Any]:
    """Return the function `name` from the module or Python file `place`."""
    function: Callable[..., Any] | None = getattr(_load_module(place), name, None)
    if not callable(function):
        raise UsageError(place, f"it has no function {name!r}", "See docs/generate.md.")
    return function


def load_class(given: object, base: type[Extension], usual: str = "") -> type[Extension]:
    """Return a subclass of `base`, which is given as itself or as `module:name`.

    `usual` is the class that an error advises, if that is not `base`.
    """
    found = _named(given) if isinstance(given, str) else given
    if not (isinstance(found, type) and issubclass(found, base)):
        usual = usual or base.__name__
        remedy = f"Give a subclass of playshard.{usual}; see docs/extending.md."
        raise UsageError(given, f"it is no {usual.lower()}", remedy)
    return found


def load_object(given: object, base: type[Extension], usual: str = "") -> Extension:
    """Return an instance of `base`, given as itself, its class, or `module:name` of either.

    It must be possible to send it to a worker.
    """
    found = _named(given) if isinstance(given, str) else given
    try:
        made = found if isinstance(found, base) else load_class(found, base, usual)()
        cloudpickle.dumps(made)
    except PlayshardError as error:
        raise UsageError(given, error.cause, error.remedy) from None
    except Exception as error:
        cause = f"it cannot be made and sent to a worker: {describe(error)}"
        raise UsageError(given, cause, FIX_IT) from None
    return made


def digest_of(extension: object) -> str:
    """Return a hash that changes when an extension's settings or the code of its class do."""
    parts = [type(extension).__qualname__.encode()]
    for kind in type(extension).__mro__:
        if not kind.__module__.startswith(("playshard.", "abc", "builtins")):
            for name, member in sorted(vars(kind).items()):
                if inspect.isfunction(member):
                    parts.append(code_digest(member.__code__))
                elif not name.startswith("_") and not hasattr(member, "__get__"):
                    parts.append(_value_digest(member))
    parts += map(_value_digest, sorted(vars(extension).items()))
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def code_digest(code: CodeType) -> bytes:
    """Return bytes that identify a function's code, whatever its file and line numbers."""
    constants = (
        code_digest(one) if isinstance(one, CodeType) else _value_digest(one)
        for one in code.co_consts
    )
    return b"\0".join([code.co_code, *map(str.encode, code.co_names), *constants])


def _value_digest(value: object) -> bytes:
    # A set's order differs from run to run.
    return bytes(cloudpickle.dumps(sorted(map(repr, value)) if isinstance(value, Set) else value))


def load_afresh(text: str, folder: Path) -> object:
    """Return the object that `module:name` names, as seen from `folder`.

    A file is run again, since it may have changed.
    """
    place, _, name = text.rpartition(":")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    place = str(folder / place) if place.endswith(".py") else place
    return _named(f"{place}:{name}", _load_module.__wrapped__)


def _named(text: str, load: Callable[[str], ModuleType] | None = None) -> object:
    """Import and return the object that `module:name` or `file.py:name` names."""
    place, _, name = text.rpartition(":")
    if not place:
        raise UsageError(text, "not module:name", "Write it as in mine:Dark or mine.py:Dark.")
    if not hasattr(module := (load or _load_module)(place), name):
        raise UsageError(place, f"it has nothing named {name!r}", "Check the spelling.")
    return getattr(module, name)


@cache
def _load_module(place: str) -> ModuleType:
    """Load a Python file, or a module that is installed or lies in the working folder."""
    if place.endswith(".py") and not Path(place).is_file():
        raise MissingPathError(place)
    try:
        return _run_file(Path(place)) if place.endswith(".py") else _import(place)
    except Exception as error:
        raise UsageError(place, f"it cannot be loaded: {describe(error)}", FIX_IT) from None


def load_policy(text: str, built_in: tuple[str, ...]) -> Callable[..., Any]:
    """Return the policy that `module:function` names. `built_in` is listed in the error."""
    place, _, name = text.rpartition(":")
    if not place:
        remedy = f"Use {', '.join(built_in)} or module:function."
        raise UsageError(f"--policy {text}", "no such policy", remedy)
    return load_function(place, name)


@cache
def policy_identity(text: str) -> str:
    """Return a policy's name, with the hash of its file if it is the user's own."""
    place = text.rpartition(":")[0]
    file = getattr(_load_module(place), "__file__", None) if place else None
    return f"{text} {hashlib.sha256(Path(file).read_bytes()).hexdigest()}" if file else text


def seed_globals(seed: int) -> None:
    """Seed `random` and `numpy.random`, so that a user's code that uses them is repeatable."""
    random.seed(seed)
    np.random.seed(seed)


@contextmanager
def blaming(subject: object) -> Iterator[None]:
    """Turn whatever the user's code raises in the block into a `PlayshardError` on `subject`."""
    try:
        yield
    except PlayshardError:
        raise
    except (Exception, SystemExit) as error:
        raise PlayshardError(subject, f"it raised {describe(error)}", FIX_IT) from None


def failure_of(subject: object, error: Exception) -> PlayshardError:
    """Return any error as the failure of one input, so that the other inputs can go on.

    A bug is named with playshard's innermost line, for the report. A bucket that stays away would
    fail all inputs, so its error is raised again.
    """
    if isinstance(error, PlayshardError | OSError):
        return explain(error, subject)
    if is_expected(error):
        raise error
    remedy = "That is a fault of playshard or of an extension. Please report it, with the file."
    package = Path(__file__).parent
    places = [
        f", in {Path(frame.filename).relative_to(package.parent).as_posix()}, line {frame.lineno}"
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).is_relative_to(package)
    ]
    return PlayshardError(subject, f"it raised {describe(error)}{''.join(places[-1:])}", remedy)


def describe(error: BaseException) -> str:
    """Format an error in one line, with the innermost line outside playshard that led to it."""
    package = Path(__file__).parent
    places = [
        f" ({Path(frame.filename).name}, line {frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        if not Path(frame.filename).is_relative_to(package)
        and not any(part in frame.filename for part in ("importlib", "contextlib"))
    ]
    return f"{type(error).__name__}: {error}{places[-1] if places else ''}"


def _import(module: str) -> ModuleType:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return importlib.import_module(module)


def _run_file(path: Path) -> ModuleType:
    """Run a Python file as a module, whose classes are then sent to workers by value."""
    sys.path.append(str(path.resolve().parent))  # It may import its neighbours.
    spec = importlib.util.spec_from_file_location(f"playshard_user_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    cloudpickle.register_pickle_by_value(module)  # No worker could import it by this name.
    return module
