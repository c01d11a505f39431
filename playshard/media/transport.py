"""Where pieces of an MPEG transport stream were joined.

FFmpeg reads on across such a place, but takes the frame before it for damaged, and misses a piece
whose video has another id. Only the headers of the stream's packets are read here.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import BinaryIO, NamedTuple

import numpy as np

from playshard.arrays import Pixels

SYNC = 0x47
PACKET = 188
# M2TS puts four bytes before each packet.
PACKET_SIZES = (PACKET, PACKET + 4)
BLOCK_PACKETS = 1 << 14
CLOCK_WRAP = 1 << 33
TABLE_ID = 0  # of the packets that list the programmes, with which every piece begins
# Videos whose frames take turns more often than this are shown side by side, as in a broadcast.
SIDE_BY_SIDE = 0.2


class _FrameStart(NamedTuple):
    position: int
    stream: int
    stamp: int  # when it is decoded
    table: int | None  # the position of a list of programmes since the stream's last packet
    counted: bool  # its counter follows that of the stream's last packet


def packet_size(file: BinaryIO) -> int | None:
    """None for any other kind of file."""
    file.seek(0)
    head = file.read(8 * PACKET)
    for size in PACKET_SIZES:
        if (found := _in_step(size, 5).search(head)) and found.start() < size:
            return size
    return None


def part_starts(file: BinaryIO, size: int) -> list[int]:
    """The position of each piece but the first."""
    starts, turns = _starts(_frames(file, size))
    if turns > SIDE_BY_SIDE:
        first = next(_frames(file, size)).stream
        starts, _ = _starts(frame for frame in _frames(file, size) if frame.stream == first)
    return [start - (size - PACKET) for start in starts]


def _starts(frames: Iterable[_FrameStart]) -> tuple[list[int], float]:
    """Also the share of the frames that are of another stream than the one before."""
    starts, turns, count = [], 0, 1
    for before, frame in pairwise(frames):
        runs_back = (frame.stamp - before.stamp) % CLOCK_WRAP > CLOCK_WRAP // 2
        table = frame.table if frame.table and frame.table > before.position else None
        if frame.stream != before.stream or (table and (runs_back or not frame.counted)):
            starts.append(table or frame.position)
        turns += frame.stream != before.stream
        count += 1
    return starts, turns / count


def _in_step(size: int, count: int) -> re.Pattern[bytes]:
    return re.compile(rb"(?:\x47.{%d}){%d}\x47" % (size - 1, count - 1), re.DOTALL)


def _blocks(file: BinaryIO, size: int) -> Iterator[tuple[int, Pixels]]:
    """Packets as rows, with the first one's position. A piece may end within a packet."""
    position, in_step = 0, _in_step(size, 3)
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


def _frames(file: BinaryIO, size: int) -> Iterator[_FrameStart]:
    last: dict[int, tuple[int, int]] = {}  # each stream's latest packet: position and counter
    for position, rows in _blocks(file, size):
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
    """None unless a frame of video begins here and says when it is decoded."""
    header = packet[5 + packet[4] if packet[3] & 0x20 else 4 : PACKET]
    if len(header) < 19 or header[:3] != b"\0\0\1" or header[3] >> 4 != 0xE or header[7] < 0x80:
        return None
    bits = int.from_bytes(header[14:19] if header[7] & 0x40 else header[9:14])
    return (bits >> 33 & 7) << 30 | (bits >> 17 & 0x7FFF) << 15 | (bits >> 1 & 0x7FFF)
