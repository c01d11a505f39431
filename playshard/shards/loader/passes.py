"""Track the loader's passes over the data: their epoch, their progress and their saved state.

The epoch and the window are kept in shared memory, so that a DataLoader's persistent workers see
changes to them.
"""

import ctypes
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from multiprocessing.context import get_spawning_popen
from multiprocessing.sharedctypes import RawArray
from typing import Any

from playshard.errors import UsageError
from playshard.folders import INDEX
from playshard.schemas.recipe import MAX_CLIP_FRAMES
from playshard.shards.loader import readers
from playshard.shards.loader.clip_cache import Sample
from playshard.shards.loader.index import ClipIndex, bytes_in
from playshard.shards.loader.settings import LoadSettings
from playshard.shards.loader.windows import WindowShape

START_ANEW = "Load it as it was loaded then, or begin a new epoch without this state."

# The last passes of workers that are remembered, each as a token and an epoch. More than one, since
# several DataLoaders may read at once.
SLOTS = 64
EPOCH, WAS_SET, STRIDE, LENGTH, OFFSETS = range(2 * SLOTS, 2 * SLOTS + 5)


@dataclass
class PassProgress:
    """How far a reader has come in a pass. It is the same on every rank after as many steps."""

    epoch: int
    window: str
    worker: str
    position: int = 0
    finished: bool = False


class Passes:
    """Decides which epoch each pass of a loader is, and saves and restores its progress."""

    def __init__(
        self, indexes: Sequence[ClipIndex], settings: LoadSettings, window: WindowShape
    ) -> None:
        self._settings, self._clips = settings, _describe_clips(indexes, settings)
        self._shared = SharedEpoch(0, window)
        self._progress: PassProgress | None = None
        self._resume: PassProgress | None = None
        self._begun = 0  # by this copy, as a worker

    @property
    def epoch(self) -> int:
        progress = self._resume or self._progress
        return progress.epoch if progress else self._shared.epoch

    @property
    def window(self) -> WindowShape:
        """Return the window of the next pass."""
        return self._shared.window

    def set_epoch(self, epoch: int) -> None:
        self._shared.set(epoch)
        self._progress = None
        if self._resume and self._resume.epoch != epoch:
            self._resume = None

    def set_window(self, window: WindowShape) -> None:
        self._shared.window = window
        self._progress = None

    def state(self, ranks: int) -> dict[str, Any]:
        """Return the progress and all that decides the order, as plain values."""
        return self._identity(ranks) | asdict(self._resume or self._progress or self._start())

    def load(self, state: Mapping[str, Any], ranks: int) -> None:
        """Make the next pass resume from a saved state.

        Raise if it was saved with other settings.
        """
        identity, fields = self._identity(ranks), asdict(self._start())
        if missing := [name for name in identity | fields if name not in state]:
            remedy = "Give what this loader's state_dict() returned."
            raise UsageError("state", f"it has no {missing[0]!r}", remedy)
        _check_same(state, identity)
        self._resume = PassProgress(**{name: state[name] for name in fields})

    def begin(self, in_worker: bool) -> PassProgress:
        """Start a pass, or resume the loaded one, and return its progress.

        Workers count the pass as they begin, since some of them may get no sample.
        """
        start, resume, shared = self._start(), self._resume, self._shared
        if resume and not resume.finished:
            _check_same(asdict(resume), {"window": start.window, "worker": start.worker})
        self._resume = None
        self._begun += in_worker
        if resume and not shared.was_set:
            shared.epoch = resume.epoch + 1
        elif resume and resume.finished and not in_worker:
            shared.epoch = max(shared.epoch, resume.epoch + 1)
        elif in_worker and not shared.was_set:
            start.epoch = shared.join((readers.seed_of_workers() + self._begun) % 2**62)
        self._progress = resume or start
        return self._progress

    def counted(
        self, samples: Iterator[Sample], progress: PassProgress, count: int, in_worker: bool
    ) -> Iterator[Sample]:
        """Yield the samples, and count each in `progress`."""
        # Only now, so that an iterator which is made and dropped uses up no epoch.
        if not in_worker and self._progress is progress:
            self._shared.epoch = progress.epoch + 1
        for sample in samples:
            progress.position += 1
            progress.finished = progress.position == count
            yield sample
        progress.finished = True

    def _identity(self, ranks: int) -> dict[str, Any]:
        """Return all that decides the order and cannot change between epochs."""
        settings = self._settings
        return {
            "clips": self._clips,
            "shuffle": bool(settings.shuffle),
            "seed": int(settings.seed),
            "page": int(settings.page or 0),
            "yuv": bool(settings.yuv),
            "memory": int(settings.memory),
            "world_size": int(ranks),
        }

    def _start(self) -> PassProgress:
        """Return the progress at the start of the next pass."""
        window = self.window
        offsets = zlib.crc32(repr(window.offsets).encode())
        return PassProgress(
            self._shared.epoch,
            f"{len(window.offsets)} frames ({offsets:08x}) every {window.stride}",
            "{} of {}".format(*readers.worker_and_workers() or (0, 1)),
        )


def _describe_clips(indexes: Sequence[ClipIndex], settings: LoadSettings) -> str:
    """Return a text that identifies the chosen clips, and all about them that affects the order."""
    words = [
        f"{index.dataset.manifest.files[INDEX].sha256[:16]}-{_selection_checksum(index):08x}"
        + (" from a URL" if settings.shuffle and index.dataset.remote else "")
        for index in indexes
    ]
    words += [f"weight {share:.9g}" for share in settings.shares or ()]
    for index in indexes:
        words += [f"with {name} ({bytes_in([t])} bytes)" for name, t in index.extras.items()]
    if not settings.frames:
        words.append("masks for frames" if settings.masks else "no frames")
    return ", ".join(words)


def _selection_checksum(index: ClipIndex) -> int:
    """Return a checksum that tells one choice of a dataset's clips from another."""
    screens = index.screens.wanted.tobytes() if index.screens else b""
    return zlib.crc32(index.table["crc32"].to_numpy().tobytes() + screens)


def _check_same(state: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Raise if a saved state differs from `now` in any of the latter's fields."""
    for name, value in now.items():
        if state[name] != value:
            cause = f"it was saved with {name} {state[name]}, and this loader has {value}"
            raise UsageError("state", cause, START_ANEW)


class SharedEpoch:
    """The next pass's epoch and window, in memory that a DataLoader's workers share."""

    def __init__(self, epoch: int, window: WindowShape, was_set: bool = False) -> None:
        self._cells = RawArray(ctypes.c_int64, OFFSETS + MAX_CLIP_FRAMES)
        self.epoch, self.window = epoch, window
        self._cells[WAS_SET] = was_set

    @property
    def epoch(self) -> int:
        """Return the epoch of the next pass."""
        return int(self._cells[EPOCH])

    @epoch.setter
    def epoch(self, epoch: int) -> None:
        self._cells[EPOCH] = epoch

    @property
    def was_set(self) -> bool:
        return bool(self._cells[WAS_SET])

    def set(self, epoch: int) -> None:
        self._cells[EPOCH], self._cells[WAS_SET] = epoch, True

    def join(self, token: int) -> int:
        """Return the epoch of the pass whose workers have this token.

        The first of them to call moves the next epoch on by one. It needs no lock: whoever sees the
        next epoch counted also sees the token.
        """
        cells, slot, epoch = self._cells, 2 * (token % SLOTS), self.epoch
        if cells[slot] != token:
            cells[slot + 1] = epoch
            cells[slot] = token
            self.epoch = epoch + 1
        return int(cells[slot + 1])

    @property
    def window(self) -> WindowShape:
        cells = self._cells
        return WindowShape(tuple(cells[OFFSETS : OFFSETS + cells[LENGTH]]), cells[STRIDE])

    @window.setter
    def window(self, window: WindowShape) -> None:
        cells: list[Any] = [window.stride, len(window.offsets), *window.offsets]
        self._cells[STRIDE : STRIDE + len(cells)] = cells

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Share the memory with a process that is being started. Any other copy gets its own."""
        if get_spawning_popen():
            return object.__new__, (SharedEpoch,), self.__dict__
        return SharedEpoch, (self.epoch, self.window, self.was_set)
