"""Convert the camera that a ViZDoom engine reports into a pose and intrinsics.

Doom does not tilt its camera to look up or down. It slides the picture, so the pose stays level and
the pitch moves the principal point.
"""

from collections.abc import Sequence
from math import nan, radians, tan

from playshard.schemas import camera
from playshard.schemas.geometry import Size

# The engine's names for what `camera_values` takes, and ours for what it returns.
REPORTED = tuple(
    f"CAMERA_{name}" for name in ("POSITION_X", "POSITION_Y", "POSITION_Z", "ANGLE", "PITCH", "FOV")
)
NAMES = ("pitch", "fov", *camera.NEEDED, *camera.INTRINSICS)

# Doom was drawn at 320x200 for screens of 4:3, and the engine keeps that stretch at every size.
STRETCH = 1.2
STATUS_BAR_ROWS = 32


def camera_values(reported: Sequence[float], size: Size, status_bar: bool) -> list[float]:
    """Return the values of `NAMES` for a picture of this size, from those of `REPORTED`."""
    x, y, z, yaw, pitch, fov = reported
    if not fov:  # A scenario with +viz_nocheat reports only zeros.
        return [nan] * len(NAMES)
    # On a wider picture, the field of view is that of its middle 4:3.
    fx = min(size.width, size.height * 4 / 3) / 2 / tan(radians(fov) / 2)
    fy = fx * STRETCH
    rows = _rows_above_status_bar(size) if status_bar else size.height
    cx, cy = size.width / 2, rows / 2 - fy * tan(radians(pitch))
    return [pitch, fov, x, y, z, yaw, fx, fy, cx, cy]


def _rows_above_status_bar(size: Size) -> int:
    """The bar is scaled with the 4:3 part of the picture, except at Doom's own width."""
    if size.width == 320:
        return size.height - STATUS_BAR_ROWS
    return int(size.height - min(size.height, size.width * 3 / 4) * STATUS_BAR_ROWS / 200)
