"""Finding the game in a view, by its HUD or else by black bars."""

from contextlib import suppress

import pyarrow as pa

from playshard.errors import PlayshardError
from playshard.extract.area.bars import between_bars, may_be_the_games_own
from playshard.extract.area.window import window_of
from playshard.media.reader import Video
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.scans import bars_path, read_scan, write_scan
from playshard.schemas.geometry import Box
from playshard.schemas.recording import GameArea

# One row. Its box is null where there are no bars.
BARS_SCHEMA = pa.schema({"basis": pa.string(), "box": pa.list_(pa.int64())})


def find_area(folder: RecordingFolder, index: int) -> GameArea:
    view, times = folder.recording.views[index], folder.frames(index).video_time
    whole = GameArea(box=Box(0, 0, *view.size), basis=view.area_basis)
    if not len(times):
        return whole
    if view.hud and (window := window_of(Video(folder.video(index)), times, view.hud)):
        return whole.replace(box=window)
    if box := between_bars_of(folder, index):
        return whole.replace(box=box, doubtful=may_be_the_games_own(box, view.size))
    return whole


def between_bars_of(folder: RecordingFolder, index: int) -> Box | None:
    """Kept among the scans, since finding bars can take a pass through the whole video."""
    path, recording = bars_path(folder.path, index), folder.recording
    basis = f"{recording.id} {recording.views[index].area_basis}"
    with suppress(OSError, PlayshardError):  # They are sought where the scan is missing or damaged.
        for row in read_scan(path, BARS_SCHEMA).to_pylist():
            if row["basis"] == basis:
                return Box(*row["box"]) if row["box"] else None
    box = between_bars(Video(folder.video(index)), folder.frames(index).video_time)
    with suppress(OSError):
        write_scan(path, pa.table([[basis], [box]], schema=BARS_SCHEMA))
    return box
