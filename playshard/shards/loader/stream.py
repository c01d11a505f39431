"""What `load` returns: a stream of samples that splits itself among readers and can resume."""

import operator
import zlib
from bisect import bisect_right
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from itertools import accumulate
from math import prod
from types import ModuleType
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import wrapt

from playshard.errors import UsageError
from playshard.folders import INDEX
from playshard.media.clips import decode_on_one_thread, frame_shape
from playshard.schemas.statistics import ChannelStatistics
from playshard.shards.loader import downloads, readers
from playshard.shards.loader.blend import blended, quotas
from playshard.shards.loader.clip_cache import Parts, Sample
from playshard.shards.loader.disk_cache import DiskCache
from playshard.shards.loader.epoch import Samples
from playshard.shards.loader.index import TRAIN, ClipIndex
from playshard.shards.loader.order import Mixing, Order, share
from playshard.shards.loader.shared_epoch import SharedEpoch
from playshard.shards.loader.union import Layout
from playshard.shards.loader.windows import Window, Windows, whole_number

START_ANEW = "Load it as it was loaded then, or begin a new epoch without this state."


@dataclass(frozen=True)
class Settings:
    shuffle: bool
    seed: int
    page: int | None
    yuv: bool
    masks: bool
    all_actions: bool
    memory: int
    rank: int | None
    world_size: int | None
    frames: bool
    shares: tuple[float, ...] | None  # of each dataset
    cache: DiskCache | None
    numbered: bool  # samples say which dataset they are from

    def __post_init__(self) -> None:
        whole_number("seed", self.seed, 0, 2**64)
        whole_number("memory", self.memory, 0)
        if self.page is not None:
            whole_number("page", self.page, 1)
            if self.all_actions:
                raise UsageError(
                    "all_actions", "pages would lack those between them", "Give no page."
                )
        if (self.rank is None) != (self.world_size is None):
            raise UsageError("rank", "it goes with world_size", "Give both or neither.")
        if self.rank is not None:
            whole_number("rank", self.rank, 0, whole_number("world_size", self.world_size, 1) - 1)


@dataclass
class Progress:
    """How far a reader has come. It is the same on every rank after the same number of steps."""

    epoch: int
    window: str
    worker: str
    position: int = 0
    finished: bool = False


class Loader:
    """`channels` and `state_names` name a sample's columns. `manifest` is the first dataset's."""

    def __init__(
        self,
        indexes: Sequence[ClipIndex],
        layouts: Sequence[Layout],
        window: Window,
        settings: Settings,
    ) -> None:
        self.manifests = [index.dataset.manifest for index in indexes]
        self.manifest = self.manifests[0]
        self.kinds = dict(layouts[0].kinds)
        self.channels, self.state_names = list(self.kinds), list(layouts[0].state)
        for manifest in self.manifests if settings.yuv else ():
            if manifest.recipe.codec != "h264" or any(n % 2 for n in manifest.size):
                cause = "only H.264 clips of an even width and height are stored as YUV 4:2:0"
                raise UsageError("yuv=True", cause, "Read this dataset as RGB.")
        self._indexes, self._layouts, self._settings = indexes, layouts, settings
        self._sources = self._sources_of(window)
        self._shared = SharedEpoch(0, window)
        self._progress: Progress | None = None
        self._resume: Progress | None = None
        self._passes = 0  # that this copy has made as a worker
        self._clips = self._described_clips()

    @property
    def epoch(self) -> int:
        """The one that was last set, begun or loaded from a state."""
        progress = self._resume or self._progress
        return progress.epoch if progress else self._shared.epoch

    def set_epoch(self, epoch: int) -> None:
        """Choose the next pass's shuffle, on every rank. Workers keep it until the next call."""
        self._shared.set(whole_number("epoch", epoch, 0))
        self._progress = None
        if self._resume and self._resume.epoch != epoch:
            self._resume = None

    def set_window(self, window: int | Sequence[int] | None, stride: int | None = None) -> None:
        """Change the window from the next pass on."""
        self._sources = self._sources_of(Window.of(window, stride, self._indexes[0].every))
        self._shared.window = self._window
        self._progress = None

    def statistics(self, split: str = TRAIN, dataset: int = 0) -> dict[str, ChannelStatistics]:
        """Of a whole split of one dataset, by that dataset's own names of its channels."""
        splits = self._indexes[dataset].dataset.statistics().splits
        if split not in splits:
            raise UsageError(f"split {split!r}", "it has no clips", f"Use {', '.join(splits)}.")
        return splits[split]

    @property
    def total(self) -> int:
        """The samples of all ranks together, with those that an epoch leaves over."""
        return self._firsts()[-1]

    def __len__(self) -> int:
        """The samples that this rank gets in an epoch."""
        return sum(self._quotas()) * self._sources[0].pages

    def __getitem__(self, index: int) -> Sample:
        """One of `total` samples, by dataset, recording and time, whatever the rank and shuffle."""
        if not -self.total <= (index := operator.index(index)) < self.total:
            raise IndexError(f"there is no sample {index:,} among {self.total:,}")
        index, firsts = index % self.total, self._firsts()
        number = bisect_right(firsts, index) - 1
        return self._numbered(self._sources[number].one(index - firsts[number]), number, firsts)

    def __iter__(self) -> Iterator[Sample]:
        # Not a generator: StatefulDataLoader counts on a loaded state being used up here.
        if (window := self._shared.window) != self._window:
            self._sources = self._sources_of(window)
        if worker := readers.worker_and_workers():
            decode_on_one_thread()
        sources, (rank, ranks), firsts = self._sources, self._ranks(), self._firsts()
        self._check_enough(ranks)
        positions = [share(n * ranks, rank, ranks, *(worker or (0, 1))) for n in self._quotas()]
        mixings = list(map(self._mixing, sources))
        self._progress = progress = self._begin(bool(worker))
        if progress.finished:
            return iter(())

        def stream(number: int, skip: int) -> Generator[Sample, None, None]:
            seed = (self._settings.seed, progress.epoch, *([number] if number else []))
            source = sources[number]
            order = Order(source.windows, mixings[number], seed if self._settings.shuffle else None)
            with closing(source.stream(order, positions[number], skip)) as samples:
                yield from (self._numbered(sample, number, firsts) for sample in samples)

        counts, pages = list(map(len, positions)), sources[0].pages
        samples = blended(stream, counts, pages, progress.position)
        return self._counted(samples, progress, sum(counts) * pages, bool(worker))

    def state_dict(self) -> dict[str, Any]:
        """Plain values. With workers, ask the `StatefulDataLoader`, which asks each of them."""
        return self._identity() | asdict(self._resume or self._progress or self._start())

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next pass yield what was still to come."""
        identity, fields = self._identity(), asdict(self._start())
        if missing := [name for name in identity | fields if name not in state]:
            remedy = "Give what this loader's state_dict() returned."
            raise UsageError("state", f"it has no {missing[0]!r}", remedy)
        _check_same(state, identity)
        self._resume = Progress(**{name: state[name] for name in fields})

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker is in no process group, so it must be told its rank.
        settings = self._settings
        if settings.rank is None and (found := readers.rank_and_ranks()):
            settings = replace(settings, rank=found[0], world_size=found[1])
        return self.__dict__ | {"_settings": settings}

    @property
    def _window(self) -> Window:
        return self._sources[0].windows.window

    def _sources_of(self, window: Window) -> list[Samples]:
        settings, sources = self._settings, []
        if settings.page and not window.offsets:
            raise UsageError("page", "whole clips have no pages", "Give a window too.")
        parts = Parts(settings.yuv, settings.masks, settings.all_actions, settings.frames)
        for index, layout in zip(self._indexes, self._layouts, strict=True):
            as_stored = [(channel.name, 1) for channel in index.dataset.manifest.channels]
            moved = settings.numbered or layout.targets != as_stored
            own = replace(parts, layout=layout if moved else None)
            sources.append(Samples(Windows(index, window), settings.page, own, settings.cache))
        return sources

    def _firsts(self) -> list[int]:
        """The number of each dataset's first sample, and then the total."""
        return list(accumulate((len(s.windows) * s.pages for s in self._sources), initial=0))

    def _numbered(self, sample: Sample, number: int, firsts: Sequence[int]) -> Sample:
        if self._settings.numbered:
            sample |= {"dataset": number, "index": firsts[number] + sample["index"]}
        return sample

    def _quotas(self) -> list[int]:
        """The windows that each rank gets of each dataset."""
        ranks = self._ranks()[1]
        return quotas([len(s.windows) // ranks for s in self._sources], self._settings.shares)

    def _check_enough(self, ranks: int) -> None:
        shares = self._settings.shares or [1] * len(self._sources)
        for source, weight in zip(self._sources, shares, strict=True):
            if weight and len(source.windows) < ranks:
                cause = f"its {len(source.windows)} samples cannot feed {ranks} ranks"
                path = source.windows.index.dataset.path
                raise UsageError(path, cause, "Use a shorter window or stride.")

    def _ranks(self) -> tuple[int, int]:
        if self._settings.rank is not None and self._settings.world_size:
            return self._settings.rank, self._settings.world_size
        return readers.rank_and_ranks() or (0, 1)

    def _mixing(self, source: Samples) -> Mixing:
        settings, index = self._settings, source.windows.index
        manifest, mixing = index.dataset.manifest, Mixing()
        if settings.shuffle and not settings.page:
            frames = settings.memory // len(self._sources) // self._frame_bytes(index)
            mixing = Mixing.within(frames, source.windows.window, manifest.recipe.clip_frames)
        if size := self._grouped_bytes(index):
            # A block's last windows reach into one more clip.
            clips = mixing.block_clips + bool(source.windows.window.offsets and index.every == 1)
            in_round = mixing.lanes * clips * size / len(index)
            return replace(mixing, batch=int(downloads.BATCH_BYTES / in_round))
        return mixing

    def _frame_bytes(self, index: ClipIndex) -> int:
        """What a reader holds for each decoded frame, apart from its labels."""
        settings, manifest = self._settings, index.dataset.manifest
        pictures = manifest.views * prod(frame_shape(manifest.size, settings.yuv))
        masks = manifest.views * prod(manifest.size) if settings.masks else 0
        extras = _bytes_in(index.extras.values()) // int(index.starts[-1])
        return max((pictures if settings.frames else masks) + extras, 1)

    def _grouped_bytes(self, index: ClipIndex) -> int:
        """The size of a dataset that is shuffled in groups, because it is large and at a URL."""
        if not (self._settings.shuffle and index.dataset.remote):
            return 0
        size = _bytes_in(index.tables(self._settings.frames))
        return size if size > downloads.BATCH_BYTES else 0

    def _described_clips(self) -> str:
        """Which clips are read, and whatever else about them decides their order."""
        settings = self._settings
        words = [
            f"{index.dataset.manifest.files[INDEX].sha256[:16]}-{_selection(index):08x}"
            + (" from a URL" if self._grouped_bytes(index) else "")
            for index in self._indexes
        ]
        words += [f"weight {share:.9g}" for share in settings.shares or ()]
        index = self._indexes[0]
        words += [f"with {name} ({_bytes_in([t])} bytes)" for name, t in index.extras.items()]
        if not settings.frames:
            words.append("masks for frames" if settings.masks else "no frames")
        return ", ".join(words)

    def _identity(self) -> dict[str, Any]:
        """All that decides the order and cannot change between epochs."""
        settings = self._settings
        return {
            "clips": self._clips,
            "shuffle": bool(settings.shuffle),
            "seed": int(settings.seed),
            "page": int(settings.page or 0),
            "yuv": bool(settings.yuv),
            "memory": int(settings.memory),
            "world_size": int(self._ranks()[1]),
        }

    def _start(self) -> Progress:
        window = self._window
        offsets = zlib.crc32(repr(window.offsets).encode())
        return Progress(
            self._shared.epoch,
            f"{len(window.offsets)} frames ({offsets:08x}) every {window.stride}",
            "{} of {}".format(*readers.worker_and_workers() or (0, 1)),
        )

    def _begin(self, in_worker: bool) -> Progress:
        """Workers count the pass as they begin, since some of them may get no sample."""
        start, resume, shared = self._start(), self._resume, self._shared
        if resume and not resume.finished:
            _check_same(asdict(resume), {"window": start.window, "worker": start.worker})
        self._resume = None
        self._passes += in_worker
        if resume and not shared.was_set:
            shared.epoch = resume.epoch + 1
        elif resume and resume.finished and not in_worker:
            shared.epoch = max(shared.epoch, resume.epoch + 1)
        elif in_worker and not shared.was_set:
            start.epoch = shared.join((readers.seed_of_workers() + self._passes) % 2**62)
        return resume or start

    def _counted(
        self, samples: Iterator[Sample], progress: Progress, count: int, in_worker: bool
    ) -> Iterator[Sample]:
        # Only now, so that an iterator which is made and dropped uses up no epoch.
        if not in_worker and self._progress is progress:
            self._shared.epoch = progress.epoch + 1
        for sample in samples:
            progress.position += 1
            progress.finished = progress.position == count
            yield sample
        progress.finished = True


def _bytes_in(tables: Iterable[pa.Table]) -> int:
    return sum(int(pc.sum(table["size"]).as_py()) for table in tables)


def _selection(index: ClipIndex) -> int:
    """Tells one choice of a dataset's clips from another."""
    return zlib.crc32(index.table["crc32"].to_numpy().tobytes())


def _check_same(state: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    for name, value in now.items():
        if state[name] != value:
            cause = f"it was saved with {name} {state[name]}, and this loader has {value}"
            raise UsageError("state", cause, START_ANEW)


@wrapt.when_imported("torch.utils.data")
def _register(data: ModuleType) -> None:
    """A DataLoader tells a stream by its class. PyTorch may be imported first, later or never."""
    data.IterableDataset.register(Loader)
