"""Decoding a dataset's clips at full speed, straight into the caller's array.

Clips are our own H.264, whole by their checksum and at a steady rate, so none of the care that
`Video` takes over strange files is needed.
"""

import io
from itertools import islice

import av
import cv2
import numpy as np

from playshard.arrays import Pixels
from playshard.errors import PlayshardError
from playshard.media.picture import Converter, Picture
from playshard.schemas.geometry import Size


def frame_shape(size: Size, yuv: bool) -> tuple[int, ...]:
    """Of one picture: RGB, or I420, which is the Y plane, then U, then V, with nothing between."""
    return (size.height * 3 // 2, size.width) if yuv else (size.height, size.width, 3)


def decode_into(out: Pixels, video: bytes, size: Size, name: object) -> None:
    """Fill `out`, `[frames, *frame_shape]`, with the first frames of an MP4."""
    yuv, done = out.shape[1:] == frame_shape(size, True), 0
    scratch = np.empty(frame_shape(size, True), np.uint8)
    convert = Converter(size, "rgb24")
    remedy = "Check the dataset with playshard verify."
    try:
        with av.open(io.BytesIO(video), "r", "mp4") as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            for frame in islice(container.decode(stream), len(out)):
                if (frame.width, frame.height) != size:
                    break
                if yuv:
                    _copy_planes(frame, out[done])
                elif frame.format.name == "yuv420p":
                    # OpenCV assumes the limited-range BT.601 that we write, and beats FFmpeg.
                    _copy_planes(frame, scratch)
                    cv2.cvtColor(scratch, cv2.COLOR_YUV2RGB_I420, out[done])
                else:
                    out[done] = convert.pixels(Picture(frame))
                done += 1
    except av.FFmpegError as error:
        raise PlayshardError(name, f"a clip cannot be decoded ({error.strerror})", remedy) from None
    if done < len(out):
        raise PlayshardError(name, f"a clip has {done} frames of {size}, not {len(out)}", remedy)


def decode_on_one_thread() -> None:
    """For a process that is one of many readers."""
    # Not 1, which would wait for the end of threads that a forked process no longer has.
    cv2.setNumThreads(0)


def _copy_planes(frame: av.VideoFrame, out: Pixels) -> None:
    # Bytes are moved without NumPy where rows have no padding: per frame, that is less work.
    flat, start = out.data.cast("B"), 0
    for plane in frame.planes:
        stop = start + plane.width * plane.height
        if plane.line_size == plane.width:
            flat[start:stop] = plane
        else:
            rows = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[:, : plane.width]  # type: ignore[call-overload]
            np.ndarray(rows.shape, np.uint8, out, start)[:] = rows
        start = stop
