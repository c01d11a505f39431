"""Tell a mouse's logged movements from positions and overflows, and make movements of positions."""

import re

import numpy as np

from playshard.arrays import Doubles, Flags, Times
from playshard.runs import runs_of
from playshard.schemas.time import SECOND

# A mouse reports 16 bits, so beyond this lie only its limit and negative counts read as unsigned.
LARGEST_MOVEMENT = 32_000
LARGEST_POSITION = 1e9

# A pointer is mostly at least this many pixels from the corner.
FAR = 100
# From row to row it moves by less than this share of its distance from the corner.
SMALL_SHARE = 0.25
# A hand turns back or rests at least this often, in seconds.
TURNS_WITHIN = 2
FEW_ROWS, LONG_SWIPE_ROWS = 8, 20
# Amid movements, a stretch of positions begins and ends with a jump by this factor.
JUMP = 4
# Within it, values change by less than this share, which is smoother than a hand can be.
SMOOTH_SHARE = 0.05

# A game that looks with the mouse keeps putting the pointer back to one place. That takes this many
# returns to tell, with this share of all the way, and this many times that to any other place.
FEW_RETURNS, RETURN_SHARE, STANDS_OUT = 4, 0.2, 1.5
# A pointer rests if it has not moved for this long.
REST = SECOND // 5

WHEEL = "mouse_wheel"
# Windows' unit of the wheel's movement.
WHEEL_NOTCH = 120
# What may stand before `dx`: the mouse, or an object that wraps any event. A `ball_dx` is neither.
_OWNER = r"(\w*(mouse|pointer|cursor)\w*_|((data|event|args|details?|payload|raw|move|motion)_)*)"
MOVEMENT_NAMES = {
    WHEEL: re.compile(
        r"(mouse|rel)_?wheel|(\w+_)?scroll|(\w+_)?(scroll|wheel)_?(d?y|delta|amount)"
    ),
    **{
        f"mouse_d{axis}": re.compile(
            rf"(?!\w*(scroll|wheel)){_OWNER}"
            rf"(d{axis}|(delta|rel|movement)_?{axis}|{axis}_?(delta|rel))"
        )
        for axis in "xy"
    },
}


def movement_named(name: str) -> str | None:
    """Return the mouse's channel that a column such as `dx` or `mouse_y_delta` holds, or None."""
    return next((channel for channel, one in MOVEMENT_NAMES.items() if one.fullmatch(name)), None)


def overflow(name: str, value: float) -> tuple[str, str]:
    """Return the cause and the remedy for an error about a movement too large for a mouse."""
    cause = f"{name} is {value:g}, which is more than a mouse moves at once"
    return cause, f"Correct the value. If these are positions, give --positions {name}."


def movements_between(positions: Doubles) -> Doubles:
    """Return the movement from each position to the next. A game's recentring is none."""
    moves, centre = np.diff(positions), centre_of(positions)
    return moves if centre is None else moves * (positions[1:] != centre)


def unseen_centre(times: Times, positions: Doubles) -> float | None:
    """Return the one place at which the pointer rests again and again, or None.

    If `centre_of` finds no jumps to it, a game puts the pointer back there between the log's rows.
    """
    changes = np.flatnonzero(np.diff(positions, prepend=np.nan) != 0)
    rests = positions[changes][np.diff(times[changes], append=times[-1:]) >= REST]
    is_one_place = len(rests) >= FEW_RETURNS and (rests == rests[0]).all() and rests[0] >= FAR
    return float(rests[0]) if is_one_place else None


def centre_of(positions: Doubles) -> float | None:
    """Return the place to which the pointer jumps back again and again, or None.

    Most moves to it must go against the move before. A hand also takes the pointer to the screen's
    edge again and again, but keeps its direction on the way.
    """
    moved = np.abs(np.diff(positions)) > 0
    moves = np.diff(positions)[moved]
    places, index, counts = np.unique(positions[1:][moved], return_inverse=True, return_counts=True)
    if len(places) < 2:
        return None
    ways = np.bincount(index, np.abs(moves))
    second, best = np.argsort(ways)[-2:]
    needed = max(RETURN_SHARE * ways.sum(), STANDS_OUT * ways[second])
    returns = np.count_nonzero((moves[1:] * moves[:-1] < 0) & (index[1:] == best))
    is_centre = returns >= max(FEW_RETURNS, counts[best] / 2) and ways[best] >= needed
    return float(places[best]) if is_centre else None


def are_positions(times: Times, values: Doubles) -> bool:
    """Return whether a column of supposed mouse movements looks like a pointer's positions.

    `times` are in nanoseconds.
    """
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
    """Return whether the first values are all large and nearly equal, as positions are.

    This catches a pointer that later strays into the corner. No log of movements begins amid so
    long and even a swipe.
    """
    first = np.abs(values[:LONG_SWIPE_ROWS])
    if len(first) < LONG_SWIPE_ROWS or first[0] < 2 * FAR or first.min() < FAR:
        return False
    return bool(np.median(np.abs(np.diff(first))) < 2 * SMOOTH_SHARE * first[0])


def position_spells(values: Doubles) -> Flags:
    """Flag the stretches of a column of movements in which the logger gave positions instead.

    That happens when a game frees the pointer.
    """
    found, sizes = np.zeros(len(values), bool), np.abs(values)
    for start, stop in runs_of(sizes >= FAR):
        spell = sizes[start:stop]
        if len(spell) >= FEW_ROWS and np.ptp(spell) > 0:
            edges = (sizes[start - 1] if start else 0, sizes[stop] if stop < len(sizes) else 0)
            sudden = not (JUMP * edges[0] > spell[0] or JUMP * edges[1] > spell[-1])
            smooth = np.median(np.abs(np.diff(spell))) < SMOOTH_SHARE * np.median(spell)
            found[start:stop] = sudden and smooth
    return found
