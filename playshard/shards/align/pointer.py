"""Turn a pointer's log into its three channels for each step, and say where to draw its cursor.

All three are read at one moment of a step: when a mouse button first goes down, or else at its end.
While the pointer is not shown, its position is that of the step before.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from playshard.arrays import Doubles, Times
from playshard.schemas.channels import MOUSE_BUTTONS, POINTER, Channel
from playshard.schemas.geometry import Box, Size
from playshard.schemas.kinds import Kind
from playshard.schemas.pointer import CURSOR, POINTER_NAMES, POINTER_SHOWN, Cursor, PointerMode
from playshard.schemas.recording import Player
from playshard.schemas.tables import NO_ROWS, Log, Series
from playshard.schemas.time import NEVER
from playshard.shards.align.actions import over_steps

# The series that a pointer's steps are made from, with their kinds.
SERIES = {
    **dict.fromkeys((*POINTER_NAMES, CURSOR), Kind.POSITION),
    **dict.fromkeys(MOUSE_BUTTONS, Kind.BUTTON),
}
# Where a pointer is that has not been shown yet.
MIDDLE = 0.5
# A place on a pixel's edge may have been rounded to this many pixels short of it.
ROUNDING_PIXELS = 0.001


@dataclass(frozen=True)
class PointerSteps:
    """One player's pointer in each step. Places are from 0 to 1 across the picture."""

    actions: Doubles  # [steps, 3] the channels of `POINTER`
    confidence: Doubles  # [steps]
    cursors: Doubles  # [steps, 2] where to draw one on each step's frame, or NaN

    @classmethod
    def of(
        cls, log: Log, stretches: Sequence[Times], player: Player, mode: PointerMode = "auto"
    ) -> "PointerSteps":
        """Gather a log, whose times are those of the screen, between each stretch's bounds."""
        series, clicks = _pointer_series(log), click_times(log)
        gathered = [
            np.concatenate([over_steps(one, Kind.POSITION, part, clicks) for part in stretches], 1)
            for one in series
        ]
        values, trust = np.stack(gathered, axis=-1)
        # A frame shows what was done before it, and nothing of its own step.
        starts = np.concatenate([bounds[:-1] for bounds in stretches]) - 1
        seen = _where_visible(np.column_stack([one.at(starts) for one in series]), player, mode)
        is_lacking = Cursor.SYSTEM not in (player.cursors_in_video or ())
        draws = (seen[:, 2] == 1) & (
            mode == "draw"
            or (mode == "auto" and is_lacking and series[3].at(starts) == Cursor.SYSTEM)
        )
        cursors = np.where(draws[:, None], seen[:, :2], np.nan)
        return cls(_held(_where_visible(values, player, mode)), trust.min(axis=1), cursors)

    def moved(self, video: Size, part: Box, target: Box, size: Size) -> "PointerSteps":
        """Return the steps for a picture of `size`, whose `target` shows this part of the video."""

        def move(places: Doubles) -> Doubles:
            shares = (places * video - part[:2]) / part.size
            pixels = places * video + ROUNDING_PIXELS
            is_inside = ((pixels >= part[:2]) & (pixels < (part.right, part.bottom))) | (
                (shares >= 0) & (shares <= 1) & (places == 1)
            )
            moved = (shares.clip(0, 1) * target.size + target[:2]) / size
            return np.where(is_inside.all(axis=1, keepdims=True), moved, np.nan)

        places = move(self.actions[:, :2])
        shown = self.actions[:, 2] * ~np.isnan(places[:, 0])
        actions = _held(np.column_stack([places, shown]))
        return replace(self, actions=actions, cursors=move(self.cursors))

    def column(self, channel: Channel) -> Doubles:
        """Return the actions of one of the pointer's channels."""
        return self.actions[:, POINTER.index(channel)]


def click_times(log: Log) -> Times:
    """Return the rising times at which any mouse button goes down."""
    return np.sort(np.concatenate([log.get(name, NO_ROWS).presses for name in MOUSE_BUTTONS]))


def shown_on_frames(log: Log, times: Times, player: Player) -> Doubles:
    """Return `[frames, 3]` channels of a pointer whose log says what each frame shows."""
    values = np.column_stack([one.at(times) for one in _pointer_series(log)])
    return _held(_where_visible(values, player, "auto"))


def _pointer_series(log: Log) -> list[Series]:
    """Return x, y, shown and the cursor. A log without the last two always shows the system's."""
    usual = {POINTER_SHOWN: Series.of([-NEVER], [1]), CURSOR: Series.of([-NEVER], [Cursor.SYSTEM])}
    return [log.get(name, usual.get(name, NO_ROWS)) for name in (*POINTER_NAMES, CURSOR)]


def _where_visible(values: Doubles, player: Player, mode: PointerMode) -> Doubles:
    """Reduce x, y, shown and the cursor to the channels. What nobody draws is not shown."""
    in_video = player.cursors_in_video
    visible = list(Cursor) if mode == "own" or in_video is None else [Cursor.SYSTEM, *in_video]
    shown = values[:, 2] * np.isin(values[:, 3], visible)
    is_known = ~np.isnan(values).any(axis=1, keepdims=True)
    return np.where(is_known, np.column_stack([values[:, :2], shown]), np.nan)


def _held(actions: Doubles) -> Doubles:
    """Give each step in which the pointer is not shown the last position at which it was."""
    shown = actions[:, 2]
    last = np.maximum.accumulate(np.where(shown == 1, np.arange(1, len(shown) + 1), 0))
    places = np.vstack([[MIDDLE, MIDDLE], actions[:, :2]])[last]
    return np.column_stack([np.where(np.isnan(shown)[:, None], np.nan, places), shown])
