"""The recordings that show one match: its copies, its corrections and its views."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from playshard.schemas.lineage import Trace


class Matches:
    def __init__(self, traces: Sequence[Trace]) -> None:
        self._traces, self._leader = traces, dict[str, str]()
        for trace in traces:
            self.join([trace.id, *trace.footage, *trace.parts, *trace.replaces])

    def join(self, names: Iterable[str]) -> None:
        """Names of traces or of footage."""
        first, *others = map(self.of, names)
        self._leader |= {other: first for other in others if other != first}

    def of(self, name: str) -> str:
        """The same for all of one match, until the next `join`."""
        passed = []
        while name in self._leader:
            passed.append(name)
            name = self._leader[name]
        self._leader |= dict.fromkeys(passed, name)
        return name

    def around(self, traces: Iterable[Trace]) -> Iterator[tuple[Trace, list[Trace]]]:
        """Each of these, with all the traces of its match."""
        groups = defaultdict(list)
        for trace in self._traces:
            groups[self.of(trace.id)].append(trace)
        return ((trace, groups[self.of(trace.id)]) for trace in traces)
