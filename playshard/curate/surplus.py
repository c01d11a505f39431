"""What a recording adds nothing with: footage seen before, and hours beyond a map's share."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

from playshard.curate.copies import Reel, Seen
from playshard.curate.reasons import Drop, Reason
from playshard.curate.scans import looks_of
from playshard.errors import PlayshardError
from playshard.progress import progress
from playshard.schemas.entry import Entry
from playshard.schemas.time import nanos

END_OF_TIME = 1 << 62


def copies(built: Sequence[Entry], fresh: Sequence[Entry]) -> dict[str, list[Drop]]:
    """By id. What is already `built` counts as the original, and then as `_claim` says."""
    entries = [*built, *sorted(fresh, key=_claim)] if fresh else []

    @lru_cache(4)
    def reel(number: int) -> Reel:
        folder = entries[number].open()
        return Reel(folder.frames(0).time, looks_of(folder, 0).thumbnail)

    seen, found = Seen(reel), {}
    with progress("Looking for duplicates", len(entries), "recordings") as advance:
        for number, entry in enumerate(entries):
            # A fault here is met again by the recording's own unit, which reports it.
            with suppress(PlayshardError):
                if spans := seen.add(number):
                    found[entry.id] = [Drop(Reason.COPY, *span) for span in spans]
            advance(1)
    return found


def _claim(entry: Entry) -> tuple[bool, int]:
    """Of two copies the named one stays, so that `forget` can find it; else the longer one."""
    return not any(player.name for player in entry.players), -entry.frames


def beyond_cap(
    fresh: Sequence[Entry], used: Mapping[str, float], hours: float
) -> Iterator[tuple[str, Drop]]:
    """By id. `used` has the seconds that the dataset already holds of each map, in lower case."""
    seconds = defaultdict(float, used)
    for entry in fresh:
        name = (entry.map or "").casefold()
        room = hours * 3600 - seconds[name]
        seconds[name] += entry.frames / max(entry.form.rates)
        if seconds[name] > hours * 3600:
            first = int(entry.open().frames(0).time[0]) + nanos(room) if room > 0 else -END_OF_TIME
            yield entry.id, Drop(Reason.MAP_FULL, first, END_OF_TIME)
