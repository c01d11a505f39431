"""Which rows and columns of each frame are lit, and the black bars that follow from that.

Darkness is no bar. A bar ends in a straight edge, leaves a picture that has a screen's shape, and
is black on every frame but for a brief notice or a pointer.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.analysis.meter import Meter, measure_frames
from playshard.arrays import Doubles, Flags, Integers, Pixels
from playshard.media.picture import Picture
from playshard.schemas.geometry import Box, Size
from playshard.schemas.time import Nanos

# A pixel is lit above this brightness, which leaves room for noise.
BLACK = 10
# Above this brightness a pixel shows something.
BRIGHT = 40
# Each row and column is sampled at no more than this many points.
POINTS_OF_LINE = 256
# A line is lit if this share of it is.
LIT_LINE = 0.02
# The share of a line that is lit is stored in this many steps.
LEVELS = 32
# A line belongs to the game if it is lit on this share of the frames.
OFTEN = 0.15
# Compression smears an edge into the bar by up to this many pixels.
SMEAR = 8
# Bars take at least this share of the picture: 16:10 on 16:9 leaves a tenth. Less is a border.
LEAST_BARS = 0.08
SCREEN_SHAPES = (9 / 16, 3 / 4, 1, 10 / 9, 8 / 7, 5 / 4, 4 / 3, 3 / 2, 16 / 10, 5 / 3, 16 / 9)
WIDE_SHAPES = (64 / 27, 43 / 18, 32 / 9)
SHAPE_SLACK = 0.012
# This share of each edge of a screen is lit on some frame.
CLEAR_EDGE = 0.4
# A window of any other shape must be lit along this share of each edge.
WHOLE_EDGE = 0.9
# A notice lights at most this share of the bars, and shows on at most this share of the frames.
NOTICE_AREA, NOTICE_FRAMES = 0.15, 0.1

_EDGES_TYPE = pa.list_(pa.int32())  # left, top, right and bottom; null where nothing is within


@dataclass
class BordersMeter(Meter):
    """Measures the dark borders of each frame, until one frame shows that there are no bars."""

    name = "borders"
    columns: ClassVar = {
        "has_no_bars": pa.bool_(),
        "lit_edges": _EDGES_TYPE,  # of the lit part of the frame
        "bright_edges": _EDGES_TYPE,  # around all that is bright, however small
        "lit_lines": pa.binary(),  # how much of each column, and then of each row, is lit
    }

    def __post_init__(self) -> None:
        self._has_no_bars = False

    def measure(self, time: Nanos, picture: Picture) -> tuple[object, ...]:
        if not self._has_no_bars:
            width, height = picture.size
            columns = picture.brightness(Size(width, min(height, POINTS_OF_LINE)))
            rows = picture.brightness(Size(min(width, POINTS_OF_LINE), height))
            outermost = (*columns.T[[0, -1]], *rows[[0, -1]])
            self._has_no_bars = all((line > BRIGHT).mean() > 0.5 for line in outermost)
        if self._has_no_bars:
            return True, None, None, None
        across, down = _Lines.of(columns, axis=0), _Lines.of(rows, axis=1)
        levels = np.rint(np.append(across.lit_share, down.lit_share) * LEVELS).astype(np.uint8)
        return (
            False,
            _edges(across.lit_extent(), down.lit_extent()),
            _edges(across.bright_extent(), down.bright_extent()),
            levels.tobytes(),
        )


@dataclass(frozen=True)
class _Lines:
    """All columns of a frame, or all its rows."""

    brightness: Doubles  # each one's mean
    lit_share: Doubles
    is_bright: Flags  # more than one point of it is, so noise does not count

    @classmethod
    def of(cls, luma: Pixels, axis: int) -> "_Lines":
        def total(values: Pixels) -> Integers:
            sums = cv2.reduce(values, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S)
            return np.asarray(sums, np.int64).ravel()

        lit, bright = (total((luma > least).view(np.uint8)) for least in (BLACK, BRIGHT))
        return cls(total(luma) / luma.shape[axis], lit / luma.shape[axis], bright > 1)

    def lit_extent(self) -> tuple[int, int] | None:
        """Return the first lit line and the one after the last, without compression's smear."""
        lit, count = np.flatnonzero(self.lit_share > LIT_LINE), len(self.lit_share)
        if not len(lit):
            return None
        start = _sharp_edge(self.brightness, int(lit[0]))
        return start, count - _sharp_edge(self.brightness[::-1], count - 1 - int(lit[-1]))

    def bright_extent(self) -> tuple[int, int] | None:
        bright = np.flatnonzero(self.is_bright)
        return (int(bright[0]), int(bright[-1]) + 1) if len(bright) else None


def between_bars(parts: Callable[[], Iterable[pa.Table]], size: Size) -> Box | None:
    """Return the box that lasting black bars leave of a view, or None where it has none.

    `parts` gives the columns of `BordersMeter`, a part at a time. It is called twice.
    """
    edges, most_lit = [], np.zeros(size.width + size.height)
    for part in parts():
        if pc.any(part["has_no_bars"]).as_py():
            return None
        edges.append(_edge_rows(part.filter(part["bright_edges"].is_valid())["lit_edges"]))
        most_lit = np.maximum(most_lit, _lit_shares(part, size).max(axis=0))
    if not sum(map(len, edges)):
        return None
    usual = _usual_box(np.concatenate(edges))
    # A dark sky may join bars at the sides, and a dark wall those above and below.
    boxes = (
        usual,
        usual._replace(y=0, height=size.height),
        usual._replace(x=0, width=size.width),
    )
    box = next((box for box in boxes if _is_framed(box, most_lit, size)), None)
    return box if box and _bars_stay_black(parts(), box, size) else None


def between_bars_in(pictures: Iterable[Picture], size: Size) -> Box | None:
    """Return the box that black bars leave of a few pictures, or None where they have none."""
    table = measure_frames(enumerate(pictures), [BordersMeter()])
    return between_bars(lambda: [table], size)


def may_be_the_games_own(box: Box, size: Size) -> bool:
    """Tell whether the bars around `box` could be a cut-scene's, a border or a status bar."""
    is_centred = abs(box.x + box.right - size.width) + abs(box.y + box.bottom - size.height) <= 4
    return is_centred or box.width == size.width


def _edges(across: tuple[int, int] | None, down: tuple[int, int] | None) -> list[int] | None:
    return [across[0], down[0], across[1], down[1]] if across and down else None


def _sharp_edge(brightness: Doubles, first_lit: int) -> int:
    """Return the first line that is half as bright as the picture just beyond it."""
    near = brightness[first_lit : first_lit + SMEAR]
    return first_lit and first_lit + int(np.argmax(near >= np.median(near) / 2))


def _edge_rows(column: pa.ChunkedArray) -> Integers:
    """Return the edges of the frames that have any, as `[frames, 4]`."""
    return np.asarray(pc.list_flatten(column).to_numpy(), np.int64).reshape(-1, 4)


def _lit_shares(part: pa.Table, size: Size) -> Doubles:
    """Return the lit share of each column and then each row, as `[frames, lines]`."""
    levels = np.frombuffer(b"".join(part["lit_lines"].to_pylist()), np.uint8)
    return np.asarray(levels.reshape(-1, size.width + size.height) / LEVELS)


def _usual_box(edges: Integers) -> Box:
    """Return the box that the lit part often reaches, from its edges on each frame."""
    sides = []
    for places, share in zip(edges.T, (OFTEN, OFTEN, 1 - OFTEN, 1 - OFTEN), strict=True):
        outermost = np.quantile(places, share, method="nearest")
        # Noise moves an edge by a pixel or two.
        sides.append(np.median(places[np.abs(places - outermost) < SMEAR // 2]).round())
    return Box.around(*sides)


def _is_framed(box: Box, most_lit: Doubles, size: Size) -> bool:
    """Tell whether the box has the size, the shape and the lit edges of a screen between bars."""
    if min(box.size) < 2 * SMEAR or box.area > (1 - LEAST_BARS) * size.width * size.height:
        return False
    if box.y and box.bottom == size.height and box.width == size.width:
        return False  # A night sky.
    columns, rows = np.split(most_lit, [size.width])
    shares = []
    for lines, start, stop in (
        (columns * size.height / box.height, box.x, box.right),
        (rows * size.width / box.width, box.y, box.bottom),
    ):
        if start:
            shares.append(lines[start + 1])
        if stop < len(lines):
            shares.append(lines[stop - 2])
    if _has_a_screens_shape(box):
        return bool(min(shares) >= CLEAR_EDGE)
    return bool(min(shares) >= WHOLE_EDGE) and not may_be_the_games_own(box, size)


def _has_a_screens_shape(box: Box) -> bool:
    shape = box.width / box.height
    return any(abs(shape / usual - 1) < SHAPE_SLACK for usual in (*SCREEN_SHAPES, *WIDE_SHAPES))


def _bars_stay_black(parts: Iterable[pa.Table], box: Box, size: Size) -> bool:
    """Tell whether all frames are black around the box, but for brief and small notices."""
    game = box.grown(SMEAR // 2).within(size)
    bars_share = 1 - game.area / (size.width * size.height)
    frames = notices = 0
    for part in parts:
        columns, rows = np.split(_lit_shares(part, size), [size.width], axis=1)
        beside = np.delete(columns, game.slices[1], axis=1).sum(axis=1) / size.width
        above_and_below = np.delete(rows, game.slices[0], axis=1).sum(axis=1) / size.height
        if max(beside.max(), above_and_below.max()) > NOTICE_AREA * bars_share:
            return False
        left, top, right, bottom = _edge_rows(part["bright_edges"]).T
        beyond = (left < game.x) | (top < game.y) | (right > game.right) | (bottom > game.bottom)
        frames, notices = frames + len(part), notices + int(beyond.sum())
    return notices <= NOTICE_FRAMES * frames
