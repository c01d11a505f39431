"""Turn the state values that describe a camera into a pose and intrinsics for each step.

Each value is read at the time of the frame that a step shows. Nothing is averaged, so an angle may
wrap around anywhere.
"""

import numpy as np

from playshard.arrays import Doubles, Times
from playshard.schemas import camera
from playshard.schemas.geometry import Box
from playshard.schemas.tables import NO_ROWS, Log


def poses_at(log: Log, frames: Times) -> Doubles:
    """Return `[frames, 4, 4]` from camera to world. A pose that is partly unknown is all NaN."""
    position = np.column_stack([_at(log, name, frames, np.nan) for name in camera.POSITION])
    yaw = np.radians(_at(log, camera.YAW, frames, np.nan))
    pitch, roll = (np.radians(_at(log, name, frames, 0)) for name in (camera.PITCH, camera.ROLL))
    level = np.cos(pitch)
    forward = np.column_stack([level * np.cos(yaw), level * np.sin(yaw), np.sin(pitch)])
    level_right = np.column_stack([np.sin(yaw), -np.cos(yaw), np.zeros_like(yaw)])
    lowered = np.cross(forward, level_right)
    right = np.cos(roll)[:, None] * level_right + np.sin(roll)[:, None] * lowered

    poses = np.tile(np.eye(4), (len(frames), 1, 1))
    poses[:, :3] = np.stack([right, np.cross(forward, right), forward, position], axis=-1)
    poses[np.isnan(poses).any(axis=(1, 2))] = np.nan
    return poses


def intrinsics_at(log: Log, frames: Times, game: Box) -> Doubles:
    """Return `[frames, 4]` fx, fy, cx and cy in the pixels of a video that shows the `game` there.

    They are all NaN where no focal length is known.
    """
    fx = _at(log, camera.FX, frames, _focal_length(log, camera.FOV_X, frames, game.width))
    fy = _at(log, camera.FY, frames, _focal_length(log, camera.FOV_Y, frames, game.height))
    if not _gives(log, camera.FX, camera.FOV_X):
        fx = fy
    if not _gives(log, camera.FY, camera.FOV_Y):
        fy = fx
    cx = _at(log, camera.CX, frames, game.x + game.width / 2)
    cy = _at(log, camera.CY, frames, game.y + game.height / 2)
    intrinsics = np.column_stack([fx, fy, cx, cy])
    intrinsics[~((fx > 0) & (fy > 0)) | np.isnan(cx + cy)] = np.nan
    return intrinsics


def _focal_length(log: Log, name: str, frames: Times, side: int) -> Doubles:
    """Return the focal length in pixels that shows a logged field of view across `side` pixels."""
    degrees = _at(log, name, frames, np.nan)
    possible = np.where((degrees > 0) & (degrees < 180), degrees, np.nan)
    return np.asarray(side / 2 / np.tan(np.radians(possible) / 2))


def _gives(log: Log, *names: str) -> bool:
    return any(len(log.get(name, NO_ROWS)) for name in names)


def _at(log: Log, name: str, frames: Times, otherwise: float | Doubles) -> Doubles:
    """Return a value on each frame, or `otherwise` if the log never gives it."""
    return log[name].at(frames) if _gives(log, name) else np.full(len(frames), otherwise, float)
