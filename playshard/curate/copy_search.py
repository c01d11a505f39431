"""Footage that came before: long runs of fingerprints that two videos have at one distance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from playshard.arrays import Integers
from playshard.curate.fingerprints import LEAD_MS
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.progress import progress
from playshard.schemas.lineage import Fingerprints
from playshard.schemas.reasons import Reason
from playshard.schemas.span import Span
from playshard.schemas.time import MILLISECOND, Nanos

# Each hash is compared with its first few appearances only, which keeps the search linear.
FIRST_FEW = 3
# A copy is at least this long, has this many equal hashes, and they are this share of all in it.
SHORTEST_MS, FEWEST_HITS, HIT_SHARE = 900, 6, 0.08
# Hits are at one distance if they are this close, and of one copy with at most this many hashes
# and milliseconds between them.
SAME_SHIFT_MS, MAX_MISSES, MAX_GAP_MS = 40, 60, 60_000
LOOSE_END = 30
HASHES_PER_JOB = 1 << 20


@dataclass(frozen=True)
class Copy:
    """A span of one video that moves like a span of an earlier one, or of its own past."""

    later: int  # the numbers of the two videos
    earlier: int
    span: Span  # in the later one
    shift: Nanos  # how much sooner the same shows in the earlier one
    mirrored: bool


def find_copies(videos: Sequence[Fingerprints], workers: Workers) -> list[Copy]:
    """Return the spans in which a video repeats itself, or one that comes before it in the list."""
    if not any(len(video.hashes) for video in videos):
        return []
    count = len(videos)
    # Mirror images come last and are only looked up, so nothing is found to be a copy of one.
    numbers = [*range(count), *(n for n, one in enumerate(videos) if one.mirrored is not None)]
    mirrors = [replace(one, hashes=one.mirrored) for one in videos if one.mirrored is not None]
    videos = [*videos, *mirrors]
    edges = np.cumsum([0, *(len(video.hashes) for video in videos)])
    times = np.concatenate([video.times for video in videos])
    later, earlier = _equal_hashes(np.concatenate([video.hashes for video in videos]), workers)
    mine, theirs = (np.searchsorted(edges, rows, "right") - 1 for rows in (later, earlier))
    shift = times[later].astype(np.int64) - times[earlier]
    is_replay = (mine == theirs) & (mine < count) & (shift >= SHORTEST_MS)
    kept = np.flatnonzero((theirs < np.array(numbers)[mine]) | is_replay)
    kept = kept[np.lexsort((shift[kept], theirs[kept], mine[kept]))]
    apart = (
        (np.diff(mine[kept]) != 0)
        | (np.diff(theirs[kept]) != 0)
        | (np.diff(shift[kept]) > SAME_SHIFT_MS)
    )
    bounds = np.r_[0, np.flatnonzero(apart) + 1, len(kept)]
    copies: list[Copy] = []
    for start in np.flatnonzero(np.diff(bounds) >= FEWEST_HITS):
        hits = kept[bounds[start] : bounds[start + 1]]
        hits = hits[np.unique(later[hits], return_index=True)[1]]
        one, other = int(mine[hits[0]]), int(theirs[hits[0]])
        rows = later[hits] - edges[one], earlier[hits] - edges[other]
        spans = _spans(videos[one], videos[other], *rows)
        copies += (Copy(numbers[one], other, *span, one >= count) for span in spans)
    return copies


def _spans(
    video: Fingerprints, other: Fingerprints, rows: Integers, other_rows: Integers
) -> Iterator[tuple[Span, Nanos]]:
    """Yield each copy's span and shift, from the rows at which two videos have equal hashes."""
    times = video.times[rows].astype(np.int64)
    breaks = np.flatnonzero((np.diff(rows) > MAX_MISSES) | (np.diff(times) > MAX_GAP_MS)) + 1
    for run in np.split(np.arange(len(rows)), breaks):
        head, tail = run[0], run[-1]
        first, last = int(times[head]), int(times[tail]) + LEAD_MS
        needed = max(FEWEST_HITS, HIT_SHARE * (rows[tail] - rows[head] + 1))
        if len(run) < needed or last - first < SHORTEST_MS:
            continue
        shift = int(np.median(times[run] - other.times[other_rows[run]]))
        # With few hashes to say otherwise, a copy goes on to the video's ends.
        reaches = other.start + shift - SAME_SHIFT_MS, other.end + shift + SAME_SHIFT_MS
        if rows[head] <= LOOSE_END and max(reaches[0], first - MAX_GAP_MS) <= video.start:
            first = video.start
        unmatched = len(video.times) - np.searchsorted(video.times, last)
        if unmatched <= LOOSE_END and min(reaches[1], last + MAX_GAP_MS) >= video.end:
            last = video.end
        yield Span.of_milliseconds(0, first, last, Reason.COPY.value), shift * MILLISECOND


def _equal_hashes(hashes: NDArray[np.uint32], workers: Workers) -> Integers:
    """Return pairs of a row and an earlier row with the same hash, as `[2, pairs]`."""
    count = len(hashes) // HASHES_PER_JOB + 1
    shares = (hashes % count).astype(np.uint16)
    order, sizes = np.argsort(shares, kind="stable"), np.bincount(shares, minlength=count)
    jobs = ((rows, hashes[rows]) for rows in np.split(order, np.cumsum(sizes)[:-1]))
    found = []
    with progress("Looking for duplicates", len(hashes), show=count > 1) as advance:
        for (rows, _), pairs in run_jobs(_pairs, jobs, workers if count > 1 else 0):
            if isinstance(pairs, PlayshardError):
                raise pairs
            found.append((int(rows[0]) if len(rows) else -1, pairs))
            advance(len(rows))
    return np.hstack([pairs for _, pairs in sorted(found, key=lambda one: one[0])])


def _pairs(job: tuple[Integers, NDArray[np.uint32]]) -> Integers:
    rows, hashes = job
    order = np.argsort(hashes, kind="stable")
    first = np.searchsorted(hashes[order], hashes[order])
    pairs = []
    later = np.arange(len(order))
    for place in range(FIRST_FEW):
        later = later[later > first[later] + place]
        pairs.append(rows[order[np.stack([later, first[later] + place])]])
    return np.hstack(pairs)
