"""What each trainer's format provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, Literal

from playshard.shards.export.columns import ChannelFinder
from playshard.shards.loader.clip_cache import Sample


@dataclass(frozen=True)
class ExportOptions:
    channels: tuple[str, ...] = ()  # each NEEDED=GIVEN
    buttons: tuple[str, ...] = ()
    action: Literal["led-to", "after"] | None = None
    split: str | None = None


class Exporter(ABC):
    """Writes one file from unbroken play. Cutting, workers and reruns are done for it."""

    file_name: str  # with {} for the file's number
    shortest = 1  # frames of a file
    longest: int | None = None
    preset: str | None = None  # the shipped recipe whose size and views it needs
    options: tuple[str, ...] = ()  # those that it takes, of "channels", "buttons" and "action"

    def prepare(self, finder: ChannelFinder, options: ExportOptions) -> None:  # noqa: B027
        """Called once, on a copy, before anything is written: find channels, or raise."""

    @abstractmethod
    def write(self, file: BinaryIO, number: int, pages: Iterator[Sample]) -> None:
        """`pages` are samples as `load` gives them, which follow each other without a gap."""
