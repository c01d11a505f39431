"""Making decoded frames look as a player would show them: upright, uncombed and in true colours.

Frames of any format go in, and 8-bit planar pictures of one size come out.

HDR is tone-mapped here, since FFmpeg's scaler takes seconds to set that up for each file. In that
code, light is linear, and 1 is the white of paper or a HUD.
"""

from fractions import Fraction
from functools import cache
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from playshard.arrays import Floats, Pixels
from playshard.media.fields import first_field, has_fields, restore_stills
from playshard.media.picture import BT709, PLANAR_FORMATS, Picture
from playshard.schemas.geometry import MAX_SIDE, Box, Size

# Pixels this nearly square come from rounding a scaled size, and are not worth a resampling.
NEARLY_SQUARE = 0.01

# Video that names no matrix is BT.709 from this width or beyond this height on, as players take it.
UNTAGGED, HD_WIDTH, SD_HEIGHT = 2, 1280, 576

# FFmpeg's numbers for the two HDR transfer curves, and for the wide gamut that goes with them.
PQ, HLG = 16, 18
BT2020 = 9

# Reference white of ITU-R BT.2408, and the peak for which games and phones usually grade.
WHITE_NITS, PEAK_NITS = 203, 1000
# Light below this share of white is left as it is; all above is squeezed into what remains.
KNEE = 0.3
SCREEN_GAMMA = 2.4
HLG_GAMMA = 1.2

BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)

LEVELS = 1 << 16
# A strip of this many pixels stays in the processor's cache through all the steps.
STRIP_PIXELS = 1 << 14


class Turn(NamedTuple):
    """How a frame must be rotated or mirrored to be upright.

    Rows and columns swap first, and then each may run backwards.
    """

    swap: bool = False
    row_step: int = 1
    column_step: int = 1

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Turn":
        """Read a frame's rotation and mirroring from its display matrix."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return UPRIGHT
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        swap = abs(b) > abs(a)
        down, across = (b, c) if swap else (d, a)
        return cls(swap, -1 if down < 0 else 1, -1 if across < 0 else 1)

    def resized(self, size: Size) -> Size:
        """Return the size that a picture has after this turn, or had before it."""
        return Size(size.height, size.width) if self.swap else size


UPRIGHT = Turn()


class Display:
    """Converts every frame of a stream to one size and one of `PLANAR_FORMATS`.

    The pictures are upright, with square pixels and ordinary brightness. Without `size`, the first
    frame sets it. A frame of another size is scaled to it, between black bars if it is turned.
    """

    def __init__(
        self, first: av.VideoFrame, pixel_shape: Fraction | None, size: Size | None = None
    ) -> None:
        self._pixel_shape, self._turn = pixel_shape, Turn.of(first)
        self.size = size or self._turn.resized(self._squared(first))
        self._unturned = self._turn.resized(self.size)
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame, before: av.VideoFrame | None = None) -> Picture:
        """Convert a decoded frame to the picture that a player would show.

        The frame `before` it tells which parts of an interlaced one stand still.
        """
        box = _fitted(self._squared(frame), self._unturned)
        _tag_matrix(frame)
        if not has_fields(frame):
            return self._shown(frame, box)
        picture = self._shown(first_field(frame), box)
        if before and has_fields(before):
            _tag_matrix(before)
            restore_stills(picture, self._shown(frame, box), self._shown(before, box))
        return picture

    def _shown(self, frame: av.VideoFrame, box: Box) -> Picture:
        if frame.color_trc in (PQ, HLG):
            signal = self._reformat(frame, box.size, "rgb48le", ColorRange.JPEG)
            frame = tone_map(signal, frame.color_trc, frame.color_primaries)
        elif (
            frame.format.name not in PLANAR_FORMATS
            or (frame.width, frame.height) != box.size
            or frame.interlaced_frame  # It must get the levels that its enlarged field gets.
        ):
            planar = self._planar(frame.format)
            levels = ColorRange.JPEG if planar == "gbrp" else ColorRange.MPEG
            frame = self._reformat(frame, box.size, planar, levels)
        picture = Picture(frame)
        if box.size != self._unturned:
            picture = _between_bars(picture, box, self._unturned)
        return picture if self._turn == UPRIGHT else self._turned(picture)

    def _squared(self, frame: av.VideoFrame) -> Size:
        """Return a frame's size in square pixels."""
        width, shape = frame.width, self._pixel_shape
        if shape and abs(shape - 1) > NEARLY_SQUARE:
            width = min(_even(width * shape), MAX_SIDE)
        return Size(width, frame.height)

    def _planar(self, layout: av.VideoFormat) -> str:
        """Choose the 8-bit planar format that keeps a format's colour resolution."""
        if layout.is_rgb or layout.has_palette:
            return "gbrp"
        return "yuv420p" if layout.chroma_height(2) == 1 else "yuv444p"

    def _reformat(
        self, frame: av.VideoFrame, size: Size, layout: str, levels: ColorRange
    ) -> av.VideoFrame:
        return self._reformatter.reformat(
            frame,
            *size,
            layout,
            interpolation=Interpolation.BICUBIC,
            src_color_range=frame.color_range,
            dst_color_range=levels,
            threads=1,
        )

    def _turned(self, picture: Picture) -> Picture:
        turned, turn = _blank_like(picture, self.size), self._turn
        for plane, target in zip(picture.planes(), turned.planes(), strict=True):
            target[:] = (plane.T if turn.swap else plane)[:: turn.row_step, :: turn.column_step]
        return turned


def _tag_matrix(frame: av.VideoFrame) -> None:
    if frame.colorspace == UNTAGGED and (frame.width >= HD_WIDTH or frame.height > SD_HEIGHT):
        frame.colorspace = BT709


def _even(length: Fraction) -> int:
    return 2 * max(round(length / 2), 1)


def _fitted(own: Size, size: Size) -> Box:
    """Return the box of a picture of `size` that a frame of the size `own` fills.

    That is all of it, since a game that changes its resolution still fills its screen. But a frame
    that is turned against the picture keeps its shape, in the middle and on whole colour samples.
    """
    if (own.width - own.height) * (size.width - size.height) >= 0:
        return Box(0, 0, *size)
    scale = min(Fraction(size.width, own.width), Fraction(size.height, own.height))
    width, height = (min(_even(side * scale), most) for side, most in zip(own, size, strict=True))
    return Box((size.width - width) // 4 * 2, (size.height - height) // 4 * 2, width, height)


def _blank_like(picture: Picture, size: Size) -> Picture:
    """Return an unfilled picture of this size, with the other's format, matrix and range."""
    source = picture.frame
    frame = av.VideoFrame(*size, source.format.name)
    frame.colorspace, frame.color_range = source.colorspace, source.color_range
    return Picture(frame)


def _between_bars(picture: Picture, box: Box, size: Size) -> Picture:
    """Put a planar picture into a box of a black one."""
    layout, whole = picture.frame.format, _blank_like(picture, size)
    black = (0, 0, 0) if layout.is_rgb else (0 if picture.full_range else 16, 128, 128)
    steps = (1, PLANAR_FORMATS[layout.name], PLANAR_FORMATS[layout.name])
    for plane, target, level, by in zip(
        picture.planes(), whole.planes(), black, steps, strict=True
    ):
        target[:] = level
        target[Box(box.x // by, box.y // by, plane.shape[1], plane.shape[0]).slices] = plane
    return whole


def tone_map(frame: av.VideoFrame, transfer: int, primaries: int) -> av.VideoFrame:
    """Convert an HDR frame in `rgb48le`, with the PQ or HLG curve, to ordinary 8-bit `gbrp`."""
    signal = np.asarray(frame.to_ndarray(), np.uint16)
    shown = np.empty(signal.shape, np.uint8)
    rows = max(STRIP_PIXELS // frame.width, 1)
    for top in range(0, frame.height, rows):
        light = _linear(transfer).take(signal[top : top + rows])
        if transfer == HLG:
            light *= ((light @ BT2020_LUMINANCE) ** (HLG_GAMMA - 1))[..., None]
            light *= PEAK_NITS / WHITE_NITS
        if primaries == BT2020:
            light = light @ BT2020_TO_BT709.T
        light *= (_gain(light) * (LEVELS - 1))[..., None]
        shown[top : top + rows] = _encoded().take(light.clip(0, LEVELS - 1).astype(np.uint16))
    return av.VideoFrame.from_ndarray(shown, format="gbrp")


def _gain(light: Floats) -> Floats:
    """Return the factor for each pixel that compresses highlights, so that the peak is white.

    One factor serves all three colours, which keeps the hue.
    """
    brightest = np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2]).clip(KNEE)
    bend = 1 / (1 - KNEE) - 1 / (PEAK_NITS / WHITE_NITS - KNEE)
    over = brightest - KNEE
    return np.asarray(np.minimum(KNEE + over / (1 + bend * over), 1) / brightest, np.float32)


@cache
def _linear(transfer: int) -> Floats:
    """Return a table from 16-bit signal level to linear light, by ITU-R BT.2100.

    For HLG it is the scene's light, up to 1.
    """
    signal = np.linspace(0, 1, LEVELS)
    if transfer == HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, upper).astype(np.float32)
    root = signal ** (1 / 78.84375)
    ratio = (root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)
    return np.asarray(10_000 / WHITE_NITS * ratio ** (1 / 0.1593017578125), np.float32)


@cache
def _encoded() -> Pixels:
    """Return a table from 16-bit linear light to an ordinary screen's 8-bit levels."""
    return np.rint(255 * np.linspace(0, 1, LEVELS) ** (1 / SCREEN_GAMMA)).astype(np.uint8)
