"""Convert the player's pose in a VPT log into the columns that describe a camera.

Minecraft's x is east, its y up and its z south. Its yaw is 0 to the south and grows clockwise, and
its pitch grows downwards.
"""

import numpy as np

from playshard.arrays import Doubles
from playshard.logs.numbers import Numbers
from playshard.schemas import camera

POSE_COLUMNS = ("xpos", "ypos", "zpos", "yaw", "pitch")
# The log has neither. These are a standing player's, and the setting of VPT's own agent.
EYE_HEIGHT, VERTICAL_FOV = 1.62, 70.0


def camera_columns(numbers: Numbers) -> dict[str, Doubles]:
    """Return the camera in a world whose x is east and y north, or nothing if there is no pose."""
    if not set(POSE_COLUMNS) <= set(numbers.sheet.columns):
        return {}
    east, feet, south, yaw, pitch = (numbers.column(name).values for name in POSE_COLUMNS)
    return {
        **dict(zip(camera.POSITION, (east, -south, feet + EYE_HEIGHT), strict=True)),
        camera.YAW: -90 - yaw,
        camera.PITCH: -pitch,
        camera.FOV_Y: np.full(len(yaw), VERTICAL_FOV),
    }
