"""Grouping recordings into matches, and giving each match its split.

A match is all the recordings that show the same play: its copies, its corrections and its views.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from playshard.privacy.pseudonyms import DIGITS, Pseudonyms
from playshard.schemas.lineage import Trace
from playshard.schemas.recipe import Recipe


class Matches:
    """Which traces belong to the same match."""

    def __init__(self, traces: Sequence[Trace]) -> None:
        self._traces, self._leader = traces, dict[str, str]()
        for trace in traces:
            self.join([trace.id, *trace.footage, *trace.parts, *trace.replaces])

    def join(self, names: Iterable[str]) -> None:
        """Put these traces or pieces of footage into one match."""
        first, *others = map(self.of, names)
        self._leader |= {other: first for other in others if other != first}

    def of(self, name: str) -> str:
        """Return a name that is the same for all of one match, until the next `join`."""
        passed = []
        while name in self._leader:
            passed.append(name)
            name = self._leader[name]
        self._leader |= dict.fromkeys(passed, name)
        return name

    def around(self, traces: Iterable[Trace]) -> Iterator[tuple[Trace, list[Trace]]]:
        """Yield each of these traces with all the traces of its match."""
        groups = defaultdict(list)
        for trace in self._traces:
            groups[self.of(trace.id)].append(trace)
        return ((trace, groups[self.of(trace.id)]) for trace in traces)


def split_of(trace: Trace, match: Sequence[Trace], recipe: Recipe, key: Pseudonyms) -> str | None:
    """Choose train, val or test by a keyed hash of the match, so that new play moves nothing.

    `match` is all the recordings of the trace's footage. The result is None for a match between
    players of different splits, which belongs in neither.
    """
    if not trace.footage:  # It is known only by what a format 1 dataset says of it.
        return trace.split
    draws = [min(name for other in match for name in other.footage)]
    if recipe.split_by == "map":
        draws = [trace.map]
    elif recipe.split_by == "player":
        draws = [key.draw(player) for other in match for player in other.players] or draws
    train, val, test = recipe.split
    # Test and val lie at the two ends, so that growing one of them leaves the other alone.
    names = {
        "test" if share < test else "val" if share >= test + train else "train"
        for share in (int(draw, 16) / 16**DIGITS * (train + val + test) for draw in draws)
    }
    return names.pop() if len(names) == 1 else None
