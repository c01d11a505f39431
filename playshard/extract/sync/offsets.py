"""Matching two views in time: their sync signals go in, and the shifts between clocks come out.

The match follows drift, and jumps where one view lost frames. Both views are first laid on slots,
one for each frame period. An offset is a number of slots.
"""

from dataclasses import dataclass
from itertools import groupby

import cv2
import numpy as np

from playshard.arrays import Doubles, Flags, Floats, Halves, Indices
from playshard.extract.sync.signals import SyncSignals
from playshard.schemas.time import SECOND, Nanos

# The offset may wander this many seconds from its overall value.
BAND_SECONDS = 5
# A change of offset by one slot must earn this score. A frame scores about 1 where all agrees.
DRIFT_COST = 2.0
# A larger change must earn this.
JUMP_COST = 4.0
# Frames beside a jump are dropped until their own offset leads the other side's by this much.
SURE_LEAD = 1.5
# The match must score this many times what any rival does.
CLEAR_RATIO = 1.05
# A rival is a match that is at least this far away.
RIVAL_SECONDS = 0.5
# Agreement is averaged over windows of this length.
WINDOW_SECONDS = 2
# The score in a window must be above this.
MIN_SCORE = 0.15
# The minimap's dots must agree this well in a window of twice the length.
MIN_DOTS_NEARBY = 0.5
# Overall the dots of one race agree to 0.9, and those of two races with one car alike to 0.5.
MIN_DOTS = 0.7
# The dots must not prefer an offset this far away.
DOTS_SLACK_SECONDS = 0.2
# Dots tell the frame if they differ this many times as much one frame off. Crisp ones reach 1.3.
# Compression makes dots lag by a frame or two, and those that did so reached 1.07.
CRISP_DOTS = 1.15
MIN_MATCHED_SECONDS = 2


class NoMatch(Exception):
    """Two views cannot be matched. The message says why."""


@dataclass(frozen=True)
class ClockShift:
    """A stretch of a view's own clock, and the shift that puts it on the first view's clock."""

    start: Nanos
    end: Nanos
    shift: Nanos


class _SlottedView:
    """A view's signals on evenly spaced slots. A slot without a frame has row -1, of zeros."""

    def __init__(self, signals: SyncSignals, period: float) -> None:
        self.times = signals.times
        slots = np.rint((self.times - self.times[0]) / period).astype(int)
        self.row = np.full(slots[-1] + 1, -1)
        self.row[slots] = np.arange(len(slots))
        self.clock = np.append(np.where(signals.shared, signals.clock, np.nan), np.float64(np.nan))
        self.dots = np.pad(signals.dots, ((0, 1), (0, 0)))
        self.dotted = np.asarray(self.dots.any(axis=1))
        pixels = np.pad(signals.pixels * signals.shared[:, None], ((0, 1), (0, 0)))
        self.traits = np.hstack([pixels, self.dots])

    def rows(self, slots: Indices) -> Indices:
        """Return each slot's row, and -1 for a slot that is empty or out of range."""
        return np.append(self.row, -1)[np.where(slots < 0, -1, np.minimum(slots, len(self.row)))]


def match(first: SyncSignals, other: SyncSignals, fps: float) -> list[ClockShift]:
    """Return the stretches of `other` that surely match `first`, each with its clock's shift.

    `fps` is the higher of the two rates. Raises `NoMatch` if too little matches.
    """
    a, b = _SlottedView(first, SECOND / fps), _SlottedView(other, SECOND / fps)
    if a.traits.shape[1] != b.traits.shape[1]:
        raise NoMatch("their sync regions differ")
    band = round(BAND_SECONDS * fps)
    tries = []
    for centre in _candidates(a, b, fps, band):
        offsets = np.arange(centre - band, centre + band + 1)
        scores = _scores(a, b, offsets, fps)
        tries.append((*_best_path(scores), offsets, scores))
    tries.sort(key=lambda attempt: -attempt[0])
    total, path, offsets, scores = tries[0]
    slots = np.arange(len(path))
    near = np.abs(np.arange(len(offsets)) - path[:, None]) < RIVAL_SECONDS * fps
    rivals = [_best_path(np.where(near, np.minimum(scores, 0), scores))[0]]
    # A wider search may have found part of the same match again, so only others count.
    rivals += [t for t, p, o, _ in tries[1:] if np.abs(o[p] - offsets[path]).min() > fps]
    if total <= CLEAR_RATIO * max(*rivals, JUMP_COST):
        raise NoMatch("no offset fits clearly better than the others")

    mine, theirs = a.row, b.rows(slots - offsets[path])
    both = (mine >= 0) & (theirs >= 0)
    window = round(WINDOW_SECONDS * fps)
    sure = _mean(scores[slots, path], both, window) > MIN_SCORE
    if a.dots.size:
        dotted = both & a.dotted[mine] & b.dotted[theirs]
        _check_dots(a, b, offsets[path], dotted, fps)
        agreement = _products(a.dots, mine, b.dots, theirs)
        sure &= _mean(1 - agreement, dotted, 2 * window) < 1 - MIN_DOTS_NEARBY
    lasting = _lasting(path, both, fps * both.mean())
    sure[lasting] &= ~_beside_jumps(scores[lasting], path[lasting])
    sure &= lasting
    enough = max(MIN_MATCHED_SECONDS * fps * both.mean(), both.sum() / 3)
    if (sure & both).sum() < enough:
        raise NoMatch("too little of what they show agrees")
    if a.dots.size:
        paired = sure & both
        sure[paired] = _proven(a, mine[paired], b, theirs[paired], path[paired], fps)
        if (sure & both).sum() < enough:
            about = f"the offset is within a few frames of {np.median(offsets[path]) / fps:.2f} s"
            raise NoMatch(f"{about}, but the clock and minimap are too blurred to tell the frame")
    return _clock_shifts(a, b, np.where(sure, offsets[path], np.nan), SECOND / fps)


def _candidates(a: _SlottedView, b: _SlottedView, fps: float, band: int) -> list[int]:
    """Return up to three likely overall offsets, each more than `band` from the better ones."""
    size = len(a.row) + len(b.row)
    spectrum = np.zeros(size // 2 + 1, complex)
    for column in range(a.traits.shape[1]):
        mine, theirs = (side.traits[side.row, column].astype(float) for side in (a, b))
        spectrum += np.fft.rfft(mine, size) * np.fft.rfft(theirs, size).conj()
    votes = np.fft.irfft(spectrum, size)
    # Where the clocks are legible, each tells the slot at which it stood at zero.
    zeros = [np.arange(len(side.row)) - side.clock[side.row] * fps for side in (a, b)]
    known = [zero[~np.isnan(zero)] for zero in zeros]
    if all(len(zero) for zero in known):
        by_clock = round(float(np.median(known[0]) - np.median(known[1])))
        votes[by_clock % size] += min(map(len, known))
    offsets = np.where(np.arange(size) < len(a.row), np.arange(size), np.arange(size) - size)
    found = []
    for _ in range(3):
        found.append(int(offsets[votes.argmax()]))
        votes[np.abs(offsets - found[-1]) <= band] = -np.inf
    return list(dict.fromkeys(found))


def _scores(a: _SlottedView, b: _SlottedView, offsets: Indices, fps: float) -> Floats:
    """Score each slot of `a` against the slot of `b` an offset earlier: `[slots, offsets]`."""
    scores = np.empty((len(a.row), len(offsets)), np.float32)
    for start in range(0, len(a.row), 512):
        mine = a.row[start : start + 512]
        theirs = b.rows(np.arange(start - offsets[-1], start + len(mine) - offsets[0]))
        block = a.traits[mine].astype(np.float32) @ b.traits[theirs].astype(np.float32).T
        block += _clock_score(a.clock[mine, None] - b.clock[theirs], fps)
        line = np.arange(len(mine))[:, None]
        scores[start : start + 512] = block[line, line + offsets[-1] - offsets]
    return scores


def _clock_score(apart: Doubles, fps: float) -> Doubles:
    """Score clocks that are `apart` by so many seconds: 1 if alike, and 0 if one is unknown."""
    return np.asarray(np.nan_to_num(np.maximum(1 - np.abs(apart) * fps, -0.5)))


def _best_path(scores: Floats) -> tuple[float, Indices]:
    """Find the best path through `scores` by Viterbi: its total, and its column in each row."""
    total, columns = np.zeros(scores.shape[1]), np.arange(scores.shape[1])
    came_from = np.empty(scores.shape, np.int16)
    options = np.full((4, len(columns)), -np.inf)
    origins = np.stack([columns, columns - 1, columns + 1, columns])
    for slot, row in enumerate(scores):
        origins[3] = leader = total.argmax()
        options[0], options[3] = total, total[leader] - JUMP_COST
        options[1, 1:], options[2, :-1] = total[:-1] - DRIFT_COST, total[1:] - DRIFT_COST
        choice = options.argmax(axis=0)
        came_from[slot] = origins[choice, columns]
        total = options[choice, columns] + row
    path = np.empty(len(scores), np.intp)
    path[-1] = total.argmax()
    for slot in range(len(scores) - 1, 0, -1):
        path[slot - 1] = came_from[slot, path[slot]]
    return float(total.max()), path


def _lasting(path: Indices, both: Flags, least: float) -> Flags:
    """Return which slots lie in a stretch between jumps with at least `least` matched frames.

    Shorter stretches can match by chance.
    """
    jumps = np.flatnonzero(np.abs(np.diff(path)) > 1)
    stretch = np.searchsorted(jumps, np.arange(len(path)))
    # Where the offset rises by some slots, that many have no partner, on one side or the other.
    rises = np.pad(np.diff(path)[jumps].clip(0), 1)
    lengths = np.bincount(stretch, both) - np.maximum(rises[:-1], rises[1:])
    return np.asarray(lengths[stretch] >= least)


def _beside_jumps(scores: Floats, path: Indices) -> Flags:
    """Return the slots near a jump that have no partner, or fit its other side about as well."""
    unsure = np.zeros(len(path), bool)
    for jump in np.flatnonzero(np.abs(np.diff(path)) > 1) + 1:
        old, new = scores[:, path[jump - 1]], scores[:, path[jump]]
        lost = max(path[jump] - path[jump - 1], 0)
        starts = range(max(jump - lost, 0), jump + 1)
        start = max(
            starts, key=lambda at: old[starts[0] : at].sum() + new[at + lost : jump + lost].sum()
        )
        after = np.append(np.cumsum((new - old)[start + lost :]) >= SURE_LEAD, True).argmax()
        before = np.append(np.cumsum((old - new)[:start][::-1]) >= SURE_LEAD, True).argmax()
        unsure[max(start - before - 1, 0) : start + lost + after + 1] = True
    return unsure


def _products(
    a: Halves,
    mine: Indices,
    b: Halves,
    theirs: Indices,
) -> Floats:
    """Return the dot product of each row `a[mine]` with its row `b[theirs]`."""
    parts = np.array_split(np.arange(len(mine)), len(mine) // 1024 + 1)
    return np.concatenate(
        [np.einsum("ij,ij->i", a[mine[p]], b[theirs[p]], dtype=np.float32) for p in parts]
    )


def _check_dots(a: _SlottedView, b: _SlottedView, offset: Indices, both: Flags, fps: float) -> None:
    """Raise `NoMatch` unless the minimaps' dots agree at this offset, and best there.

    Two races on one track have the same clock, but not the same dots at the same time.
    """
    slots = np.flatnonzero(both)[:: both.sum() // 1000 + 1]
    fit = {}
    for slip in np.arange(-5, 6) * DOTS_SLACK_SECONDS:
        theirs = b.rows(slots - offset[slots] - round(slip * fps))
        agreement = _products(a.dots, a.row[slots], b.dots, theirs)
        fit[slip] = agreement.sum() / max((theirs >= 0).sum(), 1)
    if fit[0] < MIN_DOTS or fit[0] < max(fit.values()):
        raise NoMatch("where their clocks agree, the dots on their minimaps do not")


def _proven(
    a: _SlottedView, mine: Indices, b: _SlottedView, theirs: Indices, path: Indices, fps: float
) -> Flags:
    """Return which pairs of rows have an offset that fits clearly better than one frame off.

    All pairs with one value of `path` are judged together: by their clocks and sync pixels, or else
    by their dots. Blurred dots can fit best at a wrong offset, but then only barely.
    """
    totals = []
    for slip in (-1, 0, 1):
        rows = np.clip(theirs + slip, 0, len(b.times) - 1)
        dots = _products(a.dots, mine, b.dots, rows)
        others = _products(a.traits, mine, b.traits, rows) - dots
        others += _clock_score(a.clock[mine] - b.clock[rows], fps)
        misfit = (1 - dots) * (a.dotted[mine] & b.dotted[theirs])
        totals.append([np.bincount(path, others), np.bincount(path, misfit)])
    before, (score, misfit), after = np.array(totals)
    score_beside, misfit_beside = (before + after) / 2
    proven = (score - score_beside > JUMP_COST) | (misfit_beside > CRISP_DOTS * misfit)
    return np.asarray(proven[path])


def _mean(values: Floats, counts: Flags, window: int) -> Floats:
    """Return the moving mean over `window` slots of the values flagged in `counts`."""
    total, number = (
        cv2.boxFilter(x.astype(np.float32)[:, None], -1, (1, window | 1), normalize=False)[:, 0]
        for x in (values * counts, counts)
    )
    return np.asarray(total / np.maximum(number, 1), np.float32)


def _clock_shifts(
    a: _SlottedView, b: _SlottedView, offset: Doubles, period: float
) -> list[ClockShift]:
    """Turn each run of slots with one offset into a `ClockShift`. NaN slots are left out."""
    spans = []
    for value, run in groupby(range(len(offset)), offset.tolist().__getitem__):
        if not np.isnan(value):
            slots = np.fromiter(run, np.intp)
            mine, theirs = a.row[slots], b.rows(slots - int(value))
            if (both := (mine >= 0) & (theirs >= 0)).any():
                times = b.times[theirs[both]]
                shift = int(np.median(a.times[mine[both]] - times))
                spans.append(
                    ClockShift(int(times[0] - period / 2), int(times[-1] + period / 2), shift)
                )
    return spans
