"""Reading a dataset from Python."""

import json
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from playshard.schemas.manifest import INDEX
from playshard.shards import members
from playshard.shards.dataset import Dataset


class Loader:
    """The clips of a dataset, by recording and then by time."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._rows = dataset.table(INDEX).to_pylist()
        self.manifest = dataset.manifest

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        codec = self.manifest.recipe.codec
        names = [members.view_member(view, codec) for view in range(self.manifest.views)]
        for row in self._rows:
            content = self._dataset.clip(row)
            views = [members.decode_view(content.pop(name), codec, row["shard"]) for name in names]
            yield {
                "key": row["key"],
                "offset": 0,
                "frames": np.stack(views, axis=1),
                "json": json.loads(content.pop("json")),
                **{n.removesuffix(".npy"): members.decode_array(d) for n, d in content.items()},
            }


def load(path: str | PathLike[str]) -> Loader:
    """Samples with `frames`, uint8 `[T, views, H, W, 3]` RGB, and `actions`, `[T, players, C]`."""
    return Loader(Dataset.open(Path(path)))
