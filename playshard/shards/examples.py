"""One tiny picture of a left-out frame for each reason, for the dataset's report."""

from collections.abc import Sequence

import cv2

from playshard.curate.redact import masks_for
from playshard.media.reader import Video
from playshard.schemas.geometry import Size
from playshard.schemas.time import Nanos
from playshard.shards.plan import Unit
from playshard.shards.work import Done, Row

# Frames that are left out include menus and lobbies, where no profile knows the names. At this
# height not even a headline can be read.
HEIGHT = 24


def add_examples(results: Sequence[tuple[Unit, Done]], known: Sequence[Row]) -> list[Row]:
    """The new recordings' rows of the sources table, with pictures for reasons that have none."""
    shown = {reason for row in known for reason in dict(row["examples"])}
    rows = []
    for unit, done in sorted(results, key=lambda result: result[1].source["recording"]):
        new = {why: _picture(unit, time) for why, time in done.examples.items() if why not in shown}
        shown |= new.keys()
        rows.append(done.source | {"examples": new})
    return rows


def _picture(unit: Unit, time: Nanos) -> bytes:
    (picture,) = Video(unit.folder.video(0)).at([time])
    picture.paint_over(masks_for(unit.folder, 0, unit.plan.recipe).at(time))
    size = Size(max(round(HEIGHT * picture.size.width / picture.size.height), 2), HEIGHT)
    return cv2.imencode(".jpg", picture.rgb(size)[..., ::-1])[1].tobytes()
