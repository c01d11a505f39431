"""A minimap as two things: the outline that never moves, and the dots that move along it."""

from dataclasses import dataclass

import cv2
import numpy as np

from playshard.arrays import Flags, Floats
from playshard.extract.hud.colours import dot
from playshard.extract.hud.locate import samples
from playshard.media.patches import cut
from playshard.media.reader import Video
from playshard.schemas.profile import Hud

SAMPLES = 16
# The outline keeps its colour this well in most frames, and stands out this much from around it.
STEADY, STANDS_OUT = 14.0, 12.0
# A pixel of the outline this far from its usual colour begins to be, and is fully, under a dot.
DOT = (40.0, 100.0)


@dataclass(frozen=True)
class Minimap:
    usual: Floats  # YCC, [3, height, width]
    outline: Flags

    @classmethod
    def of(cls, video: Video, hud: Hud) -> "Minimap":
        box = hud.profile.minimap
        assert box
        frames = np.stack([cut(p, box, hud.placement) for p in samples(video, SAMPLES)], axis=1)
        usual = np.median(frames, axis=1)
        away = frames - usual[:, None]
        steady = np.quantile(dot(away, away), 0.7, axis=0) < STEADY**2
        around = cv2.medianBlur(usual[0].clip(0, 255).astype(np.uint8), 15)
        return cls(usual, steady & (np.abs(usual[0] - around) > STANDS_OUT))

    def dots(self, patches: Floats, where: Flags) -> Floats:
        """`[frames, pixels]`: how far each pixel is covered. Whose dot it is does not matter."""
        away = patches[:, :, where] - self.usual[:, None, where]
        return np.clip((np.sqrt(dot(away, away)) - DOT[0]) / (DOT[1] - DOT[0]), 0, 1)


def likeness(a: Flags, b: Flags) -> float:
    """From 0 to 1: the share of the less matched outline that lies on, or next to, the other."""

    def on(outline: Flags, other: Flags) -> float:
        near = cv2.dilate(other.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
        return float((outline & near).sum() / max(outline.sum(), 1))

    return min(on(a, b), on(b, a)) if a.shape == b.shape else 0.0
