"""Cutting usable steps into clips, with every other frame counted under a reason."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from playshard.arrays import Flags, Indices
from playshard.schemas.reasons import Reason


@dataclass(frozen=True)
class Clip:
    """Consecutive steps that become one sample of a dataset."""

    steps: slice
    continues: bool  # it follows the clip before with no frame between


def cut_clips(
    cut: Flags, faults: Mapping[str, Flags], length: int, shortest: int, exact: bool = False
) -> tuple[list[Clip], dict[str, Indices]]:
    """Return clips of `length` steps that span no cut or fault, and the steps left out by reason.

    A stretch of `shortest` steps or more is kept to its end, which may be a death or a win.
    With `exact`, each stretch is kept only as far as it fills clips of that length.
    """
    left_out = {}
    usable, short = np.ones(len(cut), bool), np.zeros(len(cut), bool)
    for reason, flagged in faults.items():
        left_out[reason] = np.flatnonzero(usable & flagged)
        usable &= ~flagged

    begins = usable & (cut | ~np.append(False, usable[:-1]))
    ends = usable & np.append(cut[1:] | ~usable[1:], True)
    clips = []
    for begin, end in zip(np.flatnonzero(begins), np.flatnonzero(ends) + 1, strict=True):
        if exact:
            edges = list(range(begin, end + 1, length))
        else:
            edges = _edges_to_end(int(begin), int(end), length, shortest)
        short[edges[-1] : end] = True
        clips += [Clip(slice(*pair), bool(pair[0] > begin)) for pair in pairwise(edges)]
    left_out[(Reason.NO_FULL_CLIP if exact else Reason.SHORT).value] = np.flatnonzero(short)
    return clips, {reason: steps for reason, steps in left_out.items() if len(steps)}


def _edges_to_end(begin: int, end: int, length: int, shortest: int) -> list[int]:
    """Return the edges of a stretch's clips. One that is too short has only its beginning."""
    if end - begin < min(shortest, length):
        return [begin]
    edges = [*range(begin, end, length), end]
    # The last clip takes what it lacks from the one before, if that can spare it.
    if len(edges) > 2 and end - edges[-3] >= 2 * shortest and shortest <= length:
        edges[-2] = min(edges[-2], end - shortest)
    return edges
