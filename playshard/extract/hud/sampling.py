"""Taking a few frames that stand for a whole video."""

from collections.abc import Iterable, Iterator
from itertools import islice

import av
import numpy as np

from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.schemas.time import Nanos


def samples(video: Video, count: int) -> Iterator[Picture]:
    """Yield up to `count` frames spread over the video: the first, the middle, the quarters..."""
    return (picture for _, picture in frames_from(video, spread(video, count)))


def blend(video: Video, count: int) -> Picture:
    """Return the mean of up to `count` samples, in which only what stays in place is sharp."""
    total, seen = np.zeros((*video.size[::-1], 3), np.float32), 0
    for picture in samples(video, count):
        total += picture.rgb(video.size)
        seen += 1
    return Picture(av.VideoFrame.from_ndarray(np.rint(total / seen).astype(np.uint8), "gbrp"))


def spread(video: Video, count: int) -> list[Nanos]:
    """Return `count` times, of which any first few are spread evenly over the video."""
    shares = (int(f"{index:08b}"[::-1], 2) / 256 for index in range(count))
    return [int(share * (video.stated_duration or 0)) for share in shares]


def frames_from(video: Video, starts: Iterable[Nanos]) -> Iterator[tuple[Nanos, Picture]]:
    """Yield the first frame from each of these times on, with its own time, and none twice."""
    seen = set()
    for start in dict.fromkeys(starts):
        for time, picture in islice(video.frames(start), 1):
            if time not in seen:
                seen.add(time)
                yield time, picture
