"""Estimate how often a log writes a row, and so how long a silence must be to count as a hole.

The gaps between rows go in, in nanoseconds, and a `Pace` comes out.
"""

from dataclasses import dataclass

import numpy as np

from playshard.arrays import Doubles
from playshard.schemas.time import ROUNDING, SECOND, Nanos

# Fewer steps than this can be even by chance, and do not show a steady log.
FEW_STEPS = 7
# Rows that are at most this far apart come too fast to be a player's tapping.
FAST_STEP: Nanos = SECOND // 4
# A fast log is steady if FAST_SHARE of its steps differ from the usual one by at most FAST_WITHIN
# of it.
FAST_SHARE, FAST_WITHIN = 0.5, 0.25
# The same for a slower log, which must be as even as a timer to be told from tapping.
SLOW_SHARE, SLOW_WITHIN = 0.75, 0.05
# A game's loop writes unevenly, but at least this share of its steps is brief.
LOOP_SHARE = 0.95
# It takes this many steps to tell such a loop.
LOOP_STEPS = 30
# A step is brief if it is no longer than this.
LOOP_STEP = SECOND // 10
# The loop has stopped writing when a step is this many times as long as the brief ones.
LOOP_STALL = 3
# A row that is late by less than this share of a frame changes no label much.
HARMLESS_WAIT = 0.24
LONGEST_LAST_ROW: Nanos = SECOND
# A logger often stops this many frames before its video.
MISSING_LAST_ROWS = 2


@dataclass(frozen=True)
class Pace:
    """How often a log writes a row, and the longest gap that is not a hole."""

    step: float  # nanoseconds: the usual step of a steady log, and the shortest of any other
    longest: float  # a longer step is a hole; infinite in a log that lists changes
    steady: bool = False

    @classmethod
    def of(cls, steps: Doubles, period: float, changes: bool) -> "Pace":
        """Estimate a log's pace from `steps`, the gaps between its rows of different times.

        `steps` and the frame `period` are in nanoseconds. `changes` says that the log has a row
        only where something changes, so that no gap is a hole.
        """
        if not len(steps):
            return cls(period, np.inf)
        if not changes and len(steps) >= FEW_STEPS:
            # Missing rows only lengthen steps, so the lower quartile is one where many are lost.
            for usual in np.quantile(steps, [0.5, 0.25], method="lower"):
                fast = usual <= FAST_STEP
                share, within = (FAST_SHARE, FAST_WITHIN) if fast else (SLOW_SHARE, SLOW_WITHIN)
                near = np.abs(steps - usual) <= max(within * usual, min(ROUNDING, usual / 2))
                if near.mean() >= share:
                    return cls._steady(steps, float(steps[near].mean()), period)
            slowest = float(np.quantile(steps, LOOP_SHARE))
            if len(steps) >= LOOP_STEPS and slowest <= LOOP_STEP:
                return cls(float(steps.min()), max(LOOP_STALL * slowest, period))
        return cls(float(steps.min()), np.inf)

    @classmethod
    def _steady(cls, steps: Doubles, step: float, period: float) -> "Pace":
        jitter = np.quantile(np.abs(steps - np.rint(steps / step) * step), 0.9)
        return cls(step, step + max(step / 2 + jitter, HARMLESS_WAIT * period), True)

    def last_row(self, period: float) -> float:
        """Return for how many nanoseconds the last row holds before the actions become unknown."""
        return min(self.step, max(LONGEST_LAST_ROW, period))
