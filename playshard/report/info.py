"""What `info` says about stored things."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from playshard.errors import PlayshardError, UsageError
from playshard.recordings.folder import DESCRIPTION, RecordingFolder
from playshard.recordings.search import find_recordings
from playshard.schemas.manifest import INDEX, MANIFEST
from playshard.schemas.recording import seat
from playshard.schemas.time import MILLISECOND, SECOND
from playshard.shards.dataset import Dataset


def describe(path: Path) -> dict[str, Any]:
    """The facts of a recording, a dataset or a folder of recordings."""
    if (path / DESCRIPTION).exists():
        return _recording(RecordingFolder.open(path))
    if (path / MANIFEST).exists():
        return _dataset(Dataset.open(path))
    try:
        paths = list(find_recordings([path]))
    except UsageError:
        cause = "neither a recording nor a dataset" if path.exists() else "no such folder"
        raise PlayshardError(path, cause, "Check the path.") from None
    recordings = [RecordingFolder.open(found).recording for found in paths]
    return {
        "type": "recordings",
        "recordings": len(recordings),
        "frames": sum(recording.views[0].frames for recording in recordings),
        **{
            f"{tag}s": dict(Counter(getattr(r, tag) or "unknown" for r in recordings))
            for tag in ("game", "map", "source")
        },
    }


def _recording(folder: RecordingFolder) -> dict[str, Any]:
    recording, times = folder.recording, folder.frames(0).time
    view = recording.views[0]
    return {
        "type": "recording",
        **recording.model_dump(
            include={"format", "id", "source", "game", "map", "map_guessed", "people"}
        ),
        "frames": len(times),
        "seconds": round(int(np.ptp(times)) / SECOND + 1 / view.fps, 3) if len(times) else 0,
        **view.model_dump(include={"width", "height", "fps"}),
        "views": [seat(index) for index in range(len(recording.views))],
        "players": [player.name for player in recording.players],
        "delay_ms": [player.delay / MILLISECOND for player in recording.players],
        "channels": {channel.name: channel.kind.value for channel in recording.channels},
        "state": list(recording.state),
    }


def _dataset(dataset: Dataset) -> dict[str, Any]:
    manifest, index = dataset.manifest, dataset.table(INDEX)

    def frames_by(column: str) -> dict[str, int]:
        groups = index.group_by(column).aggregate([("frames", "sum")]).sort_by(column)
        return {row[column] or "unknown": row["frames_sum"] for row in groups.to_pylist()}

    return {
        "type": "dataset",
        "format": manifest.format,
        **manifest.totals.model_dump(include={"recordings", "clips", "frames"}),
        "seconds": round(manifest.totals.frames / manifest.fps, 3),
        "width": manifest.size.width,
        "height": manifest.size.height,
        "fps": manifest.fps,
        "views": [seat(view) for view in range(manifest.views)],
        "channels": {channel.name: channel.kind.value for channel in manifest.channels},
        "state": list(manifest.state),
        "shards": len(manifest.shards),
        "bytes": sum(shard.size for shard in manifest.shards),
        **{f"{column}s": frames_by(column) for column in ("game", "map", "split")},
        "left_out": manifest.left_out,
    }
