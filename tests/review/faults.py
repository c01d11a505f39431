"""Ways in which a log goes wrong, done to real recordings."""

import numpy as np

from playshard.recordings.folder import RecordingFolder, log_path
from playshard.recordings.tables import write_log
from playshard.schemas.tables import Series
from playshard.schemas.time import SECOND

# Frames before the first one and after the last, as far as a row may be moved.
BEYOND = 1000


def rewrite(path, retime, player=0):
    """`retime` maps a row's time to its new one, both in frames from the first frame."""
    folder = RecordingFolder.open(path)
    shown, period = folder.frames(0).time, SECOND / folder.recording.views[0].fps
    # By the frames' own times: a press a nanosecond before its frame would spill into another step.
    numbers = np.concatenate([[-BEYOND], np.arange(len(shown)), [len(shown) - 1 + BEYOND]])
    marks = np.concatenate([[shown[0] - BEYOND * period], shown, [shown[-1] + BEYOND * period]])
    log = {}
    for name, rows in folder.log(player).items():
        frames = retime(np.interp(rows.time, marks, numbers), len(shown))
        order = np.argsort(frames, kind="stable")
        times = np.rint(np.interp(frames[order], numbers, marks)).astype(np.int64)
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
    return np.where((times > 0) & (times < count - 1), count - 1 - times, times)


def half_foreign(times, count):
    return np.where(
        (times > count // 2) & (times < count - 1), count // 2 + count - 1 - times, times
    )
