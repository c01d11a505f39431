"""Footage that was seen before, though encoded again, resized or cut.

A frame is known by how the picture changes over the next half second. That leaves out the HUD and
the place, which different play shares, and keeps the motion, which it does not.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from playshard.arrays import Flags, Indices, Pixels, Times
from playshard.runs import runs_of
from playshard.schemas.frame_stats import THUMBNAIL
from playshard.schemas.time import MILLISECOND, SECOND, Nanos

LEAD: Nanos = SECOND // 2
# Every frame of new footage is looked up among the frames this far apart in the old.
ANCHOR_STEP: Nanos = 130 * MILLISECOND
# Less change than this, in grey levels, is too much like noise to identify anything.
MIN_MOTION = 2.0
# A copy differs from its original by less than this share of the change to the frames around it,
# plus this many levels for compression.
MAX_DIFFERENCE, NOISE = 0.15, 0.8
MIN_LENGTH: Nanos = 9 * SECOND // 10
# Hashes this common are those of a simple fade or pan.
MAX_HITS = 32

# The 32 coarsest patterns of a thumbnail, from the cosine transform.
_WAVES = sorted(np.ndindex(8, 8), key=lambda wave: (sum(wave), wave))[1:33]
_ROWS, _COLUMNS = (np.pi * (np.arange(side) + 0.5) / side for side in THUMBNAIL[::-1])
PATTERNS = np.array(
    [np.outer(np.cos(v * _ROWS), np.cos(u * _COLUMNS)).ravel() for v, u in _WAVES], np.float32
)


@dataclass(frozen=True)
class Thumbnails:
    times: Times
    thumbnail: Pixels

    def nearest(self, times: Times) -> Indices:
        return np.searchsorted((self.times[1:] + self.times[:-1]) // 2, times)

    def hashes(self) -> tuple[Times, NDArray[np.uint32]]:
        """Of the frames that have motion."""
        later, times, hashes = self.nearest(self.times + LEAD), [], []
        for rows in np.array_split(np.arange(len(later)), len(later) // 4096 + 1):
            change = self.thumbnail[later[rows]].astype(np.float32) - self.thumbnail[rows]
            moving = np.abs(change).mean(axis=1) > MIN_MOTION
            times.append(self.times[rows][moving])
            hashes.append(np.packbits(change[moving] @ PATTERNS.T > 0).view(np.uint32))
        return np.concatenate(times), np.concatenate(hashes)


class CopySearch:
    """The footage so far. `load` loads that of a number given to `add`; only hashes are kept."""

    def __init__(self, load: Callable[[int], Thumbnails]) -> None:
        self._load = load
        # Sorted runs of rows of hash, number and milliseconds, each under half the one before.
        self._runs: list[NDArray[np.uint32]] = []

    def add(self, number: int) -> list[tuple[Nanos, Nanos]]:
        """Take in some footage, and return its stretches that came before, in it or in another."""
        footage = self._load(number)
        times, hashes = footage.hashes()
        _, anchors = np.unique(times // ANCHOR_STEP, return_index=True)
        since = (times[anchors] - footage.times[0]) // MILLISECOND
        run = np.array([hashes[anchors], np.full(len(anchors), number), since], np.uint32)
        while self._runs and self._runs[-1].shape[1] < 2 * run.shape[1] + 1:
            run = np.hstack([self._runs.pop(), run])
        self._runs.append(np.ascontiguousarray(run[:, np.argsort(run[0], kind="stable")]))

        copied = np.zeros(len(footage.times), bool)
        for other, shift, where in self._leads(number, times - footage.times[0], hashes):
            if not copied[footage.nearest(where + footage.times[0])].all():
                copied |= _alike(footage, footage if other == number else self._load(other), shift)
        return [(int(footage.times[a]), int(footage.times[b - 1])) for a, b in runs_of(copied)]

    def _leads(
        self, number: int, times: Times, hashes: NDArray[np.uint32]
    ) -> Iterator[tuple[int, Nanos, Times]]:
        """Footage and shifts in time at which two or more hashes agree, and where they do."""
        hits: dict[tuple[int, int], list[int]] = {}
        for keys, numbers, since in self._runs:
            first, last = np.searchsorted(keys, hashes), np.searchsorted(keys, hashes, "right")
            for row in np.flatnonzero(last > first):
                for hit in range(first[row], min(last[row], first[row] + MAX_HITS)):
                    shift = int(times[row]) - int(since[hit]) * MILLISECOND
                    if numbers[hit] != number or shift >= MIN_LENGTH:
                        lead = int(numbers[hit]), round(shift / (4 * MILLISECOND))
                        hits.setdefault(lead, []).append(int(times[row]))
        for (other, shift), count in Counter({k: len(v) for k, v in hits.items()}).most_common():
            if count >= 2:
                yield other, shift * 4 * MILLISECOND, np.array(hits[other, shift])


def _alike(footage: Thumbnails, other: Thumbnails, shift: Nanos) -> Flags:
    """The frames of `footage` that `other` has `shift` earlier, counted from their starts."""
    there = footage.times - footage.times[0] - shift + other.times[0]
    slack = 20 * MILLISECOND
    rows = np.flatnonzero((there > other.times[0] - slack) & (there < other.times[-1] + slack))
    alike = np.zeros(len(footage.times), bool)
    if len(rows) < 2:
        return alike
    mine, later = (
        footage.thumbnail[rows],
        footage.thumbnail[footage.nearest(footage.times[rows] + LEAD // 2)],
    )
    difference = mine.astype(np.float32) - other.thumbnail[other.nearest(there[rows])]
    # Resizing and grading leave the same small difference on every frame.
    small = np.abs(difference).mean(axis=1) < 6
    if small.any():
        difference -= np.median(difference[small][:: small.sum() // 500 + 1], axis=0).clip(-6, 6)
    motion = np.abs(later.astype(np.float32) - mine).mean(axis=1)
    fits = np.abs(difference).mean(axis=1) < NOISE + MAX_DIFFERENCE * np.minimum(motion, 12)
    fits = cv2.medianBlur(fits.astype(np.uint8)[:, None], 5)[:, 0] > 0
    for start, stop in runs_of(fits):
        moving = (motion[start:stop] > MIN_MOTION / 2).mean()
        length = footage.times[rows[stop - 1]] - footage.times[rows[start]]
        alike[rows[start:stop]] = length * moving >= MIN_LENGTH
    return alike
