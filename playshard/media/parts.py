"""Splitting a file of several videos end to end: a path goes in, and parts to open come out.

MP4, Matroska and FLV are split where their header comes again.

An MPEG transport stream is split where the headers of its packets show a join. FFmpeg would read on
across such a place, but takes the frame before it for damaged, and misses a piece whose video has
another id.
"""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np
from av.container import InputContainer

from playshard.arrays import Pixels
from playshard.errors import reading
from playshard.files import open_seekable, size_without_zeros
from playshard.media.reader import check_file, open_video

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BLOCK = 1 << 22
LONGEST_HEADER = 32
# More zeros at a file's end are no padding, but what a crash left. FFmpeg would search them all.
LONGEST_PADDING = 16 << 20
# The last frame before those may end in zeros of its own.
KEPT_ZEROS = 4096
# How MP4, Matroska and FLV begin: a word that is quick to find, its offset, and all of the
# signature, which is too long to turn up by chance.
HEADERS = (
    (b"ftyp", 4, re.compile(rb"\x00\x00\x00[\x10-\x80]ftyp[ -~]{4}")),
    (b"\x1a\x45\xdf\xa3", 0, re.compile(rb"\x1a\x45\xdf\xa3.{1,8}\x42\x86\x81\x01", re.DOTALL)),
    (b"FLV\x01", 0, re.compile(rb"FLV\x01.\x00\x00\x00\x09\x00\x00\x00\x00", re.DOTALL)),
)

# The first byte of every packet of a transport stream.
SYNC = 0x47
PACKET = 188
# M2TS puts four bytes before each packet.
PACKET_SIZES = (PACKET, PACKET + 4)
BLOCK_PACKETS = 1 << 14
CLOCK_WRAP = 1 << 33
TABLE_ID = 0  # of the packets that list the programmes, with which every piece begins
# Videos whose frames take turns more often than this are shown side by side, as in a broadcast.
SIDE_BY_SIDE = 0.2


class ByteRange(NamedTuple):
    """The bytes of a file from `start` up to `stop`."""

    path: Path
    start: int
    stop: int

    @classmethod
    def whole(cls, path: Path) -> "ByteRange":
        with reading(path):
            return cls(path, 0, path.stat().st_size)


@dataclass(frozen=True)
class VideoPart:
    """Ranges of bytes that together are a video which FFmpeg can open by itself."""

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
    """Split a file into the videos that were joined in it. An ordinary video is one part."""
    with reading(path):
        check_file(path)
        whole, written = ByteRange.whole(path), size_without_zeros(path)
        if whole.stop - written > LONGEST_PADDING:
            whole = whole._replace(stop=written + KEPT_ZEROS)
        with io.BufferedReader(_RangesFile((whole,))) as file:
            size = _transport_packet_size(file)
            starts = _transport_starts(file, size) if size else _header_starts(file)
    edges = [0, *starts, whole.stop]
    return [
        VideoPart((ByteRange(path, start, stop),), is_new=start > 0 and not size)
        for start, stop in pairwise(edges)
    ]


def _header_starts(file: BinaryIO) -> list[int]:
    """Return the byte positions at which the file's own kind of header comes again."""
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
    """A read-only file that is made of byte ranges of other files, end to end."""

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


class _FrameStart(NamedTuple):
    """The packet of a transport stream in which a video frame begins."""

    position: int
    stream: int
    stamp: int  # when it is decoded
    table: int | None  # the position of a list of programmes since the stream's last packet
    counted: bool  # its counter follows that of the stream's last packet


def _transport_packet_size(file: BinaryIO) -> int | None:
    """Return a transport stream's packet size in bytes, or None for any other kind of file."""
    file.seek(0)
    head = file.read(8 * PACKET)
    for size in PACKET_SIZES:
        if (found := _sync_pattern(size, 5).search(head)) and found.start() < size:
            return size
    return None


def _transport_starts(file: BinaryIO, size: int) -> list[int]:
    """Return the byte position of each piece of a transport stream but the first."""
    starts, turns = _joins(_frame_starts(file, size))
    if turns > SIDE_BY_SIDE:
        first = next(_frame_starts(file, size)).stream
        starts, _ = _joins(frame for frame in _frame_starts(file, size) if frame.stream == first)
    return [start - (size - PACKET) for start in starts]


def _joins(frames: Iterable[_FrameStart]) -> tuple[list[int], float]:
    """Return the byte positions at which new pieces begin, and how often streams take turns.

    The second is the share of frames that are of another stream than the frame before.
    """
    starts, turns, count = [], 0, 1
    for before, frame in pairwise(frames):
        runs_back = (frame.stamp - before.stamp) % CLOCK_WRAP > CLOCK_WRAP // 2
        table = frame.table if frame.table and frame.table > before.position else None
        if frame.stream != before.stream or (table and (runs_back or not frame.counted)):
            starts.append(table or frame.position)
        turns += frame.stream != before.stream
        count += 1
    return starts, turns / count


def _sync_pattern(size: int, count: int) -> re.Pattern[bytes]:
    """Return a pattern that matches `count` sync bytes, each a packet after the last."""
    return re.compile(rb"(?:\x47.{%d}){%d}\x47" % (size - 1, count - 1), re.DOTALL)


def _packet_blocks(file: BinaryIO, size: int) -> Iterator[tuple[int, Pixels]]:
    """Yield blocks of a transport stream's packets as rows, each with its byte position.

    Where a piece ends within a packet, the next block starts at the next whole packet.
    """
    position, in_step = 0, _sync_pattern(size, 3)
    while True:
        file.seek(position)
        data = file.read(BLOCK_PACKETS * size)
        if len(data) < 3 * size:
            return
        if not (found := in_step.search(data)):
            position += len(data) - 2 * size
            continue
        count = (len(data) - found.start()) // size
        rows = np.frombuffer(data, np.uint8, count * size, found.start()).reshape(count, size)
        whole = int(np.argmin(np.append(rows[:, 0] == SYNC, False)))
        # The last of them is looked at again, since the next piece may begin within it.
        yield position + found.start(), rows[: whole - 1]
        position += found.start() + (whole - 1) * size


def _frame_starts(file: BinaryIO, size: int) -> Iterator[_FrameStart]:
    """Yield the start of every video frame in a transport stream."""
    last: dict[int, tuple[int, int]] = {}  # each stream's latest packet: position and counter
    for position, rows in _packet_blocks(file, size):
        streams = (rows[:, 1].astype(np.int32) & 0x1F) << 8 | rows[:, 2]
        begins = rows[:, 1] & 0x40 > 0
        # What matters of a stream is where a frame begins, and the packet before that.
        matters = begins.copy()
        for stream in np.unique(streams):
            own = np.flatnonzero(streams == stream)
            matters[own[np.append(begins[own[1:]], True)]] = True
        for row in np.flatnonzero(matters).tolist():
            packet, stream, at = rows[row].tobytes(), int(streams[row]), position + row * size
            counter = packet[3] & 0x0F
            if begins[row] and (stamp := _video_stamp(packet)) is not None:
                before, count = last.get(stream, (-1, counter - 1))
                table, _ = last.get(TABLE_ID, (-1, 0))
                counted = (counter - count) % 16 == 1
                yield _FrameStart(at, stream, stamp, table if table > before else None, counted)
            last[stream] = at, counter


def _video_stamp(packet: bytes) -> int | None:
    """Return the 90 kHz decoding time of the video frame that begins in a packet, or None."""
    header = packet[5 + packet[4] if packet[3] & 0x20 else 4 : PACKET]
    if len(header) < 19 or header[:3] != b"\0\0\1" or header[3] >> 4 != 0xE or header[7] < 0x80:
        return None
    bits = int.from_bytes(header[14:19] if header[7] & 0x40 else header[9:14])
    return (bits >> 33 & 7) << 30 | (bits >> 17 & 0x7FFF) << 15 | (bits >> 1 & 0x7FFF)
