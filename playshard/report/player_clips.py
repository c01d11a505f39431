"""The clips in the page's player.

Each frame is a picture of its own: browsers seek in a video by time, and disagree on the frame.
"""

from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from math import sqrt
from typing import Any

from playshard.arrays import Floats
from playshard.progress import progress
from playshard.report.stills import LARGE, data_url, still
from playshard.report.summary import Excerpt, spread

PLAYER_CLIPS = 6
# Of the page's 25 MB, this much is for the player.
PLAYER_BYTES = 18_000_000


def player_clips(excerpts: Sequence[Excerpt]) -> list[dict[str, Any]]:
    chosen, made = choose(excerpts), []
    with progress("Packing clips", len(chosen), "clips") as advance:
        for excerpt in chosen:
            made.append(_player_clip(excerpt, PLAYER_BYTES // len(chosen)))
            advance(1)
    return [clip for clip in made if clip["frames"]]


def choose(excerpts: Sequence[Excerpt]) -> list[Excerpt]:
    """From as many maps as there is room for, and the clip whose labels are least sure."""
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
    weakest = min(labelled, key=lambda index: excerpts[index].confidence.mean(), default=chosen[0])
    if weakest not in chosen:
        chosen[-1] = weakest
    return [excerpts[index] for index in sorted(chosen)]


def _player_clip(excerpt: Excerpt, budget: int) -> dict[str, Any]:
    """As many of the excerpt's frames as fit into `budget` bytes."""
    arrays = {"actions": excerpt.actions, "confidence": excerpt.confidence, "state": excerpt.state}
    numbers = sum(len(_packed(array[0])) for array in arrays.values())
    # Many views share the room of two.
    longest = round(LARGE * min(sqrt(2 / excerpt.views), 1))
    views = [excerpt.pictures(view) for view in range(excerpt.views)]
    frames = []
    for _, *pictures in zip(range(len(excerpt)), *views, strict=False):
        urls = [data_url(still(picture, longest)) for picture in pictures]
        budget -= numbers + sum(map(len, urls))
        if budget < 0:
            break
        frames.append(urls)
    return {
        **{name: getattr(excerpt, name) for name in ("name", "game", "map", "start", "fps")},
        "players": excerpt.actions.shape[1],
        "channels": [channel.model_dump(mode="json") for channel in excerpt.channels],
        "stateNames": excerpt.state_names,
        "frames": frames,
        **{name: _packed(array[: len(frames)]) for name, array in arrays.items()},
    }


def _packed(array: Floats) -> str:
    """The float32 bytes themselves, so that the page has exactly the shard's numbers."""
    return b64encode(array.astype("<f4").tobytes()).decode()
