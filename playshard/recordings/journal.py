"""The journal of a recording in progress, which stands in for its tables until it ends cleanly.

A journal only grows, by blocks with a checksum. Whatever a crash leaves after the last whole block
is ignored, and so is a block whose piece of video did not reach the disk. No crash gives
impossible contents a right checksum, so such a block is refused.
"""

import os
import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from playshard.arrays import Doubles, Times
from playshard.errors import PlayshardError
from playshard.recordings.tables import LOG_SCHEMA
from playshard.schemas.tables import Frames
from playshard.schemas.time import NEVER, Nanos

JOURNAL = "journal.bin"

# Each block: its body's length and CRC-32, then the body: HEAD, the frames, the rows, the names.
SEAL = struct.Struct("<II")
HEAD = struct.Struct("<QIIII")  # the video piece's offset, size and CRC-32; frames; rows
FRAME = np.dtype([("time", "<i8"), ("video_time", "<i8"), ("cut", "?")])
ROW = np.dtype([("player", "<u2"), ("name", "<u2"), ("time", "<i8"), ("value", "<f8")])

# A block holds under a second of play. A length beyond this is damage, and is not read.
MAX_BLOCK_BYTES = 1 << 26

# A row of this name says with 1 that key rows from its time on are still held back, and with 0 that
# none are. If the journal ends on a 1, the keys are unknown from then on.
KEYS_WAIT = "*keys"
# playshard 0.2 wrote a row of this name where the picture seemed frozen. It is skipped.
FROZEN = "*frozen"

FrameRow: TypeAlias = tuple[Nanos, Nanos, bool]  # as the columns of `Frames`


class Row(NamedTuple):
    """One event of a player's log: a channel or state value took a value at a time."""

    player: int
    name: str
    time: Nanos
    value: float


def encode_block(
    offset: int, video: bytes, frames: Sequence[FrameRow], rows: Sequence[Row]
) -> bytes:
    """Encode a journal block with the frames and log rows that go with one piece of video.

    `video` is the piece's bytes, which lie at `offset` in the video's file.
    """
    codes = {name: code for code, name in enumerate(dict.fromkeys(row.name for row in rows))}
    coded = [(row.player, codes[row.name], row.time, row.value) for row in rows]
    body = (
        HEAD.pack(offset, len(video), zlib.crc32(video), len(frames), len(rows))
        + np.array(frames, FRAME).tobytes()
        + np.array(coded, ROW).tobytes()
        + " ".join(codes).encode()
    )
    return SEAL.pack(len(body), zlib.crc32(body)) + body


@dataclass(frozen=True)
class _Block:
    """One decoded block of a journal. `piece` is its video's offset, size and CRC-32."""

    piece: tuple[int, int, int]
    frames: NDArray[Any]
    rows: NDArray[Any]
    names: list[str]


class Journal:
    """Reads the frames and the log of an unfinished recording, as far as its video is whole."""

    def __init__(self, path: Path, video: Path) -> None:
        self._path = path
        pieces = [(*block.piece, len(block.frames)) for block in self._read()]
        # The video is synced first, so this looks further back only on a disk that lies about it.
        with video.open("rb") as file:
            while pieces and not _holds_piece(file, *pieces[-1][:3]):
                pieces.pop()
        self.frame_count = sum(piece[-1] for piece in pieces)

    def frames(self, count: int) -> Frames:
        """Return the table of the first `count` frames.

        A recorder may have added more since they were counted.
        """
        parts = [np.empty(0, FRAME), *(block.frames.copy() for block in self._read())]
        table = np.concatenate(parts)[:count]
        return Frames(table["time"].copy(), table["video_time"].copy(), table["cut"].copy())

    def log_parts(self, player: int) -> Iterator[pa.Table]:
        """Yield a player's log rows as one table for each block."""
        keys, waiting = set[str](), None
        for block in self._read():
            rows = block.rows[block.rows["player"] == player]
            keys.update(name for name in block.names if name.startswith("key_"))
            if KEYS_WAIT in block.names:
                marks = rows["name"] == block.names.index(KEYS_WAIT)
                for mark in rows[marks]:
                    waiting = int(mark["time"]) if mark["value"] else None
                rows = rows[~marks]
            if FROZEN in block.names:
                rows = rows[rows["name"] != block.names.index(FROZEN)]
            if len(rows):
                yield _table(
                    pa.array(block.names).take(rows["name"].copy()),
                    rows["time"].copy(),
                    rows["value"].copy(),
                )
        if waiting is not None:
            yield _table(
                pa.array(sorted(keys), pa.string()),
                np.full(len(keys), waiting),
                np.full(len(keys), np.nan),
            )

    def _read(self) -> Iterator[_Block]:
        """Yield the journal's blocks, up to the first that is cut off or damaged."""
        latest = np.empty(0, FRAME)
        with self._path.open("rb") as file:
            while len(seal := file.read(SEAL.size)) == SEAL.size:
                length, checksum = SEAL.unpack(seal)
                # Zeros, as a power cut leaves them, would pass for an empty body and its checksum.
                if not HEAD.size <= length <= MAX_BLOCK_BYTES:
                    return
                if zlib.crc32(body := file.read(length)) != checksum:
                    return
                try:
                    block = _decode_block(body, latest)
                except ValueError as error:
                    start = file.tell() - SEAL.size - length
                    cause = f"its block at byte {start:,} is impossible ({error})"
                    remedy = "Restore it from a copy, or cut it there to keep what came before."
                    raise PlayshardError(self._path, cause, remedy) from None
                latest = block.frames[-1:] if len(block.frames) else latest
                yield block


def _decode_block(body: bytes, latest: NDArray[Any]) -> _Block:
    """Decode a block's body, or raise `ValueError`. `latest` holds the frame before it, if any."""
    offset, size, video_checksum, frame_count, row_count = HEAD.unpack_from(body)
    frames = np.frombuffer(body, FRAME, frame_count, HEAD.size)
    rows = np.frombuffer(body, ROW, row_count, HEAD.size + frames.nbytes)
    names = body[HEAD.size + frames.nbytes + rows.nbytes :].decode().split()
    if (rows["name"] >= len(names)).any():
        raise ValueError("a row has no name")
    times = np.concatenate([frames["time"], frames["video_time"], rows["time"]])
    if ((times <= -NEVER) | (times >= NEVER)).any():
        raise ValueError("a time is out of range")
    for clock in ("time", "video_time"):
        if (np.diff(frames[clock], prepend=latest[clock]) < 0).any():
            raise ValueError("its frames run backwards")
    return _Block((offset, size, video_checksum), frames, rows, names)


def _holds_piece(video: BinaryIO, offset: int, size: int, checksum: int) -> bool:
    if not size or offset + size > video.seek(0, os.SEEK_END):
        return False
    video.seek(offset)
    return zlib.crc32(video.read(size)) == checksum


def _table(names: pa.Array, times: Times, values: Doubles) -> pa.Table:
    return pa.table([names, times, values, np.ones(len(times), "f4")], schema=LOG_SCHEMA)
