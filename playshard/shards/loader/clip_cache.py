"""Frames and labels by their place, from clips that stay decoded for as long as they are needed."""

import json
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from playshard.arrays import Integers
from playshard.errors import PlayshardError
from playshard.media.clips import decode_into, frame_shape
from playshard.shards import members
from playshard.shards.loader.index import ClipIndex
from playshard.shards.masks import as_masks

Sample: TypeAlias = dict[str, Any]
ACTIONS = ("actions", "confidence")


@dataclass(frozen=True)
class Parts:
    """What a sample holds, and in which form."""

    yuv: bool = False
    masks: bool = False
    all_actions: bool = False


@dataclass(frozen=True)
class _Clip:
    key: str
    facts: bytes
    arrays: dict[str, NDArray[Any]]  # `frames` may stop before the clip does

    def described(self, offset: int) -> Sample:
        return {"key": self.key, "offset": offset, "json": _collatable(json.loads(self.facts))}


class ClipCache:
    def __init__(self, index: ClipIndex, parts: Parts, pool: Executor | None = None) -> None:
        self._index, self._parts, self._pool = index, parts, pool
        self._held: dict[int, _Clip] = {}
        self._coming: dict[int, Future[dict[str, bytes]]] = {}

    def expect(self, clips: Iterable[int]) -> None:
        """Download these clips in the pool, if there is one, and forget other downloads."""
        if pool := self._pool:
            self._coming = {
                clip: self._coming.get(clip) or pool.submit(self._fetch, clip)
                for clip in dict.fromkeys(clips)
                if clip not in self._held
            }

    def whole(self, clip: int) -> Sample:
        """A clip as one sample, which is handed over without a copy."""
        decoded = self._decode(clip, int(self._index.starts[clip + 1] - self._index.starts[clip]))
        return decoded.described(0) | decoded.arrays

    def read(self, places: Integers, hold: range | None = None) -> Sample:
        """The sample at these rising places. Its arrays are the caller's own.

        `hold` is all the places that will be read next: those stay decoded, and nothing after
        them is decoded at all. Without it, reading is taken to go on forwards.
        """
        sample = self._read(places, hold)
        if self._parts.all_actions and len(places) <= places[-1] - places[0]:
            sample |= self._read(np.arange(places[0], places[-1] + 1), hold, ACTIONS)
        return sample

    def _read(self, places: Integers, hold: range | None, names: Sequence[str] = ()) -> Sample:
        starts = self._index.starts
        kept = self._index.clips_of(hold or range(places[0], places[-1] + 1))
        self._held = {clip: held for clip, held in self._held.items() if clip in kept}
        clips = np.searchsorted(starts, places, "right") - 1
        cuts = [0, *(np.flatnonzero(np.diff(clips)) + 1).tolist(), len(places)]
        parts = []
        for begin, end in pairwise(cuts):
            clip = int(clips[begin])
            stop = min(starts[clip + 1], hold.stop) if hold else starts[clip + 1]
            held = self._decoded(clip, int(stop - starts[clip]))
            parts.append((held, places[begin:end] - starts[clip], slice(begin, end)))

        first, rows, _ = parts[0]
        sample = first.described(int(rows[0]))
        for name in names or first.arrays:
            array = first.arrays[name]
            sample[name] = out = np.empty((len(places), *array.shape[1:]), array.dtype)
            for held, rows, span in parts:
                # The default mode would copy through a buffer.
                np.take(held.arrays[name], rows, 0, out[span], mode="clip")
        return sample

    def _decoded(self, clip: int, count: int) -> _Clip:
        if clip not in self._held or len(self._held[clip].arrays["frames"]) < count:
            self._held[clip] = self._decode(clip, count)
        return self._held[clip]

    def _fetch(self, clip: int) -> dict[str, bytes]:
        return self._index.dataset.clip(self._index.row(clip))

    def _decode(self, clip: int, count: int) -> _Clip:
        dataset, row = self._index.dataset, self._index.row(clip)
        manifest, shard = dataset.manifest, dataset.path / row["shard"]
        content = self._coming.pop(clip).result() if clip in self._coming else self._fetch(clip)
        shape = (count, manifest.views, *frame_shape(manifest.size, self._parts.yuv))
        frames = np.empty(shape, np.uint8)
        for view in range(manifest.views):
            data = content.pop(members.view_member(view, manifest.recipe.codec))
            if manifest.recipe.codec == "npy":
                frames[:, view] = members.decode_array(data)[:count]
            else:
                decode_into(frames[:, view], data, manifest.size, shard)
        facts, boxes = content.pop("json"), content.pop(members.BOXES, None)
        labels = {name.removesuffix(".npy"): members.decode_array(d) for name, d in content.items()}
        if self._parts.masks:
            if boxes is None:
                cause = f"clip {row['key']} was built before painted boxes were stored"
                raise PlayshardError(dataset.path, cause, "Build it again with --replace.")
            labels["masks"] = as_masks(members.decode_array(boxes)[:count], manifest.size)
        return _Clip(row["key"], facts, {"frames": frames, **labels})


def _collatable(value: Any) -> Any:
    """With "" for each unknown name, because PyTorch cannot put None into a batch."""
    if isinstance(value, dict):
        return {name: _collatable(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_collatable(part) for part in value]
    return "" if value is None else value
