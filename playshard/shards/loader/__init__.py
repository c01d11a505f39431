"""`playshard.load`: datasets go in, and a stream of samples for training comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import cast

import numpy as np

from playshard.errors import UsageError
from playshard.schemas.camera import NEEDED
from playshard.shards.dataset import Dataset
from playshard.shards.loader.balance import Balance, Weights, shares_of
from playshard.shards.loader.downloads import DiskCache
from playshard.shards.loader.index import ScreenChoice, select
from playshard.shards.loader.matching import Names, Wanted, conditions
from playshard.shards.loader.settings import LoadSettings
from playshard.shards.loader.stream import Loader
from playshard.shards.loader.union import Renames, check_alike, union_columns
from playshard.shards.loader.windows import WindowShape, whole_number
from playshard.shards.loader.yuv import yuv_to_rgb

__all__ = ["Loader", "load", "yuv_to_rgb"]

# Room for fifteen clips of 320x240 to draw from. 64 readers on one machine still fit in 33 GB.
SHUFFLE_BYTES = 512_000_000
# About a day of play at 320x240, and room that a training machine can spare.
CACHE_BYTES = 10_000_000_000


def load(
    path: str | PathLike[str] | Sequence[str | PathLike[str]],
    window: int | Sequence[int] | None = None,
    stride: int | None = None,
    shuffle: bool = False,
    seed: int = 0,
    *,
    split: Names = None,
    map: Names = None,
    game: Names = None,
    screen: Names = None,
    where: Mapping[str, Wanted] | None = None,
    weights: Weights = None,
    rename: Renames = None,
    frames: bool = True,
    extras: Names = None,
    page: int | None = None,
    yuv: bool = False,
    masks: bool = False,
    screens: bool = False,
    inserted: bool = False,
    camera: bool = False,
    all_actions: bool = False,
    memory: int = SHUFFLE_BYTES,
    cache: str | PathLike[str] | None = None,
    cache_size: int = CACHE_BYTES,
    rank: int | None = None,
    world_size: int | None = None,
) -> Loader:
    """Open one or more datasets as a stream of samples.

    A sample has `frames`, uint8 `[T, views, H, W, 3]` RGB, and `actions`, `[T, players, C]`.
    `path` is a folder or a URL. `window` is a length or a list of frame offsets; without it a
    sample is a whole clip. `stride` is the step between windows, by default a window's span.
    `split` is `train` unless given, and `all` is every clip.
    A list of paths gives one stream over the union of their channels. `weights` are their shares
    of the samples, and `rename` gives channels other names, as in `{"key_w": "forward"}`.
    Within one dataset, `weights="game"` gives each value of that index column the same share, and
    `{"game": {"pong": 3, "tennis": 1}}` gives each its own.
    `extras` are annotations to add, and with `frames=False` no video is decoded.
    `cache` is a folder that keeps up to `cache_size` bytes of what was read from a URL.
    `where` chooses clips by index columns or annotations. For each it has a value, a list of them,
    or for numbers `(lowest, highest)`, as in `{"labels": "model", "confidence": (0.9, None)}`.
    `page` hands each window over in pieces of that many frames, and `yuv` as I420 planes.
    `masks` adds the pixels that were painted over, bool `[T, views, H, W]`.
    `screen` takes only samples that show nothing but this screen of a profile, or these.
    It and `screens` add each frame's screen, `[T, views]`, as places in `screen_names`.
    `inserted` flags the frames that only repeat the one before, bool `[T]`.
    `camera` adds `poses`, `[T, views, 4, 4]` from camera to world in OpenCV's axes, and
    `intrinsics`, `[T, views, 4]`: fx, fy, cx and cy in the frames' pixels. Unknown ones are NaN.
    `all_actions` gives a sparse window the actions of every frame in its span.
    `memory` is the bytes of decoded frames that each reader may hold for shuffling.
    `rank` and `world_size` come from `torch.distributed` unless given.
    """
    paths = list(path) if isinstance(path, list | tuple) else [path]
    if not paths:
        raise UsageError("path", "the list is empty", "Give one or more datasets.")
    room = whole_number("cache_size", cache_size, 1)
    balance = Balance.of(weights, len(paths))
    settings = LoadSettings(
        shuffle,
        seed,
        page,
        yuv,
        masks,
        all_actions,
        memory,
        rank,
        world_size,
        frames=frames,
        camera=camera,
        shares=None if balance else shares_of(weights, len(paths)),
        cache=None if cache is None else DiskCache(Path(cache).expanduser().absolute(), room),
        numbered=isinstance(path, list | tuple),
    )
    names = [extras] if isinstance(extras, str) else list(extras or ())
    datasets = [Dataset.open(cast(str, one)) for one in paths]
    for dataset in datasets:
        if settings.cache and dataset.remote:
            settings.cache.drop_withdrawn(dataset)
    check_alike(datasets, names)
    if camera and not any(dataset.manifest.camera for dataset in datasets):
        remedy = f"Build it from recordings that have the state values {', '.join(NEEDED)}."
        raise UsageError(datasets[0].path, "it has no camera poses", remedy)
    asked = None if screen is None else [str(name) for name in np.atleast_1d(screen)]
    choice = ScreenChoice(asked, window is None) if screens or asked is not None else None
    wanted = conditions(where, split=split, map=map, game=game)
    indexes = select(datasets, wanted, names, choice, balance, inserted)
    columns = union_columns(datasets, rename)
    if balance:
        settings, columns = (
            replace(settings, shares=balance.shares(len(indexes))),
            columns * len(indexes),
        )
    chosen = WindowShape.of(window, stride, indexes[0].every)
    return Loader(indexes, columns, chosen, settings)
