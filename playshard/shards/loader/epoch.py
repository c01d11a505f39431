"""One reader's samples of one epoch."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, islice
from math import ceil

from playshard.shards.loader.clip_cache import ClipCache, Parts, Sample
from playshard.shards.loader.order import Order
from playshard.shards.loader.windows import Windows

# A bucket answers in about the time that two clips take to decode; this many hide a slow answer.
DOWNLOADS = 8


@dataclass(frozen=True)
class Samples:
    """Windows as they are handed over: whole, or as consecutive pages."""

    windows: Windows
    page: int | None
    parts: Parts

    @property
    def pages(self) -> int:
        """Of each window."""
        return ceil(len(self.windows.window.offsets) / self.page) if self.page else 1

    def one(self, index: int) -> Sample:
        """Decodes no further than the sample's last frame."""
        number, page = divmod(index, self.pages)
        cache = ClipCache(self.windows.index, self.parts)
        return self._read(cache, number, page, self.windows.reach(range(number, number + 1)))

    def stream(self, order: Order, positions: range, skip: int) -> Iterator[Sample]:
        """The samples at these positions of the order, after the first `skip`."""
        lanes = order.lanes(positions)
        skip, first_page = divmod(skip, self.pages)
        pool = ThreadPoolExecutor(DOWNLOADS) if self.windows.index.dataset.remote else None
        ahead = ceil(DOWNLOADS / max(len(lanes), 1))
        begun: dict[int, Iterator[tuple[ClipCache, int, range]]] = {}
        try:
            for lane, position in order.turns(lanes, skip):
                if lane not in begun:
                    begun[lane] = self._lane(order, range(position, lanes[lane].stop), pool, ahead)
                cache, number, reach = next(begun[lane])
                # Only a shuffle comes back to frames, and pages are there to hold few.
                hold = reach if order.shuffled and not self.page else None
                for page in range(first_page, self.pages):
                    yield self._read(cache, number, page, hold)
                first_page = 0
        finally:
            if pool:
                pool.shutdown(wait=False, cancel_futures=True)

    def _lane(
        self, order: Order, positions: range, pool: Executor | None, ahead: int
    ) -> Iterator[tuple[ClipCache, int, range]]:
        """Each window's number, with the cache to read it from and the places of its block."""
        index = self.windows.index
        cache = ClipCache(index, self.parts, pool)
        blocks = ((self.windows.reach(block), due) for block, due in order.blocks(positions))
        coming = deque(islice(blocks, 1 + ahead if pool else 1))
        while coming:
            cache.expect(chain.from_iterable(index.clips_of(reach) for reach, _ in coming))
            reach, due = coming.popleft()
            for number in due.tolist():
                yield cache, number, reach
            coming.extend(islice(blocks, 1))

    def _read(self, cache: ClipCache, number: int, page: int, hold: range | None) -> Sample:
        if not self.windows.window.offsets:
            return cache.whole(number) | {"index": number}
        places = self.windows.places(number)
        if not self.page:
            return cache.read(places, hold) | {"index": number}
        sample = cache.read(places[page * self.page : (page + 1) * self.page], hold)
        return sample | {"index": number * self.pages + page, "page": page, "pages": self.pages}
