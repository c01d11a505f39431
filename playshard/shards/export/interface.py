"""What each trainer's format provides."""

from collections.abc import Iterator
from typing import BinaryIO, ClassVar, Protocol

from playshard.shards.loader.clip_cache import Sample


class Format(Protocol):
    FILE: ClassVar[str]  # with a place for the file's number
    SHORTEST: ClassVar[int]  # frames of a file
    LONGEST: ClassVar[int | None]

    def write(self, file: BinaryIO, number: int, pages: Iterator[Sample]) -> None:
        """One file, from consecutive stretches of unbroken play."""
