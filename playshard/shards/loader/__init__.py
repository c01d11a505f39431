"""Reading a dataset from Python."""

from collections.abc import Mapping, Sequence
from os import PathLike

from playshard.shards.dataset import Dataset
from playshard.shards.loader.index import ClipIndex
from playshard.shards.loader.stream import Loader, Settings
from playshard.shards.loader.where import Names, Wanted, conditions
from playshard.shards.loader.windows import Window
from playshard.shards.loader.yuv import yuv_to_rgb

__all__ = ["Loader", "load", "yuv_to_rgb"]

# Fifteen clips of 320x240 to draw from, and 64 readers on one machine still fit in 33 GB.
SHUFFLE_BYTES = 512_000_000


def load(
    path: str | PathLike[str],
    window: int | Sequence[int] | None = None,
    stride: int | None = None,
    shuffle: bool = False,
    seed: int = 0,
    *,
    split: Names = None,
    map: Names = None,
    game: Names = None,
    where: Mapping[str, Wanted] | None = None,
    page: int | None = None,
    yuv: bool = False,
    masks: bool = False,
    all_actions: bool = False,
    memory: int = SHUFFLE_BYTES,
    rank: int | None = None,
    world_size: int | None = None,
) -> Loader:
    """Samples with `frames`, uint8 `[T, views, H, W, 3]` RGB, and `actions`, `[T, players, C]`.

    `path` is a folder or a URL. `window` is a length or a list of frame offsets; without it a
    sample is a whole clip. `stride` is the step between windows, by default a window's span.
    `where` chooses clips by any columns of the index. For each it has a value, a list of values,
    or for numbers `(lowest, highest)`, as in `{"labels": "model", "confidence": (0.9, None)}`.
    `page` hands each window over in pieces of that many frames, and `yuv` as I420 planes.
    `masks` adds the pixels that were painted over, bool `[T, views, H, W]`.
    `all_actions` gives a sparse window the actions of every frame in its span.
    `memory` is the bytes of decoded frames that each reader may hold for shuffling.
    `rank` and `world_size` come from `torch.distributed` unless given.
    """
    settings = Settings(shuffle, seed, page, yuv, masks, all_actions, memory, rank, world_size)
    chosen = Window.of(window, stride)
    index = ClipIndex.select(Dataset.open(path), conditions(where, split=split, map=map, game=game))
    return Loader(index, chosen, settings)
