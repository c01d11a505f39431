"""What a video's timestamps say about how it was captured."""

from collections.abc import Callable, Sequence
from itertools import repeat

import numpy as np

from playshard.arrays import Times
from playshard.errors import PlayshardError
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.progress import progress
from playshard.schemas.recording import View
from playshard.schemas.time import DEFAULT_FPS, LONGEST_BRIDGE, SECOND, Nanos, measure_fps

# Chance drops hardly make a step this many times the usual one: with a third of the frames lost,
# one step in 6,000.
STILL_STEPS = 8
# A capture that stores only changes rests again and again. A steady one that stalled does so a few
# times in thousands of frames, and holding its picture would pair actions with a frozen world.
STILL_COUNT = 3
STILL_SHARE = 0.04

# On several threads, the decoder hands over its last frames before it knows that they are broken.
LAST_FRAMES = 16

# Past these the timestamps are wrong, and a build would make steps without end.
MAX_FPS = 1000
MAX_HOURS = 100


def read_times(video: Video, *watchers: Callable[[Nanos, Picture], None]) -> Times:
    """Decode a whole video, show each frame to the watchers, and return the frames' times.

    Afterwards `video.damage` says whether any frames were unreadable.
    """
    times = [0]
    seconds = video.stated_duration and video.stated_duration / SECOND
    with progress(f"Reading {video.name}", seconds, "s") as advance:
        for time, picture in video.frames() if watchers else zip(video.times(), repeat(None)):
            advance((time - times[-1]) / SECOND)
            times.append(time)
            for watch in watchers:
                assert picture
                watch(time, picture)
    return sound_times(video, times[1:])


def sound_times(video: Video, times: Sequence[Nanos]) -> Times:
    """Return the times of a video that was read to its end, less any broken last frames."""
    if times and video.threads != 1:
        ending = video.on_one_thread()
        checked = list(ending.times(times[-LAST_FRAMES:][0]))
        if ending.damage and not video.damage:
            video.damage, times = ending.damage, [*times[:-LAST_FRAMES], *checked]
    return np.array(times, np.int64)


def describe_view(video: Video, times: Times, file_name: str) -> View:
    """Describe the view whose frames are at `times`, stored in a recording as `file_name`."""
    check_span(video.name, times)
    held = is_held(times)
    fps = DEFAULT_FPS if held else measure_fps(times)
    if not 0 < fps <= MAX_FPS:
        cause = f"its timestamps give {fps:,g} frames a second, and the limit is {MAX_FPS:,}"
        raise PlayshardError(video.name, cause, "Export it again at its true rate.")
    return View(
        video=file_name,
        width=video.size.width,
        height=video.size.height,
        frames=len(times),
        fps=fps,
        held=held,
    )


def check_span(subject: object, times: Times) -> None:
    if len(times) and np.ptp(times) > MAX_HOURS * 3600 * SECOND:
        cause = f"its frames span more than {MAX_HOURS} hours"
        raise PlayshardError(subject, cause, "Split it, or repair its timestamps.")


def is_held(times: Times) -> bool:
    """Tell from their times whether frames were stored only when the picture changed."""
    steps = np.diff(times)
    if not len(steps):
        return False
    usual = int(np.quantile(steps, 0.25, method="lower"))
    stills = np.count_nonzero(steps > max(STILL_STEPS * usual, usual + LONGEST_BRIDGE))
    return bool(stills >= max(STILL_COUNT, STILL_SHARE * len(steps)))
