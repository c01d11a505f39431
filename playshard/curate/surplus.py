"""What a recording adds nothing with: footage seen before, and hours beyond a map's share."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from playshard.curate.copies import Reel, Seen
from playshard.curate.reasons import Drop, Reason
from playshard.curate.scans import looks_of
from playshard.errors import PlayshardError
from playshard.progress import progress
from playshard.schemas.store import RecordingFolder
from playshard.schemas.time import SECOND, nanos

END_OF_TIME = 1 << 62


def copies(
    built: Sequence[RecordingFolder], fresh: Sequence[RecordingFolder]
) -> dict[Path, list[Drop]]:
    """What is already `built` counts as the original, and after that the longer recording."""
    by_length = sorted(fresh, key=lambda f: (-f.recording.views[0].frames, f.recording.id))
    folders = [*sorted(built, key=lambda folder: folder.recording.id), *by_length]

    @lru_cache(4)
    def reel(number: int) -> Reel:
        return Reel(folders[number].frames(0).time, looks_of(folders[number], 0).thumbnail)

    seen, found = Seen(reel), {}
    with progress("Looking for duplicates", len(folders), "recordings") as advance:
        for number, folder in enumerate(folders):
            try:
                found[folder.path] = [Drop(Reason.COPY, *span) for span in seen.add(number)]
            except PlayshardError:
                continue  # Its own unit meets the same fault, and reports it.
            finally:
                advance(1)
    return found


def beyond_cap(
    fresh: Sequence[RecordingFolder], used: Mapping[str, float], hours: float
) -> dict[Path, list[Drop]]:
    """`used` has the seconds that the dataset already holds of each map, in lower case."""
    seconds, drops = defaultdict(float, used), {}
    for folder in sorted(fresh, key=lambda folder: folder.recording.id):
        view, name = folder.recording.views[0], (folder.recording.map or "").casefold()
        times = folder.frames(0).time
        room = max(hours * 3600 - seconds[name], 0)
        seconds[name] += int(np.ptp(times)) / SECOND + 1 / view.fps
        if seconds[name] > hours * 3600:
            drops[folder.path] = [Drop(Reason.MAP_FULL, int(times[0]) + nanos(room), END_OF_TIME)]
    return drops
