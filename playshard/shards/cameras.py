"""Read where the cameras of a dataset's clip were, and how they project."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from playshard.arrays import Floats
from playshard.shards import members


class Cameras(NamedTuple):
    """Each view's camera on each frame, in float32. What is unknown is NaN."""

    # [frames, views, 4, 4] camera to world, with OpenCV's axes: x right, y down and z forward.
    poses: Floats
    # [frames, views, 4] fx, fy, cx and cy in the dataset's pixels, with 0 at the picture's edge.
    intrinsics: Floats

    @classmethod
    def unknown(cls, frames: int, views: int) -> "Cameras":
        return cls(
            np.full((frames, views, 4, 4), np.nan, np.float32),
            np.full((frames, views, 4), np.nan, np.float32),
        )


def clip_cameras(clip: Mapping[str, bytes]) -> Cameras | None:
    """Return the cameras of a clip from `Dataset.clip`, or None if nothing is known of them."""
    if members.CAMERAS[0] not in clip:
        return None
    cameras = Cameras(*(members.decode_array(clip[name]) for name in members.CAMERAS))
    return None if all(np.isnan(array).all() for array in cameras) else cameras
