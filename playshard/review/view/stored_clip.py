"""One clip of a dataset, unpacked into temporary files, so that its size costs no memory."""

import shutil
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from playshard.errors import PlayshardError
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.review.of_dataset import own_channels
from playshard.review.summary import Excerpt
from playshard.review.view.source import Footage
from playshard.schemas.manifest import Manifest, TableRow
from playshard.schemas.time import SECOND, exact_rate
from playshard.shards import members
from playshard.shards.dataset import REMEDY, Dataset, read_shard

# Most clips are smaller, and so take one request to a bucket.
PIECE_BYTES = 16 << 20


@contextmanager
def stored_clip(dataset: Dataset, row: TableRow) -> Iterator[Footage]:
    shard = dataset.path / row["shard"]
    with TemporaryDirectory(prefix="playshard-view-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        try:
            _unpack(shard, row, folder, dataset.manifest)
            footage = _footage(dataset.manifest, row, folder, f"{shard}: clip {row['key']}")
        except (tarfile.TarError, ValueError, EOFError, FileNotFoundError):
            cause = f"clip {row['key']} is not as the manifest describes it"
            raise PlayshardError(shard, cause, REMEDY) from None
        yield footage


def _unpack(shard: Path, row: TableRow, folder: Path, manifest: Manifest) -> None:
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
            raise PlayshardError(shard, f"the shard is {fault} at clip {row['key']}", REMEDY)
        file.seek(0)
        with tarfile.open(fileobj=file, mode="r:") as tar:
            for member in tar:
                name = member.name.partition(".")[2]
                if name in names and member.isfile() and (content := tar.extractfile(member)):
                    with (folder / name).open("wb") as target:
                        shutil.copyfileobj(content, target)
    (folder / "clip").unlink()


def _footage(manifest: Manifest, row: TableRow, folder: Path, where: str) -> Footage:
    count, (width, height) = row["frames"], manifest.size

    def array(name: str, *shape: int) -> NDArray[Any]:
        found: NDArray[Any] = np.load(folder / name, "r")
        if found.shape[: len(shape) + 1] != (count, *shape):
            raise ValueError(name)
        return found

    def labels(name: str, columns: int) -> NDArray[np.float32]:
        if not columns:
            return np.empty((count, manifest.players, 0), np.float32)
        return np.array(array(name, manifest.players, columns))

    def pictures(view: int, first: int) -> Iterator[Picture]:
        if manifest.recipe.codec == "npy":
            # Mapped anew for each frame, so that those already shown do not stay in memory.
            for frame in range(first, count):
                yield Picture.from_array(np.array(np.load(files[view], "r")[frame]))
        else:
            rate = exact_rate(manifest.fps)
            times = (round(frame * SECOND / rate) for frame in range(first, count))
            yield from Video(files[view], name=where).at(times)

    files = [folder / members.view_member(v, manifest.recipe.codec) for v in range(manifest.views)]
    for file in files:
        if file.suffix == ".npy":
            array(file.name, height, width, 3)
    actions, confidence = (labels(name, len(manifest.channels)) for name in members.ACTIONS)
    own = own_channels(actions, confidence, manifest.recipe.union)
    excerpt = Excerpt(
        name=row["key"],
        game=row["game"],
        map=row["map"],
        start=row["start"],
        fps=manifest.fps,
        views=manifest.views,
        channels=tuple(compress(manifest.channels, own)),
        state_names=manifest.state,
        actions=actions[..., own],
        confidence=confidence[..., own],
        state=labels("state.npy", len(manifest.state)),
        pictures=partial(pictures, first=0),
    )
    has_boxes = (folder / members.BOXES).exists()  # A clip of format 1 has none.
    boxes = np.array(array(members.BOXES, manifest.views)) if has_boxes else None
    return Footage(excerpt, width * height * manifest.views, pictures, boxes)
