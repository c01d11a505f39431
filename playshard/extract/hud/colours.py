"""Converting a profile's hex colours and base64 pictures to arrays, and comparing colours.

YCC is luma from 0 to 255, and then the blue and red differences about 0.
"""

import base64
import binascii
import struct

import cv2
import numpy as np
from numpy.typing import ArrayLike

from playshard.arrays import Floats, Pixels
from playshard.errors import UsageError
from playshard.media.patches import RGB_TO_YCC

# Video stores chroma at half the resolution and with less care, so it counts for less than luma.
YCC_WEIGHTS = np.array([1.0, 0.5, 0.5], np.float32)
YCC_TO_RGB = np.linalg.inv(RGB_TO_YCC)


def ycc(colour: str) -> Floats:
    """Convert a colour written as `#rrggbb` to its three YCC values."""
    return np.asarray(RGB_TO_YCC @ list(bytes.fromhex(colour[1:])), np.float32)


def hex_colour(colour: ArrayLike) -> str:
    """Convert three YCC values to a colour written as `#rrggbb`."""
    rgb = np.linalg.solve(RGB_TO_YCC, np.asarray(colour, float))
    return "#" + bytes(np.clip(np.rint(rgb), 0, 255).astype(np.uint8)).hex()


def to_rgb(patch: Floats) -> Pixels:
    """Convert a YCC patch `[3, height, width]` to RGB `[height, width, 3]`."""
    rgb = cv2.transform(cv2.merge(list(patch)), YCC_TO_RGB)
    return np.asarray((rgb + 0.5).clip(0, 255), np.uint8)


def dot(a: Floats, b: Floats) -> Floats:
    """Return the dot product of two colour differences over their first axis, YCC.

    Chroma counts half as much as luma.
    """
    return np.asarray(a[0] * b[0] + YCC_WEIGHTS[1] * (a[1] * b[1] + a[2] * b[2]))


def distance(patches: Floats, colour: str) -> Floats:
    """Return each pixel's distance from a hex colour, for YCC `[3, frames, height, width]`."""
    away = patches - ycc(colour)[:, None, None, None]
    return np.sqrt(dot(away, away))


def to_png(grey: ArrayLike) -> str:
    """Encode a grey picture, with levels from 0 to 255, as a PNG in base64."""
    pixels = np.clip(np.rint(np.asarray(grey, float)), 0, 255).astype(np.uint8)
    _, data = cv2.imencode(".png", pixels, [cv2.IMWRITE_PNG_COMPRESSION, 9])
    return base64.b64encode(data.tobytes()).decode()


def from_png(text: str, field: str, shape: tuple[int, int]) -> Floats:
    """Decode a profile's base64 PNG to grey levels, and check that it is `(height, width)`.

    `field` names the picture in the error.
    """
    remedy = "Delete it, and store a new one with playshard hud check --save."
    try:
        data = base64.b64decode(text)
        width, height = struct.unpack(">II", data[16:24])
    except (binascii.Error, struct.error, ValueError):
        raise UsageError(field, "not a PNG in base64", remedy) from None
    if (height, width) != shape or not data.startswith(b"\x89PNG"):
        cause = f"the picture is not the {shape[1]}x{shape[0]} PNG that its box calls for"
        raise UsageError(field, cause, remedy)
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)
    if pixels is None:
        raise UsageError(field, "the PNG is damaged", remedy)
    return pixels.astype(np.float32)
