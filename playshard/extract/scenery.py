"""Recognizing a place: frames that look at the same walls, bends and skyline as known ones."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from playshard.media.patches import RGB_TO_YCC, Floats
from playshard.media.picture import Converter, Picture
from playshard.schemas.geometry import Size

# Coarse enough that a step to the side changes little.
LAYOUT, PALETTE = Size(32, 24), Size(8, 6)
# Two frames show one place if their layouts correlate this well, and their colours differ by less
# than this many levels on average.
SAME_LAYOUT, SAME_COLOURS = 0.6, 9.0
# A frame votes for a map only if it fits that one this much better than any other.
LEAD = 0.1
# The votes that a map needs: in all, as a share of the frames, and as a share of the votes.
MIN_VOTES, MIN_FRAMES, MIN_SHARE = 4, 0.04, 0.85


@dataclass(frozen=True)
class Sights:
    layout: np.typing.NDArray[np.float16]  # [frames, pixels], each of length 1
    colours: np.typing.NDArray[np.float16]  # [frames, blocks * 3]

    @classmethod
    def of(cls, pictures: Iterable[Picture]) -> "Sights":
        convert, layouts, colours = Converter(Size(64, 48), "rgb24"), [], []
        for picture in pictures:
            ycc = (convert.pixels(picture) @ RGB_TO_YCC.T).astype(np.float32)
            luma = np.log(cv2.resize(ycc[..., 0], LAYOUT, interpolation=cv2.INTER_AREA) + 16)
            detail = cv2.GaussianBlur(luma, (0, 0), 0.7) - cv2.GaussianBlur(luma, (0, 0), 3)
            layouts.append(np.tanh(detail.ravel() * 5))
            colours.append(cv2.resize(ycc, PALETTE, interpolation=cv2.INTER_AREA).ravel())
        # What every frame has is the HUD, the weapon or the player's own car.
        layout = np.array(layouts) - np.median(layouts, axis=0)
        layout /= np.linalg.norm(layout, axis=1, keepdims=True) + 0.1
        return cls(layout.astype(np.float16), np.array(colours, np.float16))

    @classmethod
    def joined(cls, parts: Iterable["Sights"]) -> "Sights":
        layouts, colours = zip(*((part.layout, part.colours) for part in parts), strict=True)
        return cls(np.concatenate(layouts), np.concatenate(colours))

    def fit(self, known: "Sights") -> Floats:
        """For each frame, the correlation with the likest known frame of the same colours."""
        scores = self.layout.astype(np.float32) @ known.layout.astype(np.float32).T
        best = np.argsort(-scores, axis=1)[:, :5]
        apart = np.abs(known.colours[best].astype(np.float32) - self.colours[:, None]).mean(axis=2)
        return np.asarray(
            (np.take_along_axis(scores, best, 1) * (apart < SAME_COLOURS)).max(axis=1)
        )


def recognize(sights: Sights, maps: Mapping[str, Sights]) -> str | None:
    fits = np.array([*(sights.fit(known) for known in maps.values()), np.zeros(len(sights.layout))])
    second, best = np.sort(fits, axis=0)[-2:]
    voting = (best > SAME_LAYOUT) & (best > second + LEAD)
    votes = np.bincount(fits.argmax(axis=0)[voting], minlength=len(fits))
    needed = max(MIN_VOTES, MIN_FRAMES * len(voting), MIN_SHARE * votes.sum())
    return list(maps)[votes.argmax()] if votes.max() >= needed else None
