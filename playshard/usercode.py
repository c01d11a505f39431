"""The user's own policies and scripts: loading them, and saying where they failed."""

import importlib
import importlib.util
import random
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from playshard.errors import PlayshardError, UsageError

FIX_IT = "Correct it and run the command again; finished episodes are kept."


@cache
def load_function(place: str, name: str) -> Callable[..., Any]:
    """`place` is a Python file, or a module that is installed or lies in the working folder."""
    if place.endswith(".py") and not Path(place).is_file():
        raise UsageError(place, "no such file", "Check the path.")
    try:
        module = _run_file(Path(place)) if place.endswith(".py") else _import(place)
    except Exception as error:
        raise UsageError(place, f"it cannot be loaded: {describe(error)}", FIX_IT) from None
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise UsageError(place, f"it has no function {name!r}", "See docs/generate.md.")
    return function


def load_policy(text: str, built_in: tuple[str, ...]) -> Callable[..., Any]:
    place, _, name = text.rpartition(":")
    if not place:
        remedy = f"Use {', '.join(built_in)} or module:function."
        raise UsageError(f"--policy {text}", "no such policy", remedy)
    return load_function(place, name)


def seed_globals(seed: int) -> None:
    """Make code that draws from `random` or `numpy.random` repeatable too."""
    random.seed(seed)
    np.random.seed(seed)


@contextmanager
def blaming(subject: object) -> Iterator[None]:
    """Turn whatever other people's code raises into one message."""
    try:
        yield
    except PlayshardError:
        raise
    except (Exception, SystemExit) as error:
        raise PlayshardError(subject, f"it raised {describe(error)}", FIX_IT) from None


def describe(error: BaseException) -> str:
    """The error, and the innermost line outside playshard that led to it."""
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
    sys.path.append(str(path.resolve().parent))  # It may import its neighbours.
    spec = importlib.util.spec_from_file_location(f"playshard_user_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
