"""What `load` returns: a stream of samples that splits itself among readers and can resume."""

import operator
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from math import prod
from types import ModuleType
from typing import Any

import wrapt

from playshard.errors import UsageError
from playshard.folders import INDEX
from playshard.media.clips import decode_on_one_thread, frame_shape
from playshard.shards.loader import readers
from playshard.shards.loader.clip_cache import Parts, Sample
from playshard.shards.loader.epoch import Samples
from playshard.shards.loader.index import ClipIndex
from playshard.shards.loader.order import Mixing, Order, share
from playshard.shards.loader.shared_epoch import SharedEpoch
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
    def __init__(self, index: ClipIndex, window: Window, settings: Settings) -> None:
        self.manifest = manifest = index.dataset.manifest
        if settings.yuv and (manifest.recipe.codec != "h264" or any(n % 2 for n in manifest.size)):
            cause = "only H.264 clips of an even width and height are stored as YUV 4:2:0"
            raise UsageError("yuv=True", cause, "Read this dataset as RGB.")
        self._index, self._settings = index, settings
        self._samples = self._samples_of(window)
        self._shared = SharedEpoch(0, window)
        self._progress: Progress | None = None
        self._resume: Progress | None = None
        self._clips = f"{manifest.files[INDEX].sha256[:16]}-{_selection(index):08x}"

    @property
    def epoch(self) -> int:
        """That of the next pass: the one that was set, or the one being resumed."""
        return self._resume.epoch if self._resume else self._shared.epoch

    def set_epoch(self, epoch: int) -> None:
        """Call it before each pass, on every rank, for a new shuffle."""
        self._shared.epoch = whole_number("epoch", epoch, 0)
        self._progress = None
        if self._resume and self._resume.epoch != epoch:
            self._resume = None

    def set_window(self, window: int | Sequence[int] | None, stride: int | None = None) -> None:
        """Change the window from the next pass on."""
        self._samples = self._samples_of(Window.of(window, stride))
        self._shared.window = self._samples.windows.window
        self._progress = None

    @property
    def total(self) -> int:
        """The samples of all ranks together, with the few that an epoch leaves over."""
        return len(self._samples.windows) * self._samples.pages

    def __len__(self) -> int:
        """The samples that this rank gets in an epoch."""
        return len(self._samples.windows) // self._ranks()[1] * self._samples.pages

    def __getitem__(self, index: int) -> Sample:
        """One of `total` samples, by recording and then by time, whatever the rank and shuffle."""
        if not -self.total <= (index := operator.index(index)) < self.total:
            raise IndexError(f"there is no sample {index:,} among {self.total:,}")
        return self._samples.one(index % self.total)

    def __iter__(self) -> Iterator[Sample]:
        # Not a generator: StatefulDataLoader counts on a loaded state being used up here.
        if (window := self._shared.window) != self._samples.windows.window:
            self._samples = self._samples_of(window)
        if worker := readers.worker_and_workers():
            decode_on_one_thread()
        samples, (rank, ranks) = self._samples, self._ranks()
        if len(samples.windows) < ranks:
            cause = f"its {len(samples.windows)} samples cannot feed {ranks} ranks"
            raise UsageError(self._index.dataset.path, cause, "Use a shorter window or stride.")
        positions = share(len(samples.windows), rank, ranks, *(worker or (0, 1)))
        self._progress = progress = self._begin()
        if progress.finished:
            return iter(())
        seed = (self._settings.seed, progress.epoch) if self._settings.shuffle else None
        order = Order(samples.windows, self._mixing(), seed)
        stream = samples.stream(order, positions, progress.position)
        return _counted(stream, progress, len(positions) * samples.pages)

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

    def _samples_of(self, window: Window) -> Samples:
        if self._settings.page and not window.offsets:
            raise UsageError("page", "whole clips have no pages", "Give a window too.")
        settings = self._settings
        return Samples(
            Windows(self._index, window),
            settings.page,
            Parts(settings.yuv, settings.masks, settings.all_actions),
        )

    def _ranks(self) -> tuple[int, int]:
        if self._settings.rank is not None and self._settings.world_size:
            return self._settings.rank, self._settings.world_size
        return readers.rank_and_ranks() or (0, 1)

    def _mixing(self) -> Mixing:
        settings, manifest = self._settings, self.manifest
        if not settings.shuffle or settings.page:
            return Mixing()
        frames = settings.memory // (
            manifest.views * prod(frame_shape(manifest.size, settings.yuv))
        )
        return Mixing.within(frames, self._samples.windows.window, manifest.recipe.clip_frames)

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
        window = self._samples.windows.window
        offsets = zlib.crc32(repr(window.offsets).encode())
        return Progress(
            self._shared.epoch,
            f"{len(window.offsets)} frames ({offsets:08x}) every {window.stride}",
            "{} of {}".format(*readers.worker_and_workers() or (0, 1)),
        )

    def _begin(self) -> Progress:
        start, resume = self._start(), self._resume
        if resume and not resume.finished:
            _check_same(asdict(resume), {"window": start.window, "worker": start.worker})
        self._resume = None
        return resume or start


def _selection(index: ClipIndex) -> int:
    """Tells one choice of a dataset's clips from another."""
    return zlib.crc32(index.table["crc32"].to_numpy().tobytes())


def _check_same(state: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    for name, value in now.items():
        if state[name] != value:
            cause = f"it was saved with {name} {state[name]}, and this loader has {value}"
            raise UsageError("state", cause, START_ANEW)


def _counted(samples: Iterator[Sample], progress: Progress, count: int) -> Iterator[Sample]:
    for sample in samples:
        progress.position += 1
        progress.finished = progress.position == count
        yield sample
    progress.finished = True


@wrapt.when_imported("torch.utils.data")
def _register(data: ModuleType) -> None:
    """A DataLoader tells a stream by its class. PyTorch may be imported first, later or never."""
    data.IterableDataset.register(Loader)
