"""Keeping a map to its share of hours."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from playshard.curate.reasons import Drop, Reason
from playshard.recordings.entry import Entry
from playshard.schemas.time import nanos

END_OF_TIME = 1 << 62


def beyond_cap(
    fresh: Sequence[Entry], used: Mapping[str, float], hours: float
) -> Iterator[tuple[str, Drop]]:
    """By id. `used` has the seconds that the dataset already holds of each map, in lower case."""
    seconds = defaultdict(float, used)
    for entry in fresh:
        name = (entry.map or "").casefold()
        room = hours * 3600 - seconds[name]
        seconds[name] += entry.frames / max(entry.form.captured_rates)
        if seconds[name] > hours * 3600:
            first = int(entry.open().frames(0).time[0]) + nanos(room) if room > 0 else -END_OF_TIME
            yield entry.id, Drop(Reason.MAP_FULL, first, END_OF_TIME)
