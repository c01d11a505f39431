"""The names of the state values by which a recording says where its camera was.

The world is right-handed, with z up, in any unit of length. Angles are in degrees.
"""

from collections.abc import Collection

POSITION = ("camera_x", "camera_y", "camera_z")
# At yaw 0 the camera looks along x, and at 90 along y. A positive pitch looks up, and a positive
# roll lowers the camera's right side. Pitch and roll are 0 unless they are given.
YAW, PITCH, ROLL = "camera_yaw", "camera_pitch", "camera_roll"
# The fields of view across the width and the height of the game's picture. One of them is enough
# where pixels are square.
FOV_X, FOV_Y = "camera_fov_x", "camera_fov_y"
# In the video's pixels, with 0 at its edge. Each goes over what the fields of view would give.
INTRINSICS = FX, FY, CX, CY = ("camera_fx", "camera_fy", "camera_cx", "camera_cy")

NEEDED = (*POSITION, YAW)
CAMERA_NAMES = (*NEEDED, PITCH, ROLL, FOV_X, FOV_Y, *INTRINSICS)


def has_camera(state: Collection[str]) -> bool:
    """Tell whether these state values say where a camera is and which way it looks."""
    return all(name in state for name in NEEDED)


def camera_values(names: Collection[str]) -> list[str]:
    """Return those of the names that make up a camera: none, if they are too few for one."""
    return [name for name in names if name in CAMERA_NAMES] if has_camera(names) else []


def without_camera(state: tuple[str, ...]) -> tuple[str, ...]:
    """Return the state values that are left if those which make up a camera are taken out."""
    camera = camera_values(state)
    return tuple(name for name in state if name not in camera)
