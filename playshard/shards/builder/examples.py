"""One tiny picture of a left-out frame for each reason, for the dataset's report."""

from collections.abc import Mapping, Sequence

import cv2

from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.media.reader import Video
from playshard.privacy.redact import Rules
from playshard.recordings.entry import Entry
from playshard.schemas.geometry import Size
from playshard.schemas.manifest import TableRow
from playshard.schemas.time import Nanos
from playshard.shards.builder.framing import Framing
from playshard.shards.builder.plan import Plan

# Left-out frames include menus and lobbies. At this height not even a headline can be read.
HEIGHT = 24


def with_examples(
    fresh: Sequence[tuple[Entry, TableRow, Mapping[str, Nanos]]],
    known: Sequence[TableRow],
    plan: Plan,
    workers: Workers,
) -> list[TableRow]:
    """The new recordings' rows of the sources table, with pictures for reasons that have none."""
    shown = {reason for row in known for reason in dict(row["examples"])}
    rows, jobs = list[TableRow](), []
    for entry, row, times in sorted(fresh, key=lambda one: one[1]["recording"]):
        if new := {reason: time for reason, time in times.items() if reason not in shown}:
            jobs.append((len(rows), entry, new, plan))
            shown |= new.keys()
        rows.append(row | {"examples": {}})
    for (index, *_), pictures in run_jobs(_pictures, jobs, workers):
        if not isinstance(pictures, PlayshardError):  # A frame may be left out for being broken.
            rows[index]["examples"] = pictures
    return rows


def _pictures(job: tuple[int, Entry, dict[str, Nanos], Plan]) -> dict[str, bytes]:
    _, entry, times, plan = job
    folder, pictures = entry.open(), {}
    video, rules = Video(folder.video(0)), Rules.of(folder.recording, 0, plan.recipe)
    framing = Framing.of(folder.recording.views[0], plan.recipe, plan.shape.size)
    size = Size(max(round(HEIGHT * framing.size.width / framing.size.height), 2), HEIGHT)
    for reason, time in times.items():
        ((picture, _),) = framing.painted(zip([time], video.at([time]), strict=True), rules)
        pictures[reason] = cv2.imencode(".jpg", picture.rgb(size)[..., ::-1])[1].tobytes()
    return pictures
