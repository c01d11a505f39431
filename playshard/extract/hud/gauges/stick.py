"""The stick gauge: patches with a moving dot go in, and its place along one axis comes out."""

import cv2
import numpy as np

from playshard.arrays import Flags, Floats, Indices
from playshard.extract.hud.colours import distance
from playshard.extract.hud.gauges.interface import Gauge, Reading, peak_offset
from playshard.schemas.gauges import Stick

# Colours further than this from the dot's are all just "not the dot".
FAR = 160.0
# A dot stands out from the ring around it by at least this many levels of colour.
FAINT = 12.0
# With this much contrast, the reading is sure.
CLEAR = 60.0
# A spot that is further than this from the dot's colour is not the dot.
STRANGE = 80.0
# Nor is one that lies further from rest than this many times the stick's travel.
BEYOND = 1.3
# Closer to rest than this many pixels is at rest.
SNAP = 0.3


class StickGauge(Gauge):
    """Reads one axis of a stick from where a dot lies in its box."""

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
        self._disc = np.argwhere(away <= radius - 1).T - reach

    def find(self, patches: Floats) -> tuple[Floats, Floats, Floats]:
        """Locate the dot on each frame, and return `(right, up, contrast)`.

        `right` and `up` are pixels from the middle of the box.
        """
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
        height, width = patches.shape[2:]
        x = np.rint((width - 1) / 2 + right).astype(int).clip(0, width - 1)
        y = np.rint((height - 1) / 2 - up).astype(int).clip(0, height - 1)
        is_dot = self._own_colour(patches, x, y) & (np.abs(value) < BEYOND)
        return Reading.where(is_dot & (contrast > FAINT), value, contrast / CLEAR)

    def _own_colour(self, patches: Floats, x: Indices, y: Indices) -> Flags:
        """Return for each frame whether most of the disc around (x, y) has the dot's colour."""
        rows = (y[:, None] + self._disc[0]).clip(0, patches.shape[2] - 1)
        columns = (x[:, None] + self._disc[1]).clip(0, patches.shape[3] - 1)
        pixels = patches[:, np.arange(len(x))[:, None], rows, columns]
        away = distance(pixels[..., None], self.spec.colour)
        return np.asarray(np.median(away, axis=(1, 2)) < STRANGE)
