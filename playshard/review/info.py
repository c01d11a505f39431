"""Collect the facts that `playshard info` prints about a recording, a folder or a dataset."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from playshard.errors import PlayshardError
from playshard.executors.interface import attempt
from playshard.folders import Holds, holds
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.keeping import kept_seconds
from playshard.recordings.search import find_recordings
from playshard.review.read_dataset import read_index
from playshard.review.read_recordings import Census, play_seconds
from playshard.schemas.recording import DelaySource, seat
from playshard.schemas.time import MILLISECOND, SECOND
from playshard.shards.dataset import Dataset


def describe(path: Path) -> dict[str, Any]:
    """Return the facts of the recording, dataset or folder of recordings at `path`."""
    if holds(path, Holds.RECORDING):
        return _recording(RecordingFolder.open(path))
    if holds(path, Holds.DATASET):
        return _dataset(Dataset.open(path))
    census = Census.of_folder(path)
    for error in census.failures:
        raise error
    folders = [entry.open() for entry in census.counted]
    recordings = [folder.recording for folder in folders]
    return {
        "type": "recordings",
        "recordings": len(recordings),
        "frames": sum(entry.frames for entry in census.counted),
        "seconds": round(sum(map(play_seconds, folders)), 3),
        **{
            f"{tag}s": dict(Counter(getattr(r, tag) or "unknown" for r in recordings))
            for tag in ("game", "map", "source")
        },
        "labels": dict(Counter(str(r.labels or "unknown") for r in recordings)),
        "left_out": dict(census.left_out),
    }


def describe_found(root: Path, name: str) -> dict[str, Any]:
    """Find the recording below `root` that a clip's key or a pseudonym names, and describe it.

    Pseudonyms are made with the user's key.
    """
    key, pseudonym = Pseudonyms.of_user(), name.strip().lower().partition("_")[0]
    for path in find_recordings([root]):
        folder = attempt(RecordingFolder.open, path)
        if isinstance(folder, RecordingFolder) and key.recording(folder.recording.id) == pseudonym:
            return {"path": str(path), **_recording(folder)}
    remedy = "Give the recordings that were built, and set PLAYSHARD_KEY to the dataset's key."
    raise PlayshardError(root, f"no recording here is {name[:80]!r}", remedy)


def _recording(folder: RecordingFolder) -> dict[str, Any]:
    """Return one recording's tags, length, views, players, delays and channels."""
    recording, times = folder.recording, folder.frames(0).time
    view = recording.views[0]
    sources = [recording.delay_source(player) for player in range(len(recording.players))]
    return {
        "type": "recording",
        **recording.model_dump(
            include={"format", "id", "source", "game", "map", "map_guessed", "people"}
        ),
        "labels": recording.labels and recording.labels.value,
        "frames": len(times),
        "seconds": round(int(np.ptp(times)) / SECOND + 1 / view.fps, 3) if len(times) else 0,
        **view.model_dump(include={"width", "height", "fps"}),
        "views": [seat(index) for index in range(len(recording.views))],
        "players": [player.name for player in recording.players],
        "delay_ms": [
            None if source is DelaySource.UNKNOWN else player.delay / MILLISECOND
            for player, source in zip(recording.players, sources, strict=True)
        ],
        "delay": [source.value for source in sources],
        "channels": {channel.name: channel.kind.value for channel in recording.channels},
        "state": list(recording.state),
        "keep": {
            seat(index): kept_seconds(folder, index)
            for index, own in enumerate(recording.views)
            if own.keep
        },
    }


def _dataset(dataset: Dataset) -> dict[str, Any]:
    """Return a dataset's shape and totals, and its frames by game, map, split and labels."""
    manifest, index = dataset.manifest, read_index(dataset)

    def frames_by(column: str) -> dict[str, int]:
        groups = index.group_by(column).aggregate([("frames", "sum")]).sort_by(column)
        return {row[column] or "unknown": row["frames_sum"] for row in groups.to_pylist()}

    return {
        "type": "dataset",
        "format": manifest.format,
        **manifest.totals.model_dump(include={"recordings", "clips", "frames"}),
        "seconds": round(float(manifest.seconds_of(index).to_numpy().sum()), 3),
        "width": manifest.size.width,
        "height": manifest.size.height,
        "fps": manifest.fps or "steps",
        "views": [seat(view) for view in range(manifest.views)],
        "channels": {channel.name: channel.kind.value for channel in manifest.channels},
        "state": list(manifest.state),
        "shards": len(manifest.shards),
        "bytes": sum(shard.size for shard in manifest.shards),
        **{f"{column}s": frames_by(column) for column in ("game", "map", "split")},
        "labels": frames_by("labels"),
        "annotations": {name: one.clips for name, one in manifest.annotations.items()},
        "left_out": manifest.left_out,
        "excluded": [exclusion.name for exclusion in manifest.excluded],
    }
