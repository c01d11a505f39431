"""Ways in which a log goes wrong, done to real recordings."""

import numpy as np

from playshard.recordings.folder import RecordingFolder, log_path
from playshard.recordings.tables import write_log
from playshard.schemas.tables import Series
from playshard.schemas.time import SECOND


def rewrite(path, retime, player=0):
    """`retime` maps a row's time to its new one, both in frames from the first frame."""
    folder = RecordingFolder.open(path)
    first, period = folder.frames(0).time[0], SECOND / folder.recording.views[0].fps
    log = {}
    for name, rows in folder.log(player).items():
        frames = retime(np.round((rows.time - first) / period, 5), folder.recording.views[0].frames)
        order = np.argsort(frames, kind="stable")
        times = np.rint(first + frames[order] * period).astype(np.int64)
        log[name] = Series(times, rows.value[order], rows.confidence[order])
    log_path(path, player).unlink()
    write_log(log_path(path, player), log)


def early(frames):
    return lambda times, count: times - frames


def drifting(frames):
    """Right at the start, and this many frames early at the end."""
    return lambda times, count: times * (1 - frames / count)


def foreign(times, count):
    """Play like its own, but of no moment in the video."""
    return count - 1 - times


def half_foreign(times, count):
    return np.where(times < count // 2, times, count // 2 + count - 1 - times)
