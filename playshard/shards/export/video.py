"""Write stored clips, or frames of them, as one MP4: copied where possible, or else encoded."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

from playshard.media.join import CannotJoinError, join_clips
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.media.writer import LOSSLESS, VideoWriter, for_training
from playshard.schemas.manifest import TableRow
from playshard.shards import members
from playshard.shards.dataset import Dataset

# A second encoding adds its error to that of the first, so it is made this much finer: about half
# the step between levels.
FINER_CRF = 6


def write_video(
    file: BinaryIO, dataset: Dataset, clips: Sequence[tuple[TableRow, range]], view: int
) -> None:
    """Write the given frames of each clip's view, one clip after another, into an empty file.

    Only a clip's first frame is sure to decode alone, so copying needs every range to begin there.
    """
    manifest, (first_row, first_taken) = dataset.manifest, clips[0]
    member, fps = members.view_member(view, manifest.recipe.codec), manifest.fps_of(first_row)
    if manifest.recipe.codec != "npy" and not any(taken.start for _, taken in clips):
        if len(clips) == 1 and len(first_taken) == first_row["frames"]:
            file.write(dataset.clip(first_row)[member])
            return
        with suppress(CannotJoinError):  # Releases have encoded clips in different ways.
            join_clips(file, ((dataset.clip(row)[member], len(own)) for row, own in clips), fps)
            return
        file.seek(0)
        file.truncate()
    again = ((_encoded(dataset, row, member, own), len(own)) for row, own in clips)
    join_clips(file, again, fps)


def _encoded(dataset: Dataset, row: TableRow, member: str, taken: range) -> bytes:
    """Encode some frames of one clip's view. What was stored without loss stays so."""
    manifest, recipe, buffer = dataset.manifest, dataset.manifest.recipe, io.BytesIO()
    lossy = for_training(manifest.size, max(recipe.crf - FINER_CRF, 1))
    encoding = lossy if recipe.codec == "h264" else LOSSLESS
    with VideoWriter(buffer, manifest.size, manifest.fps_of(row), encoding) as writer:
        for picture in islice(_pictures(dataset, row, member), taken.start, taken.stop):
            writer.write(picture)
    return buffer.getvalue()


def _pictures(dataset: Dataset, row: TableRow, member: str) -> Iterator[Picture]:
    data = dataset.clip(row)[member]
    if dataset.manifest.recipe.codec == "npy":
        return map(Picture.from_array, members.decode_array(data))
    return (picture for _, picture in Video(data, name=row["key"]).frames())
