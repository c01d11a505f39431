"""The play that an export takes: a dataset's chosen clips, in stretches, pieces and parts.

A stretch is unbroken play, and a piece is what an exporter cuts from one. A part is the pieces that
one job writes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.errors import PlayshardError
from playshard.folders import INDEX
from playshard.schemas.manifest import TableRow
from playshard.schemas.state import IS_LAST
from playshard.shards.dataset import Dataset
from playshard.shards.export.captions import read_captions
from playshard.shards.export.video import write_video
from playshard.shards.loader.clip_cache import ClipCache, Sample, SampleParts
from playshard.shards.loader.index import ClipIndex, select
from playshard.shards.loader.matching import conditions

# What a piece knows of its clips, beside where they are. Players are left out.
FACTS = ("frames", "fps", "recording", "start", "game", "map", "split")


@dataclass(frozen=True)
class Piece:
    """Consecutive frames of unbroken play. It is small enough to send to a worker."""

    dataset: Dataset
    number: int  # among all pieces of the export
    first: int  # how many frames the pieces before it have
    frames: int
    # Each clip that it lies in, as a row with `FACTS`, and which of that clip's frames it takes.
    clips: Sequence[tuple[TableRow, range]]

    @property
    def fps(self) -> float:
        return self.dataset.manifest.fps_of(self.clips[0][0])

    @property
    def facts(self) -> TableRow:
        """The row of the clip that has most of the piece's frames."""
        return max(self.clips, key=lambda clip: len(clip[1]))[0]

    def pages(self, frames: bool = True) -> Iterator[Sample]:
        """Yield a sample for each clip, as `load` gives it. Without `frames`, none is decoded."""
        parts = SampleParts(frames=frames, camera=self.dataset.manifest.camera)
        for row, taken in self.clips:
            cache = ClipCache(ClipIndex.of_one(self.dataset, row), parts)
            yield cache.read(np.array(taken), taken)

    def write_video(self, file: BinaryIO, view: int = 0) -> None:
        """Write one view as an MP4, by copying the stored video if the piece begins with a clip."""
        write_video(file, self.dataset, self.clips, view)


@dataclass(frozen=True)
class Part:
    """The pieces that one job writes."""

    number: int
    pieces: Sequence[Piece]

    def write_video(self, file: BinaryIO, view: int = 0) -> None:
        """Write one view of all pieces as one MP4, at the rate of the first."""
        clips = [clip for piece in self.pieces for clip in piece.clips]
        write_video(file, self.pieces[0].dataset, clips, view)


class Play:
    """The clips of one split, laid end to end. A frame's place is its number along that line."""

    def __init__(self, dataset: Dataset, split: str | None) -> None:
        (self.index,) = select([dataset], conditions(None, split=split))
        self.dataset, self._light = dataset, dataset.light()
        self.captions: pa.DictionaryArray | None = None

    @cached_property
    def clips(self) -> pa.Table:
        """A row for each clip, with where it is and its `FACTS`."""
        stored, table = self.dataset.table(INDEX), self.index.table
        places = pc.index_in(table["key"], stored["key"].combine_chunks())
        for name in FACTS:
            if name in stored.column_names:
                table = table.append_column(name, stored[name].take(places))
        return table

    def add_captions(self, name: str | None) -> None:
        """Give each clip's row a `caption`, and a `caption_number` that equal captions share."""
        self.captions = read_captions(self.dataset, self.clips, name).dictionary_encode()

    def stretches(self, takes_final: bool = True) -> Iterator[range]:
        """Yield the places of each stretch, with or without an episode's final observation.

        That is known by its confidence of 0.
        """
        index, manifest = self.index, self.dataset.manifest
        labels = ClipCache(index, SampleParts(frames=False))
        # A recipe that chooses its state values may have left out the flag.
        may_have_episodes = IS_LAST in manifest.state or bool(manifest.recipe.state)
        for start, stop in pairwise(index.starts[index.runs].tolist()):
            is_final = False
            if may_have_episodes and not takes_final:
                try:
                    is_final = not labels.read(np.array([stop - 1]))["confidence"].any()
                except PlayshardError:  # A damaged clip fails only the file that holds it.
                    is_final = IS_LAST in manifest.state
            yield range(start, stop - is_final)

    def piece(self, places: range, number: int = 0, first: int = 0) -> Piece:
        """Return the piece of the frames at these places, which lie within one stretch."""
        numbers, clips = self.index.clips_of(places), []
        rows = self.clips.slice(numbers.start, len(numbers)).to_pylist()
        for clip, row in zip(numbers, rows, strict=True):
            if self.captions is not None:
                caption = self.captions[clip]
                row |= {"caption": caption.as_py(), "caption_number": caption.index.as_py()}
            start = int(self.index.starts[clip])
            taken = range(max(places.start - start, 0), min(places.stop - start, row["frames"]))
            clips.append((row, taken))
        return Piece(self._light, number, first, len(places), clips)


@dataclass(frozen=True)
class Parts:
    """All parts of an export. Each is made when it is reached, so that memory holds only one."""

    play: Play
    places: Sequence[range]  # of each piece
    most_frames: int  # of a part that has several pieces

    def __iter__(self) -> Iterator[Part]:
        pieces, count, first = list[Piece](), 0, 0
        for number, places in enumerate(self.places):
            if pieces and first + len(places) - pieces[0].first > self.most_frames:
                yield Part(count, pieces)
                pieces, count = [], count + 1
            pieces.append(self.play.piece(places, number, first))
            first += len(places)
        yield Part(count, pieces)
