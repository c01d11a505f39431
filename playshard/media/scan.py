"""What a video's timestamps say about how it was captured."""

import numpy as np

from playshard.media.reader import Video
from playshard.progress import progress
from playshard.schemas.recording import View
from playshard.schemas.time import DEFAULT_FPS, LONGEST_BRIDGE, SECOND, Times, measure_fps

# Chance drops hardly make a step this many times the usual one: with a third of the frames lost,
# one step in 6,000.
STILL_STEPS = 8
# A capture that stores only changes rests again and again. A steady one that stalled does so a few
# times in thousands of frames, and holding its picture would pair actions with a frozen world.
STILL_COUNT = 3
STILL_SHARE = 0.04


def scan_times(video: Video) -> Times:
    """The time of each readable frame. Afterwards `video.damage` says whether that was all."""
    times = [0]
    seconds = video.stated_duration and video.stated_duration / SECOND
    with progress(f"Reading {video.name}", seconds, "seconds") as advance:
        for time in video.times():
            advance((time - times[-1]) / SECOND)
            times.append(time)
    return np.array(times[1:], np.int64)


def describe_view(video: Video, times: Times, file_name: str) -> View:
    """The view whose frames are at `times`, stored in a recording as `file_name`."""
    held = is_held(times)
    return View(
        video=file_name,
        width=video.size.width,
        height=video.size.height,
        frames=len(times),
        fps=DEFAULT_FPS if held else measure_fps(times),
        held=held,
    )


def is_held(times: Times) -> bool:
    """Whether frames were stored only when the picture changed."""
    steps = np.diff(times)
    if not len(steps):
        return False
    usual = int(np.quantile(steps, 0.25, method="lower"))
    stills = np.count_nonzero(steps > max(STILL_STEPS * usual, usual + LONGEST_BRIDGE))
    return bool(stills >= max(STILL_COUNT, STILL_SHARE * len(steps)))
