"""How far the scene slides from one picture to the next, also in a dark room behind a bright HUD.

Optical flow follows what has the most contrast. Here every pixel that changes has the same say.
Only the report runs it, beside the camera meter, so that a dark map's log is not taken for wrong.
"""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
import pyarrow as pa

from playshard.analysis.meter import Meter
from playshard.analysis.meters.cells import SMALL
from playshard.arrays import Floats
from playshard.media.picture import Picture
from playshard.schemas.time import Nanos
from playshard.vision.networks import Planes

# Contrast is evened out over this many pixels. A difference of half a grey level is still noise.
AROUND, NOISE = (5, 5), 0.5
# A place has changed if its evened-out texture differs by this much.
CHANGED = 0.3
# If less of the picture changes, something moves in it and the camera does not.
MIN_CHANGED_SHARE = 0.3
# With less texture than this a picture is of one colour, as in a cut to black.
BLANK = 0.05


@dataclass
class PanMeter(Meter):
    """Measures the slide to the right and down, in shares of the picture's width and height."""

    name = "pan"
    columns: ClassVar = dict.fromkeys(("pan_right", "pan_down"), pa.float32())
    compares_frames = True

    def __post_init__(self) -> None:
        self._before: Floats | None = None

    def measure(self, time: Nanos, picture: Picture) -> tuple[float, float]:
        return self.next(Planes.of(picture).resized(SMALL).luma.astype(np.float32))

    def next(self, brightness: Floats) -> tuple[float, float]:
        """Return the slide right and down since the last picture, given this one's brightness.

        It is in shares of the picture's size, and 0 where no slide of the whole scene is seen.
        """
        after = _texture(brightness)
        before, self._before = self._before, after
        if before is None:
            return 0, 0
        changed = cv2.blur(np.abs(after - before), AROUND) > CHANGED
        is_blank = min(np.abs(before).mean(), np.abs(after).mean()) < BLANK
        if is_blank or changed.mean() < MIN_CHANGED_SHARE:
            return 0, 0
        height, width = after.shape
        # In a turn, the edges of a wide view slide further than its middle.
        weight = changed * cv2.createHanningWindow((width, height), cv2.CV_32F)
        both = cv2.mulSpectrums(cv2.dft(after * weight), cv2.dft(before * weight), 0, conjB=True)
        fits = np.fft.fftshift(cv2.idft(both))
        left, top = width // 5, height // 4
        column, row = cv2.minMaxLoc(fits[top:-top, left:-left])[3]
        x, y = left + column, top + row
        right = x + _summit(*fits[y, x - 1 : x + 2]) - width // 2
        down = y + _summit(*fits[y - 1 : y + 2, x]) - height // 2
        return right / width, down / height


def _texture(brightness: Floats) -> Floats:
    smooth = cv2.GaussianBlur(brightness, (3, 3), 0)  # Single pixels flicker in a game's textures.
    detail = smooth - cv2.blur(smooth, AROUND)
    return np.asarray(detail / (cv2.blur(np.abs(detail), AROUND) + NOISE), np.float32)


def _summit(before: float, peak: float, after: float) -> float:
    """Return where a parabola through three neighbours peaks, in pixels from the middle one."""
    bend = 2 * peak - before - after
    return float(np.clip((after - before) / (2 * bend), -0.5, 0.5)) if bend > 0 else 0.0
