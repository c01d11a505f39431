"""Decode clips, and assemble samples from the frames at given places of a `ClipIndex`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from playshard.arrays import Integers, Pixels
from playshard.errors import PlayshardError
from playshard.media.clips import ClipDecoder, frame_shape
from playshard.schemas.manifest import TableRow
from playshard.shards import members
from playshard.shards.annotations import results
from playshard.shards.cameras import Cameras, clip_cameras
from playshard.shards.dataset import clip_bytes
from playshard.shards.loader.index import ClipIndex
from playshard.shards.loader.union import UnionColumns
from playshard.shards.masks import as_masks

Sample: TypeAlias = dict[str, Any]
Fetch: TypeAlias = Callable[[TableRow], bytes]
ACTIONS = ("actions", "confidence")


@dataclass(frozen=True)
class SampleParts:
    """The options that say what a sample holds, and in which form."""

    yuv: bool = False
    masks: bool = False
    all_actions: bool = False
    frames: bool = True
    columns: UnionColumns | None = None  # None for the dataset's own columns
    camera: bool = False


@dataclass(frozen=True)
class _DecodedClip:
    """One clip's decoded arrays and facts."""

    facts: str  # as JSON, so that each sample gets its own
    count: int  # of the frames that were decoded, which may stop before the clip does
    arrays: dict[str, NDArray[Any]]
    key: str
    constants: Sample  # the extras that are a text or a number
    decoders: list[ClipDecoder]  # for each view, where frames are not among the arrays


class ClipCache:
    """Reads samples, and keeps clips decoded for as long as they are needed.

    With `once`, a video's frames are not held, but decoded straight into their sample. That saves a
    copy where each frame is read at most once, and in rising order.
    """

    def __init__(
        self, index: ClipIndex, parts: SampleParts, fetch: Fetch | None = None, once: bool = False
    ) -> None:
        self._once = once
        self._index, self._parts, self._rates = index, parts, index.rates
        self._fetch = fetch or (lambda row: clip_bytes(index.dataset.path / row["shard"], row))
        self._held: dict[int, _DecodedClip] = {}

    def whole(self, clip: int) -> Sample:
        """Decode a whole clip, and return it as one sample without a copy."""
        decoded = self._decode(clip, int(self._index.starts[clip + 1] - self._index.starts[clip]))
        return self._described(decoded, 0) | decoded.constants | decoded.arrays

    def read(self, places: Integers, hold: range | None = None) -> Sample:
        """Return the sample of the frames at these rising places. The caller owns its arrays.

        `hold` is all the places that will be read next: those stay decoded, and nothing after them
        is decoded at all. Without it, reading is taken to go on forwards.
        """
        sample = self._read(places, hold)
        if self._parts.all_actions and len(places) <= places[-1] - places[0]:
            sample |= self._read(np.arange(places[0], places[-1] + 1), hold, ACTIONS)
        return sample

    def _read(self, places: Integers, hold: range | None, names: Sequence[str] = ()) -> Sample:
        """Gather the arrays in `names`, by default all, from the clips that hold these places."""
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

        first, first_rows, _ = parts[0]
        most, _, _ = max(parts, key=lambda part: len(part[1]))
        sample = self._described(first, int(first_rows[0])) | most.constants
        if first.decoders and not names:
            sample["frames"] = frames = self._empty_frames(len(places))
            for held, rows, span in parts:
                for view, decoder in enumerate(held.decoders):
                    decoder.fill(frames[span, view], rows.tolist())
        for name in names or first.arrays:
            array = first.arrays[name]
            if (every := self._rates.get(name, 1)) > 1:  # Such windows lie within one clip.
                sample[name] = array[np.unique(first_rows // every)]
                continue
            sample[name] = out = np.empty((len(places), *array.shape[1:]), array.dtype)
            for held, rows, span in parts:
                # The default mode would copy through a buffer.
                np.take(held.arrays[name], rows, 0, out[span], mode="clip")
        return sample

    def _described(self, clip: _DecodedClip, offset: int) -> Sample:
        """Return the fields that say where a sample is from, for one that begins at `offset`."""
        return {"key": clip.key, "offset": offset, "json": json.loads(clip.facts)}

    def _facts(self, stored: bytes) -> str:
        """Return a clip's stored JSON in a form that PyTorch can put into a batch."""
        facts = json.loads(stored)
        if columns := self._parts.columns:
            # A batch needs the same fields in all, and an earlier release stored no `labels`.
            names = {"channels": list(columns.kinds), "state": list(columns.state)}
            facts = {"labels": None} | facts | names
        return json.dumps(_collatable(facts))

    def _decoded(self, clip: int, count: int) -> _DecodedClip:
        """Return a clip with at least `count` frames decoded, from the cache if it is there."""
        if clip not in self._held or self._held[clip].count < count:
            self._held[clip] = self._decode(clip, count)
        return self._held[clip]

    def _decode(self, clip: int, count: int) -> _DecodedClip:
        """Fetch a clip, and decode its labels, its extras and its first `count` frames."""
        dataset, parts = self._index.dataset, self._parts
        rows, content = self._index.rows(clip, parts.frames), dict[str, bytes]()
        for row in rows:
            content |= members.of_clip(self._fetch(row))
        labels = [name for name in (*ACTIONS, "state") if f"{name}.npy" in content]
        arrays = {name: members.decode_array(content[f"{name}.npy"]) for name in labels}
        if parts.columns:
            arrays = parts.columns.labels(arrays)
        decoders, codec = [], dataset.manifest.recipe.codec
        if parts.frames:
            views = [content[members.view_member(v, codec)] for v in range(dataset.manifest.views)]
            shard = dataset.path / rows[0]["shard"]
            if self._once and codec != "npy":
                decoders = [ClipDecoder(view, dataset.manifest.size, shard) for view in views]
            else:
                arrays = {"frames": self._frames(views, count, shard), **arrays}
        if parts.masks:
            if members.BOXES not in content:
                cause = f"clip {rows[0]['key']} was built before painted boxes were stored"
                raise PlayshardError(dataset.path, cause, "Build it again with --replace.")
            boxes = members.decode_array(content[members.BOXES])
            arrays["masks"] = as_masks(boxes[:count], dataset.manifest.size)
        if parts.camera:
            unknown = Cameras.unknown(len(arrays["actions"]), dataset.manifest.views)
            arrays |= (clip_cameras(content) or unknown)._asdict()
        if self._index.screens:
            arrays["screens"] = self._index.screens.at(
                np.arange(*self._index.starts[clip : clip + 2])
            )
        if self._index.inserted is not None:
            every = np.arange(len(arrays["actions"]))
            arrays["inserted"] = np.isin(every, self._index.inserted[clip].as_py())
        constants: Sample = {}
        for name in self._index.extras:
            form = dataset.annotation(name).form
            result = results.decode(form, content[form.member(name)])
            (arrays if form.kind == "array" else constants)[name] = result
        facts = self._facts(content["json"])
        return _DecodedClip(facts, count, arrays, rows[0]["key"], constants, decoders)

    def _frames(self, views: Sequence[bytes], count: int, shard: Path) -> Pixels:
        """Decode the first `count` frames of each view into `[count, views, ...]`."""
        manifest, frames = self._index.dataset.manifest, self._empty_frames(count)
        for view, data in enumerate(views):
            if manifest.recipe.codec == "npy":
                frames[:, view] = members.decode_array(data)[:count]
            else:
                ClipDecoder(data, manifest.size, shard).fill(frames[:, view], range(count))
        return frames

    def _empty_frames(self, count: int) -> Pixels:
        manifest = self._index.dataset.manifest
        shape = frame_shape(manifest.size, self._parts.yuv)
        return np.empty((count, manifest.views, *shape), np.uint8)


def _collatable(value: Any) -> Any:
    """Replace every None in JSON data with "", because PyTorch cannot put None into a batch."""
    if isinstance(value, dict):
        return {name: _collatable(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_collatable(part) for part in value]
    return "" if value is None else value
