"""A small grey picture of the game, a few times a second, in which screens are told apart."""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
import pyarrow as pa

from playshard.analysis.meter import Meter
from playshard.media.jpeg import encode_jpeg
from playshard.media.picture import Picture
from playshard.schemas.geometry import Box
from playshard.schemas.screens import SKETCH
from playshard.schemas.time import MILLISECOND, Nanos

QUALITY = 85


@dataclass
class SketchMeter(Meter):
    """Stores the sketch as a JPEG."""

    game: Box

    name = "sketch"
    columns: ClassVar = {"sketch": pa.binary()}
    interval = 200 * MILLISECOND

    @property
    def stamp(self) -> str:
        return f"{self.version} {self.game}"

    def measure(self, time: Nanos, picture: Picture) -> tuple[bytes]:
        grey = picture.planes()[0][self.game.slices]
        sketch = np.asarray(cv2.resize(grey, SKETCH, interpolation=cv2.INTER_AREA), np.uint8)
        return (encode_jpeg(sketch, QUALITY),)
