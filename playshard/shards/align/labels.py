"""A recording's labels, frame by frame."""

import numpy as np
import pyarrow as pa

from playshard.arrays import Doubles, Times
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.channels import Kind
from playshard.schemas.tables import NO_ROWS, Series
from playshard.schemas.time import SECOND


def label_table(folder: RecordingFolder, view: str) -> pa.Table:
    """Each frame's number, time in seconds, channels and state values. Unknown is null."""
    recording = folder.recording
    player = folder.player_at(view)
    times, log = folder.frames(recording.view_of(player)).time, folder.log(player)
    done = times - recording.players[player].delay
    columns = [
        _moved(series, done) if channel.kind is Kind.DELTA else series.at(done)
        for channel in recording.channels
        for series in [log.get(channel.name, NO_ROWS)]
    ] + [log.get(name, NO_ROWS).at(times) for name in recording.state]

    names = ["frame", "time", *(channel.name for channel in recording.channels), *recording.state]
    origin = folder.frames(0).time[:1].sum()
    values = [pa.array(column + 0.0, from_pandas=True) for column in columns]
    return pa.table([np.arange(len(times)), (times - origin) / SECOND, *values], names=names)


def _moved(series: Series, times: Times) -> Doubles:
    """The movement since the frame before."""
    total = np.append(0, np.nancumsum(series.value))[np.searchsorted(series.time, times, "right")]
    return np.asarray(np.diff(total, prepend=0) + 0 * series.at(times))
