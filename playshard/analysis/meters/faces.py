"""Where and when faces and webcam insets show, in the pixels of the part that was searched."""

from dataclasses import dataclass
from typing import ClassVar

import pyarrow as pa

from playshard.analysis.meter import Meter
from playshard.media.picture import Picture
from playshard.media.reframe import cropped
from playshard.schemas.geometry import Box
from playshard.schemas.time import MILLISECOND, Nanos
from playshard.vision.faces import FaceSighting, FaceTracker
from playshard.vision.networks import Planes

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

    def __post_init__(self) -> None:
        self._tracker = FaceTracker()

    @property
    def stamp(self) -> str:
        return f"{self.version} {self.area}"

    def measure(self, time: Nanos, picture: Picture) -> tuple[list[tuple[int, ...]]]:
        found = self._tracker.search(time, Planes.of(cropped(picture, self.area)))
        return ([(*face.box, face.first, face.last, face.is_inset) for face in found],)


def faces_in(table: pa.Table) -> list[FaceSighting]:
    """Return all that `FaceMeter` found in these rows."""
    rows = (face.values() for cell in table["faces"].drop_null().to_pylist() for face in cell)
    return [FaceSighting(Box(*box), first, last, inset) for *box, first, last, inset in rows]
