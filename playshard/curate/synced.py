"""Bringing synced recordings up to date with their parts, before they are built."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.extract.sync.parts import refresh
from playshard.recordings.entry import Entry
from playshard.schemas.recording import Part


def refresh_synced(
    entries: Sequence[Entry], beside: Callable[[Path], list[Entry]], workers: Workers
) -> tuple[list[Entry], list[PlayshardError]]:
    """Return the entries, with each synced one rewritten if a part of it has changed.

    Parts are sought among the entries, and else among those `beside` the synced recording.
    """
    synced = [entry for entry in entries if entry.parts]
    if not synced:
        return list(entries), []
    singles = _Singles(entries)
    for root in {entry.root for entry in synced if not all(map(singles.has, entry.parts))}:
        singles.add(beside(root))
    jobs = []
    for entry in synced:
        latest = list(map(singles.latest, entry.parts, entry.footage))
        found = [one for one in latest if one]
        if len(found) == len(latest) and [p.labels for p in entry.parts] != [
            f.labels for f in found
        ]:
            jobs.append((entry, found))
    done, failures = {}, []
    for (entry, _), outcome in run_jobs(_refresh, jobs, workers):
        if isinstance(outcome, PlayshardError):
            failures.append(outcome)
        done[entry.path] = outcome
    outcomes = (done.get(entry.path, entry) if entry.parts else entry for entry in entries)
    return [one for one in outcomes if isinstance(one, Entry)], failures


class _Singles:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._by_name: dict[str, list[Entry]] = defaultdict(list)
        self.add(entries)

    def add(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            if entry.form.views == 1 and entry.form.channels:
                for name in {entry.id, *entry.footage, *entry.replaces}:
                    self._by_name[name].append(entry)

    def has(self, part: Part) -> bool:
        return part.id in self._by_name

    def latest(self, part: Part, footage: str) -> Entry | None:
        """Return the part's recording, or the one that has replaced it."""
        heirs = [
            entry
            for name in (part.id, footage)
            for entry in self._by_name.get(name, ())
            if entry.generation > part.generation
            or (entry.generation == part.generation and part.id in (entry.id, *entry.replaces))
        ]
        return max(heirs, key=lambda e: (e.generation, len(e.replaces), e.claim), default=None)


def _refresh(job: tuple[Entry, list[Entry]]) -> Entry:
    entry, parts = job
    refresh(entry.open(), [part.open() for part in parts])
    return Entry.read(entry.path)
