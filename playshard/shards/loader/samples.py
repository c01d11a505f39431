"""One reader's samples of one epoch."""

import heapq
import sys
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import ceil, prod

from playshard.shards.loader.clip_cache import ClipCache, Fetch, Sample, SampleParts
from playshard.shards.loader.downloads import ClipsNeeded, DiskCache, Downloads, fetch_one
from playshard.shards.loader.order import EpochOrder
from playshard.shards.loader.windows import WindowIndex

# An open decoder takes a megabyte or two. Smaller clips are cheaper to hold whole, and to copy.
LARGE_CLIP_PIXELS = 2_000_000


@dataclass(frozen=True)
class DatasetSamples:
    """One dataset's windows as they are handed over: whole, or as consecutive pages."""

    windows: WindowIndex
    page: int | None
    parts: SampleParts
    cache: DiskCache | None

    @property
    def pages(self) -> int:
        """Of each window."""
        return ceil(len(self.windows.window.offsets) / self.page) if self.page else 1

    def one(self, index: int) -> Sample:
        """Decodes no further than the sample's last frame."""
        number, page = divmod(index, self.pages)
        clips, once = self.windows.index, bool(self.windows.window.offsets)
        cache = ClipCache(clips, self.parts, partial(fetch_one, clips.dataset, self.cache), once)
        return self._read(cache, number, page, self.windows.reach(range(number, number + 1)))

    def stream(
        self, order: EpochOrder, positions: range, skip: int
    ) -> Generator[Sample, None, None]:
        """The samples at these positions of the order, after the first `skip`."""
        lanes, dataset = order.lanes(positions), self.windows.index.dataset
        skip, first_page = divmod(skip, self.pages)
        downloads = None
        if dataset.remote:
            first, _ = order.round_after(lanes, skip)
            needs = (self._needs(order, lane, first) for lane in lanes)
            downloads = Downloads(dataset, self.cache, heapq.merge(*needs, key=lambda n: n.first))
        fetch = downloads.get if downloads else None
        begun: dict[int, Iterator[Sample]] = {}
        try:
            for lane, position in order.turns(lanes, skip):
                if downloads:
                    downloads.reach(position - lanes[lane].start)
                if lane not in begun:
                    rest = range(position, lanes[lane].stop)
                    begun[lane] = self._lane(order, rest, first_page, fetch)
                yield from islice(begun[lane], self.pages - first_page)
                first_page = 0
        finally:
            if downloads:
                downloads.close()

    def _lane(
        self, order: EpochOrder, positions: range, first_page: int, fetch: Fetch | None
    ) -> Iterator[Sample]:
        once = self._frames_serve_once()
        cache = ClipCache(self.windows.index, self.parts, fetch, once)
        for block, due in order.blocks(positions):
            if once:
                yield from self._read_forwards(cache, due.tolist())
                continue
            # Only a shuffle comes back to frames, and pages are there to hold few.
            hold = self.windows.reach(block) if order.shuffled and not self.page else None
            for number in due.tolist():
                for page in range(first_page, self.pages):
                    yield self._read(cache, number, page, hold)
                first_page = 0

    def _frames_serve_once(self) -> bool:
        window, manifest = self.windows.window, self.windows.index.dataset.manifest
        apart = bool(window.offsets) and window.stride >= window.span and not self.page
        return apart and manifest.recipe.clip_frames * prod(manifest.size) >= LARGE_CLIP_PIXELS

    def _read_forwards(self, cache: ClipCache, due: list[int]) -> Iterator[Sample]:
        """Windows that are passed on the way to a later one wait for their turn."""
        ahead, waiting = iter(sorted(due)), dict[int, Sample]()
        for number in due:
            while number not in waiting:
                passed = next(ahead)
                waiting[passed] = self._read(cache, passed, 0, None)
            yield waiting.pop(number)

    def _needs(self, order: EpochOrder, lane: range, first: int) -> Iterator[ClipsNeeded]:
        """What each of a lane's blocks reads, from the round `first` on."""
        index, begin = self.windows.index, first
        for _, due in order.blocks(lane[first:]):
            clips = index.clips_of(self.windows.reach(range(due.min(), due.max() + 1)))
            rows = [row for clip in clips for row in index.rows(clip, self.parts.frames)]
            # The lane before this one ends where this one begins, and reads those clips last.
            yield ClipsNeeded(first, sys.maxsize if first == begin else first + len(due) - 1, rows)
            first += len(due)

    def _read(self, cache: ClipCache, number: int, page: int, hold: range | None) -> Sample:
        if not self.windows.window.offsets:
            return cache.whole(number) | {"index": number}
        places = self.windows.places(number)
        if not self.page:
            return cache.read(places, hold) | {"index": number}
        sample = cache.read(places[page * self.page : (page + 1) * self.page], hold)
        return sample | {"index": number * self.pages + page, "page": page, "pages": self.pages}
