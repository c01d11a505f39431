"""The base class of exporters, and the options that they are given."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, Literal

from playshard.shards.export.columns import ChannelFinder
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


class Exporter(ABC):
    """The base class of an export format, which writes one file from unbroken play.

    Cutting the dataset, running workers and resuming are done for it.
    """

    file_name: str  # with {} for the file's number
    shortest = 1  # frames of a file
    longest: int | None = None
    # False leaves out an episode's final observation, for a format that gives each frame an action.
    takes_final = True
    preset: str | None = None  # the shipped recipe whose size and views it needs
    options: tuple[str, ...] = ()  # the fields of `ExportOptions` that it takes, but for `split`

    def prepare(self, finder: ChannelFinder, options: ExportOptions) -> None:  # noqa: B027
        """Find the channels that the format needs, or raise.

        This is called once, on a copy of the exporter, before anything is written.
        """

    @abstractmethod
    def write(self, file: BinaryIO, number: int, pages: Iterator[Sample]) -> None:
        """Write the file of this number from consecutive samples, as `load` gives them."""
