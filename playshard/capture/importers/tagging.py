"""Find the game, map and player of each imported file, from a table or a pattern on its path."""

import logging
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from pydantic import ValidationError

from playshard.capture.importers.interface import InputFiles
from playshard.errors import PlayshardError, UsageError
from playshard.logs.table_files import read_sheet
from playshard.schemas.recording import Tags
from playshard.schemas.stored import field_errors

logger = logging.getLogger(__name__)

TABLE = "tags.csv"
FILE_COLUMNS = ("file", "video", "path", "filename", "file_name")
FIELDS = tuple(Tags.model_fields)

# Each wildcard multiplies the ways in which a name can be split, and so the time to reject it.
MAX_WILDCARDS_IN_NAME = 5


class PathPattern:
    """A pattern such as `{game}/{map}/{player}_*`, which reads tags from the end of a path."""

    def __init__(self, text: str) -> None:
        self._text, parts = text, re.split(r"(\{[^{}]*\}|\*+)", text.replace("\\", "/").strip("/"))
        fields = [part[1:-1] for part in parts[1::2] if part.startswith("{")]
        wildcards = max(name.count("*") + name.count("{") for name in "".join(parts).split("/"))
        if not fields or len(set(fields) & set(FIELDS)) < len(fields):
            cause = "it needs {game}, {map} or {player}, each at most once, and no other field"
            raise UsageError(f"--pattern {text}", cause, "Write it as in {game}/{map}/{player}_*.")
        if wildcards > MAX_WILDCARDS_IN_NAME:
            cause = f"one name has more than {MAX_WILDCARDS_IN_NAME} wildcards"
            raise UsageError(f"--pattern {text}", cause, "Join some into one *.")
        parts[::2] = map(re.escape, parts[::2])
        parts[1::2] = (f"(?P<{p[1:-1]}>[^/]+?)" if p[0] == "{" else "[^/]*" for p in parts[1::2])
        self._regex = re.compile(f"/{''.join(parts)}$", re.IGNORECASE)

    def tags(self, source: InputFiles) -> Tags:
        """Return the tags in a source's path, and raise if the path does not match."""
        for path in _paths(source):
            if match := self._regex.search(path):
                return _checked(match.groupdict(), source.video)
        cause = f"its path does not end as in --pattern {self._text}"
        raise PlayshardError(source.video, cause, "Correct the pattern, or import it apart.")


class TagTable:
    """A table of tags whose rows name a file by the end of its path, with or without the suffix."""

    def __init__(self, path: Path) -> None:
        self._path, sheet = path, read_sheet(path, FILE_COLUMNS)
        files = next((name for name in FILE_COLUMNS if name in sheet.columns), None)
        fields = [name for name in FIELDS if name in sheet.columns]
        if not (files and fields):
            cause = f"its columns are {', '.join(sheet.columns)[:200] or 'missing'}"
            raise PlayshardError(path, cause, "Name them file, and any of game, map and player.")
        self._rows: dict[str, Tags] = {}
        columns = (sheet.columns[name].to_pylist() for name in (files, *fields))
        for row, cells in enumerate(zip(*columns, strict=True)):
            file, *names = ("" if cell is None else _spaced(str(cell)) for cell in cells)
            given = {field: name for field, name in zip(fields, names, strict=True) if name}
            tags = _checked(given, f"{path}, line {sheet.lines[row]}")
            if file and self._rows.setdefault(_key(file), tags) != tags:
                raise sheet.fault(row, f"{file} has an earlier row with other tags", "Remove one.")

    def tags(self, source: InputFiles) -> Tags:
        """Return the tags of the row that matches the longest end of the source's path.

        If no row matches, warn and return no tags.
        """
        paths = [_key(path).split("/") for path in _paths(source)]
        endings = [parts[start:] for parts in paths for start in range(len(parts))]
        for ending in sorted(endings, key=lambda parts: -len("/".join(parts))):
            if tags := self._rows.get("/".join(ending)):
                return tags
        logger.warning(
            f"{self._path}: no row names {source.video}. Add one and import it again to tag it."
        )
        return Tags()


class Tagger:
    """The source of each import's tags. Options override the table, which overrides the pattern."""

    def __init__(self, given: Tags, table: Path | None, pattern: str | None) -> None:
        self._given = given
        self._pattern = PathPattern(pattern) if pattern else None
        self._table = TagTable(table) if table else None
        self._beside: dict[Path, TagTable] = {}

    def tags(self, source: InputFiles, top: Path) -> Tags:
        """Return a source's tags. `top` is the file or folder in which the source was found."""
        finders = (self._pattern, self._table or self._nearest_table(source, top))
        layers = [*(finder.tags(source) for finder in finders if finder), self._given]
        return Tags(**{name: value for layer in layers for name, value in layer if value})

    def _nearest_table(self, source: InputFiles, top: Path) -> TagTable | None:
        """Return the nearest `tags.csv` beside the source or above it, up to `top`, or None."""
        beside, highest = (
            Path(os.path.normpath(path.absolute())) for path in (source.folder or source.video, top)
        )
        for folder in beside.parents:
            path = folder / TABLE
            if (folder == beside.parent or folder.is_relative_to(highest)) and path.is_file():
                if path not in self._beside:
                    self._beside[path] = TagTable(path)
                return self._beside[path]
        return None


def _paths(source: InputFiles) -> Iterator[str]:
    """Yield each way to name a source, as an absolute path with forward slashes."""
    video = Path(os.path.normpath(source.video.absolute()))
    if source.folder:
        yield video.parent.as_posix()
    yield video.with_suffix("").as_posix()
    yield video.as_posix()


def _spaced(text: str) -> str:
    """Normalize a name's spaces and accents, so that it equals what a user types after --map."""
    # macOS stores an accent apart from its letter, and a keyboard types them as one.
    return " ".join(unicodedata.normalize("NFC", text).split())


def _key(file: str) -> str:
    """Normalize a file's path for lookup: lower case, forward slashes, and no root or `..`."""
    path = PurePosixPath(_spaced(file).replace("\\", "/").casefold())
    return "/".join(part for part in path.parts if part not in ("/", ".."))


def _checked(fields: dict[str, str], subject: object) -> Tags:
    try:
        return Tags(**fields)
    except ValidationError as error:
        remedy = "Give names of 1 to 200 characters."
        raise PlayshardError(subject, field_errors(error), remedy) from None
