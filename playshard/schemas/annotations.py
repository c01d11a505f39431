"""The stored form of annotations: the results of a user's function on each clip of a dataset."""

from typing import Annotated, Any, Literal

import pyarrow as pa
from pydantic import Field, StringConstraints

from playshard.schemas.stored import Model

FOLDER = "annotations"
# In lower case, as WebDataset makes every member's name.
NAME = r"[a-z][a-z0-9_]{0,31}"
SIDECAR_NAME = rf"^{FOLDER}/{NAME}/[a-z]+-\d{{6,}}-[0-9a-f]{{16}}\.tar$"
SUFFIXES = {"array": "npy", "text": "txt", "number": "json"}

AnnotationName = Annotated[str, StringConstraints(pattern=f"^{NAME}$")]

# A row for each row of the index. All but the key is null where a clip has no result.
ANNOTATION_SCHEMA = pa.schema(
    {
        "key": pa.string(),
        "clip_crc32": pa.uint32(),  # of the clip that the function saw
        "shard": pa.string(),  # the file below the dataset's folder in which the result lies
        "offset": pa.int64(),
        "size": pa.int64(),
        "crc32": pa.uint32(),
        "rows": pa.int32(),  # of an array
        "value": pa.float64(),  # of a number
    }
)


def table_name(annotation: str) -> str:
    return f"annotation_{annotation}.parquet"


class ResultFormat(Model):
    """The type that all results of one annotation share: an array, a text or a number."""

    kind: Literal["array", "text", "number"]
    dtype: Annotated[str, StringConstraints(pattern=r"^(bool|(u?int|float)\d+)?$")] = ""
    shape: tuple[int, ...] = ()  # of one row

    def member(self, name: str) -> str:
        """Return the file name of a result within a tar, such as `depth.npy`."""
        return f"{name}.{SUFFIXES[self.kind]}"

    def __str__(self) -> str:
        axes: list[Any] = ["rows", *self.shape]
        return f"{self.dtype} [{', '.join(map(str, axes))}]" if self.dtype else self.kind


class Annotation(Model):
    """The manifest's entry for one annotation."""

    function: str  # a digest of its code, which is never stored
    every: int = Field(ge=1)  # row r of an array belongs to the clip's frame r * every
    form: ResultFormat
    clips: int = 0  # that have a result


class Sidecar(Model):
    """A tar with one annotation's results for the clips of one shard."""

    name: Annotated[str, StringConstraints(pattern=SIDECAR_NAME)]
    size: int
    sha256: str

    @property
    def annotation(self) -> str:
        return self.name.split("/")[1]
