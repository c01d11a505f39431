"""The stretches of recordings whose footage came before."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from playshard.curate.copy_search import CopySearch, Thumbnails
from playshard.curate.reasons import Drop, Reason
from playshard.errors import PlayshardError
from playshard.extract.scans import frame_stats_of
from playshard.progress import progress
from playshard.recordings.entry import Entry


def find_duplicates(built: Sequence[Entry], fresh: Sequence[Entry]) -> dict[str, list[Drop]]:
    """By id. What is already `built` counts as the original, and then as `_claim` says."""
    entries = [*built, *sorted(fresh, key=_claim)] if fresh else []

    @lru_cache(4)
    def footage(number: int) -> Thumbnails:
        folder = entries[number].open()
        return Thumbnails(folder.frames(0).time, frame_stats_of(folder, 0).thumbnail)

    search, found = CopySearch(footage), {}
    with progress("Looking for duplicates", len(entries), "recordings") as advance:
        for number, entry in enumerate(entries):
            # A fault here is met again by the recording's own unit, which reports it.
            with suppress(PlayshardError):
                if spans := search.add(number):
                    found[entry.id] = [Drop(Reason.COPY, *span) for span in spans]
            advance(1)
    return found


def _claim(entry: Entry) -> tuple[bool, int]:
    """Of two copies the named one stays, so that `forget` can find it; else the longer one."""
    return not any(player.name for player in entry.players), -entry.frames
