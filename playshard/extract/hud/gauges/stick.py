"""Sticks: where a dot lies in its box."""

import cv2
import numpy as np

from playshard.arrays import Floats
from playshard.extract.hud.colours import distance
from playshard.extract.hud.gauges.interface import Gauge, Reading, peak_offset
from playshard.schemas.gauges import Stick

# Colours further than this from the dot's are all just "not the dot".
FAR = 160.0
# A dot stands out from the ring around it by this much colour at least, and is sure at CLEAR.
FAINT, CLEAR = 12.0, 60.0
# Closer to rest than this many pixels is at rest.
SNAP = 0.3


class StickGauge(Gauge):
    names = ("stick",)
    spec: Stick

    def __init__(self, spec: Stick) -> None:
        super().__init__(spec)
        # A disc less the ring around it: it answers to a dot, and not to a field of its colour.
        radius = spec.dot / 2
        ring = max(2.0, radius / 3)
        reach = int(radius + ring + 1)
        away = np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1])
        disc = np.clip(radius + 0.5 - away, 0, 1)
        around = np.clip(radius + ring + 0.5 - away, 0, 1) - disc
        self._kernel = (around / around.sum() - disc / disc.sum()).astype(np.float32)

    def find(self, patches: Floats) -> tuple[Floats, Floats, Floats]:
        """The dot's pixels right of and above the middle of the box, and its contrast."""
        away = np.minimum(distance(patches, self.spec.colour), FAR)
        scores = np.stack(
            [cv2.filter2D(f, -1, self._kernel, borderType=cv2.BORDER_REPLICATE) for f in away]
        )
        count, height, width = scores.shape
        inner = scores[:, 1:-1, 1:-1].reshape(count, -1).argmax(axis=1)
        frame, y, x = np.arange(count), inner // (width - 2) + 1, inner % (width - 2) + 1
        peak = scores[frame, y, x]
        right = x + peak_offset(scores[frame, y, x - 1], peak, scores[frame, y, x + 1]).clip(-1, 1)
        down = y + peak_offset(scores[frame, y - 1, x], peak, scores[frame, y + 1, x]).clip(-1, 1)
        return right - (width - 1) / 2, (height - 1) / 2 - down, peak

    def read(self, patches: Floats) -> Reading:
        right, up, contrast = self.find(patches)
        moved = (right if self.spec.axis == "x" else up) - self.spec.rest
        value = np.where(np.abs(moved) < SNAP, 0, moved / self.spec.travel)
        return Reading.where(contrast > FAINT, value, contrast / CLEAR)
