"""Cutting usable steps into clips, with every other frame counted under a reason."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from playshard.arrays import Flags, Indices
from playshard.curate.reasons import Reason


@dataclass(frozen=True)
class Clip:
    steps: slice
    continues: bool  # it follows the clip before with no frame between


def cut_clips(
    cut: Flags, faults: Mapping[str, Flags], length: int, shortest: int
) -> tuple[list[Clip], dict[str, Indices]]:
    """Clips of `length` steps that span no cut and no fault, and the steps left out, by reason."""
    left_out = {}
    usable, short = np.ones(len(cut), bool), np.zeros(len(cut), bool)
    for reason, flagged in faults.items():
        left_out[reason] = np.flatnonzero(usable & flagged)
        usable &= ~flagged

    begins = usable & (cut | ~np.append(False, usable[:-1]))
    ends = usable & np.append(cut[1:] | ~usable[1:], True)
    clips = []
    for begin, end in zip(np.flatnonzero(begins), np.flatnonzero(ends) + 1, strict=True):
        for start in range(begin, end, length):
            stop = min(start + length, int(end))
            if stop - start >= min(shortest, length):
                clips.append(Clip(slice(start, stop), bool(start > begin)))
            else:
                short[start:stop] = True
    left_out[Reason.SHORT.value] = np.flatnonzero(short)
    return clips, {reason: steps for reason, steps in left_out.items() if len(steps)}
