"""Following a line of text from frame to frame by its strokes."""

from dataclasses import dataclass

import cv2
import numpy as np

from playshard.arrays import Doubles, Floats, Pixels
from playshard.schemas.geometry import Box
from playshard.vision.changes import CHANGED, GreyFrame
from playshard.vision.outlines import Outline

# From one frame to the next a line moves by at most this share of the picture's shorter side.
REACH = 1 / 12
# A line is still there if its strokes correlate this well, and has not stirred with the second.
THERE, UNMOVED = 0.55, 0.8
# A piece of a line, this many heights wide, is gone with this correlation.
PIECE, GONE = 2, 0.3
# So is one letter whose strokes lose energy by this factor, unless the whole line fades.
BLANK = 12
# It has moved only if it fits this much better elsewhere, since what is behind it may move too.
BETTER = 0.15
# Strokes are what is left when the mean of this many pixels each way is taken from a picture.
STROKE_WINDOW = (7, 7)
# A line that is higher than this many pixels is followed in a smaller picture.
TALLEST = 32


@dataclass(frozen=True)
class Template:
    """The strokes of one line in one frame."""

    outline: Outline  # in the video's pixels
    box: Box  # in those of the frame, at the size at which the line is followed
    pixels: Pixels
    strokes: Floats

    @classmethod
    def of(cls, frame: GreyFrame, outline: Outline) -> "Template":
        frame = _sized_for(frame, outline)
        box = outline.scaled(frame.scale).box
        pixels = frame.luma[box.within(frame.size).slices].copy()
        return cls(outline, box, pixels, _strokes(frame, box))

    def likeness(self, frame: GreyFrame, place: Outline) -> float:
        """Return how well the strokes correlate with those at this place in another frame."""
        frame = _sized_for(frame, self.outline)
        box = self._box_at(frame, place)
        if box == self.box and self.pixels.size:
            pixels = frame.luma[box.within(frame.size).slices]
            if cv2.norm(pixels, self.pixels, cv2.NORM_INF) <= CHANGED:
                return 1.0
        strokes = _strokes(frame, box)
        spread = cv2.norm(strokes) * cv2.norm(self.strokes)
        return float(np.vdot(strokes, self.strokes)) / spread if spread else 0.0

    def is_partly_gone(self, frame: GreyFrame, place: Outline) -> bool:
        """Tell whether some letters' strokes are no longer at this place in another frame."""
        frame = _sized_for(frame, self.outline)
        strokes = _strokes(frame, self._box_at(frame, place))

        def means(one: Floats, other: Floats, heights: int) -> Doubles:
            """Return the mean product in each piece that is this many heights wide."""
            width = min(heights * self.box.height, self.box.width)
            return np.convolve((one * other).mean(axis=0), np.ones(width) / width, "valid")

        then, now = (means(one, one, 1) for one in (self.strokes, strokes))
        if (then > BLANK * (now + 1)).any() and now.mean() > then.mean() / BLANK:
            return True
        then, now = (means(one, one, PIECE) for one in (self.strokes, strokes))
        is_unlike = means(self.strokes, strokes, PIECE) <= GONE * np.sqrt(then * now)
        return bool(is_unlike[then > then.mean() / 2].any())  # The other pieces are spaces.

    def follow(self, frame: GreyFrame, last: Outline) -> Outline | None:
        """Return where the line is in a frame, given its place in the frame next to that."""
        standing = self.likeness(frame, last)
        # OpenCV says that a blank template fits anything.
        if standing < UNMOVED and self.strokes.any():
            frame = _sized_for(frame, self.outline)
            reach = round(REACH * min(frame.size))
            area = _strokes(frame, self._box_at(frame, last).grown(reach))
            _, best, _, (x, y) = cv2.minMaxLoc(
                cv2.matchTemplate(area, self.strokes, cv2.TM_CCORR_NORMED)
            )
            if best > max(standing + BETTER, THERE):
                right, down = ((step - reach) / frame.scale for step in (x, y))
                return last._replace(x=last.x + right, y=last.y + down)
        return last if standing > THERE else None

    def _box_at(self, frame: GreyFrame, place: Outline) -> Box:
        right, down = place.x - self.outline.x, place.y - self.outline.y
        return self.box.moved(round(right * frame.scale), round(down * frame.scale))


def _sized_for(frame: GreyFrame, outline: Outline) -> GreyFrame:
    while outline.height * frame.scale > TALLEST:
        frame = frame.halved
    return frame


def _strokes(frame: GreyFrame, box: Box) -> Floats:
    """Return the fine detail in a box. Beyond the picture there is none."""
    strokes, inside = np.zeros((box.height, box.width), np.float32), box.within(frame.size)
    if inside.area:
        pixels = frame.luma[inside.slices].astype(np.float32)
        strokes[inside.moved(-box.x, -box.y).slices] = pixels - cv2.blur(pixels, STROKE_WINDOW)
    return strokes
