"""Play of two views, in which a frame's number says what its actions, state and caption must be."""

import io

import av
import numpy as np

from tests.shards.sets import CLIP
from tests.support import number_of

# Player 1's first number and the count of frames, for each recording. Player 2's are 1,000 higher.
PLAYS = {0: 47, 100: 23, 200: 8}
EVERY_NUMBER = [first + step for first, count in PLAYS.items() for step in range(count)]
CHANNELS = {"jump": "button", "fire": "button", "steer": "axis"}
# Doom's rate, of which no usual clock is a multiple.
FPS, SIZE = 35, (64, 48)


def actions_at(numbers):
    numbers = np.asarray(numbers)
    return np.stack([numbers % 2, numbers % 3 == 0, numbers / 2000], -1).astype(np.float32)


def health_at(numbers):
    return np.where(np.asarray(numbers) % 7, numbers, np.nan)


def caption_at(number):
    return f'«from» "{number // CLIP * CLIP}"'


def caption_of(sample):
    return caption_at(number_of(sample["frames"][0, 0]))


def decoded(video):
    """Each frame's number, time and pixels, as FFmpeg reads a file or its bytes."""
    with av.open(io.BytesIO(video) if isinstance(video, bytes) else video) as container:
        frames = [(one.time, one.to_ndarray(format="rgb24")) for one in container.decode(video=0)]
    times, pixels = zip(*frames, strict=True)
    return [number_of(one) for one in pixels], np.array(times), np.array(pixels)
