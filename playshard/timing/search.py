"""The delay at which the inputs best explain what the screen did.

Inputs fall anywhere between frames, so many of them fix the delay far more finely than a frame.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from playshard.arrays import Doubles, Flags, Floats, Times
from playshard.recordings.controls import Control
from playshard.schemas.time import MILLISECOND, ROUNDING, Nanos

# Below zero for an imported log whose clock runs late. The margin shows a peak at either end.
LONGEST: Nanos = 1000 * MILLISECOND
SPACING: Nanos = 4 * MILLISECOND
DELAYS: Times = np.arange(-270, 271) * SPACING
# The inputs are also judged in this many parts, each with this many frames on which one changes.
PARTS, MIN_CHANGES = 3, 5
# Inputs support a delay that they prefer to this share of all. Those with a clear peak elsewhere
# speak against it if that has this share of the whole one's height.
SUPPORT, SAY = 0.96, 0.2
# The peak's height as a likelihood ratio. Chance alone reaches about 25 over this many trials.
MIN_EVIDENCE = 50.0
# No control explains more of a picture than this, so one exact match cannot outvote the others.
MAX_EXPLAINED = 0.995
# Chance raises a score above its median by this many times as much as it lowers it.
CHANCE = 2
# The delay is the middle of this top share of the peak.
SUMMIT = 0.1
# A reaction that gathers over longer than this, plus two frames, does not show when it began.
SHARP: Nanos = 80 * MILLISECOND
# A lower peak within this long after the first is what follows from it, as a car's turn does.
AFTERMATH: Nanos = 500 * MILLISECOND
# Added to a product of variances, so that what never moves explains nothing.
STILL = 1e-9
# A log was written once for each frame if this share of its rows is equally far from one.
IN_STEP = 0.95

# What a control did, `[delays, steps]`, and what the screen did, `[steps, places]`.
Pair = tuple[Doubles, Floats]


class WeakEvidence(Exception):
    """Its message says what is lacking."""


@dataclass(frozen=True)
class Fit:
    """How well each of `DELAYS` fits, as a log-likelihood. Those of several recordings add up."""

    whole: Doubles
    parts: Sequence[Doubles] = ()

    def delay(self, period: Nanos, sharp: bool) -> Nanos:
        """`sharp` is for a reaction that may lag behind its cause."""
        delay = _peak(self.whole, period, sharp)
        near = np.abs(DELAYS - delay) <= period / 2
        agreeing = [
            part[near].max() >= max(np.quantile(part, SUPPORT), STILL) for part in self.parts
        ]
        if self.parts and sum(agreeing) < 2:
            raise WeakEvidence("only a part of the recording shows it")
        for part in self.parts:
            try:
                other = _peak(part, period, sharp=True)
            except WeakEvidence:  # It may be a menu.
                continue
            height = _smoothed(part, period).max() / _smoothed(self.whole, period).max()
            if abs(other - delay) > 1.1 * period and height > SAY:
                raise WeakEvidence("parts of the recording disagree by more than a frame")
        return delay


class Search:
    def __init__(
        self,
        times: Times,
        whole: Flags,
        controls: Sequence[Control],
        period: Nanos,
        offset: Nanos | None,
    ) -> None:
        """`whole` marks the steps that span no pause. `period` and `offset` are of the capture."""
        self._times, self._period = times, period
        self._controls = [c for c in controls if changed(times, [c]).sum() >= MIN_CHANGES]
        # A step counts if the one before it is whole too, because some signals are differences.
        self._steps = np.flatnonzero(whole[1:] & whole[:-1]) + 1
        busy = np.flatnonzero(changed(times, self._controls)[self._steps])
        if len(busy) < PARTS * MIN_CHANGES:
            raise WeakEvidence(f"the controls change on fewer than {PARTS * MIN_CHANGES} frames")
        self._splits = busy[np.arange(1, PARTS) * len(busy) // PARTS]
        self._offset = offset
        tried = DELAYS if self._offset is None else self.on_frames(DELAYS) + ROUNDING
        distinct, self._trial = np.unique(tried, return_inverse=True)
        self._bounds = times - distinct[:, None]

    def on_frames(self, delays: Times) -> Times:
        """A log with a row for each frame knows nothing finer, so it moves by whole frames."""
        if self._offset is None:
            return delays
        frames = np.rint((delays + self._offset) / self._period).astype(np.int64)
        return frames * self._period - self._offset

    def fit(self, pairs: Callable[[Control, Times], Iterable[Pair]], worth: float = 1) -> Fit:
        """Each control counts with the pair and the place that it explains best."""
        scores = np.zeros((1 + PARTS, len(self._bounds)))
        for control in self._controls:
            if shares := [self._explained(*pair) for pair in pairs(control, self._bounds)]:
                own = -np.log1p(-np.minimum(np.max(shares, axis=0), MAX_EXPLAINED))
                # Many controls that explain nothing must not drown the one that does.
                low, middle = np.quantile(own, [0.1, 0.5], axis=1, keepdims=True)
                gains = np.maximum(own - middle - CHANCE * (middle - low), 0)
                scores += gains * self._is_used(control)[:, None]
        whole, *parts = scores[:, self._trial] * len(self._steps) * worth
        return Fit(whole, [part / PARTS for part in parts])

    def _is_used(self, control: Control) -> Flags:
        """In the whole, and in each part. A lone press and its release fit at any delay."""
        parts = np.split(changed(self._times, [control])[self._steps], self._splits)
        return np.array([True, *(part.sum() > 2 for part in parts)])

    def _explained(self, done: Doubles, seen: Floats) -> Floats:
        """The squared correlation with the best place, for all steps and for each part.

        Among thousands of places, one fits by chance. So each part is judged at the place, and
        with the sign, that the other parts choose.
        """
        acted, seen = done[:, self._steps].astype(np.float32), seen[self._steps]
        acted, seen = acted - acted.mean(axis=1, keepdims=True), seen - seen.mean(axis=0)
        parts = zip(np.split(acted, self._splits, 1), np.split(seen, self._splits), strict=True)
        sums = [(a @ b, (a * a).sum(axis=1), (b * b).sum(axis=0)) for a, b in parts]
        all_shared, _, all_seen = (np.sum(terms, axis=0) for terms in zip(*sums, strict=True))
        trials, terms, shares = np.arange(len(acted)), [], []
        for shared, of_acted, of_seen in sums:
            others = (all_shared - shared) / np.sqrt(np.maximum(all_seen - of_seen, 0) + STILL)
            place = np.abs(others).argmax(axis=1)
            chosen = others[trials, place]
            # Places differ in scale, and the parts are added up.
            scale = np.sign(chosen) / np.sqrt(all_seen[place] + STILL)
            terms.append((shared[trials, place] * scale, of_acted, of_seen[place] * scale**2))
            # A part with another delay shows that at the others' best place of all.
            best = np.abs(chosen).argmax()
            moved = shared[:, place[best]] * np.sign(chosen[best]), of_acted, of_seen[place[best]]
            shares.append(np.maximum(_share(*terms[-1]), _share(*moved)))
        return np.array([_share(*np.sum(terms, axis=0)), *shares])


def _share(shared: Floats, of_acted: Floats, of_seen: Floats) -> Floats:
    return np.asarray(np.maximum(shared, 0) ** 2 / (of_acted * of_seen + STILL))


def changed(times: Times, controls: Sequence[Control]) -> Flags:
    """The steps in which any control changed."""
    flags = np.zeros(max(len(times) - 1, 0), bool)
    for control in controls:
        flags |= np.diff(np.searchsorted(control.changes, times)) > 0
    return flags


def offset_from_frames(times: Times, controls: Sequence[Control]) -> Nanos | None:
    """How long after a frame the rows come, if they all do."""
    rows = np.concatenate([times[:1], *(control.changes for control in controls)])
    rows = rows[(rows >= times[0]) & (rows <= times[-1])]
    offsets = rows - times[np.searchsorted(times, rows + ROUNDING, "right") - 1]
    usual = int(np.median(offsets))
    return usual if (np.abs(offsets - usual) <= ROUNDING).mean() >= IN_STEP else None


def _peak(scores: Doubles, period: Nanos, sharp: bool) -> Nanos:
    if scores.max() < MIN_EVIDENCE:
        raise WeakEvidence("the screen does not follow the controls")
    upper, best = DELAYS[scores > scores.max() / 2], DELAYS[scores.argmax()]
    first, *later = np.split(upper, np.flatnonzero(np.diff(upper) > max(period, SPACING)) + 1)
    if best not in first or (later and not (sharp and upper[-1] - best < AFTERMATH)):
        raise WeakEvidence("several delays fit about as well")
    scores = scores * (first[-1] >= DELAYS)
    if sharp and np.ptp(first) > 2 * period + SHARP:
        raise WeakEvidence("the screen follows the controls too slowly")
    # Smoothing moves a summit toward its gentler flank, so only a jagged peak is smoothed.
    rising = np.diff(scores[np.isin(DELAYS, first)]) > 0
    jagged = len(first) < 3 or np.any(rising[1:] > rising[:-1])
    if abs(delay := _summit(_smoothed(scores, period) if jagged else scores)) > LONGEST + period:
        raise WeakEvidence("the best fit lies beyond a second")
    return delay


def _smoothed(scores: Doubles, period: Nanos) -> Doubles:
    """Over a frame. A few presses make a peak jagged, and chance makes narrow ones."""
    weights = np.hanning(2 * (period // SPACING // 2) + 3)
    return np.convolve(scores, weights / weights.sum(), "same")


def _summit(scores: Doubles) -> Nanos:
    top = scores >= (1 - SUMMIT) * scores.max()
    weights = scores[top] - (1 - SUMMIT) * scores.max() + STILL
    return int(round(np.average(DELAYS[top], weights=weights), -5))
