"""A clip's bytes in a shard: tar members that hold nothing of the machine that made them."""

import io
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from playshard.arrays import Pixels
from playshard.media.picture import Converter, Picture
from playshard.media.reader import Video
from playshard.media.writer import LOSSLESS, VideoWriter, for_training
from playshard.schemas.manifest import Shape
from playshard.schemas.recipe import Codec, Recipe
from playshard.schemas.recording import seat

ACTIONS = ("actions.npy", "confidence.npy")
BOXES = "boxes.npy"
CAMERAS = ("poses.npy", "intrinsics.npy")
END_OF_TAR = bytes(2 * tarfile.BLOCKSIZE)


def view_member(view: int, codec: Codec) -> str:
    return f"{seat(view)}.{'npy' if codec == 'npy' else 'mp4'}"


def label_members(shape: Shape) -> list[str]:
    """Return the names of a clip's float32 arrays, which have a row for each frame."""
    return [*ACTIONS, *(["state.npy"] if shape.state else []), *(CAMERAS if shape.camera else [])]


def member_names(shape: Shape, codec: Codec, boxes: bool = True) -> list[str]:
    """Return the names of a clip's members, in order. Clips of format 1 have no `boxes`."""
    views = [view_member(view, codec) for view in range(shape.views)]
    return [*views, *label_members(shape), *([BOXES] if boxes else []), "json"]


def pack(key: str, members: Mapping[str, bytes]) -> bytes:
    """Return the members as they stand in a tar. Times, owners and ids are all zero or empty."""
    blocks = []
    for name, data in members.items():
        header = tarfile.TarInfo(f"{key}.{name}")
        header.size = len(data)
        blocks += [header.tobuf(tarfile.USTAR_FORMAT), data, bytes(-len(data) % tarfile.BLOCKSIZE)]
    return b"".join(blocks)


def of_clip(data: bytes) -> dict[str, bytes]:
    """Unpack a clip's members, and return them by their names after the key."""
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as tar:
        return {m.name.partition(".")[2]: data[m.offset_data : m.offset_data + m.size] for m in tar}


def encode_array(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, np.ascontiguousarray(array), allow_pickle=False)
    return buffer.getvalue()


def decode_array(data: bytes) -> NDArray[Any]:
    return np.asarray(np.load(io.BytesIO(data), allow_pickle=False))


def encode_view(pictures: Iterable[Picture], shape: Shape, fps: float, recipe: Recipe) -> bytes:
    if recipe.codec == "npy":
        convert = Converter(shape.size, "rgb24")
        return encode_array(np.stack([convert.pixels(picture).copy() for picture in pictures]))
    buffer = io.BytesIO()
    encoding = LOSSLESS if recipe.codec == "lossless" else for_training(shape.size, recipe.crf)
    with VideoWriter(buffer, shape.size, fps, encoding) as writer:
        for picture in pictures:
            writer.write(picture)
    return buffer.getvalue()


def decode_view(data: bytes, codec: Codec, name: str) -> Pixels:
    """Decode one view of a clip to RGB, as `[frames, height, width, 3]`."""
    if codec == "npy":
        return decode_array(data)
    return np.stack(list(decode_video(data, name)))


def decode_video(data: bytes, name: str) -> Iterator[Pixels]:
    """Yield the frames of a view that is stored as a video, in RGB."""
    video = Video(data, name=name)
    convert = Converter(video.size, "rgb24")
    return (convert.pixels(picture) for _, picture in video.frames())
