"""Pictures in their native planes, so that nothing is converted until it has to be."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, TypeAlias

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from playshard.arrays import Pixels
from playshard.schemas.geometry import Size

PixelFormat: TypeAlias = Literal["yuv420p", "yuv444p", "nv12", "rgb24", "gray"]

# What the reader yields: three planes of 8 bits. The number is the chroma planes' subsampling.
PLANAR_FORMATS = {"yuv420p": 2, "yuvj420p": 2, "yuv444p": 1, "yuvj444p": 1, "gbrp": 1}

# FFmpeg's number for the BT.601 matrix, with which all YUV is written. Readers that ignore tags
# (OpenCV's converters, many GPU decoders) assume it, so they too get the right colours.
BT601, BT709 = 6, 1

FULL_RANGE = np.rint((np.arange(256) - 16) * 255 / 219).clip(0, 255).astype(np.uint8)


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep OpenCV on one thread.

    On small pictures its threads mostly wait for each other, and their number alters its rounding.
    """
    threads = cv2.getNumThreads()
    cv2.setNumThreads(0)  # Not 1, which would wait for threads that a forked process lacks.
    try:
        yield
    finally:
        cv2.setNumThreads(threads if threads > 1 else 0)


@dataclass(frozen=True, slots=True)
class Picture:
    """One decoded frame, in whichever pixel format it came."""

    frame: av.VideoFrame

    @classmethod
    def from_array(cls, pixels: Pixels, order: Literal["rgb24", "bgra"] = "rgb24") -> "Picture":
        """Wrap `[height, width, 3 or 4]` pixels without copying them."""
        return cls(av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(pixels), format=order))

    @classmethod
    def from_yuv420(cls, samples: Pixels, canvas: Size, size: Size) -> "Picture":
        """Copy the top left corner of limited-range BT.709 planes that lie in a row."""
        picture, area = cls(av.VideoFrame(*size, "yuv420p")), canvas.width * canvas.height
        picture.frame.colorspace, picture.frame.color_range = BT709, ColorRange.MPEG
        luma = samples[:area].reshape(canvas.height, canvas.width)
        blue, red = samples[area:].reshape(2, canvas.height // 2, canvas.width // 2)
        for plane, source in zip(picture.planes(), (luma, blue, red), strict=True):
            plane[:] = source[: plane.shape[0], : plane.shape[1]]
        return picture

    @property
    def size(self) -> Size:
        return Size(self.frame.width, self.frame.height)

    @property
    def layout(self) -> tuple[str, int, int]:
        """Its pixel format, matrix and range, which together say what its planes mean."""
        frame = self.frame
        return frame.format.name, frame.colorspace, frame.color_range

    def rgb(self, size: Size | None = None) -> Pixels:
        """Return RGB pixels, `[height, width, 3]`. For many pictures a `Converter` is faster."""
        return Converter(size or self.size, "rgb24").pixels(self)

    def planes(self) -> list[Pixels]:
        """Return views of a decoded picture's planes: Y, U, V or G, B, R."""
        return [
            np.ndarray((plane.height, plane.width), np.uint8, plane, 0, (plane.line_size, 1))  # type: ignore[arg-type]
            for plane in self.frame.planes
        ]

    def brightness(self, grid: Size) -> Pixels:
        """Return full-range luma, or the brightest of R, G and B, at the points of a grid."""
        frame, planes = self.frame, self.planes()
        if frame.format.is_rgb:
            return np.asarray(np.max([_sampled(plane, grid) for plane in planes], axis=0))
        luma = _sampled(planes[0], grid)
        return luma if self.full_range else np.asarray(cv2.LUT(luma, FULL_RANGE), np.uint8)

    def colour(self, grid: Size) -> list[Pixels]:
        """Return the planes after the first, U and V or B and R, at the points of a grid."""
        return [_sampled(plane, grid) for plane in self.planes()[1:]]

    @property
    def full_range(self) -> bool:
        return self.frame.color_range == ColorRange.JPEG or "yuvj" in self.frame.format.name


def _sampled(plane: Pixels, grid: Size) -> Pixels:
    return np.asarray(cv2.resize(plane, grid, interpolation=cv2.INTER_NEAREST), np.uint8)


def _as_bt601(picture: Picture) -> Picture:
    """Convert limited-range BT.709 4:2:0 to BT.601. FFmpeg would go by way of RGB."""
    result = Picture(av.VideoFrame(*picture.size, "yuv420p"))
    result.frame.colorspace, result.frame.color_range = BT601, ColorRange.MPEG
    (luma, blue, red), (new_luma, new_blue, new_red) = picture.planes(), result.planes()

    def mixed(of_blue: float, of_red: float, into: Pixels | None = None) -> cv2.typing.MatLike:
        return cv2.addWeighted(blue, of_blue, red, of_red, 128 * (1 - of_blue - of_red), into)

    # The one matrix times the inverse of the other.
    mixed(0.98985, -0.11065, new_blue)
    mixed(-0.07245, 0.98340, new_red)
    lift = cv2.resize(mixed(0.09931, 0.19170), picture.size, interpolation=cv2.INTER_LINEAR)
    cv2.addWeighted(luma, 1, lift, 1, -128, new_luma)
    return result


class Converter:
    """Brings pictures to one size and pixel format, by their own matrix and range.

    YUV comes out as limited-range BT.601. One converter serves one thread.
    """

    def __init__(self, size: Size, pixel_format: PixelFormat) -> None:
        self._size, self._format = size, pixel_format
        # Each keeps the tables for its own step.
        self._scaler, self._recolourer = VideoReformatter(), VideoReformatter()

    def __call__(self, picture: Picture) -> Picture:
        frame = picture.frame
        if picture.size != self._size:
            # Scaling first leaves fewer pixels for the slower change of matrix.
            frame = self._scaler.reformat(
                frame,
                *self._size,
                self._scaled_as(frame),
                interpolation=Interpolation.BICUBIC,
                threads=1,
            )
        if self._format in ("rgb24", "gray"):
            full = ColorRange.JPEG
            return Picture(
                self._recolourer.reformat(
                    frame, format=self._format, dst_color_range=full, threads=1
                )
            )
        if (
            Picture(frame).layout == (self._format, BT709, ColorRange.MPEG)
            and self._format == "yuv420p"
        ):
            return _as_bt601(Picture(frame))
        if frame.format.name == "gbrp" and self._format == "yuv420p":
            # A decoded frame asks for chroma sited left. Fast readers repeat each chroma sample
            # over its 2x2 pixels, and are 0.7 dB better off with their mean; a new frame gets that.
            frame = av.VideoFrame.from_ndarray(frame.to_ndarray(), "gbrp")
        return Picture(
            self._recolourer.reformat(
                frame,
                format=self._format,
                interpolation=Interpolation.AREA,
                dst_colorspace=Colorspace.ITU601,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
        )

    def _scaled_as(self, frame: av.VideoFrame) -> str | None:
        """Return the format to scale into: 4:4:4 where the result can use all of its chroma."""
        sharp = self._format in ("rgb24", "yuv444p") and not frame.format.is_rgb
        return "yuv444p" if sharp else None

    def pixels(self, picture: Picture) -> Pixels:
        return np.asarray(self(picture).frame.to_ndarray(), np.uint8)
