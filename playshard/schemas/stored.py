"""What all stored descriptions share: strict fields, a format version and readable errors."""

import json
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from playshard.errors import PlayshardError, UsageError

# The largest shipped profile is a few kilobytes; past this it is some other file.
MAX_SETTINGS_BYTES = 4 << 20


class Model(BaseModel):
    # Unknown fields are refused: a misspelt "private" must not silently leave names on screen.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return self.model_validate({**dict(self), **changes})


class Stored(Model):
    """A file's whole content. `format` counts up whenever an older reader would misread it."""

    NOUN: ClassVar[str]
    format: int = 1

    @classmethod
    def from_json(cls, data: bytes, source: object) -> Self:
        """Parse a file that playshard wrote."""
        remedy = f"Restore the file from a copy, or make the {cls.NOUN} again."
        return cls._parse(lambda: json.loads(data), source, PlayshardError, remedy)

    @classmethod
    def from_toml(cls, path: Path) -> Self:
        """Read a file that a person wrote."""
        remedy = f"Correct the {cls.NOUN}; docs/{cls.NOUN}s.md lists its fields."
        if not path.is_file():
            raise UsageError(path, f"there is no such {cls.NOUN} file", "Check the path.")
        if not (size := path.stat().st_size):
            raise UsageError(path, "the file is empty", remedy)
        if size > MAX_SETTINGS_BYTES:
            raise UsageError(path, f"a {cls.NOUN} is at most 4 MB", "Give a TOML file.")
        return cls._parse(
            lambda: tomllib.loads(path.read_text("utf-8-sig")), path, UsageError, remedy
        )

    def to_json(self) -> bytes:
        return self.model_dump_json(indent=2).encode() + b"\n"

    @classmethod
    def _parse(
        cls, parse: Callable[[], Any], source: object, failure: type[PlayshardError], remedy: str
    ) -> Self:
        try:
            fields = parse()
        except UnicodeDecodeError:
            raise failure(source, "the file is not UTF-8 text", "Save it as UTF-8.") from None
        except (ValueError, RecursionError) as error:
            raise failure(source, f"not a readable {cls.NOUN} ({error})", remedy) from None
        version = fields.get("format") if isinstance(fields, Mapping) else None
        newest = cls.model_fields["format"].default
        if isinstance(version, int) and version > newest:
            cause = f"{cls.NOUN} format {version} is newer than this playshard reads ({newest})"
            raise failure(source, cause, "Upgrade playshard.")
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise failure(source, field_errors(error), remedy) from None


def field_errors(error: ValidationError) -> str:
    """The first few faults, each after the name of its field."""
    faults = []
    for fault in error.errors()[:4]:
        field = ".".join(map(str, fault["loc"]))
        unknown = fault["type"] == "extra_forbidden"
        message = "unknown field" if unknown else fault["msg"].removeprefix("Value error, ")
        message = message.replace("String should", "should").replace("Input should", "should")
        faults.append(f"{field}: {message}" if field else message)
    return "; ".join(faults)
