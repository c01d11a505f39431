"""The options of `load` that hold for all its datasets and epochs."""

from dataclasses import dataclass

from playshard.errors import UsageError
from playshard.shards.loader import readers
from playshard.shards.loader.downloads import DiskCache
from playshard.shards.loader.windows import whole_number


@dataclass(frozen=True)
class LoadSettings:
    """The checked options of `load`, which its docstring explains."""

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
    camera: bool
    shares: tuple[float, ...] | None  # of each dataset, or of each group of one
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

    def rank_and_ranks(self) -> tuple[int, int]:
        """Return this process's rank and the world size: as given, from PyTorch, or (0, 1)."""
        if self.rank is not None and self.world_size:
            return self.rank, self.world_size
        return readers.rank_and_ranks() or (0, 1)
