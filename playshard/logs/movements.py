"""Telling a mouse's movements from positions and from numbers that overflowed."""

import numpy as np

from playshard.arrays import Doubles, Flags, Times
from playshard.runs import runs_of
from playshard.schemas.time import SECOND

# A mouse reports 16 bits, so beyond this lie only its limit and negative counts read as unsigned.
LARGEST_MOVEMENT = 32_000
LARGEST_POSITION = 1e9

# A pointer is mostly this far from the corner, and from row to row moves by a small share of that.
FAR, SMALL_SHARE = 100, 0.25
# A hand turns back or rests at least this often, in seconds.
TURNS_WITHIN = 2
FEW_ROWS, LONG_SWIPE_ROWS = 8, 20
# Amid movements, a spell of positions begins with a jump and is then smoother than a hand can be.
JUMP, SMOOTH_SHARE = 4, 0.05


def overflow(name: str, value: float) -> tuple[str, str]:
    """The cause and the remedy."""
    cause = f"{name} is {value:g}, which is more than a mouse moves at once"
    return cause, f"Correct the value. If these are positions, give --positions {name}."


def are_positions(times: Times, values: Doubles) -> bool:
    """Whether a log's movements as a whole are where a pointer was."""
    times, values = times[~np.isnan(values)], values[~np.isnan(values)]
    if len(values) < FEW_ROWS:
        return False
    size, steps = np.median(np.abs(values)), np.diff(values)
    turns = np.count_nonzero(values[1:] * values[:-1] <= 0)
    wanders = (steps.min() < 0 < steps.max()) or np.abs(values).min() >= FAR
    return _begins_far_off(values) or bool(
        size >= (FAR if turns else FAR / 2)
        and wanders
        and np.median(np.abs(steps)) < SMALL_SHARE * size
        and turns <= np.ptp(times) / SECOND / TURNS_WITHIN
    )


def _begins_far_off(values: Doubles) -> bool:
    """A pointer that later strays into the corner. No log begins amid so long and even a swipe."""
    first = np.abs(values[:LONG_SWIPE_ROWS])
    if len(first) < LONG_SWIPE_ROWS or first[0] < 2 * FAR or first.min() < FAR:
        return False
    return bool(np.median(np.abs(np.diff(first))) < 2 * SMOOTH_SHARE * first[0])


def position_spells(values: Doubles) -> Flags:
    """The rows in which a logger gave positions for a while, as when a game frees the pointer."""
    found, sizes = np.zeros(len(values), bool), np.abs(values)
    for start, stop in runs_of(sizes >= FAR):
        spell = sizes[start:stop]
        if len(spell) >= FEW_ROWS and np.ptp(spell) > 0:
            edges = (sizes[start - 1] if start else 0, sizes[stop] if stop < len(sizes) else 0)
            sudden = not (JUMP * edges[0] > spell[0] or JUMP * edges[1] > spell[-1])
            smooth = np.median(np.abs(np.diff(spell))) < SMOOTH_SHARE * np.median(spell)
            found[start:stop] = sudden and smooth
    return found
