"""The `Loader` that `load` returns, and how it takes turns among datasets or groups of clips."""

import operator
from bisect import bisect_right
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import accumulate, islice
from types import ModuleType
from typing import Any

import wrapt

from playshard.errors import UsageError
from playshard.media.clips import decode_on_one_thread
from playshard.schemas.statistics import ChannelStatistics
from playshard.shards.loader import readers
from playshard.shards.loader.clip_cache import Sample, SampleParts
from playshard.shards.loader.index import TRAIN, ClipIndex
from playshard.shards.loader.order import EpochOrder, Mixing, mixing_of, share
from playshard.shards.loader.passes import Passes
from playshard.shards.loader.samples import DatasetSamples
from playshard.shards.loader.settings import LoadSettings
from playshard.shards.loader.union import UnionColumns
from playshard.shards.loader.windows import WindowIndex, WindowShape, whole_number


class Loader:
    """A stream of samples that splits itself among ranks and workers, and can resume.

    `channels` and `state_names` name a sample's columns, and `screen_names` the numbers in its
    `screens`. `manifest` is the first dataset's.
    """

    def __init__(
        self,
        indexes: Sequence[ClipIndex],
        union_columns: Sequence[UnionColumns],
        window: WindowShape,
        settings: LoadSettings,
    ) -> None:
        datasets = {id(index.dataset): index.dataset for index in indexes}
        self.manifests = [dataset.manifest for dataset in datasets.values()]
        self.manifest = self.manifests[0]
        self.kinds = dict(union_columns[0].kinds)
        self.channels, self.state_names = list(self.kinds), list(union_columns[0].state)
        self.screen_names = list(screens.names) if (screens := indexes[0].screens) else []
        for manifest in self.manifests if settings.yuv else ():
            if manifest.recipe.codec != "h264" or any(n % 2 for n in manifest.size):
                cause = "only H.264 clips of an even width and height are stored as YUV 4:2:0"
                raise UsageError("yuv=True", cause, "Read this dataset as RGB.")
        self._indexes, self._union_columns, self._settings = indexes, union_columns, settings
        self._sources = self._sources_of(window)
        self._passes = Passes(indexes, settings, window)

    @property
    def epoch(self) -> int:
        """Return the epoch that was last set, begun or loaded from a state."""
        return self._passes.epoch

    def set_epoch(self, epoch: int) -> None:
        """Choose the next pass's shuffle, on every rank. Workers keep it until the next call."""
        self._passes.set_epoch(whole_number("epoch", epoch, 0))

    def set_window(self, window: int | Sequence[int] | None, stride: int | None = None) -> None:
        """Change the window from the next pass on."""
        self._sources = self._sources_of(WindowShape.of(window, stride, self._indexes[0].every))
        self._passes.set_window(self._window)

    def statistics(self, split: str = TRAIN, dataset: int = 0) -> dict[str, ChannelStatistics]:
        """Return each channel's statistics over one split of a dataset, by its stored name."""
        splits = self._indexes[dataset].dataset.statistics().splits
        if split not in splits:
            raise UsageError(f"split {split!r}", "it has no clips", f"Use {', '.join(splits)}.")
        return splits[split]

    @property
    def total(self) -> int:
        """Return the number of samples of all ranks, with those that an epoch leaves over."""
        return self._firsts()[-1]

    def __len__(self) -> int:
        """Return the number of samples that this rank gets in an epoch."""
        return sum(self._quotas()) * self._sources[0].pages

    def __getitem__(self, index: int) -> Sample:
        """Return one of `total` samples, in order of dataset, recording and time.

        The rank and the shuffle play no part.
        """
        if not -self.total <= (index := operator.index(index)) < self.total:
            raise IndexError(f"there is no sample {index:,} among {self.total:,}")
        index, firsts = index % self.total, self._firsts()
        number = bisect_right(firsts, index) - 1
        return self._numbered(self._sources[number].one(index - firsts[number]), number, firsts)

    def __iter__(self) -> Iterator[Sample]:
        """Begin the next pass, and return an iterator over this reader's share of its samples."""
        # Not a generator: StatefulDataLoader counts on a loaded state being used up here.
        if (window := self._passes.window) != self._window:
            self._sources = self._sources_of(window)
        if worker := readers.worker_and_workers():
            decode_on_one_thread()
        sources, settings, firsts = self._sources, self._settings, self._firsts()
        (rank, ranks), (place, workers) = settings.rank_and_ranks(), worker or (0, 1)
        self._check_enough(ranks)
        positions = [share(n * ranks, rank, ranks, place, workers) for n in self._quotas()]
        progress = self._passes.begin(bool(worker))
        if progress.finished:
            return iter(())

        def stream(number: int, skip: int) -> Generator[Sample, None, None]:
            seed, source = (
                (settings.seed, progress.epoch, *([number] if number else [])),
                sources[number],
            )
            order = EpochOrder(source.windows, Mixing(), None)
            if settings.shuffle:
                memory, paged = settings.memory // len(sources), bool(source.page)
                mixing = mixing_of(source.windows, source.parts, paged, memory, ranks * workers)
                order = EpochOrder(source.windows, mixing, seed)
            with closing(source.stream(order, positions[number], skip)) as samples:
                yield from (self._numbered(sample, number, firsts) for sample in samples)

        counts, pages = list(map(len, positions)), sources[0].pages
        samples = blended(stream, counts, pages, progress.position)
        return self._passes.counted(samples, progress, sum(counts) * pages, bool(worker))

    def state_dict(self) -> dict[str, Any]:
        """Return how far this reader has come, as plain values for a checkpoint.

        With workers, ask the `StatefulDataLoader`, which asks each of them.
        """
        return self._passes.state(self._ranks)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restore a `state_dict`, so that the next pass yields what was still to come."""
        self._passes.load(state, self._ranks)

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker is in no process group, so it must be told its rank.
        settings = self._settings
        if settings.rank is None and (found := readers.rank_and_ranks()):
            settings = replace(settings, rank=found[0], world_size=found[1])
        return self.__dict__ | {"_settings": settings}

    @property
    def _window(self) -> WindowShape:
        return self._sources[0].windows.window

    @property
    def _ranks(self) -> int:
        return self._settings.rank_and_ranks()[1]

    def _sources_of(self, window: WindowShape) -> list[DatasetSamples]:
        """Return each dataset's samples for this shape of window."""
        settings, sources = self._settings, []
        if settings.page and not window.offsets:
            raise UsageError("page", "whole clips have no pages", "Give a window too.")
        parts = SampleParts(
            settings.yuv,
            settings.masks,
            settings.all_actions,
            settings.frames,
            camera=settings.camera,
        )
        for index, columns in zip(self._indexes, self._union_columns, strict=True):
            as_stored = [(channel.name, 1) for channel in index.dataset.manifest.channels]
            moved = settings.numbered or columns.targets != as_stored
            own = replace(parts, columns=columns if moved else None)
            sources.append(
                DatasetSamples(WindowIndex(index, window), settings.page, own, settings.cache)
            )
        return sources

    def _firsts(self) -> list[int]:
        """Return the number of each dataset's first sample, and then the total."""
        return list(accumulate((len(s.windows) * s.pages for s in self._sources), initial=0))

    def _numbered(self, sample: Sample, number: int, firsts: Sequence[int]) -> Sample:
        """Give a sample its index among all, and its dataset's number if a list was loaded."""
        sample["index"] += firsts[number]
        if self._settings.numbered:
            sample["dataset"] = min(number, len(self.manifests) - 1)
        return sample

    def _quotas(self) -> list[int]:
        """Return how many windows of each dataset one rank gets in an epoch."""
        sizes = [len(source.windows) // self._ranks for source in self._sources]
        return quotas(sizes, self._settings.shares)

    def _check_enough(self, ranks: int) -> None:
        """Raise if a dataset has fewer windows than there are ranks."""
        shares = self._settings.shares or [1] * len(self._sources)
        for source, weight in zip(self._sources, shares, strict=True):
            if weight and len(source.windows) < ranks:
                cause = f"its {len(source.windows)} samples cannot feed {ranks} ranks"
                path = source.windows.index.dataset.path
                raise UsageError(path, cause, "Use a shorter window or stride.")


@wrapt.when_imported("torch.utils.data")
def _register(data: ModuleType) -> None:
    """Register `Loader` as an `IterableDataset`, whenever PyTorch is imported, if ever."""
    data.IterableDataset.register(Loader)


def quotas(sizes: Sequence[int], shares: Sequence[float] | None) -> list[int]:
    """Return how many of each dataset's windows an epoch has. It ends when one would run out."""
    if shares is None:
        return list(sizes)
    total = min(size / share for size, share in zip(sizes, shares, strict=True) if share)
    return [round(total * share) for share in shares]


def taken(counts: Sequence[int], position: int) -> list[int]:
    """Return how many of the first `position` windows of an epoch come from each dataset.

    Each dataset's `counts` windows are spread evenly among those of the datasets after it.
    """
    done, total = [], sum(counts)
    for count in counts:
        done.append((2 * position * count + total) // (2 * total) if total else 0)
        position, total = position - done[-1], total - count
    return done


def blended(
    stream: Callable[[int, int], Generator[Sample, None, None]],
    counts: Sequence[int],
    pages: int,
    skip: int,
) -> Iterator[Sample]:
    """Interleave several datasets' samples, leaving out the first `skip` of them.

    `stream(n, k)` yields dataset n's samples after its first k. Whose turn it is follows from the
    position alone.
    """
    first, page = divmod(skip, pages)
    before, begun = taken(counts, first), {}
    with ExitStack() as streams:
        for position in range(first, sum(counts)):
            after = taken(counts, position + 1)
            turn = next(n for n in range(len(counts)) if after[n] > before[n])
            if turn not in begun:
                begun[turn] = streams.enter_context(
                    closing(stream(turn, before[turn] * pages + page))
                )
            yield from islice(begun[turn], pages - page)
            before, page = after, 0
