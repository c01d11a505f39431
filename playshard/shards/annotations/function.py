"""Load the user's annotating function in each worker, and tell when its code has changed."""

import dis
import hashlib
import importlib.util
import inspect
import sys
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from playshard.errors import MissingPathError, UsageError
from playshard.shards.annotations import imports
from playshard.usercode import FIX_IT, code_digest, describe, load_afresh

# The function of the run that this process is working for, with whatever model it has loaded.
_made: dict[str, Callable[..., Any]] = {}


@dataclass(frozen=True)
class UserFunction:
    """The user's annotating function, with a digest of its code and settings."""

    given: Any  # a callable, a class of one, or `module:name`
    digest: str
    folder: Path  # where a module is sought
    imported: tuple[Path, ...] = ()  # the user's files that `module:name` runs
    # A worker imports a callable's files anew, and after an edit would run other code than this.
    may_be_stale: bool = False
    run: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def of(cls, given: object) -> "UserFunction":
        """Take a callable, a class or `module:name`, and compute its digest.

        A module is not imported here, so that only the workers load its model.
        """
        imported: tuple[Path, ...] = ()
        if isinstance(given, str):
            code, imported = _source(given)
            parts = [given.rpartition(":")[2].encode(), *code]
        elif callable(given):
            parts = list(_parts(given, set()))
        else:
            raise UsageError(f"{given!r:.60}", "not a function", "Give one, or module:function.")
        digest = hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
        return cls(given, digest, Path.cwd(), imported, callable(given) and imports.any_edited())

    def made(self) -> Callable[..., Any]:
        """Return the callable. It is imported and instantiated once in each process for a run."""
        if self.run not in _made:
            _made.clear()
            found = self.given
            if isinstance(found, str):
                imports.unload_if_changed(filter(Path.exists, self.imported))
                found = load_afresh(found, self.folder)
            elif self.may_be_stale and not self.digest.startswith(UserFunction.of(found).digest):
                cause = "its files have changed since Python imported them"
                raise UsageError("the function", cause, "Reload them, or start Python again.")
            try:
                found = found() if isinstance(found, type) else found
            except Exception as error:
                raise UsageError(self.given, f"it raised {describe(error)}", FIX_IT) from None
            if not callable(found):
                raise UsageError(self.given, "it cannot be called", "Give a function or a class.")
            _made[self.run] = found
        return _made[self.run]

    def release(self) -> None:
        """Drop this process's callable, and with it any model that it has loaded."""
        _made.pop(self.run, None)


def _source(text: str) -> tuple[list[bytes], tuple[Path, ...]]:
    """Return the code of the file that `module:function` names and of those that it imports.

    Also return the paths of all these files.
    """
    place = text.rpartition(":")[0]
    if not place:
        raise UsageError(text, "not module:function", "Write it as in mine:depth or mine.py:depth.")
    if place.endswith(".py") and not Path(place).is_file():
        raise MissingPathError(place)
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        spec = None if place.endswith(".py") else importlib.util.find_spec(place)
        file = Path(spec.origin if spec and spec.origin else place)
        if not file.is_file():
            raise ModuleNotFoundError(f"No module named {place!r}")
        if file.suffix != ".py":
            return [file.read_bytes()], ()
        files = file.resolve(), *imports.imported_by(file)
        return list(map(imports.code_in, files)), files
    except (ImportError, SyntaxError, ValueError) as error:
        raise UsageError(place, f"it cannot be loaded: {error}", FIX_IT) from None


def _parts(value: Any, seen: set[int]) -> Iterator[bytes]:
    """Yield the bytes that identify a value: its code and its constant settings.

    Lists, dictionaries and models are left out, since they may change as a function runs.
    """
    if isinstance(value, str | bytes | int | float | Path | np.generic | np.dtype):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, tuple):
        yield from (part for one in value for part in _parts(one, seen))
    elif callable(value) and id(value) not in seen:
        seen.add(id(value))
        yield getattr(value, "__qualname__", type(value).__qualname__).encode()
        if inspect.isfunction(value):
            yield code_digest(value.__code__)
        yield from _parts(tuple(_inner(value)), seen)


def _inner(value: Any) -> Iterator[Any]:
    """Yield what a callable depends on: its defaults, globals, attributes or wrapped function."""
    if isinstance(value, partial):
        yield from (value.func, value.args, *sorted(value.keywords.items()))
    elif inspect.ismethod(value):
        yield from (value.__func__, type(value.__self__), *_settings(value.__self__))
    elif inspect.isfunction(value):
        yield from (value.__defaults__, *sorted((value.__kwdefaults__ or {}).items()))
        steps = list(_instructions(value.__code__))
        changing = {s.argval for s in steps if s.opname in ("STORE_GLOBAL", "STORE_DEREF")}
        names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
        used = {name: value.__globals__.get(name) for name in names}
        used |= inspect.getclosurevars(value).nonlocals
        attributes = sorted({s.argval for s in steps if s.opname in ("LOAD_ATTR", "LOAD_METHOD")})
        for name in sorted(used.keys() - changing):
            yield from _own(used[name], value.__module__, attributes)
        for module in (step.argval for step in steps if step.opname == "IMPORT_NAME"):
            for file in imports.files_of(module, sys.path):
                yield from map(imports.code_in, [file, *imports.imported_by(file)])
    elif isinstance(value, type):
        for kind in value.__mro__:
            yield from _settings(kind) if _is_own(kind, value.__module__) else ()
    else:
        yield from (getattr(value, "__wrapped__", type(value)), *_settings(value))


def _own(value: Any, module: str, attributes: list[str]) -> Iterator[Any]:
    """Yield a global that a function of this module uses, unless an installed package defines it.

    For one of the user's modules, yield those of its members that have the name of an attribute.
    """
    if not isinstance(value, ModuleType):
        yield from [value] if not callable(value) or _is_own(value, module) else ()
    elif imports.is_users(vars(value).get("__file__")):
        for name in (name for name in attributes if name in vars(value)):
            others = [other for other in attributes if other != name]
            yield from _own(vars(value)[name], module, others)


def _is_own(code: Any, module: str) -> bool:
    """Tell whether a function or a class is defined in this module or in another of the user's."""
    home = getattr(code, "__module__", None) or ""
    return home == module or imports.is_users(getattr(sys.modules.get(home), "__file__", None))


def _settings(owner: object) -> list[Any]:
    """Return an object's or a class's public attributes and its functions, in order of name."""
    members = sorted(getattr(owner, "__dict__", {}).items())
    return [one for name, one in members if not name.startswith("_") or inspect.isfunction(one)]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Yield the bytecode instructions of a function and of those defined inside it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
