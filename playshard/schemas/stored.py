"""The base classes of stored descriptions: strict fields, a format version and readable errors."""

import json
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from playshard.errors import PlayshardError

# No more of a stored JSON file is read. The manifest of a million shards fits.
MAX_JSON_BYTES = 256 << 20


class Model(BaseModel):
    """A frozen pydantic model that refuses unknown fields, NaN and infinity."""

    # Unknown fields are refused: a misspelt "private" must not silently leave names on screen.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with some fields changed."""
        return self.model_validate({**dict(self), **changes})


class Stored(Model):
    """A model that is the whole content of a file, and has a format version.

    `format` counts up whenever an older reader would misread the file.
    """

    NOUN: ClassVar[str]
    format: int = 1

    @classmethod
    def from_json(cls, data: bytes, source: object) -> Self:
        """Parse a JSON file that playshard wrote. `source` names it in errors."""
        remedy = f"Restore the file from a copy, or make the {cls.NOUN} again."
        return cls.parse(lambda: json.loads(data), source, PlayshardError, remedy)

    def migrated(self) -> Self:
        """Return this model as today's format would have it.

        Subclasses convert old formats here.
        """
        return self

    def to_json(self) -> bytes:
        return self.model_dump_json(indent=2).encode() + b"\n"

    @classmethod
    def parse(
        cls, load: Callable[[], Any], source: object, failure: type[PlayshardError], remedy: str
    ) -> Self:
        """Validate the fields that `load` returns, and raise `failure` about `source` if wrong."""
        try:
            fields = load()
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
            return cls.model_validate(fields).migrated()
        except ValidationError as error:
            raise failure(source, field_errors(error), remedy) from None


def field_errors(error: ValidationError) -> str:
    """Format the first few faults of a validation error, each after the name of its field."""
    faults = []
    for fault in error.errors()[:4]:
        field = ".".join(map(str, fault["loc"]))
        unknown = fault["type"] == "extra_forbidden"
        message = "unknown field" if unknown else fault["msg"].removeprefix("Value error, ")
        message = message.replace("String should", "should").replace("Input should", "should")
        faults.append(f"{field}: {message}" if field else message)
    return "; ".join(faults)
