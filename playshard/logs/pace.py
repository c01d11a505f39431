"""How often a log writes a row, and so for how long a row can be believed."""

from dataclasses import dataclass

import numpy as np

from playshard.arrays import Doubles
from playshard.schemas.time import ROUNDING, SECOND, Nanos

# With fewer steps than this, evenness is chance.
FEW_STEPS = 7
# A log is steady if this share of its steps is within this much of the usual one. Rows that come
# a few times a second could also be a player's tapping, so those must be as even as a timer.
FAST_STEP: Nanos = SECOND // 4
FAST_SHARE, FAST_WITHIN = 0.5, 0.25
SLOW_SHARE, SLOW_WITHIN = 0.75, 0.05
# A game's loop is uneven, but this share of its many steps is brief. It has stopped writing when a
# step is several times as long as those.
LOOP_SHARE, LOOP_STEPS, LOOP_STEP, LOOP_STALL = 0.95, 30, SECOND // 10, 3
# A row that is late by less than this share of a frame changes no label much.
HARMLESS_WAIT = 0.24
LONGEST_LAST_ROW: Nanos = SECOND


@dataclass(frozen=True)
class Pace:
    step: float  # nanoseconds: the usual step of a steady log, and the shortest of any other
    longest: float  # a longer step is a hole; infinite in a log that lists changes
    steady: bool = False

    @classmethod
    def of(cls, steps: Doubles, period: float, changes: bool) -> "Pace":
        """`steps` lie between rows of different times, and `period` between frames."""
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
        """How long the last row holds. A log that stops says nothing about what follows."""
        return min(self.step, max(LONGEST_LAST_ROW, period))
