"""The commands that describe or label what is stored."""

from typing import Any

import pyarrow as pa

from playshard.api.arguments import Location, Locations, OnMade, command, one_path, paths
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.tagging import retag
from playshard.report.info import describe
from playshard.results import Result, collect
from playshard.schemas.recording import Tags
from playshard.shards.align.labels import label_table


@command
def info(path: Location) -> dict[str, Any]:
    """The facts of a recording, a folder of recordings or a dataset."""
    return describe(one_path(path))


@command
def labels(recording: Location, *, view: str = "p1") -> pa.Table:
    """A row for each frame: `frame`, `time`, each channel and each state value. Unknown is null."""
    return label_table(RecordingFolder.open(one_path(recording)), view)


@command
def tag(
    recordings: Locations,
    *,
    game: str | None = None,
    map: str | None = None,
    player: str | None = None,
    view: str = "p1",
    on_made: OnMade = None,
) -> Result:
    """Set or correct the game, map or player of recordings. `view` says whom `player` names."""
    return collect(retag(paths(recordings), Tags.given(game, map, player), view), on_made)
