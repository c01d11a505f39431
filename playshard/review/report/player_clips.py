"""Choose a few excerpts and encode them for the report's player, within a budget of bytes.

Each frame is a picture of its own: browsers seek in a video by time, and disagree on the frame.
"""

import json
from collections import Counter
from collections.abc import Sequence
from math import sqrt
from typing import Any

from playshard.progress import progress
from playshard.review.excerpt import Excerpt
from playshard.review.page_data import LARGE, data_url, labels_of, outlines, packed_floats, still
from playshard.review.report.summary import spread

PLAYER_CLIPS = 6
# Of the page's 25 MB, this much is for the player.
PLAYER_BYTES = 18_000_000
# The longest side in pixels below which a whole clip is worth less than a part that can be seen.
SMALLEST = 240


def player_clips(excerpts: Sequence[Excerpt]) -> list[dict[str, Any]]:
    """Choose a few of the excerpts, and return their labels and JPEGs as the player's JSON."""
    chosen, made = choose(excerpts), []
    with progress("Packing clips", len(chosen), "clips") as advance:
        for excerpt in chosen:
            made.append(_player_clip(excerpt, PLAYER_BYTES // len(chosen)))
            advance(1)
    return [clip for clip in made if clip["frames"]]


def choose(excerpts: Sequence[Excerpt]) -> list[Excerpt]:
    """Choose excerpts from as many maps as fit, and the one whose labels are least sure."""
    if len(excerpts) <= PLAYER_CLIPS:
        return list(excerpts)
    evenly = spread(len(excerpts), PLAYER_CLIPS)
    turns, seen = {}, Counter[object]()
    for index in dict.fromkeys([*evenly, *range(len(excerpts))]):
        place = excerpts[index].game, excerpts[index].map
        turns[index] = seen[place]
        seen[place] += 1
    chosen = sorted(turns, key=turns.__getitem__)[:PLAYER_CLIPS]
    labelled = [index for index in turns if excerpts[index].channels]
    weakest = min(labelled, key=lambda index: _confidence(excerpts[index]), default=chosen[0])
    if weakest not in chosen:
        chosen[-1] = weakest
    return [excerpts[index] for index in sorted(chosen)]


def _confidence(excerpt: Excerpt) -> float:
    """Return the mean confidence, but for an episode's final observation, which has no action."""
    steps = excerpt.confidence if excerpt.confidence[-1:].any() else excerpt.confidence[:-1]
    return float(steps.mean()) if steps.size else 1.0


def _player_clip(excerpt: Excerpt, budget: int) -> dict[str, Any]:
    """Encode one excerpt within `budget` bytes.

    Its pictures are shrunk until all fit. If they do not fit at the smallest size, it is cut short.
    """
    # Many views share the room of two.
    longest = round(LARGE * min(sqrt(2 / excerpt.views), 1))
    frames, cut_short = _frames(excerpt, longest, budget)
    while len(frames) < len(excerpt) and cut_short and longest > SMALLEST:
        # Bytes fall more slowly than pixels, about as a side to the power of 1.5.
        longest = max(int(0.95 * longest * (len(frames) / len(excerpt)) ** (1 / 1.5)), SMALLEST)
        frames, cut_short = _frames(excerpt, longest, budget)
    return labels_of(excerpt, len(frames)) | {"frames": frames, "cutShort": cut_short}


def _frames(excerpt: Excerpt, longest: int, budget: int) -> tuple[list[dict[str, Any]], bool]:
    """Return the pictures and painted boxes of each frame that fits, and whether any are left."""
    numbers = sum(
        len(packed_floats(a[0])) for a in (excerpt.actions, excerpt.confidence, excerpt.state)
    )
    frames: list[dict[str, Any]] = []
    for pictures in zip(*map(excerpt.pictures, range(excerpt.views)), strict=False):
        if len(frames) == len(excerpt):
            return frames, True
        frame: dict[str, Any] = {"pictures": [data_url(still(one, longest)) for one in pictures]}
        if excerpt.boxes is not None and (boxes := excerpt.boxes[len(frames)]).any():
            frame["boxes"] = [outlines(own, pictures[0].size, longest) for own in boxes]
        budget -= numbers + len(json.dumps(frame))
        if budget < 0:
            return frames, True
        frames.append(frame)
    return frames, False
