"""Read the messages of an MCAP file, up to the point where it is cut off or damaged.

The `mcap` library is not used, because it raises `EndOfFile` for a chunk whose end is missing and
gives none of that chunk's messages. A recorder that is killed leaves such a chunk, which holds a
minute or more of play. This reader decompresses what there is of it.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
import zstandard

from playshard.errors import PlayshardError
from playshard.schemas.time import Nanos

MAGIC = b"\x89MCAP0\r\n"
FOOTER, CHANNEL, MESSAGE, CHUNK, DATA_END = 0x02, 0x04, 0x05, 0x06, 0x0F

RECORD_HEAD = struct.Struct("<BQ")  # kind, length
CHANNEL_HEAD = struct.Struct("<H2xI")  # id, length of the topic
MESSAGE_HEAD = struct.Struct("<H4xq8x")  # channel, time
CHUNK_HEAD = struct.Struct("<16xQII")  # unpacked size, its CRC, length of the compression's name

# Writers make chunks of about a megabyte.
MAX_RECORD_BYTES = 256 << 20
# Chunks unpack to at most this many times their size, beyond a first allowance of bytes. Each
# message has a time of its own, so a real log unpacks to about ten times its size.
MAX_UNPACKING, ALLOWANCE = 100, 16 << 20


class Message(NamedTuple):
    """One message of an MCAP file, with its log time in nanoseconds and its undecoded data."""

    topic: str
    time: Nanos
    data: bytes


class Mcap:
    """An MCAP file that yields its messages when iterated.

    Afterwards, `whole` says whether the file was read to its proper end.
    """

    def __init__(self, path: Path) -> None:
        self._path, self.whole = path, False

    def __iter__(self) -> Iterator[Message]:
        topics: dict[int, str] = {}
        with self._path.open("rb") as file:
            if not MAGIC.startswith(file.read(len(MAGIC))):
                raise PlayshardError(self._path, "not an MCAP file", "Copy it again.")
            try:
                for kind, body in self._unchunked(file):
                    if kind == CHANNEL:
                        channel, length = CHANNEL_HEAD.unpack_from(body)
                        topics[channel] = body[CHANNEL_HEAD.size :][:length].decode()
                    elif kind == MESSAGE:
                        channel, time = MESSAGE_HEAD.unpack_from(body)
                        yield Message(topics.get(channel, ""), time, body[MESSAGE_HEAD.size :])
                    elif kind in (DATA_END, FOOTER):
                        self.whole = True
                        return
            # lz4 reports damage as a RuntimeError.
            except (ValueError, struct.error, zstandard.ZstdError, RuntimeError):
                return

    def _unchunked(self, file: BinaryIO) -> Iterator[tuple[int, bytes]]:
        """Yield each record's kind and body, with each chunk replaced by the records inside it."""
        allowed = ALLOWANCE
        for kind, body in _records(file):
            if kind != CHUNK:
                yield kind, body
                continue
            allowed += MAX_UNPACKING * len(body)
            records = _unpack(body, allowed + 1)
            if (allowed := allowed - len(records)) < 0:
                cause = f"it unpacks to more than {MAX_UNPACKING} times its size"
                raise PlayshardError(self._path, cause, "Check that a recorder made this file.")
            yield from _records(io.BytesIO(records))


def _records(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Yield the kind and body of each whole record, and what there is of a cut-off last chunk."""
    while head := file.read(RECORD_HEAD.size):
        kind, length = RECORD_HEAD.unpack(head)
        if not kind or not 0 < length <= MAX_RECORD_BYTES:
            raise ValueError("not a record")
        body = file.read(length)
        if len(body) == length or kind == CHUNK:
            yield kind, body


def _unpack(chunk: bytes, most: int) -> bytes:
    """Decompress a chunk's records, as far as they go and up to `most` bytes.

    Raises if a whole chunk fails its checksum.
    """
    size, checksum, length = CHUNK_HEAD.unpack_from(chunk)
    if size > MAX_RECORD_BYTES:
        raise ValueError("not a chunk")
    start = CHUNK_HEAD.size + length
    compression = chunk[CHUNK_HEAD.size : start]
    (packed_size,) = struct.unpack_from("<Q", chunk, start)
    packed = data = chunk[start + 8 :][:packed_size]
    if compression == b"zstd":
        data = zstandard.ZstdDecompressor().stream_reader(packed).read(min(size, most))
    elif compression == b"lz4":
        data = lz4.frame.LZ4FrameDecompressor().decompress(packed, min(size, most))
    is_whole = len(packed) == packed_size and len(data) < most
    if is_whole and checksum and zlib.crc32(data) != checksum:
        raise ValueError("a damaged chunk")
    return data
