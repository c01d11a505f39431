"""Read a JSON Lines file as rows of text cells, with nested objects flattened."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

from playshard.errors import PlayshardError

# Objects within objects, down to this depth, give columns. What lies deeper is text.
MAX_DEPTH = 8

NumberedObject = tuple[int, dict[str, str]]


def flat_objects(
    path: Path, file: TextIO, is_wanted: Callable[[str], bool] = bool
) -> Iterator[NumberedObject]:
    """Yield each line's number and its fields as text, under headings such as `mouse.dx`.

    Null fields are left out, and so is a last line that was cut off.
    """
    for line, text in enumerate(file, 1):
        if not text.strip():
            continue
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError):
            if line > 1 and not text.endswith(("\n", "\r")):
                return  # The program that wrote it was stopped in mid-line.
            fields = None
        if not isinstance(fields, dict):
            remedy = 'Write one object on each line, as in {"time": 0.5, "jump": 1}.'
            raise PlayshardError(f"{path}, line {line}", "not a whole JSON object", remedy)
        yield line, _flat(fields, "", MAX_DEPTH, is_wanted)


def _flat(
    fields: dict[str, Any], prefix: str, depth: int, is_wanted: Callable[[str], bool]
) -> dict[str, str]:
    """Return an object's wanted fields as text, flattening `depth` levels of nested objects."""
    cells = {}
    for key, value in fields.items():
        heading = prefix + key
        if value is None or not is_wanted(heading):
            continue
        if not isinstance(value, dict):
            cells[heading] = str(value)
        elif depth:
            cells.update(_flat(value, f"{heading}.", depth - 1, is_wanted))
        else:
            cells[heading] = "{...}"
    return cells
