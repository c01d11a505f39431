"""Seeded places, sizes and qualities of the racing clips, and whether the HUD is found in each."""

import io
from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np

from benchmarks.measure import FOOTAGE
from playshard.arrays import Pixels
from playshard.errors import PlayshardError
from playshard.extract.hud.locate import find_hud
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.media.writer import Encoding, VideoWriter
from playshard.schemas.geometry import Box, Size
from playshard.schemas.profile import Profile
from tests.racing import CLIPS, video

SCREENS = [Size(1280, 720)] * 4 + [Size(1920, 1080), Size(960, 540), Size(1024, 768)]
# An excerpt is so many frames, each a second after the last, out of a clip's first twelve seconds.
FRAMES, SECONDS = 3, 12
# Found means that no gauge is further than this from its place, in the profile's pixels.
TOLERANCE = 1.0


def excerpts(count: int, seed: int) -> Iterator[tuple[str, Box, bytes]]:
    """A description, the game's window and the video. It lies on black, grey or another game."""
    dice, clips = np.random.default_rng(seed), list(CLIPS)
    frames = {clip: _each_second(Video(video(clip))) for clip in clips}
    other = _each_second(Video(FOOTAGE / "names" / "online.mp4"))
    for number in range(count):
        clip, screen = clips[number % len(clips)], SCREENS[dice.integers(len(SCREENS))]
        width = round(dice.uniform(0.55, screen.height / 480) * 320) * 2
        height = min(round(width * 0.375) * 2, screen.height)
        x, y = (int(dice.integers(room + 1)) for room in np.subtract(screen, (width, height)))
        window, crf = Box(x, y, width, height), int(dice.integers(18, 36))
        start, behind = dice.integers(SECONDS - FRAMES), dice.integers(3)
        file = io.BytesIO()
        encoding = Encoding("libx264", "yuv420p", {"crf": str(crf), "preset": "veryfast"})
        with VideoWriter(file, screen, 30, encoding) as writer:
            for second in range(start, start + FRAMES):
                pixels = cv2.resize(other[second], screen)
                if behind < 2:
                    pixels[:] = 128 * behind
                how = cv2.INTER_AREA if width < 640 else cv2.INTER_CUBIC
                pixels[window.slices] = cv2.resize(
                    frames[clip][second], window.size, interpolation=how
                )
                writer.write(Picture.from_array(pixels))
        yield f"{clip} at {list(window)} in {screen}, crf {crf}", window, file.getvalue()


def miss(profile: Profile, window: Box, excerpt: bytes) -> float:
    """How far the gauge that is most off lies from its place. Infinite if the HUD is not found."""
    try:
        place = find_hud(Video(excerpt), profile).placement
    except PlayshardError:
        return np.inf
    corners = np.array([spec.box[:2] for spec in profile.gauges.values()])
    scale = np.divide(window.size, profile.size)
    found = corners * (place.scale_x, place.scale_y) + (place.x, place.y)
    return float(np.abs((found - window[:2]) / scale - corners).max())


def _each_second(clip: Video) -> list[Pixels]:
    return [picture.rgb() for _, picture in islice(clip.frames(), 0, 30 * SECONDS, 30)]
