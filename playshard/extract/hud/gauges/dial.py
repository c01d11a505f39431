"""The dial gauge: patches of a needle or wheel go in, and its angle as a value comes out."""

import cv2
import numpy as np

from playshard.arrays import Floats
from playshard.extract.hud.colours import distance, from_png
from playshard.extract.hud.gauges.interface import Gauge, Reading, peak_offset, scaled
from playshard.schemas.gauges import Dial

RAYS = 360
# Rings from near the hub, where all angles meet, to the rim, as shares of the radius.
RINGS = np.linspace(0.3, 0.97, 16)
# Colours further than this from the needle's are all just "not the needle".
FAR = 120.0
# A reading may lie this many degrees beyond the dial's ends.
SLACK = 6
# The least score of a needle, as the share of a ray that it covers. Three times this is sure.
FAINT_NEEDLE = 0.04
# The least score of a wheel, as a correlation with its picture. 1 is sure.
FAINT_WHEEL = 0.4
# A line more than this many degrees from the best one is another line.
NEEDLE_WIDTH = 15
# If another line has this share of the best one's score, neither is surely the needle.
RIVAL = 0.85


class DialGauge(Gauge):
    """Reads the angle of a needle or a wheel about the middle of its box."""

    names = ("dial",)
    spec: Dial

    def __init__(self, spec: Dial) -> None:
        super().__init__(spec)
        width, height = spec.box[2:]
        turn = np.radians(np.arange(RAYS) * 360 / RAYS)
        self._x = ((width - 1) / 2 + np.outer(RINGS, np.sin(turn)) * width / 2).astype(np.float32)
        self._y = ((height - 1) / 2 - np.outer(RINGS, np.cos(turn)) * height / 2).astype(np.float32)
        self._wheel = None
        if not spec.colour and spec.picture:
            self._wheel = self._spectrum(from_png(spec.picture, "dial", (height, width))[None])

    def _unrolled(self, planes: Floats) -> Floats:
        """Resample `[frames, height, width]` in polar form, as `[frames, rings, rays]`."""
        edge = cv2.BORDER_REPLICATE
        rays = [cv2.remap(p, self._x, self._y, cv2.INTER_LINEAR, borderMode=edge) for p in planes]
        return np.asarray(rays, np.float32)

    def _spectrum(self, luma: Floats) -> np.typing.NDArray[np.complex64]:
        """Return the Fourier transform around each ring of the normalized luma."""
        rings = self._unrolled(luma)
        rings -= rings.mean(axis=2, keepdims=True)
        rings /= np.sqrt((rings**2).sum(axis=(1, 2), keepdims=True)) + 1e-3
        return np.asarray(np.fft.rfft(rings), np.complex64)

    def _scores(self, patches: Floats) -> tuple[Floats, float]:
        """Score every angle on every frame, and return that with the least score that counts.

        The scores are `[frames, rays]`, with a ray for each degree clockwise from straight up.
        """
        if self._wheel is not None:
            turned = (self._spectrum(patches[0]) * self._wheel.conj()).sum(axis=1)
            return np.fft.irfft(turned, RAYS).astype(np.float32), FAINT_WHEEL
        assert self.spec.colour
        ink = self._unrolled(np.maximum(1 - distance(patches, self.spec.colour) / FAR, 0)) ** 2
        rays = np.pad(ink.mean(axis=1), ((0, 0), (RAYS // 2, RAYS // 2)), "wrap")
        # A narrow ridge, not a wide sector of that colour such as a red zone.
        ridge = cv2.GaussianBlur(rays, (25, 1), 3) - cv2.GaussianBlur(rays, (121, 1), 20)
        return np.asarray(ridge[:, RAYS // 2 : -RAYS // 2], np.float32), FAINT_NEEDLE

    def read(self, patches: Floats) -> Reading:
        first, last = self.spec.angles
        scores, faint = self._scores(patches)
        slack = min(SLACK, (360 - abs(last - first)) / 2)
        allowed = np.arange(round(min(first, last) - slack), round(max(first, last) + slack) + 1)
        frame, ray = np.arange(len(scores)), allowed[scores[:, allowed % RAYS].argmax(axis=1)]
        before, peak, after = (scores[frame, (ray + step) % RAYS] for step in (-1, 0, 1))
        angle = ray + peak_offset(before, peak, after).clip(-1, 1)
        value = scaled((angle - first) / (last - first), self.spec.range or (-1, 1))
        legible = peak > faint
        if self._wheel is None:
            apart = np.abs((allowed - ray[:, None] + RAYS // 2) % RAYS - RAYS // 2) > NEEDLE_WIDTH
            legible &= (scores[:, allowed % RAYS] * apart).max(axis=1) < RIVAL * peak
        return Reading.where(legible, value, peak / min(3 * faint, 1))
