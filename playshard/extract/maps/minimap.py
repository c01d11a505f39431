"""Measuring a minimap: a video goes in, and its fixed outline and its moving dots come out."""

from dataclasses import dataclass

import cv2
import numpy as np

from playshard.arrays import Flags, Floats
from playshard.extract.hud.colours import dot
from playshard.extract.hud.sampling import samples
from playshard.media.patches import cut
from playshard.media.reader import Video
from playshard.schemas.profile import Hud

SAMPLES = 16
# A pixel of the outline stays within this many levels of its colour in most frames.
STEADY = 14.0
# It differs from its surroundings by this many levels of luma.
STANDS_OUT = 12.0
# A pixel of the outline this far from its usual colour begins to be, and is fully, under a dot.
DOT = (40.0, 100.0)


@dataclass(frozen=True)
class Minimap:
    """A minimap's usual picture, and the mask of its outline, which never moves."""

    usual: Floats  # YCC, [3, height, width]
    outline: Flags

    @classmethod
    def of(cls, video: Video, hud: Hud) -> "Minimap":
        """Learn the minimap from sample frames of a video whose profile has a minimap box."""
        box = hud.profile.minimap
        assert box
        frames = np.stack([cut(p, box, hud.placement) for p in samples(video, SAMPLES)], axis=1)
        usual = np.median(frames, axis=1)
        away = frames - usual[:, None]
        steady = np.quantile(dot(away, away), 0.7, axis=0) < STEADY**2
        around = cv2.medianBlur(usual[0].clip(0, 255).astype(np.uint8), 15)
        return cls(usual, steady & (np.abs(usual[0] - around) > STANDS_OUT))

    def dots(self, patches: Floats, where: Flags) -> Floats:
        """Return how far a dot covers each pixel in `where`, from 0 to 1, as `[frames, pixels]`.

        Whose dot it is does not matter.
        """
        away = patches[:, :, where] - self.usual[:, None, where]
        return np.clip((np.sqrt(dot(away, away)) - DOT[0]) / (DOT[1] - DOT[0]), 0, 1)


def likeness(a: Flags, b: Flags) -> float:
    """Return how well two outlines overlap, from 0 to 1.

    It is the share of each that lies on or next to the other, whichever is lower.
    """

    def on(outline: Flags, other: Flags) -> float:
        near = cv2.dilate(other.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
        return float((outline & near).sum() / max(outline.sum(), 1))

    return min(on(a, b), on(b, a)) if a.shape == b.shape else 0.0
