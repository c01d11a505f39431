"""The base classes of exporters, and the options that they are given."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import BinaryIO, Literal

from playshard.shards.export.columns import ChannelFinder
from playshard.shards.export.folder import ExportFolder
from playshard.shards.export.play import Part, Parts, Play
from playshard.shards.loader.clip_cache import Sample


@dataclass(frozen=True)
class ExportOptions:
    """The user's options for one export."""

    channels: tuple[str, ...] = ()  # each NEEDED=GIVEN
    buttons: tuple[str, ...] = ()
    action: Literal["led-to", "after"] | None = None
    split: str | None = None
    mouse_scale: float | None = None  # the counts in a step that stand for a stick's full travel
    mouse_bins: tuple[float, ...] = ()
    frames: int | None = None  # of each clip
    caption: str | None = None  # the name of an annotation


class FolderExporter(ABC):
    """The base class of an export format: some files for each part of the play, then its lists.

    Cutting the dataset, running workers and resuming are done for it.
    """

    shortest = 1  # frames of a piece
    longest: int | None = None
    # A part takes further pieces for as long as it stays within this many frames.
    part_frames = 1
    # False leaves out an episode's final observation, for a format that gives each frame an action.
    takes_final = True
    preset: str | None = None  # the shipped recipe whose size and views it needs
    options: tuple[str, ...] = ()  # the fields of `ExportOptions` that it takes, but for `split`

    def prepare(self, finder: ChannelFinder, options: ExportOptions) -> None:  # noqa: B027
        """Find the channels that the format needs, or raise.

        This is called once, on a copy of the exporter, before anything is written.
        """

    def survey_play(self, play: Play) -> None:  # noqa: B027
        """Work out what all parts must agree on, or raise. This follows `prepare`."""

    def cut_stretch(self, stretch: range, play: Play) -> Iterable[range]:
        """Cut the places of a stretch of unbroken play into pieces, by default equal ones."""
        if (length := len(stretch)) < self.shortest:
            return ()
        count = ceil(length / (self.longest or length))
        cuts = (stretch.start + length * part // count for part in range(count + 1))
        return [range(*pair) for pair in pairwise(cuts)]

    @abstractmethod
    def part_files(self, part: Part) -> list[str]:
        """Return the names of a part's files. The part is done once they all exist."""

    @abstractmethod
    def write_part(self, folder: ExportFolder, part: Part) -> None:
        """Write a part's files. This may run in a worker."""

    def finish_folder(self, folder: ExportFolder, parts: Parts) -> None:  # noqa: B027
        """Write the files that describe the whole export. This runs once every part is done."""


class Exporter(FolderExporter):
    """The base class of an export format that has one file for each piece of unbroken play."""

    file_name: str  # with {} for the file's number

    @abstractmethod
    def write(self, file: BinaryIO, number: int, pages: Iterator[Sample]) -> None:
        """Write the file of this number from consecutive samples, as `load` gives them."""

    def part_files(self, part: Part) -> list[str]:
        return [self.file_name.format(piece.number) for piece in part.pieces]

    def write_part(self, folder: ExportFolder, part: Part) -> None:
        for piece in part.pieces:
            with folder.open(self.file_name.format(piece.number)) as file:
                self.write(file, piece.number, piece.pages())
