"""Respawns and teleports: frames on which a moving camera is suddenly somewhere else."""

import numpy as np

from playshard.arrays import Flags, Floats
from playshard.curate.filters.interface import ViewFrames

# At a jump the likeness with the frame before is below the first number, and for two frames either
# side it is higher by the second. An explosion or a fast turn lowers it for longer.
UNLIKE, CONTRAST = 0.4, 0.4
# A camera stands still if the picture slides or grows by less than this share of its width.
STILL_CAMERA = 0.002


def jumps(frames: ViewFrames) -> Flags:
    """Flag the frames that do not follow from the one before.

    A change of room does follow: the camera stands at the edge of one room, and then of the next.
    So does a map or an inventory that a button opens or closes.
    """
    found = np.zeros(len(frames.table), bool)
    if not (frames.may_show_menus and frames.is_action_game):
        return found
    new = np.flatnonzero(~frames.repeats.repeated)
    likeness, speed = frames.camera.likeness[new], np.abs(frames.camera.motion[new]).max(axis=1)
    is_abrupt = (likeness < UNLIKE) & (_neighbours(likeness, 1).min(axis=1) > likeness + CONTRAST)
    abrupt = new[is_abrupt & (_neighbours(speed, 0).max(axis=1) > STILL_CAMERA)]
    found[abrupt] = ~frames.responses.opened(abrupt, abrupt)
    return found


def _neighbours(values: Floats, beyond: float) -> Floats:
    """Return the two values before and the two after each, with `beyond` outside the ends."""
    padded = np.pad(values, 2, constant_values=beyond)
    return np.lib.stride_tricks.sliding_window_view(padded, 5)[:, [0, 1, 3, 4]]
