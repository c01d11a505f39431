"""The small JSON files that lie beside a dataset's tables."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from playshard.errors import PlayshardError, reading
from playshard.schemas.stored import field_errors
from playshard.settings import MAX_SETTINGS_BYTES


class Metadata(BaseModel):
    """The fields that are needed of another program's file. It may have any others."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


Facts = TypeVar("Facts", bound=Metadata)


def read_metadata(kind: type[Facts], path: Path) -> Facts:
    with reading(path), path.open("rb") as file:
        text = file.read(MAX_SETTINGS_BYTES).decode("utf-8-sig", "replace")
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        raise PlayshardError(path, field_errors(error), "Download the file again.") from None
