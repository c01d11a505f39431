"""Encode pictures and labels as the pages' player takes them: `data:` URLs and base64 floats."""

from base64 import b64encode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from playshard.arrays import Floats
from playshard.media.jpeg import encode_jpeg
from playshard.media.picture import Picture
from playshard.review.excerpt import Excerpt
from playshard.schemas.geometry import Size

# The longest side in pixels: as large as the page shows a frame, and a reason's example.
LARGE, THUMBNAIL = 480, 160
# Below this, blocks show; above it, a frame costs half as much again for little.
QUALITY = 80


def shrunk(size: Size, longest: int) -> Size:
    """Return a size scaled down, if need be, so that its longer side is at most `longest`."""
    scale = min(longest / max(size), 1)
    return Size(*(max(round(side * scale), 1) for side in size))


def still(picture: Picture, longest: int = LARGE) -> bytes:
    """Encode a picture as a JPEG whose longer side is at most `longest` pixels."""
    return encode_jpeg(picture.rgb(shrunk(picture.size, longest)), QUALITY)


def outlines(boxes: NDArray[np.int16], size: Size, longest: int = LARGE) -> list[list[float]]:
    """Return one picture's painted boxes as x, y, width and height in the pixels of its `still`."""
    scale = np.tile(np.divide(shrunk(size, longest), size), 2)
    scaled: list[list[float]] = (boxes[boxes[:, 2] > 0] * scale).round(1).tolist()
    return scaled


def data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"


def labels_of(excerpt: Excerpt, length: int) -> dict[str, Any]:
    """Return the facts and labels of an excerpt's first `length` frames as the player's JSON."""
    facts = ("name", "game", "map", "start", "fps", "views")
    arrays = {"actions": excerpt.actions, "confidence": excerpt.confidence, "state": excerpt.state}
    return {
        **{name: getattr(excerpt, name) for name in facts},
        "length": length,
        "players": excerpt.actions.shape[1],
        "channels": [channel.model_dump(mode="json") for channel in excerpt.channels],
        "masked": excerpt.boxes is not None and bool(excerpt.boxes[:length].any()),
        "stateNames": excerpt.state_names,
        **{name: packed_floats(array[:length]) for name, array in arrays.items()},
    }


def packed_floats(array: Floats) -> str:
    """Encode an array's float32 bytes in base64, so that the page has the exact numbers."""
    return b64encode(array.astype("<f4").tobytes()).decode()
