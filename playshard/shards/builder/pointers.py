"""Moving a recording's pointers with its picture, and drawing the cursors that its video lacks."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from playshard.arrays import Floats
from playshard.media.cursor import with_cursor
from playshard.schemas.channels import POINTER
from playshard.schemas.geometry import Size
from playshard.schemas.manifest import Shape
from playshard.schemas.recording import Recording
from playshard.shards.align.steps import Steps
from playshard.shards.builder.framing import Framing, Painted


def framed_pointers(
    steps: Steps, recording: Recording, shape: Shape, framings: Sequence[Framing]
) -> dict[str, Floats]:
    """Return the `actions` with each pointer across the dataset's picture, and the `cursors`.

    Those are `[steps, players, 2]`: where to draw one, or NaN. Without a pointer, neither is given.
    """
    if not steps.pointers:
        return {}
    actions = steps.actions.copy()
    cursors = np.full((*actions.shape[:2], 2), np.nan, np.float32)
    own = [c for c in POINTER if c in shape.channels and c in recording.channels]
    for player, pointer in steps.pointers.items():
        view = recording.view_of(player)
        framing = framings[view]
        moved = pointer.moved(
            recording.views[view].size, framing.part, framing.target, framing.size
        )
        cursors[:, player] = moved.cursors
        for channel in own:
            actions[:, player, shape.channels.index(channel)] = moved.column(channel)
    return {"actions": actions, "cursors": cursors}


def with_cursors(frames: Iterable[Painted], cursors: Floats, size: Size) -> Iterator[Painted]:
    """Draw on each of a view's painted frames its row of `cursors`, which is `[players, 2]`."""
    for (picture, boxes), places in zip(frames, cursors, strict=True):
        for x, y in places[~np.isnan(places[:, 0])].tolist():
            picture = with_cursor(picture, (x, y), size)
        yield picture, boxes
