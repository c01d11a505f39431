"""Pictures as YUV planes, and running our own detector on them. `training/` makes it."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from playshard.arrays import Floats, Pixels
from playshard.inference import open_model
from playshard.media.picture import Converter, Picture
from playshard.schemas.geometry import Box, Size

MODELS = Path(__file__).parent / "models"
# The detector takes sides that are multiples of this.
SIDE_STEP = 16
GREY = 128


@dataclass(frozen=True)
class Planes:
    """A picture as YUV. The two chroma planes may be smaller than the luma."""

    luma: Pixels
    chroma: tuple[Pixels, Pixels]

    @classmethod
    def of(cls, picture: Picture) -> "Planes":
        if picture.frame.format.is_rgb:
            picture = Converter(picture.size, "yuv444p")(picture)
        luma, blue, red = picture.planes()
        return cls(luma, (blue, red))

    @property
    def size(self) -> Size:
        return Size(self.luma.shape[1], self.luma.shape[0])

    def scaled(self, factor: float) -> "Planes":
        return self.resized(Size(*(max(2 * round(side * factor / 2), 2) for side in self.size)))

    def resized(self, size: Size) -> "Planes":
        """Return the picture as 4:2:0 at this size, whose sides must be even."""
        half = Size(size.width // 2, size.height // 2)
        blue, red = (_resized(plane, half) for plane in self.chroma)
        return Planes(_resized(self.luma, size), (blue, red))

    def rgb(self) -> Pixels:
        """Return a 4:2:0 picture as RGB. Its colours are near enough for a model."""
        samples = np.concatenate([plane.ravel() for plane in (self.luma, *self.chroma)])
        stacked = samples.reshape(-1, self.size.width)
        return np.asarray(cv2.cvtColor(stacked, cv2.COLOR_YUV2RGB_I420), np.uint8)

    def crop(self, box: Box) -> "Planes":
        step = round(self.luma.shape[1] / self.chroma[0].shape[1])
        small = Box.around(box.x / step, box.y / step, box.right / step, box.bottom / step)
        blue, red = (plane[small.slices] for plane in self.chroma)
        return Planes(self.luma[box.slices], (blue, red))


def run_text_detector(planes: Planes) -> Floats:
    """Run the detector on a 4:2:0 picture. Returns `[outputs, H/8, W/8]`, H and W rounded up."""
    right, below = (-side % SIDE_STEP for side in planes.size)

    def padded(plane: Pixels, step: int) -> Pixels:
        edges = 0, below // step, 0, right // step
        return np.asarray(cv2.copyMakeBorder(plane, *edges, cv2.BORDER_REPLICATE), np.uint8)

    chroma = np.stack([padded(plane, 2) for plane in planes.chroma])
    feeds = {"luma": padded(planes.luma, 1)[None, None], "chroma": chroma[None]}
    return np.asarray(open_model(MODELS / "text_detector.onnx").run(None, feeds)[0][0], np.float32)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-logits.clip(-30, 30))), np.float32)


def _resized(plane: Pixels, size: Size) -> Pixels:
    # Halving first keeps thin strokes, and is much faster than averaging by area at once.
    while plane.shape[0] >= 2 * size.height and plane.shape[1] >= 2 * size.width:
        even = plane[: plane.shape[0] // 2 * 2, : plane.shape[1] // 2 * 2]
        halved = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        plane = np.asarray(halved, np.uint8)
    return plane if plane.shape[::-1] == size else np.asarray(cv2.resize(plane, size), np.uint8)
