"""Decide the order of an epoch. It follows from the settings alone, so resuming replays nothing.

A block is the windows that begin in one clip, or in a few neighbouring ones. Blocks are shuffled
and laid end to end, and each reader takes an equal stretch. It cuts its stretch into lanes, holds
one decoded block for each lane, and in each round draws a window from every lane.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil, prod

import numpy as np

from playshard.arrays import Integers
from playshard.media.clips import frame_shape
from playshard.shards.loader import downloads
from playshard.shards.loader.clip_cache import SampleParts
from playshard.shards.loader.index import ClipIndex, bytes_in
from playshard.shards.loader.windows import WindowIndex, WindowShape

# Lanes of this many blocks begin in mid-block, so that they do not all stop to decode at once.
# That costs each lane one more block, which here is 3% at most.
STAGGER_BLOCKS = 32

# A large dataset at a URL is shuffled in groups of this many neighbours, each one request. One core
# then stays under the Hub's 10 requests a second. Shards are mixed, so a group is of many matches.
NEIGHBOURS = 16
# Groups are mixed within this part of a batch, so that few of them are torn between two batches.
MIXED_SHARE = 4

# The frames that a block's last windows share with the next block are decoded twice. Blocks are
# this many times longer than that overlap, as long as the memory still holds FEWEST_LANES.
BLOCK_OVERLAPS = 2
FEWEST_LANES = 4

# More than one reader puts into a batch, so further lanes would mix nothing better.
MOST_LANES = 256

# The share of a dataset at a URL that is fetched again, for windows that reach out of a chain.
FETCHED_TWICE = 1 / 32


@dataclass(frozen=True)
class Mixing:
    """The sizes that decide how thoroughly a reader shuffles. The defaults hold one clip."""

    block_clips: int = 1
    lanes: int = 1
    # The blocks that a lane fetches at a time from a URL. Above 1, a shard's neighbours stay near.
    batch: int = 1
    # The blocks that stay in their recording's order, so that a clip serves two for one download.
    chain: int = 1


def share(total: int, rank: int, ranks: int, worker: int, workers: int) -> range:
    """Return the positions in the epoch that one worker of one rank reads.

    Worker n gets equally many on every rank.
    """
    each = total // ranks
    return range(*(rank * each + each * n // workers for n in (worker, worker + 1)))


class EpochOrder:
    """The order of one dataset's windows in one epoch. Without a seed, it is the index's own."""

    def __init__(self, windows: WindowIndex, mixing: Mixing, seed: tuple[int, ...] | None) -> None:
        self._lanes, self._seed = mixing.lanes, seed
        self.shuffled = seed is not None
        edges = np.append(windows.firsts[: -1 : mixing.block_clips], len(windows))
        self._edges = edges[np.append(True, np.diff(edges) > 0)]
        if self.shuffled and mixing.batch > 1:
            self._blocks = self._shuffled_in_groups(windows, mixing.batch)
        elif self.shuffled and mixing.chain > 1:
            self._blocks = self._shuffled_in_chains(mixing.chain)
        else:
            self._blocks = self._permutation(len(self._edges) - 1, 0)
        self._starts = np.append(0, np.cumsum(np.diff(self._edges)[self._blocks]))

    def lanes(self, positions: range) -> list[range]:
        """Cut a reader's positions into lanes with about equally many blocks."""
        if not positions:
            return []
        slots = self._slots(positions)
        count = min(self._lanes, len(slots))
        cuts = [positions.start]
        for lane in range(1, count):
            slot = slots[len(slots) * lane // count]
            start, stop = self._starts[slot : slot + 2].tolist()
            staggered = len(slots) >= STAGGER_BLOCKS * count
            cuts.append(start + staggered * (stop - start) * lane // count)
        return [range(*pair) for pair in pairwise([*cuts, positions.stop])]

    def blocks(self, positions: range) -> Iterator[tuple[range, Integers]]:
        """Yield for each block at these positions all its windows, and the due ones in order."""
        for slot in self._slots(positions) if positions else ():
            block, start = int(self._blocks[slot]), int(self._starts[slot])
            numbers = range(*self._edges[block : block + 2])
            mixed = numbers.start + self._permutation(len(numbers), 1, block)
            yield numbers, mixed[max(positions.start - start, 0) : positions.stop - start]

    def round_after(self, lanes: list[range], skip: int) -> tuple[int, int]:
        """Return the round in which the first `skip` windows end, and how many lie in it."""
        lengths = np.array([len(lane) for lane in lanes], np.int64)

        def before(turn: int) -> int:
            return int(np.minimum(lengths, turn).sum())

        first = max(bisect_right(range(lengths.max(initial=0)), skip, key=before) - 1, 0)
        return first, skip - before(first)

    def turns(self, lanes: list[range], skip: int) -> Iterator[tuple[int, int]]:
        """Yield each window's lane and position in the epoch, leaving out the first `skip`."""
        lengths = np.array([len(lane) for lane in lanes], np.int64)
        first, skip = self.round_after(lanes, skip)
        for turn in range(first, lengths.max(initial=0)):
            open_lanes = np.flatnonzero(lengths > turn)
            for lane in open_lanes[self._permutation(len(open_lanes), 2, turn)][skip:].tolist():
                yield lane, lanes[lane][turn]
            skip = 0

    def _slots(self, positions: range) -> range:
        """Return which of the shuffled blocks, counted in their new order, hold these positions."""
        first, last = np.searchsorted(self._starts, [positions[0], positions[-1]], "right") - 1
        return range(first, last + 1)

    def _shuffled_in_chains(self, length: int) -> Integers:
        """Shuffle the blocks, but keep each `length` consecutive ones together and in order."""
        # Turned by any amount, so that every block is as likely to be in an epoch that ends early.
        blocks = np.arange(len(self._edges) - 1)
        turned, chains = np.roll(blocks, self._permutation(len(blocks), 6)[0]), blocks // length
        return turned[np.argsort(self._permutation(chains[-1] + 1, 7)[chains], kind="stable")]

    def _shuffled_in_groups(self, windows: WindowIndex, batch: int) -> Integers:
        """Shuffle the blocks, but keep neighbours in a shard near, so one request fetches them."""
        clips = np.searchsorted(windows.firsts, self._edges[:-1], "right") - 1
        table, size = windows.index.table, min(batch, NEIGHBOURS)
        shards = table["shard"].combine_chunks().indices.to_numpy()
        stored = np.lexsort((table["offset"].to_numpy()[clips], shards[clips]))
        # The groups' borders move with the epoch.
        groups = (np.arange(len(stored)) + self._permutation(size, 3)[0]) // size
        blocks = stored[np.argsort(self._permutation(groups[-1] + 1, 4)[groups], kind="stable")]
        if (span := batch // MIXED_SHARE) > size:
            blocks = blocks[
                np.lexsort((self._permutation(len(blocks), 5), np.arange(len(blocks)) // span))
            ]
        return np.asarray(blocks, np.int64)

    def _permutation(self, count: int, *purpose: int) -> Integers:
        """Return `range(count)` shuffled by the seed and `purpose`, or in order without a seed."""
        if self._seed is None or count == 1:
            return np.arange(count)
        seed = np.random.SeedSequence(self._seed, spawn_key=purpose)
        return np.random.default_rng(seed).permutation(count)


def mixing_of(
    windows: WindowIndex, parts: SampleParts, paged: bool, memory: int, readers: int
) -> Mixing:
    """Choose how one of `readers` readers shuffles within `memory` bytes of decoded frames.

    For a dataset at a URL, the choice also keeps requests few and avoids fetching clips twice.
    """
    index, mixing = windows.index, Mixing()
    if windows.window.offsets and not paged:
        clip_frames = index.dataset.manifest.recipe.clip_frames
        mixing = _mixing_within(memory // _frame_bytes(index, parts), windows.window, clip_frames)
    if not index.dataset.remote:
        return mixing
    size = bytes_in(index.tables(parts.frames))
    is_large = size > downloads.BATCH_BYTES
    chain = ceil(windows.overhang() / mixing.block_clips / FETCHED_TWICE)
    # A clip's successor may lie anywhere in the shards, so chains and groups exclude each other.
    if chain > 1 and (is_large or readers > 1):
        return replace(mixing, chain=chain)
    if is_large:
        in_round = mixing.lanes * mixing.block_clips * size / len(index)
        return replace(mixing, batch=int(downloads.BATCH_BYTES / in_round))
    return mixing


def _mixing_within(frames: int, window: WindowShape, clip_frames: int) -> Mixing:
    """Return the best mixing for a reader that may hold this many decoded frames."""
    wished = ceil(BLOCK_OVERLAPS * (window.span - window.stride) / clip_frames)
    clips = max(1, min(wished, (frames // FEWEST_LANES - window.span) // clip_frames))
    return Mixing(clips, max(1, min(frames // (clips * clip_frames + window.span), MOST_LANES)))


def _frame_bytes(index: ClipIndex, parts: SampleParts) -> int:
    """Return the bytes that a reader holds for each decoded frame, apart from its labels."""
    manifest = index.dataset.manifest
    pictures = manifest.views * prod(frame_shape(manifest.size, parts.yuv))
    masks = manifest.views * prod(manifest.size) if parts.masks else 0
    extras = bytes_in(index.extras.values()) // int(index.starts[-1])
    return max((pictures if parts.frames else masks) + extras, 1)
