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
    mouse_scale: float | None = None  # the counts in a step that stand for a stick's full travel
    mouse_bins: tuple[float, ...] = ()


class Exporter(ABC):
    """Writes one file from unbroken play. Cutting, workers and reruns are done for it."""

    file_name: str  # with {} for the file's number
    shortest = 1  # frames of a file
    longest: int | None = None
    preset: str | None = None  # the shipped recipe whose size and views it needs
    options: tuple[str, ...] = ()  # the fields of `ExportOptions` that it takes, but for `split`

    def prepare(self, finder: ChannelFinder, options: ExportOptions) -> None:  # noqa: B027
        """Called once, on a copy, before anything is written: find channels, or raise."""

    @abstractmethod
    def write(self, file: BinaryIO, number: int, pages: Iterator[Sample]) -> None:
        """`pages` are samples as `load` gives them, which follow each other without a gap."""
