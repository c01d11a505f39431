"""Read a dataset for the report and the viewer: a row of its index goes in, an `Excerpt` comes out.

`read_clip` holds little and suits a sample of many clips. `unpacked_clip` suits one clip that is
played and sought in.
"""

import shutil
import tarfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from playshard.arrays import Floats
from playshard.errors import PlayshardError
from playshard.folders import INDEX
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.review.excerpt import Excerpt
from playshard.schemas.manifest import Manifest, TableRow, with_scores
from playshard.schemas.time import SECOND, exact_rate
from playshard.shards import members
from playshard.shards.dataset import REMEDY, Dataset, read_shard, shard_fault

# Most clips are smaller, and so take one request to a bucket.
PIECE_BYTES = 16 << 20

# A clip's tar members by their names after the key, each in memory or in a file.
ClipMembers = Mapping[str, bytes | Path]


def read_index(dataset: Dataset) -> pa.Table:
    """Read the index, with null columns in the place of those that an earlier release lacked."""
    return with_scores(dataset.table(INDEX), ())


def map_as_lists(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cast a column of maps to lists of (key, value) structs, which Arrow can flatten."""
    return column.cast(pa.list_(pa.struct([column.type.key_field, column.type.item_field])))


def read_clip(dataset: Dataset, row: TableRow, frames: slice = slice(0, None)) -> Excerpt:
    """Read the labels of some frames of a clip. Its pictures are read again when asked for."""
    with _malformed_as_error(dataset, row):
        return _excerpt(dataset, row, frames, lambda: dataset.clip(row))


@contextmanager
def unpacked_clip(dataset: Dataset, row: TableRow) -> Iterator[Excerpt]:
    """Unpack a whole clip into temporary files, so that its size costs no memory, and yield it."""
    with TemporaryDirectory(prefix="playshard-view-", ignore_cleanup_errors=True) as name:
        with _malformed_as_error(dataset, row):
            _unpack(dataset.path / row["shard"], row, Path(name), dataset.manifest)
            files = {file.name: file for file in Path(name).iterdir()}
            excerpt = _excerpt(dataset, row, slice(0, None), lambda: files)
        yield excerpt


@contextmanager
def _malformed_as_error(dataset: Dataset, row: TableRow) -> Iterator[None]:
    """Raise a `PlayshardError` if a member of the clip is missing or has the wrong form."""
    try:
        yield
    except (tarfile.TarError, ValueError, EOFError, KeyError):
        cause = f"clip {row['key']} is not as the manifest describes it"
        raise PlayshardError(dataset.path / row["shard"], cause, REMEDY) from None


def _unpack(shard: Path, row: TableRow, folder: Path, manifest: Manifest) -> None:
    """Copy a clip's members from its shard into files in `folder`, and check its checksum."""
    names, checksum = members.member_names(manifest.shape, manifest.recipe.codec), 0
    with (folder / "clip").open("w+b") as file:
        while lacking := row["size"] - file.tell():
            piece = read_shard(shard, row["offset"] + file.tell(), min(lacking, PIECE_BYTES))
            if not piece:
                break
            checksum = zlib.crc32(piece, checksum)
            file.write(piece)
        if checksum != row["crc32"]:
            fault = "cut short" if lacking else "damaged"
            raise shard_fault(shard, f"the shard is {fault} at clip {row['key']}", row)
        file.seek(0)
        with tarfile.open(fileobj=file, mode="r:") as tar:
            for member in tar:
                name = member.name.partition(".")[2]
                if name in names and member.isfile() and (content := tar.extractfile(member)):
                    with (folder / name).open("wb") as target:
                        shutil.copyfileobj(content, target)
    (folder / "clip").unlink()


def _excerpt(
    dataset: Dataset, row: TableRow, frames: slice, read_members: Callable[[], ClipMembers]
) -> Excerpt:
    """Check a clip's arrays against the manifest, and make an excerpt of some of its frames."""
    manifest, clip, count = dataset.manifest, read_members(), row["frames"]
    width, height = manifest.size
    views = [members.view_member(view, manifest.recipe.codec) for view in range(manifest.views)]

    def array(name: str, *frame_shape: int) -> NDArray[Any]:
        found = _open_array(clip[name])
        if found.shape[: len(frame_shape) + 1] != (count, *frame_shape):
            raise ValueError(name)
        return found

    def labels(name: str, columns: int) -> Floats:
        if not columns:
            return np.empty((count, manifest.players, 0), np.float32)
        return np.array(array(name, manifest.players, columns))

    def pictures(view: int, first: int = 0) -> Iterator[Picture]:
        member = read_members()[views[view]]
        subject = f"{dataset.path / row['shard']}: clip {row['key']}"
        return _decode(
            member, range(frames.start + first, count), manifest, manifest.fps_of(row), subject
        )

    for name in views:
        if name not in clip:
            raise KeyError(name)
        if manifest.recipe.codec == "npy":
            array(name, height, width, 3)
    actions, confidence = (labels(name, len(manifest.channels)) for name in members.ACTIONS)
    # In a union, a channel of another game has confidence 0 throughout, and is not shown.
    used = np.asarray(confidence.any(axis=(0, 1)) | actions.any(axis=(0, 1)))
    own = used | (not manifest.recipe.union)
    has_boxes = members.BOXES in clip  # A clip of format 1 has none.
    return Excerpt(
        name=row["key"],
        game=row["game"],
        map=row["map"],
        start=row["start"] + frames.start / manifest.fps_of(row),
        fps=manifest.fps_of(row),
        views=manifest.views,
        channels=tuple(compress(manifest.channels, own.tolist())),
        state_names=manifest.state,
        actions=actions[frames][..., own],
        confidence=confidence[frames][..., own],
        state=labels("state.npy", len(manifest.state))[frames].copy(),
        pictures=pictures,
        recording=row["recording"],
        frame_pixels=width * height * manifest.views,
        boxes=np.array(array(members.BOXES, manifest.views)[frames]) if has_boxes else None,
    )


def _decode(
    member: bytes | Path, frames: range, manifest: Manifest, fps: float, subject: str
) -> Iterator[Picture]:
    """Decode these frames of one view's member. Errors name `subject`."""
    if manifest.recipe.codec != "npy":
        rate = exact_rate(fps)
        return Video(member, name=subject).at(round(frame * SECOND / rate) for frame in frames)
    if isinstance(member, bytes):
        return map(Picture.from_array, _open_array(member)[frames.start :])
    # Mapped anew for each frame, so that those already shown do not stay in memory.
    return (Picture.from_array(np.array(_open_array(member)[frame])) for frame in frames)


def _open_array(member: bytes | Path) -> NDArray[Any]:
    """Load an `.npy` member. A file is mapped into memory and not read."""
    if isinstance(member, bytes):
        return members.decode_array(member)
    mapped: NDArray[Any] = np.load(member, "r")
    return mapped
