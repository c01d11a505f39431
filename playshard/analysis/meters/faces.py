"""Where and when faces and webcam insets show, in the pixels of the part that was searched."""

from dataclasses import dataclass, replace
from typing import ClassVar

import pyarrow as pa

from playshard.analysis.meter import VIDEO_TIME, Meter
from playshard.media.picture import Picture
from playshard.media.reframe import cropped
from playshard.schemas.geometry import Box
from playshard.schemas.time import MILLISECOND, SECOND, Nanos
from playshard.vision.faces import HOLD, FaceSighting, FaceTracker
from playshard.vision.networks import Planes

# Each part of a table is searched afresh, and finds an inset only once its face is confirmed. So
# an inset that is there when a part ends counts as there for this much longer.
INSET_MEMORY: Nanos = 30 * SECOND

_FACE_TYPE = pa.struct(
    {
        **dict.fromkeys(Box._fields, pa.int32()),
        **dict.fromkeys(("first", "last"), pa.int64()),
        "is_inset": pa.bool_(),
    }
)


@dataclass
class FaceMeter(Meter):
    """Finds faces a few times a second. A row may also tell of earlier frames that it confirms."""

    area: Box

    name = "faces"
    columns: ClassVar = {"faces": pa.list_(_FACE_TYPE)}
    interval = 300 * MILLISECOND
    context = INSET_MEMORY + HOLD, HOLD

    def __post_init__(self) -> None:
        self._tracker = FaceTracker()

    @property
    def stamp(self) -> str:
        return f"{self.version} {self.area}"

    def measure(self, time: Nanos, picture: Picture) -> tuple[list[tuple[int, ...]]]:
        found = self._tracker.search(time, Planes.of(cropped(picture, self.area)))
        return ([(*face.box, face.first, face.last, face.is_inset) for face in found],)


def faces_in(part: pa.Table) -> list[FaceSighting]:
    """Return all that `FaceMeter` found in one part of a table."""
    searched = part.filter(part["faces"].is_valid())
    rows = (face.values() for cell in searched["faces"].to_pylist() for face in cell)
    found = [FaceSighting(Box(*box), first, last, inset) for *box, first, last, inset in rows]
    return [
        replace(face, last=face.last + INSET_MEMORY)
        if face.is_inset and face.last >= searched[VIDEO_TIME][-1].as_py() - HOLD
        else face
        for face in found
    ]
