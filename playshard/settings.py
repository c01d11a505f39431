"""Reading the TOML files that people write: profiles and recipes."""

import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from playshard.errors import MissingPathError, UsageError
from playshard.schemas.stored import Stored

Settings = TypeVar("Settings", bound=Stored)

# The largest shipped profile is a few kilobytes; past this it is some other file.
MAX_SETTINGS_BYTES = 4 << 20
# The parser's time and memory grow with the square of a dotted key's parts. Ours have 4 at most.
MAX_KEY_PARTS = 8
KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
DEEP_KEY = re.compile(rf"(?:^|[{{\[,])(?:{KEY_PART}\.){{{MAX_KEY_PARTS}}}", re.MULTILINE)


def read_settings(kind: type[Settings], path: Path) -> Settings:
    """Read a TOML file as the model `kind`, and raise a `UsageError` that names any fault."""
    remedy = f"Correct the {kind.NOUN}; docs/{kind.NOUN}s.md lists its fields."
    if not path.exists():
        raise MissingPathError(path)
    if not path.is_file() or path.stat().st_size > MAX_SETTINGS_BYTES:
        raise UsageError(path, f"a {kind.NOUN} is a file of at most 4 MB", "Give a TOML file.")
    if not path.stat().st_size:
        raise UsageError(path, "the file is empty", remedy)
    return kind.parse(lambda: _fields(path.read_text("utf-8-sig")), path, UsageError, remedy)


def _fields(text: str) -> dict[str, Any]:
    if deep := DEEP_KEY.search(text):
        line = text.count("\n", 0, deep.start()) + 1
        raise ValueError(f"a key in line {line} has more than {MAX_KEY_PARTS} parts")
    return tomllib.loads(text)
