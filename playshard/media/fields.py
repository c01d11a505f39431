"""Removing the combing of interlaced frames, whose odd and even rows are of different moments.

What moves is shown from the first field, which was captured at the frame's time. The second is half
a step later, and already shows the effect of the frame's own action. FFmpeg's deinterlacers mix
that in, and the next frame too.
"""

from collections.abc import Sequence
from fractions import Fraction

import av
import cv2
import numpy as np

from playshard.media.picture import Picture

# A level that changes by no more than this from frame to frame is still, but for a codec's noise.
NOISE = 12
# A pixel is still only if all in this square around it are.
AROUND = np.ones((7, 7), np.uint8)


def has_fields(frame: av.VideoFrame) -> bool:
    return frame.interlaced_frame and not frame.height % 2


def first_field(frame: av.VideoFrame) -> av.VideoFrame:
    """Return the half of a frame's rows that was captured first."""
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
    )
    graph.link_nodes(source, graph.add("separatefields"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()


def restore_stills(field: Picture, whole: Picture, before: Picture) -> None:
    """Give an enlarged field all rows of its frame where nothing moved since the frame before.

    So small text and the thin lines of a HUD stay legible.
    """
    if not field.layout == whole.layout == before.layout:
        return
    changes = map(cv2.absdiff, whole.planes(), before.planes())
    change = np.max([_resized(one, whole.size) for one in changes], axis=0)
    nearby = cv2.dilate(change, AROUND)
    for target, rows in zip(field.planes(), whole.planes(), strict=True):
        np.copyto(target, rows, where=_resized(nearby, target.shape[::-1]) <= NOISE)


def _resized(plane: cv2.typing.MatLike, size: Sequence[int]) -> cv2.typing.MatLike:
    return cv2.resize(plane, size, interpolation=cv2.INTER_NEAREST)
