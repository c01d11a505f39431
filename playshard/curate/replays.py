"""Footage that a video shows twice, as a replay or an edit does."""

import numpy as np

from playshard.analysis.table import Analysis
from playshard.arrays import Flags
from playshard.curate.copy_search import find_copies
from playshard.curate.filters.interface import ViewFrames
from playshard.curate.fingerprints import fingerprints_of
from playshard.curate.same_play import Comparison
from playshard.curate.traces import details_of
from playshard.schemas.time import nearest

# Encoding a picture again changes its thumbnail by up to this many levels.
SAME_PICTURE_LEVELS = 6
# A replay has the same picture on this share of its frames. Its ends are known only roughly.
SAME_SHARE = 0.9


def replays(frames: ViewFrames) -> Flags:
    """Flag the frames that show earlier ones of the same view again.

    Fingerprints find like motion, which a game also shows when a level restarts or the player makes
    the same move twice. So the pictures must be the same too, and no log may tell otherwise.
    """
    times, pictures = frames.table.video_time, frames.stats.thumbnail
    found, details = np.zeros(len(times), bool), None
    for copy in find_copies([fingerprints_of(times, pictures, None, "")], workers=0):
        later = np.flatnonzero(copy.span.contains(times))
        earlier = np.searchsorted(times, nearest(times[later] - copy.shift, times))
        difference = np.abs(pictures[later].astype(np.int16) - pictures[earlier]).max(axis=1)
        if np.mean(difference <= SAME_PICTURE_LEVELS) >= SAME_SHARE:
            details = details or details_of(Analysis(frames.folder, frames.index))
            compared = Comparison(copy, details, details).grown()
            found[later] |= compared.actions_prove_it or (
                compared.pictures_prove_it and not compared.actions_differ
            )
    return found
