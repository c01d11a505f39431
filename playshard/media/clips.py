"""Decoding a dataset's clips at full speed, straight into the caller's array.

Clips are our own H.264, whole by their checksum and at a steady rate, so none of the care that
`Video` takes over strange files is needed.
"""

import io
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from playshard.arrays import Pixels
from playshard.errors import PlayshardError
from playshard.media.picture import BT601, Converter, Picture
from playshard.schemas.geometry import Size

# Limited-range BT.601, in which all clips are stored.
BLACK, NEUTRAL = 16, 128
LUMA_GAIN = 255 / 219
RED_V, GREEN_U, GREEN_V, BLUE_U = 1.596027, -0.391762, -0.812968, 2.017232


def frame_shape(size: Size, yuv: bool) -> tuple[int, ...]:
    """Return the array shape of one picture, as RGB or, with `yuv`, as I420.

    I420 is the Y plane, then U, then V, with nothing between.
    """
    return (size.height * 3 // 2, size.width) if yuv else (size.height, size.width, 3)


class ClipDecoder:
    """Decodes chosen frames of one clip, and goes no further than the last one asked for."""

    def __init__(self, video: bytes, size: Size, name: object) -> None:
        self._video, self._size, self._name = video, size, name
        self._frames, self._next = _frames(video, size, name), 0
        self._convert, self._reformatter = Converter(size, "rgb24"), VideoReformatter()

    def fill(self, out: Pixels, numbers: Sequence[int]) -> None:
        """Decode the frames with these rising numbers into `out`, `[frames, *frame_shape]`."""
        if numbers[0] < self._next:
            self._frames, self._next = _frames(self._video, self._size, self._name), 0
        write = None
        for picture, number in zip(out, numbers, strict=True):
            frame = next(islice(self._frames, number - self._next, None))
            self._next = number + 1
            write = write or self._writer(frame, out.shape[1:] == frame_shape(self._size, True))
            write(frame, picture)

    def _writer(self, first: av.VideoFrame, yuv: bool) -> Callable[[av.VideoFrame, Pixels], None]:
        """Choose the fastest function that writes frames like `first` into the caller's array."""
        if yuv:
            return _copy_planes
        if first.format.name != "yuv420p":
            return self._by_converter
        return self._by_ffmpeg if _ffmpeg_is_exact(self._size) else _by_opencv

    def _by_converter(self, frame: av.VideoFrame, out: Pixels) -> None:
        out[:] = self._convert.pixels(Picture(frame))

    def _by_ffmpeg(self, frame: av.VideoFrame, out: Pixels) -> None:
        rgb = self._reformatter.reformat(frame, format="rgb24", threads=1)
        (plane,) = rgb.planes
        if plane.buffer_size == out.nbytes:
            out.data.cast("B")[:] = plane
        else:
            out[:] = rgb.to_ndarray()


def _frames(video: bytes, size: Size, name: object) -> Iterator[av.VideoFrame]:
    """Yield a clip's frames, and raise if asked for more than it has."""
    count, remedy = 0, "Check the dataset with playshard verify."
    try:
        with av.open(io.BytesIO(video), "r", "mp4") as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            for frame in container.decode(stream):
                if (frame.width, frame.height) != size:
                    break
                yield frame
                count += 1
    except av.FFmpegError as error:
        raise PlayshardError(name, f"a clip cannot be decoded ({error.strerror})", remedy) from None
    raise PlayshardError(name, f"a clip has only {count} frames of {size}", remedy)


def decode_on_one_thread() -> None:
    """Turn off OpenCV's threads, for a process that is one of many readers."""
    # Not 1, which would wait for the end of threads that a forked process no longer has.
    cv2.setNumThreads(0)


@cache
def _ffmpeg_is_exact(size: Size) -> bool:
    """Test whether FFmpeg's RGB is within a level of the formula, here and at this size.

    Its code for Arm is, and takes half of OpenCV's time, but serves only some widths.
    """
    trial = Picture(av.VideoFrame(*size, "yuv420p"))
    trial.frame.colorspace, trial.frame.color_range = BT601, ColorRange.MPEG
    random = np.random.default_rng(0)
    for plane in trial.planes():
        plane[:] = random.integers(0, 256, plane.shape, np.uint8)
    found = VideoReformatter().reformat(trial.frame, format="rgb24", threads=1).to_ndarray()
    # The first rows take the same code as the rest.
    luma, *chroma = (plane[:16].astype(np.float32) for plane in trial.planes())
    u, v = (plane.repeat(2, 0).repeat(2, 1)[:16] - NEUTRAL for plane in chroma)
    tint = np.dstack([RED_V * v, GREEN_U * u + GREEN_V * v, BLUE_U * u])
    true = np.rint((luma[..., None] - BLACK) * LUMA_GAIN + tint).clip(0, 255)
    return bool(np.abs(found[:16] - true).max() <= 1)


def _by_opencv(frame: av.VideoFrame, out: Pixels) -> None:
    """Convert a frame to RGB into `out` with OpenCV, which clips luma below black."""
    planes = np.empty(frame_shape(Size(frame.width, frame.height), True), np.uint8)
    _copy_planes(frame, planes)
    cv2.cvtColor(planes, cv2.COLOR_YUV2RGB_I420, out)


def _copy_planes(frame: av.VideoFrame, out: Pixels) -> None:
    """Copy a frame's Y, U and V planes into `out`, without their padding."""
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
