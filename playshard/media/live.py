"""Encoding while recording: pictures go in, and whole fragments of an H.264 MP4 come out."""

import io
import math
import os
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, cast

import av
import numpy as np

from playshard.media.picture import Picture
from playshard.media.writer import Encoding, VideoWriter, h264
from playshard.schemas.geometry import Size
from playshard.schemas.time import MILLISECOND, Nanos

# With the frames that wait for the encoder, what a crash takes stays under a second.
FRAGMENT: Nanos = 400 * MILLISECOND

# A reader decodes from the keyframe before the frame that it wants.
KEYFRAME_SECONDS = 2

# What one thread of x264 encodes with room to spare: 720p at 60 frames a second.
PIXELS_PER_THREAD_SECOND = 56e6

# Each at about the quality of x264's CRF 18, and set to hold no frame back.
HARDWARE = {
    "h264_nvenc": {"rc": "constqp", "qp": "19", "delay": "0", "zerolatency": "1"},
    "h264_videotoolbox": {"flags": "+qscale", "global_quality": str(70 * 118), "realtime": "1"},
    "h264_amf": {"rc": "cqp", "qp_i": "19", "qp_p": "19", "usage": "lowlatency"},
    "h264_qsv": {"global_quality": "19", "async_depth": "1"},
}

# An MP4 box begins with its size and its type.
BOX = struct.Struct(">I4s")


@dataclass(frozen=True)
class Fragment:
    """The next bytes of a fragmented MP4, and the number of frames in them.

    While its first `BOX.size` bytes are zero, readers ignore it.
    """

    data: bytes
    frames: int


def live_writer(
    size: Size, fps: float, encoding: Encoding, deliver: Callable[[Fragment], None]
) -> VideoWriter:
    """Return a video writer that passes each finished fragment to `deliver`.

    It keeps no index, so its memory does not grow.
    """
    muxer = {
        "movflags": "empty_moov+default_base_moof+skip_trailer",
        "frag_duration": str(FRAGMENT // 1000),
        "flush_packets": "1",
    }
    threads = math.ceil(size.width * size.height * fps / PIXELS_PER_THREAD_SECOND)
    file = cast(BinaryIO, _Splitter(deliver))
    return VideoWriter(file, size, fps, encoding, min(threads, os.cpu_count() or 1), muxer)


def live_encoding(size: Size, fps: float) -> Encoding:
    """Choose the first hardware encoder that really works at this size here, or else x264."""
    # Without B-frames, frames leave the encoder in the order in which they came.
    shared = {"g": str(round(KEYFRAME_SECONDS * fps)), "bf": "0"}
    software = h264(size, preset="ultrafast")
    if software.pixel_format == "yuv420p":
        for codec, options in HARDWARE.items():
            if encodes(encoding := Encoding(codec, "nv12", options | shared), size, fps):
                return encoding
    options = {**software.options, **shared, "tune": "zerolatency"}
    return Encoding(software.codec, software.pixel_format, options)


def encodes(encoding: Encoding, size: Size, fps: float) -> bool:
    """Test whether an encoding works on this machine, by encoding and decoding one frame.

    FFmpeg lists an encoder whether or not its hardware and driver are there.
    """
    if encoding.codec not in av.codecs_available:
        return False
    picture = Picture.from_array(np.zeros((size.height, size.width, 3), np.uint8))
    fragments: list[Fragment] = []
    try:
        with live_writer(size, fps, encoding, fragments.append) as writer:
            writer.write(picture)
        with av.open(io.BytesIO(b"".join(part.data for part in fragments)), "r") as container:
            return len(list(container.decode(video=0))) == 1
    except (av.FFmpegError, ValueError):
        return False


class _Splitter:
    """A write-only file that delivers a `Fragment` after each MP4 box of media data."""

    def __init__(self, deliver: Callable[[Fragment], None]) -> None:
        self._deliver, self._buffer = deliver, bytearray()

    def write(self, data: bytes) -> int:
        self._buffer += data
        while end := next((end for kind, _, end in self._boxes() if kind == b"mdat"), 0):
            index = next(start for kind, start, _ in self._boxes() if kind == b"moof")
            # The track run's type is followed by its flags, then by its number of samples.
            (frames,) = struct.unpack_from(">8xI", self._buffer, self._buffer.index(b"trun", index))
            self._deliver(Fragment(bytes(memoryview(self._buffer)[:end]), frames))
            del self._buffer[:end]
        return len(data)

    def _boxes(self) -> Iterator[tuple[bytes, int, int]]:
        """Yield the type, start and end of each whole MP4 box in the buffer."""
        start = 0
        while start + BOX.size <= len(self._buffer):
            size, kind = BOX.unpack_from(self._buffer, start)
            if start + size > len(self._buffer):
                return
            yield kind, start, start + size
            start += size
