"""Whether `verify --privacy` finds one name that is put back into a painted dataset."""

import random
from collections.abc import Mapping
from pathlib import Path

import playshard
from playshard.media.reader import Video
from playshard.privacy.check import Watchlist, leaks_in
from playshard.privacy.redact import Spared
from playshard.schemas.geometry import Box, Size
from playshard.shards.verify_privacy import EVERY_SECONDS, frames_to_read

# This many of a clip's names are tried, each alone, and on no more than this many read frames.
TRIED, READ = 5, 4
NOBODY = Watchlist((), lambda text: False, Spared(), people=True)


def found_when_left_in(video: Path, dataset: Path, names: Mapping[str, Mapping[int, Box]]) -> str:
    """Try some of the names that show for a second. Each has its box by the video's frame."""
    source = Video(video)
    times, loader = [time for time, _ in source.frames()], playshard.load(dataset)
    fps = loader.manifest.fps
    lasting = sorted(name for name, boxes in names.items() if len(boxes) >= fps)
    waiting = random.Random(0).sample(lasting, min(TRIED, len(lasting)))
    tried, missed = len(waiting), []
    for clip in loader:
        first, count = round(clip["json"]["start"] * fps), len(clip["frames"])
        read = frames_to_read({"key": clip["key"], "frames": count}, EVERY_SECONDS * fps)
        for name in list(waiting):
            boxes, frames = names[name], clip["frames"][:, 0].copy()
            if len(own := [frame for frame in read if first + frame in boxes][:READ]) < 2:
                continue
            pictures = source.at([times[first + frame] for frame in own])
            for frame, picture in zip(own, pictures, strict=True):
                place = boxes[first + frame].grown(4).within(Size(*picture.size)).slices
                frames[frame][place] = picture.rgb()[place]
            leaks = leaks_in(frames, own, NOBODY)
            if not any(one.box.shared_area(boxes[first + one.frame].grown(4)) for one in leaks):
                missed.append(name)
            waiting.remove(name)
    found = tried - len(waiting) - len(missed)
    return f"the check finds {found} of {tried - len(waiting)} names left in {missed or ''}"
