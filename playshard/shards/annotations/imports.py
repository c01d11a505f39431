"""The user's own Python files that an annotating function imports, directly or by way of others.

Installed packages are not followed. No file is run.
"""

import ast
import importlib.machinery
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_INSTALLED = [
    Path(folder).resolve()
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        str(Path(__file__).parents[2]),
    )
]
# The code that each file had when this process last made a function that imports it.
_loaded: dict[Path, bytes] = {}


def is_users(file: str | None) -> bool:
    """Tell whether this is a Python file that belongs to no installed package."""
    if not (file and file.endswith(".py")):
        return False
    return not any(map(Path(file).resolve().is_relative_to, _INSTALLED))


def code_in(file: Path) -> bytes:
    """Return the code of a Python file without comments and layout."""
    return ast.unparse(ast.parse(file.read_bytes())).encode()


def imported_by(file: Path) -> list[Path]:
    """Return the user's files that this one imports, in an order that their code decides."""
    found = [file.resolve()]
    for one in found:
        with suppress(SyntaxError):  # It fails where it is imported, if it ever is.
            new = dict.fromkeys(_imports_in(one, found[0].parent))
            found += [other for other in new if other not in found]
    return found[1:]


def files_of(module: str, folders: Iterable[Path | str]) -> Iterator[Path]:
    """Yield the user's files that importing this module from one of these folders would run."""
    search = list(map(str, folders))
    for name in module.split("."):
        if not (spec := importlib.machinery.PathFinder.find_spec(name, search)):
            return
        if spec.origin and is_users(spec.origin):
            yield Path(spec.origin).resolve()
        search = list(spec.submodule_search_locations or ())


def any_edited() -> bool:
    """Tell whether a file of the user's that this process has imported is newer than it."""
    start = psutil.Process().create_time()
    for _, file in _imported():
        with suppress(OSError):
            if Path(file).stat().st_mtime > start and is_users(file):
                return True
    return False


def unload_if_changed(files: Iterable[Path]) -> None:
    """Have Python import these files again if one has changed, as in a notebook's second run."""
    now = {file: file.read_bytes() for file in files}
    if any(_loaded.get(file, code) != code for file, code in now.items()):
        for name, file in _imported():
            if Path(file).resolve() in now:
                del sys.modules[name]
                # Its compiled form passes for current after an edit within the same second.
                with suppress(OSError):
                    Path(importlib.util.cache_from_source(file)).unlink()
    _loaded.update(now)


def _imported() -> Iterator[tuple[str, str]]:
    """Yield the name and the file of each module that this process has imported."""
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if hasattr(module, "__dict__") else None
        if file and name != "__main__":
            yield name, file


def _imports_in(file: Path, home: Path) -> Iterator[Path]:
    anywhere = [*sys.path, str(home)]
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from files_of(alias.name, anywhere)
        elif isinstance(node, ast.ImportFrom):
            folders = file.parents[node.level - 1 : node.level] if node.level else anywhere
            for alias in node.names:
                yield from files_of(".".join(filter(None, [node.module, alias.name])), folders)
