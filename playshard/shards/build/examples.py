"""One tiny picture of a left-out frame for each reason, for the dataset's report."""

from collections.abc import Mapping, Sequence

import cv2

from playshard.curate.privacy.redact import Rules, redacted
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.media.reader import Video
from playshard.recordings.entry import Entry
from playshard.schemas.geometry import Size
from playshard.schemas.manifest import TableRow
from playshard.schemas.recipe import Recipe
from playshard.schemas.time import Nanos

# Left-out frames include menus and lobbies. At this height not even a headline can be read.
HEIGHT = 24


def with_examples(
    fresh: Sequence[tuple[Entry, TableRow, Mapping[str, Nanos]]],
    known: Sequence[TableRow],
    recipe: Recipe,
    workers: Workers,
) -> list[TableRow]:
    """The new recordings' rows of the sources table, with pictures for reasons that have none."""
    shown = {reason for row in known for reason in dict(row["examples"])}
    rows, jobs = list[TableRow](), []
    for entry, row, times in sorted(fresh, key=lambda one: one[1]["recording"]):
        if new := {reason: time for reason, time in times.items() if reason not in shown}:
            jobs.append((len(rows), entry, new, recipe))
            shown |= new.keys()
        rows.append(row | {"examples": {}})
    for (index, *_), pictures in run_jobs(_pictures, jobs, workers):
        if not isinstance(pictures, PlayshardError):  # A frame may be left out for being broken.
            rows[index]["examples"] = pictures
    return rows


def _pictures(job: tuple[int, Entry, dict[str, Nanos], Recipe]) -> dict[str, bytes]:
    _, entry, times, recipe = job
    folder, pictures = entry.open(), {}
    video, rules = Video(folder.video(0)), Rules.of(folder.recording, 0, recipe)
    size = Size(max(round(HEIGHT * video.size.width / video.size.height), 2), HEIGHT)
    for reason, time in times.items():
        ((picture, _),) = redacted(zip([time], video.at([time]), strict=True), rules, size)
        pictures[reason] = cv2.imencode(".jpg", picture.rgb(size)[..., ::-1])[1].tobytes()
    return pictures
