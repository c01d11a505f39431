"""Turn a recording's state values into one for each step, and find where its episodes end."""

import numpy as np

from playshard.arrays import Doubles, Flags, Times
from playshard.schemas.recording import DelaySource, Player, Recording, Timing
from playshard.schemas.state import IS_LAST, REWARD, StateKind
from playshard.schemas.tables import NO_ROWS, Log, Series
from playshard.shards.align.actions import over_steps


def final_frames(recording: Recording, log: Log, frames: Times) -> Flags:
    """Flag the frames, which are at these times, that are an episode's final observation."""
    final = np.zeros(len(frames), bool)
    if recording.has_episodes:
        rows = np.searchsorted(frames, log.get(IS_LAST, NO_ROWS).presses, "right") - 1
        final[rows[rows >= 0]] = True
    return final


def state_over_steps(
    recording: Recording,
    player: Player,
    log: Log,
    name: str,
    frames: Times,
    stretches: list[Times],
    seen: Times,
) -> Doubles:
    """Return a state value for each step between the bounds of each stretch.

    `frames` are the times of the player's frames, and `seen` those of the frames that steps show.
    """
    series, kind = log.get(name, NO_ROWS), recording.state_kinds.get(name, StateKind.LEVEL)
    if name == REWARD and _is_early_engines(recording, player):
        # It has a row only where a frame's reward differs from that of the frame before.
        series, kind = Series.of(frames, series.at(frames)), StateKind.AMOUNT
    if not kind.gathered_as:
        return series.at(seen)
    if kind is StateKind.AMOUNT:
        series = _when_earned(series, player, frames, final_frames(recording, log, frames))
    return np.concatenate([over_steps(series, kind.gathered_as, one)[0] for one in stretches])


def _is_early_engines(recording: Recording, player: Player) -> bool:
    """Tell whether an engine made the recording in format 1 or 2, which had no episodes."""
    is_exact = player.timing is Timing.INPUT and recording.delay_source(0) is DelaySource.EXACT
    return recording.source == "generate" and is_exact and not recording.has_episodes


def _when_earned(series: Series, player: Player, frames: Times, final: Flags) -> Series:
    """Move amounts, such as rewards, to the step that earned them, which is the one before.

    That applies to those on an episode's final frame, and under `Timing.SHOWN` to those that are
    logged at a frame's exact time.
    """
    row = (np.searchsorted(frames, series.time, "right") - 1).clip(0)
    is_result = final[row] | ((player.timing is Timing.SHOWN) & (series.time == frames[row]))
    time = np.where(is_result & (row > 0), frames[row] - 1, series.time)
    order = np.argsort(time, kind="stable")
    return Series(time[order], series.value[order], series.confidence[order])
