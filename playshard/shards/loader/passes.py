"""Which epoch a pass is, how far it has come, and whether a saved state fits it."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from playshard.errors import UsageError
from playshard.folders import INDEX
from playshard.shards.loader import readers
from playshard.shards.loader.clip_cache import Sample
from playshard.shards.loader.index import ClipIndex, bytes_in
from playshard.shards.loader.settings import Settings
from playshard.shards.loader.shared_epoch import SharedEpoch
from playshard.shards.loader.windows import Window

START_ANEW = "Load it as it was loaded then, or begin a new epoch without this state."


@dataclass
class Progress:
    """How far a reader has come. It is the same on every rank after the same number of steps."""

    epoch: int
    window: str
    worker: str
    position: int = 0
    finished: bool = False


class Passes:
    def __init__(self, indexes: Sequence[ClipIndex], settings: Settings, window: Window) -> None:
        self._settings, self._clips = settings, _described_clips(indexes, settings)
        self._shared = SharedEpoch(0, window)
        self._progress: Progress | None = None
        self._resume: Progress | None = None
        self._begun = 0  # by this copy, as a worker

    @property
    def epoch(self) -> int:
        progress = self._resume or self._progress
        return progress.epoch if progress else self._shared.epoch

    @property
    def window(self) -> Window:
        """That of the next pass."""
        return self._shared.window

    def set_epoch(self, epoch: int) -> None:
        self._shared.set(epoch)
        self._progress = None
        if self._resume and self._resume.epoch != epoch:
            self._resume = None

    def set_window(self, window: Window) -> None:
        self._shared.window = window
        self._progress = None

    def state(self, ranks: int) -> dict[str, Any]:
        return self._identity(ranks) | asdict(self._resume or self._progress or self._start())

    def load(self, state: Mapping[str, Any], ranks: int) -> None:
        identity, fields = self._identity(ranks), asdict(self._start())
        if missing := [name for name in identity | fields if name not in state]:
            remedy = "Give what this loader's state_dict() returned."
            raise UsageError("state", f"it has no {missing[0]!r}", remedy)
        _check_same(state, identity)
        self._resume = Progress(**{name: state[name] for name in fields})

    def begin(self, in_worker: bool) -> Progress:
        """Workers count the pass as they begin, since some of them may get no sample."""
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

    def _identity(self, ranks: int) -> dict[str, Any]:
        """All that decides the order and cannot change between epochs."""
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

    def _start(self) -> Progress:
        window = self.window
        offsets = zlib.crc32(repr(window.offsets).encode())
        return Progress(
            self._shared.epoch,
            f"{len(window.offsets)} frames ({offsets:08x}) every {window.stride}",
            "{} of {}".format(*readers.worker_and_workers() or (0, 1)),
        )


def _described_clips(indexes: Sequence[ClipIndex], settings: Settings) -> str:
    """Which clips are read, and whatever else about them decides their order."""
    words = [
        f"{index.dataset.manifest.files[INDEX].sha256[:16]}-{_selection(index):08x}"
        + (" from a URL" if settings.shuffle and index.dataset.remote else "")
        for index in indexes
    ]
    words += [f"weight {share:.9g}" for share in settings.shares or ()]
    for index in indexes:
        words += [f"with {name} ({bytes_in([t])} bytes)" for name, t in index.extras.items()]
    if not settings.frames:
        words.append("masks for frames" if settings.masks else "no frames")
    return ", ".join(words)


def _selection(index: ClipIndex) -> int:
    """Tells one choice of a dataset's clips from another."""
    return zlib.crc32(index.table["crc32"].to_numpy().tobytes())


def _check_same(state: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    for name, value in now.items():
        if state[name] != value:
            cause = f"it was saved with {name} {state[name]}, and this loader has {value}"
            raise UsageError("state", cause, START_ANEW)
