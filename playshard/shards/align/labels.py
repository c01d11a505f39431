"""Export a recording's labels as a table with one row for each frame.

Importing that table with the same video gives the same dataset again.
"""

from functools import cache

import numpy as np
import pyarrow as pa

from playshard.arrays import Doubles, Times
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.channels import POINTER, Channel, Kind, has_pointer
from playshard.schemas.recording import Timing
from playshard.schemas.tables import NO_ROWS, Series
from playshard.schemas.time import SECOND
from playshard.shards.align.actions import DROP_PERIODS, before_shown, delayed, over_steps
from playshard.shards.align.pointer import SERIES, PointerSteps, shown_on_frames
from playshard.shards.align.resample import Timeline
from playshard.shards.align.state import state_over_steps
from playshard.timing.pointer import with_pointers


def label_table(folder: RecordingFolder, view: str) -> pa.Table:
    """Return a table of each frame's number, time in seconds, channels and state values.

    A channel holds what was done until the next frame. If it was read off the frames, it holds what
    each frame shows. Unknown values are null.
    """
    recording, index = with_pointers(folder).recording, folder.player_at(view)
    player, screen = recording.players[index], recording.view_of(index)
    frames, captured = folder.frames(screen), recording.views[screen].replace(drawn_fps=None)
    times = frames.time
    ends = [beat[-1] for beat in Timeline(captured, frames, captured.fps).beats()]
    bounds = np.union1d(times, np.array(ends, np.int64))
    # Before lost frames, all taps and movements up to the next frame are kept. A stick's position
    # is averaged over only one period, which is what `brief` marks off.
    period = round(SECOND / captured.fps)
    brief = np.union1d(bounds, times[:-1][np.diff(times) > DROP_PERIODS * period] + period)
    log = folder.thin_log(index, brief)

    @cache
    def pointer() -> Doubles:
        if player.timing is Timing.SHOWN:
            return shown_on_frames(log, times, player)
        timed = {name: delayed(log[name], player.delay, times) for name in SERIES if name in log}
        return of_frames(PointerSteps.of(timed, [bounds], player).actions, bounds)

    def of_frames(done: Doubles, steps: Times) -> Doubles:
        rows = np.searchsorted(steps[:-1], times).clip(max=len(done) - 1)
        return np.asarray(done[rows].round(8))

    def column(channel: Channel) -> Doubles:
        series, kind = log.get(channel.name, NO_ROWS), channel.kind
        if not len(times):
            return np.empty(0)
        if channel in POINTER and has_pointer(recording.channels):
            return pointer()[:, POINTER.index(channel)]
        if player.timing is Timing.SHOWN:
            return _shown(series, kind, times)
        steps = bounds if kind.counts_brief_events else brief
        return of_frames(over_steps(delayed(series, player.delay, times), kind, steps)[0], steps)

    def state(name: str) -> Doubles:
        if not len(times):
            return np.empty(0)
        steps = [np.append(times, times[-1] + period)]
        return state_over_steps(recording, player, log, name, times, steps, times)

    columns = [*map(column, recording.channels), *map(state, recording.state)]
    names = ["frame", "time", *recording.value_names]
    origin = folder.frames(0).time[:1].sum()
    values = [pa.array(column + 0.0, from_pandas=True) for column in columns]
    return pa.table([np.arange(len(times)), (times - origin) / SECOND, *values], names=names)


def _shown(series: Series, kind: Kind, times: Times) -> Doubles:
    """Return the value that each frame shows, with the taps and movements since the frame
    before.
    """
    held = series.at(times)
    if not kind.counts_brief_events or len(times) < 2:
        return held
    since, _ = over_steps(before_shown(series, kind, times, None), kind, times)
    return np.append(held[0], since)
