"""Decoded frames as a player would show them."""

from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from playshard.media.picture import PLANAR_FORMATS, Picture
from playshard.media.tonemap import HLG, PQ, tone_map
from playshard.schemas.geometry import MAX_SIDE, Size

# Pixels this nearly square come from rounding a scaled size, and are not worth a resampling.
NEARLY_SQUARE = 0.01


class Turn(NamedTuple):
    """A quarter turn or mirror image: rows and columns swap first, then each may run backwards."""

    swap: bool = False
    row_step: int = 1
    column_step: int = 1

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Turn":
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return UPRIGHT
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        swap = abs(b) > abs(a)
        down, across = (b, c) if swap else (d, a)
        return cls(swap, -1 if down < 0 else 1, -1 if across < 0 else 1)


UPRIGHT = Turn()


class Display:
    """Gives every frame of a stream one size and one of `PLANAR_FORMATS`.

    The pictures are upright, with square pixels and ordinary brightness. The first frame sets
    the size, and a later frame of another size is scaled to it.
    """

    def __init__(self, first: av.VideoFrame, pixel_shape: Fraction | None) -> None:
        width = first.width
        if pixel_shape and abs(pixel_shape - 1) > NEARLY_SQUARE:
            width = min(2 * max(round(width * pixel_shape / 2), 1), MAX_SIDE)
        self._unturned = Size(width, first.height)
        self._turn = Turn.of(first)
        self.size = Size(first.height, width) if self._turn.swap else self._unturned
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Picture:
        if frame.color_trc in (PQ, HLG):
            signal = self._reformat(frame, "rgb48le", ColorRange.JPEG)
            frame = tone_map(signal, frame.color_trc, frame.color_primaries)
        elif (
            frame.format.name not in PLANAR_FORMATS or (frame.width, frame.height) != self._unturned
        ):
            planar = self._planar(frame.format)
            levels = ColorRange.JPEG if planar == "gbrp" else ColorRange.MPEG
            frame = self._reformat(frame, planar, levels)
        return Picture(frame) if self._turn == UPRIGHT else self._turned(Picture(frame))

    def _planar(self, layout: av.VideoFormat) -> str:
        if layout.is_rgb or layout.has_palette:
            return "gbrp"
        return "yuv420p" if layout.chroma_height(2) == 1 else "yuv444p"

    def _reformat(self, frame: av.VideoFrame, layout: str, levels: ColorRange) -> av.VideoFrame:
        return self._reformatter.reformat(
            frame,
            *self._unturned,
            layout,
            interpolation=Interpolation.BICUBIC,
            src_color_range=frame.color_range,
            dst_color_range=levels,
            threads=1,
        )

    def _turned(self, picture: Picture) -> Picture:
        source, turn = picture.frame, self._turn
        frame = av.VideoFrame(*self.size, source.format.name)
        frame.colorspace, frame.color_range = source.colorspace, source.color_range
        turned = Picture(frame)
        for plane, target in zip(picture.planes(), turned.planes(), strict=True):
            target[:] = (plane.T if turn.swap else plane)[:: turn.row_step, :: turn.column_step]
        return turned
