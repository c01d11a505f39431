"""Telling a copy from other play in the same place, once fingerprints have found like motion.

Two players in one level see the same scenery go by. Their heroes and their logs differ.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from playshard.analysis.meters.likeness import MIRROR
from playshard.arrays import Floats, Indices, Integers, Pixels
from playshard.curate.copy_search import Copy
from playshard.curate.fingerprints import AT_REST, UNKNOWN
from playshard.schemas.lineage import Details
from playshard.schemas.span import Span
from playshard.schemas.time import MILLISECOND, SECOND

# Encoding again and resizing change a signature by up to this many levels, and by this share of
# its change from one frame to the next, since a codec spends least on what moves.
NOISE, NOISE_OF_MOTION = 2.0, 0.15
# A logo, or another edge of the picture, changes all of a copy's signatures by up to this much.
OFFSET = 2 * NOISE
# Across a cut, two pictures are at least this far apart.
CUT = 10 * NOISE
# Other play can pass through the same pictures for a while, but not for this long.
LONG = 5 * SECOND
# Fingerprints miss what stands still. Pictures are compared up to this far beyond their find.
REACH = 60 * SECOND
# Pictures or actions agree if they do on this share of the frames.
MOSTLY = 0.85
# Two players do not change their controls at the same moments so many times.
TELLING_CHANGES = 20
# One log may have been imported with its two videos at offsets that differ by this much.
LOG_OFFSETS_MS = range(-300, 301, 50)
NEIGHBOURS = np.array([0, -1, 1])


@dataclass(frozen=True)
class Comparison:
    """The frames of a suspected copy, side by side with those that it may be a copy of."""

    copy: Copy
    later: Details
    earlier: Details

    def grown(self) -> "Comparison":
        """Return it with a shift that is exact to the frame, and as far as the pictures agree."""
        rows, others = self._pairs
        if not (self.pictures_agree or self.actions_prove_it):
            return self
        best = others[self._distances(rows).argmin(axis=0), np.arange(len(rows))]
        sooner = round(np.median(self._sparse.times[rows].astype(int) - self._dense.times[best]))
        shift = sooner if self._sparse is self.later else -sooner
        exact = replace(self, copy=replace(self.copy, shift=shift * MILLISECOND))

        near = exact._rows_in(self.copy.span.widened(REACH))
        unlike = near[
            exact._distances(near).min(axis=0) > 2 * tolerance(self._sparse.signatures, near)
        ]
        first = unlike[unlike < rows[0]].max(initial=near[0] - 1) + 1
        last = unlike[unlike > rows[-1]].min(initial=near[-1] + 1) - 1
        ends = self._sparse.times[[first, last]].astype(int) + (
            0 if self._sparse is self.later else shift
        )
        span = self.copy.span
        alike = Span.of_milliseconds(0, int(ends[0]), int(ends[1]), span.reason)
        span = span._replace(start=min(span.start, alike.start), stop=max(span.stop, alike.stop))
        return replace(self, copy=replace(exact.copy, span=span))

    @cached_property
    def pictures_agree(self) -> bool:
        rows, _ = self._pairs
        if not len(rows):
            return False
        allowed = tolerance(self._sparse.signatures, rows)
        return bool(np.mean(self._distances(rows).min(axis=0) <= allowed) >= MOSTLY)

    @property
    def pictures_prove_it(self) -> bool:
        """Whether the pictures agree for long, or else from one cut to the next.

        Other play that passes through the same pictures drifts away from them little by little.
        """
        if not self.pictures_agree:
            return False
        rows, near = self._pairs[0], self._rows_in(self.copy.span.widened(REACH))
        beside = np.intersect1d([rows[0] - 2, rows[-1] + 2], near)
        return self.copy.span.length >= LONG or bool((self._distances(beside) > CUT).all())

    @cached_property
    def actions_agree(self) -> bool:
        """Whether both have logs of the same controls, and those say the same."""
        if not self._has_logs:
            return False
        rows, actions = self._pairs[0], self._actions
        for offset in LOG_OFFSETS_MS:
            theirs = self._dense.actions[self._counterparts(rows, offset)]
            known = (actions != UNKNOWN) & (theirs[0] != UNKNOWN)
            if known.any() and (theirs == actions).any(axis=0)[known].mean() >= MOSTLY:
                return True
        return False

    @property
    def actions_differ(self) -> bool:
        """Whether the logs contradict each other. Two that never change tell nothing."""
        if not self._has_logs or self.actions_agree:
            return False
        both = self._actions, self._dense.actions[self._pairs[1][0]]
        return all((one != UNKNOWN).any() for one in both) and any(map(_changes, both))

    @property
    def actions_prove_it(self) -> bool:
        """Whether the logs agree on too many changes for that to be chance."""
        return self._has_logs and _changes(self._actions) >= TELLING_CHANGES and self.actions_agree

    @property
    def is_played(self) -> bool:
        """Whether the logs agree, and not merely because nobody touches a control."""
        return self.actions_agree and bool((self._actions > AT_REST).any())

    @property
    def _has_logs(self) -> bool:
        return bool(self.later.controls) and self.later.controls == self.earlier.controls

    @property
    def _actions(self) -> NDArray[np.uint8]:
        return self._sparse.actions[self._pairs[0]]

    @cached_property
    def _sparse(self) -> Details:
        """The video with the lower rate, each of whose frames the other one has too."""
        return max(self.later, self.earlier, key=lambda one: one.interval)

    @property
    def _dense(self) -> Details:
        return self.earlier if self._sparse is self.later else self.later

    @cached_property
    def _pairs(self) -> tuple[Indices, Indices]:
        """The sparse video's rows in the copy, and the dense one's nearest, as `[3, rows]`."""
        rows = self._rows_in(self.copy.span)
        return rows, self._counterparts(rows)

    def _rows_in(self, span: Span) -> Indices:
        """Return the sparse video's rows in a span of the later one, as far as both have frames."""
        first, last = span.milliseconds
        shift = self.copy.shift // MILLISECOND
        slack = round(self._dense.interval / 2)
        first = max(
            first, int(self.later.times[0]) - slack, int(self.earlier.times[0]) + shift - slack
        )
        last = min(
            last, int(self.later.times[-1]) + slack, int(self.earlier.times[-1]) + shift + slack
        )
        ends = np.array([first, last + 1]) - (0 if self._sparse is self.later else shift)
        return np.arange(*rows_from(self._sparse, ends))

    def _counterparts(self, rows: Indices, offset: int = 0) -> Indices:
        shift = self.copy.shift // MILLISECOND * (-1 if self._sparse is self.later else 1)
        times = self._sparse.times[rows].astype(np.int64) + shift + offset
        nearest = rows_from(self._dense, times - round(self._dense.interval / 2))
        return np.asarray((nearest + NEIGHBOURS[:, None]).clip(0, len(self._dense.times) - 1))

    def _distances(self, rows: Indices) -> Floats:
        """Return how far these frames are from their counterparts, as `[3, rows]`."""
        return distance(
            self._own(rows) - self._offset, self._dense.signatures[self._counterparts(rows)]
        )

    def _own(self, rows: Indices) -> Pixels:
        own = self._sparse.signatures[rows]
        return mirrored(own) if self.copy.mirrored else own

    @cached_property
    def _offset(self) -> Pixels:
        """What all the signatures of the copy differ by, if that is little."""
        rows, others = self._pairs
        steps = (self._own(rows) - self._dense.signatures[others[0]]).view(np.int8)
        usual = np.rint(np.median(steps, axis=0) if len(rows) else steps.sum(axis=0))
        is_small = np.sqrt(np.square(usual).mean()) <= OFFSET
        return np.asarray((usual * is_small).astype(np.int8).view(np.uint8))


def rows_from(video: Details, milliseconds: Integers) -> Indices:
    """Return the first row at or after each of these times."""
    # In the times' own type, or else NumPy would convert them all for each search.
    return np.searchsorted(video.times, milliseconds.clip(0).astype(video.times.dtype))


def mirrored(signatures: Pixels) -> Pixels:
    return np.asarray(signatures * MIRROR.astype(np.uint8))


def distance(signatures: Pixels, others: Pixels) -> Floats:
    """Return by how many levels these signatures' pictures differ, as a root mean square."""
    steps = (signatures - others).view(np.int8).astype(np.float32)
    return np.asarray(np.sqrt(np.square(steps).mean(axis=-1)))


def tolerance(signatures: Pixels, rows: Indices) -> Floats:
    """Return how far from each of these frames its copy can be."""
    motion = distance(signatures[rows], signatures[(rows - 1).clip(0)])
    return np.asarray(NOISE + NOISE_OF_MOTION * motion, np.float32)


def _changes(actions: NDArray[np.uint8]) -> int:
    return int(np.count_nonzero(np.diff(actions[actions != UNKNOWN])))
