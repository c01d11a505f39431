"""Encoding video: pictures go in, and an H.264 MP4 with only the tags asked for comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from types import TracebackType
from typing import BinaryIO, Self

import av
from av.video.frame import PictureType
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from playshard.media.picture import BT601, Converter, Picture, PixelFormat
from playshard.schemas.geometry import Size
from playshard.schemas.time import SECOND, Nanos, exact_rate

# The clock of MPEG video. All usual frame rates divide it, and it rounds by 6 microseconds at most.
TICK = Fraction(1, 90_000)

# By default x264 carries a source frame's closed captions over, and those can hold names.
NO_CAPTIONS = {"a53cc": "0"}


@dataclass(frozen=True)
class Encoding:
    """An FFmpeg encoder's name, with its pixel format and options."""

    codec: str
    pixel_format: PixelFormat
    options: Mapping[str, str] = field(default_factory=dict)


def h264(size: Size, crf: int = 18, preset: str = "veryfast") -> Encoding:
    """Return the x264 settings for pictures of this size, tuned for fast decoding."""
    # 4:2:0 cannot hold an odd size. Tuning for fast decoding costs some bytes,
    # but a clip is read far more often than it is written.
    pixel_format: PixelFormat = "yuv444p" if size.width % 2 or size.height % 2 else "yuv420p"
    options = {"crf": str(crf), "preset": preset, "tune": "fastdecode", **NO_CAPTIONS}
    return Encoding("libx264", pixel_format, options)


def for_training(size: Size, crf: int) -> Encoding:
    """Return the x264 settings for a dataset's clips.

    They are tuned for pixel error in RGB and for decoding speed, not for the eye.
    """
    plain = h264(size, crf)
    tuning = "psy=0:aq-mode=0:chroma-qp-offset=-4:bframes=0:8x8dct=0"
    # Decoding time goes with the bytes, and these save some at the same error.
    tuning += ":rc-lookahead=30:weightp=1:scenecut=0:deadzone-intra=16"
    return Encoding(plain.codec, plain.pixel_format, {**plain.options, "x264-params": tuning})


LOSSLESS = Encoding("libx264rgb", "rgb24", {"qp": "0", "preset": "ultrafast", **NO_CAPTIONS})


def _rounded(dividend: int, divisor: int) -> int:
    return (2 * dividend + divisor) // (2 * divisor)


class VideoWriter:
    """Encodes pictures of any size and format into an MP4.

    On one thread, the same pictures give the same bytes. `muxer` holds FFmpeg's MP4 options.
    """

    def __init__(
        self,
        file: BinaryIO,
        size: Size,
        fps: float,
        encoding: Encoding,
        threads: int = 1,
        muxer: Mapping[str, str] | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        self._convert = Converter(size, encoding.pixel_format)
        self._rate = exact_rate(fps)
        self._count = 0
        self._container = av.open(file, "w", "mp4", {"fflags": "+bitexact", **(muxer or {})})
        self._container.metadata.update(tags or {})
        stream = self._container.add_stream(encoding.codec, self._rate, dict(encoding.options))
        assert isinstance(stream, av.VideoStream)
        self._stream = stream
        codec = stream.codec_context
        codec.width, codec.height = size
        codec.pix_fmt = encoding.pixel_format
        codec.time_base = stream.time_base = TICK
        codec.thread_count, codec.thread_type = threads, "FRAME"
        rgb = encoding.pixel_format == "rgb24"
        codec.colorspace = 0 if rgb else BT601
        codec.color_range = ColorRange.JPEG if rgb else ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709

    def write(self, picture: Picture, time: Nanos | None = None) -> Nanos:
        """Add a frame `time` nanoseconds after the first, or by default at the rate's next beat.

        Returns the time at which `Video` will find it.
        """
        rate = self._rate
        share = (self._count * rate.denominator, rate.numerator) if time is None else (time, SECOND)
        frame = self._convert(picture).frame
        frame.pts = ticks = _rounded(share[0] * TICK.denominator, share[1])
        frame.time_base = TICK
        frame.pict_type = PictureType.NONE  # Else the encoder copies the source's keyframes.
        self._container.mux(self._stream.encode(frame))
        self._count += 1
        return _rounded(ticks * SECOND, TICK.denominator)

    def close(self) -> None:
        self._container.mux(self._stream.encode(None))
        self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self.close()
