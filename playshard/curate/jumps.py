"""Respawns and teleports: frames that do not follow from the one before."""

import numpy as np

from playshard.arrays import Flags
from playshard.curate.filters.interface import ViewFrames

# At a jump the likeness with the frame before is below the first number, and for two frames either
# side it is higher by the second. An explosion or a fast turn lowers it for longer.
UNLIKE, CONTRAST = 0.4, 0.4


def jumps(frames: ViewFrames) -> Flags:
    found = np.zeros(len(frames.table), bool)
    if frames.may_show_menus:
        new = np.flatnonzero(~frames.repeats.repeated)
        likeness = frames.camera.likeness[new]
        around = np.lib.stride_tricks.sliding_window_view(np.pad(likeness, 2, constant_values=1), 5)
        calm = around[:, [0, 1, 3, 4]].min(axis=1) > likeness + CONTRAST
        # A picture that changes only now and then, as on a board, is no camera's.
        found[new] = (likeness < UNLIKE) & calm & frames.lively
    return found
