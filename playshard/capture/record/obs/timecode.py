"""Work out when each of OBS's frames was captured, on our clock, from a marker in the frame itself.

Below the game lies a marker, whose colour is a serial number. We set the next number for every
frame, and OBS answers as it begins that frame. So the frame was begun just before that answer came.
"""

from collections import deque

import numpy as np

from playshard.arrays import Pixels
from playshard.schemas.time import Nanos

# The number of levels of each of red, green and blue. They lie in the middle of their steps, so
# black and white are no number.
LEVELS = 16
STEP = 256 // LEVELS
NUMBERS = LEVELS**3
# Rounding on the way through YUV changes a colour by less.
TOLERANCE = 6

# The conversion of limited-range BT.709 to RGB: subtract the offsets, then apply the matrix.
YUV_OFFSETS = np.array([16, 128, 128])
YUV_TO_RGB = np.array([[1.164, 0, 1.793], [1.164, -0.213, -0.533], [1.164, 2.112, 0]])

# Among this many answers, one has come promptly. Clocks drift by far less than a millisecond
# meanwhile.
ANSWERS = 64
FEWEST_ANSWERS = 8


def colour_of(serial: int) -> int:
    """Return the marker's colour for a serial number, as OBS takes it: 0xAABBGGRR."""
    levels = (serial // LEVELS**place % LEVELS for place in range(3))
    return int.from_bytes([*(level * STEP + STEP // 2 for level in levels), 255], "little")


def serial_of(yuv: Pixels, latest: int) -> int | None:
    """Return the last serial number up to `latest` that has this YUV colour, or None."""
    levels, rests = np.divmod(YUV_TO_RGB @ (yuv - YUV_OFFSETS), STEP)
    if np.abs(rests - STEP // 2).max() > TOLERANCE or levels.min() < 0 or levels.max() >= LEVELS:
        return None
    serial = latest - (latest - int(levels @ LEVELS ** np.arange(3))) % NUMBERS
    return serial if serial >= 0 else None


class Beat:
    """An estimate of when OBS begins each of its evenly spaced frames, on our clock.

    An answer can be late but never early, so the promptest of the recent ones gives the offset, and
    following it takes out the drift.
    """

    def __init__(self, period: float) -> None:
        self._period = period
        self._offsets: deque[Nanos] = deque(maxlen=ANSWERS)

    def add(self, frame: int, answered: Nanos) -> None:
        """Note when OBS's answer came for the frame with this index."""
        self._offsets.append(answered - round(frame * self._period))

    def time_of(self, frame: int) -> Nanos | None:
        """Return when the frame of this index was begun, or None while answers are too few."""
        if len(self._offsets) < FEWEST_ANSWERS:
            return None
        return min(self._offsets) + round(frame * self._period)
