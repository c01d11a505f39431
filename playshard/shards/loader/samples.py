"""Read one dataset's samples for one reader, in the order of an epoch or by their number."""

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
    """One dataset's windows as samples: each whole, or in consecutive pages of `page` frames."""

    windows: WindowIndex
    page: int | None
    parts: SampleParts
    cache: DiskCache | None

    @property
    def pages(self) -> int:
        """Return the number of pages in each window."""
        return ceil(len(self.windows.window.offsets) / self.page) if self.page else 1

    def one(self, index: int) -> Sample:
        """Read the sample of this number, and decode no further than its last frame."""
        number, page = divmod(index, self.pages)
        clips, once = self.windows.index, bool(self.windows.window.offsets)
        cache = ClipCache(clips, self.parts, partial(fetch_one, clips.dataset, self.cache), once)
        return self._read(cache, number, page, self.windows.reach(range(number, number + 1)))

    def stream(
        self, order: EpochOrder, positions: range, skip: int
    ) -> Generator[Sample, None, None]:
        """Yield the samples at these positions of the order, leaving out the first `skip`."""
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
        """Yield one lane's samples, from page `first_page` of its first window on."""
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
        """Return whether windows do not overlap and clips are large, so no frame need be held."""
        window, manifest = self.windows.window, self.windows.index.dataset.manifest
        apart = bool(window.offsets) and window.stride >= window.span and not self.page
        return apart and manifest.recipe.clip_frames * prod(manifest.size) >= LARGE_CLIP_PIXELS

    def _read_forwards(self, cache: ClipCache, due: list[int]) -> Iterator[Sample]:
        """Yield the `due` windows in their order, while decoding only forwards.

        Windows that are passed on the way to a later one are held until their turn.
        """
        ahead, waiting = iter(sorted(due)), dict[int, Sample]()
        for number in due:
            while number not in waiting:
                passed = next(ahead)
                waiting[passed] = self._read(cache, passed, 0, None)
            yield waiting.pop(number)

    def _needs(self, order: EpochOrder, lane: range, first: int) -> Iterator[ClipsNeeded]:
        """Yield the clips that each block of a lane reads, from the round `first` on."""
        index, begin = self.windows.index, first
        for _, due in order.blocks(lane[first:]):
            clips = index.clips_of(self.windows.reach(range(due.min(), due.max() + 1)))
            rows = [row for clip in clips for row in index.rows(clip, self.parts.frames)]
            # The lane before this one ends where this one begins, and reads those clips last.
            yield ClipsNeeded(first, sys.maxsize if first == begin else first + len(due) - 1, rows)
            first += len(due)

    def _read(self, cache: ClipCache, number: int, page: int, hold: range | None) -> Sample:
        """Read one page of a window, a whole window or a whole clip as a sample."""
        if not self.windows.window.offsets:
            return cache.whole(number) | {"index": number}
        places = self.windows.places(number)
        if not self.page:
            return cache.read(places, hold) | {"index": number}
        sample = cache.read(places[page * self.page : (page + 1) * self.page], hold)
        return sample | {"index": number * self.pages + page, "page": page, "pages": self.pages}
