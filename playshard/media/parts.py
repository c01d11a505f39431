"""A file that holds several videos, one after another, as the parts that FFmpeg can open."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from av.container import InputContainer

from playshard.errors import reading
from playshard.files import open_seekable
from playshard.media.reader import check_file, open_video
from playshard.media.transport import packet_size, part_starts

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BLOCK = 1 << 22
LONGEST_HEADER = 32
# How MP4, Matroska and FLV begin: a word that is quick to find, its offset, and all of the
# signature, which is too long to turn up by chance.
HEADERS = (
    (b"ftyp", 4, re.compile(rb"\x00\x00\x00[\x10-\x80]ftyp[ -~]{4}")),
    (b"\x1a\x45\xdf\xa3", 0, re.compile(rb"\x1a\x45\xdf\xa3.{1,8}\x42\x86\x81\x01", re.DOTALL)),
    (b"FLV\x01", 0, re.compile(rb"FLV\x01.\x00\x00\x00\x09\x00\x00\x00\x00", re.DOTALL)),
)


class ByteRange(NamedTuple):
    path: Path
    start: int
    stop: int

    @classmethod
    def whole(cls, path: Path) -> "ByteRange":
        with reading(path):
            return cls(path, 0, path.stat().st_size)


@dataclass(frozen=True)
class VideoPart:
    """Bytes that are a video by themselves."""

    ranges: tuple[ByteRange, ...]
    # It has a header of its own in mid-file, so it shows something else whatever its clock says.
    is_new: bool = False
    # It is the next file of a session, so it shows the next moment whatever its clock says.
    follows: bool = False

    @property
    def path(self) -> Path:
        return self.ranges[-1].path

    @contextmanager
    def open(self, threads: int = 1) -> Iterator[InputContainer]:
        with open_video(
            io.BufferedReader(_RangesFile(self.ranges)), self.path, threads
        ) as container:
            yield container


def parts_of(path: Path) -> list[VideoPart]:
    """An ordinary video is one part."""
    with reading(path):
        check_file(path)
        with open_seekable(path) as file:
            size = packet_size(file)
            starts = part_starts(file, size) if size else _header_starts(file)
    edges = [0, *starts, ByteRange.whole(path).stop]
    return [
        VideoPart((ByteRange(path, start, stop),), is_new=start > 0 and not size)
        for start, stop in pairwise(edges)
    ]


def _header_starts(file: BinaryIO) -> list[int]:
    """Where the file's own kind of header comes again."""
    file.seek(0)
    first = file.read(LONGEST_HEADER)
    header = next((header for header in HEADERS if header[2].match(first)), None)
    if not header:
        return []
    word, before, signature = header
    starts, offset = [], 1
    while file.seek(offset) and (block := file.read(BLOCK + LONGEST_HEADER)):
        for found in re.finditer(re.escape(word), block):
            start = found.start() - before
            if 0 <= start < BLOCK and signature.match(block, start):
                starts.append(offset + start)
        offset += BLOCK
    return starts


class _RangesFile(io.RawIOBase):
    """Spans of files, read as one."""

    def __init__(self, ranges: tuple[ByteRange, ...]) -> None:
        self._ranges, self._position = ranges, 0
        self._files: dict[Path, BinaryIO] = {}

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        size = sum(stop - start for _, start, stop in self._ranges)
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: size}[whence]
        self._position = max(origin + offset, 0)
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target, skip = memoryview(buffer), self._position
        for path, start, stop in self._ranges:
            if skip < stop - start:
                if path not in self._files:
                    self._files[path] = open_seekable(path)
                self._files[path].seek(start + skip)
                data = self._files[path].read(min(len(target), stop - start - skip))
                target[: len(data)] = data
                self._position += len(data)
                return len(data)
            skip -= stop - start
        return 0

    def close(self) -> None:
        for file in self._files.values():
            file.close()
        super().close()
