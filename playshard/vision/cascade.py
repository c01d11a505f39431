"""scikit-image's cascade for faces seen from the front."""

from functools import cache
from typing import Any

from playshard.arrays import Pixels
from playshard.schemas.geometry import Box

# The cascade's own window.
SMALLEST = 24


def cascade_faces(grey: Pixels, narrowest: int = SMALLEST) -> list[Box]:
    smallest, largest = max(narrowest, SMALLEST), min(grey.shape)
    if largest <= smallest:
        return []
    found = _cascade().detect_multi_scale(grey, 1.2, 1, (smallest, smallest), (largest, largest))
    return [Box(face["c"], face["r"], face["width"], face["height"]) for face in found]


@cache
def _cascade() -> Any:
    from skimage.data import lbp_frontal_face_cascade_filename
    from skimage.feature import Cascade

    return Cascade(lbp_frontal_face_cascade_filename())
