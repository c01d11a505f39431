"""Black bars that last through a whole view.

Darkness is no bar. A bar ends in a straight edge, leaves a picture that has a screen's shape, and
is black on every frame but for a brief notice or a pointer.
"""

import numpy as np

from playshard.arrays import Flags, Floats, Pixels, Times
from playshard.extract.area.samples import open_sides, sampled
from playshard.media.reader import Video
from playshard.progress import progress
from playshard.schemas.geometry import Box, Size

# Brightness up to the first is black, with room for noise. Above the second something shows.
BLACK, SHOWING = 10, 40
# A pixel is the picture's if it is lit in this share of the samples, and a line if this share is.
OFTEN, SOME = 0.15, 0.02
# Compression smears an edge into the bar by up to this many pixels.
SMEAR = 8
# Bars take at least this share of the picture: 16:10 on 16:9 leaves a tenth. Less is a border.
LEAST_BARS = 0.08
SCREEN_SHAPES = (9 / 16, 3 / 4, 1, 10 / 9, 8 / 7, 5 / 4, 4 / 3, 3 / 2, 16 / 10, 5 / 3, 16 / 9)
WIDE_SHAPES = (64 / 27, 43 / 18, 32 / 9)
SHAPE_SLACK = 0.012
# This share of each edge is lit. A window of any other shape must be lit along nearly all of it.
CLEAR_EDGE, WHOLE_EDGE = 0.4, 0.9
# A notice lights at most the first share of the bars, on at most the second of the frames. Under
# the third, it is noise.
NOTICE_AREA, NOTICE_FRAMES, NOISE_AREA = 0.15, 0.1, 0.00005
# Of each line, every second pixel is looked at.
STRIDE = 2


def between_bars(video: Video, times: Times) -> Box | None:
    """None where there are no bars."""
    lit, total = np.zeros(video.size[::-1], np.uint8), np.zeros(video.size[::-1], np.float32)
    count = 0
    for luma in sampled(video, times):
        if _reaches_all_sides(luma):
            return None
        lit += luma > BLACK
        total += luma
        count += int(luma.max() > SHOWING)
    often = lit > OFTEN * count
    if not count or not often.any():
        return None
    x, width = _extent(often, total)
    y, height = _extent(often.T, total.T)
    # A dark sky may join bars at the sides, and a dark wall those above and below.
    boxes = (
        Box(x, y, width, height),
        Box(x, 0, width, video.size.height),
        Box(0, y, video.size.width, height),
    )
    box = next((box for box in boxes if _is_framed(box, lit > 0, video.size)), None)
    return box if box and _stay_black(video, times, box) else None


def may_be_the_games_own(box: Box, size: Size) -> bool:
    """As a cut-scene's letterbox, a border or an empty status bar would be."""
    is_centred = abs(box.x + box.right - size.width) + abs(box.y + box.bottom - size.height) <= 4
    return is_centred or box.width == size.width


def _reaches_all_sides(luma: Pixels) -> bool:
    """As most footage does in its first frame, which then is all that is decoded."""
    return all((line > SHOWING).mean() > 0.5 for line in (*luma[[0, -1]], *luma.T[[0, -1]]))


def _extent(often: Flags, total: Floats) -> tuple[int, int]:
    """The first lit column and their number."""
    lit = np.flatnonzero(often.mean(axis=0) > SOME)
    if not len(lit):
        return 0, often.shape[1]
    brightness = total.mean(axis=0)
    start = _edge(brightness, int(lit[0]))
    stop = len(brightness) - _edge(brightness[::-1], len(brightness) - 1 - int(lit[-1]))
    return start, stop - start


def _edge(brightness: Floats, first_lit: int) -> int:
    """The first line that is half as bright as the picture just beyond it."""
    near = brightness[first_lit : first_lit + SMEAR]
    return first_lit and first_lit + int(np.argmax(near >= np.median(near) / 2))


def _is_framed(box: Box, ever_lit: Flags, size: Size) -> bool:
    if min(box.size) < 2 * SMEAR or box.area > (1 - LEAST_BARS) * size.width * size.height:
        return False
    if box.y and box.bottom == size.height and box.width == size.width:
        return False  # A night sky.
    edge = min(inside[1].mean() for inside, _ in open_sides(ever_lit, box))
    if _has_a_screens_shape(box):
        return bool(edge >= CLEAR_EDGE)
    return bool(edge >= WHOLE_EDGE) and not may_be_the_games_own(box, size)


def _has_a_screens_shape(box: Box) -> bool:
    shape = box.width / box.height
    return any(abs(shape / usual - 1) < SHAPE_SLACK for usual in (*SCREEN_SHAPES, *WIDE_SHAPES))


def _stay_black(video: Video, times: Times, box: Box) -> bool:
    """Every frame is looked at, since play may reach into the bars between two samples."""
    bars = np.ones(video.size[::-1], bool)
    bars[box.grown(SMEAR // 2).within(video.size).slices] = False
    bars = bars[::STRIDE, ::STRIDE]
    area, notices = np.count_nonzero(bars), 0
    with progress("Looking at black bars", len(times)) as advance:
        for picture in video.at(times):
            luma = picture.brightness(video.size)[::STRIDE, ::STRIDE]
            if np.count_nonzero((luma > BLACK) & bars) > NOTICE_AREA * area:
                return False
            notices += int(np.count_nonzero((luma > SHOWING) & bars) > NOISE_AREA * area)
            if notices > NOTICE_FRAMES * len(times):
                return False
            advance(1)
    return True
