"""What a frame has in common with its copies, whatever their size, codec and contrast."""

import hashlib
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
import pyarrow as pa

from playshard.analysis.meter import Meter
from playshard.analysis.meters.picture import THUMBNAIL
from playshard.arrays import Floats, Pixels
from playshard.media.picture import Picture
from playshard.schemas.geometry import Box, Size
from playshard.schemas.lineage import SIGNATURE_BYTES
from playshard.schemas.time import Nanos

# A hero fills about one of these blocks.
BLOCKS = Size(32, 24)
# Blocks are scaled to this standard deviation, and those of a flat picture at most doubled.
CONTRAST = 48
LUMA_OF_GBR = np.array([0.587, 0.114, 0.299], np.float32)
# A mirror leaves the first half of a signature as it is, and negates the second.
MIRROR = np.repeat([1, -1], SIGNATURE_BYTES // 2)


def _patterns() -> Floats:
    """Return random patterns of unit length, each symmetric or antisymmetric as `MIRROR` says."""
    shape = SIGNATURE_BYTES, BLOCKS.height, BLOCKS.width // 2
    dice = np.frombuffer(hashlib.shake_256(b"likeness").digest(int(np.prod(shape))), np.uint8)
    left = np.where(dice.reshape(shape) & 1, 1, -1)
    whole = np.dstack([left, left[..., ::-1] * MIRROR[:, None, None]]).reshape(len(left), -1)
    return np.asarray(whole / np.sqrt(whole.shape[1]), np.float32)


PATTERNS = _patterns()


@dataclass
class LikenessMeter(Meter):
    """Takes a thumbnail and a signature of the game, which lies between any black bars.

    Both average all pixels. Each byte of the signature is the picture's weight in one random
    pattern, modulo 256. So two signatures differ by as many levels as their pictures' blocks do.
    """

    game: Box

    name = "likeness"
    columns: ClassVar = {
        "mean_thumbnail": pa.binary(THUMBNAIL.width * THUMBNAIL.height),
        "signature": pa.binary(SIGNATURE_BYTES),
    }

    @property
    def stamp(self) -> str:
        return f"{self.version} {self.game}"

    def measure(self, time: Nanos, picture: Picture) -> tuple[bytes, bytes]:
        blocks = self._luma(picture)
        thumbnail = cv2.resize(blocks, THUMBNAIL, interpolation=cv2.INTER_AREA)
        levels = (blocks.ravel() - blocks.mean()) * CONTRAST / max(blocks.std(), CONTRAST / 2)
        signature = np.rint(PATTERNS @ levels).astype(np.int64).astype(np.uint8)
        return np.rint(thumbnail).clip(0, 255).astype(np.uint8).tobytes(), signature.tobytes()

    def _luma(self, picture: Picture) -> Floats:
        """Return the full-range luma of each block."""
        if picture.frame.format.is_rgb:
            return np.dstack([self._averaged(plane) for plane in picture.planes()]) @ LUMA_OF_GBR
        luma = self._averaged(picture.planes()[0])
        return luma if picture.full_range else (luma - 16) * np.float32(255 / 219)

    def _averaged(self, plane: Pixels) -> Floats:
        blocks = cv2.resize(plane[self.game.slices], BLOCKS, interpolation=cv2.INTER_AREA)
        return np.asarray(blocks, np.float32)
