"""Pictures as the page holds them: JPEGs in `data:` URLs."""

from base64 import b64encode

from playshard.media.jpeg import encode_jpeg
from playshard.media.picture import Picture
from playshard.schemas.geometry import Size

# The longest side in pixels: as large as the page shows a frame, and a reason's example.
LARGE, THUMBNAIL = 480, 160
# Below this, blocks show; above it, a frame costs half as much again for little.
QUALITY = 80


def shrunk(size: Size, longest: int) -> Size:
    scale = min(longest / max(size), 1)
    return Size(*(max(round(side * scale), 1) for side in size))


def still(picture: Picture, longest: int = LARGE) -> bytes:
    return encode_jpeg(picture.rgb(shrunk(picture.size, longest)), QUALITY)


def data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
