"""Fit a log to a video that is shorter, because its recorder was paused while the log ran on.

The log is read against the frames that the video would have had, and the pauses are then cut out.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from playshard.arrays import Times
from playshard.errors import PlayshardError
from playshard.logs.account import OUTSIDE
from playshard.logs.action_log import ActionLog
from playshard.media.timestamps import is_held
from playshard.schemas.tables import Log, Series
from playshard.schemas.time import SECOND, Nanos, measure_fps, nanos

# A logger is often stopped a moment after the video. A build corrects a shift of up to this much.
LONGEST_OVERHANG: Nanos = SECOND


@dataclass(frozen=True)
class Pauses:
    """The pauses of one video, in order."""

    frames: Times  # of the video
    resumed: Times  # the first frame after each pause
    lengths: Times

    @classmethod
    def of(cls, given: Sequence[tuple[float, float]], frames: Times, video: Path) -> "Pauses":
        """Take each pause as its second in the video and its length in seconds."""
        starts, lengths = np.array([list(map(nanos, pause)) for pause in sorted(given)]).T
        rows = np.searchsorted(frames, starts - SECOND / measure_fps(frames) / 2)
        if rows.max() >= len(frames):
            cause = f"--paused names a time after its last frame at {frames[-1] / SECOND:.3f} s"
            raise PlayshardError(video, cause, "Give the time that a video player shows.")
        return cls(frames, frames[rows], lengths)

    def unpaused_frames(self) -> Times:
        """Return the frames' times on the log's clock, with those that the pauses lack."""
        period, frames = SECOND / measure_fps(self.frames), self.frames
        parts = [frames + self._paused_by(np.searchsorted(self.resumed, frames, "right"))]
        for number, (resumed, length) in enumerate(zip(self.resumed, self.lengths, strict=True)):
            lacking = np.rint(np.arange(round(length / period)) * period).astype(np.int64)
            parts.append(resumed + self._paused_by(number) + lacking)
        return np.unique(np.concatenate(parts))

    def cut_from(self, actions: ActionLog) -> ActionLog:
        """Return a log without its rows in the pauses, and with a cut at each."""
        movements = {channel.name for channel in actions.channels if channel.kind.is_movement}

        def cut(log: Log) -> Log:
            return {name: self._cut(series, name in movements) for name, series in log.items()}

        episodes = Series.of(actions.cuts, np.zeros(len(actions.cuts)))
        shorter = actions.with_pieces(lambda: map(cut, actions.pieces()))
        lost = actions.account().presses.total() - shorter.account().presses.total()
        return replace(
            shorter,
            left=actions.left + Counter({OUTSIDE: lost}),
            cuts=(*self._cut(episodes, False).time.tolist(), *self.resumed.tolist()),
            stopped=actions.stopped and actions.stopped - int(self.lengths.sum()),
        )

    def _paused_by(self, count: int | Times) -> Times:
        """Return the length of the first `count` pauses together."""
        return np.asarray(np.append(0, self.lengths.cumsum())[count])

    def _cut(self, series: Series, is_movement: bool) -> Series:
        """Take the pauses out of a series. What was held when one ended is held after it."""
        for start, length in zip(self.resumed, self.lengths, strict=True):
            time, value = series.time, series.value
            paused = (time >= start) & (time < start + length)
            is_last = np.append(time[1:] > start + length, True)
            kept = ~paused | is_last
            series = Series(
                np.where(time < start, time, np.maximum(time - length, start))[kept],
                np.where(paused & is_movement, 0 * value, value)[kept],
                series.confidence[kept],
            )
        return series


def check_ends_with_video(log: Path, actions: ActionLog, frames: Times) -> None:
    """Raise if a log goes on for long after its video, which may then lack a part anywhere."""
    period = SECOND / measure_fps(frames)
    if actions.stopped is None:
        # One far row only says that the values hold to the end.
        proven, overhang = actions.last_rows() - frames[-1]
    else:
        proven = overhang = actions.stopped - frames[-1] - period
    # Where only changes are stored, the last picture may stand for as long as any other.
    last_step = np.diff(frames).max() if is_held(frames) else period
    if proven > LONGEST_OVERHANG + last_step:
        cause = f"it goes on for {overhang / SECOND:.3f} s after the video's last frame"
        remedy = (
            f"If the video was paused, give --paused SECOND:{overhang / SECOND:.3f} with the "
            "second at which it jumps; that length is right if both were stopped together. If the "
            "log only ran on, give --offset 0."
        )
        raise PlayshardError(log, cause, remedy)
