"""From recordings to the traces and fingerprints that a dataset keeps of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

from playshard.analysis.area import find_bars
from playshard.analysis.meter import byte_rows
from playshard.analysis.meters.picture import FrameStats, GameThumbnailMeter, PictureMeter
from playshard.analysis.storage import PartName, Scans
from playshard.analysis.table import Analysis
from playshard.arrays import Pixels
from playshard.curate import fingerprints
from playshard.curate.selection import unwanted
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.progress import progress
from playshard.recordings.entry import Entry, shared
from playshard.schemas.lineage import Fingerprints, Trace
from playshard.schemas.recipe import Recipe
from playshard.schemas.time import MILLISECOND

# By a trace's id and the number of its view.
Prints = dict[tuple[str, int], Fingerprints]


def one_of_each(entries: Iterable[Entry]) -> tuple[list[Entry], list[Entry], list[PlayshardError]]:
    """Choose one folder for each recording.

    Returns the chosen entries, the spare ones, and an error for each recording whose folders
    disagree on its labels.
    """
    folders = defaultdict(list)
    for entry in entries:
        folders[entry.id].append(entry)
    chosen, spare, failures = [], [], []
    for same in folders.values():
        if len(same) > 1:
            same.sort(key=lambda entry: entry.claim, reverse=True)
        best, *others = same
        if rival := next(
            (e for e in others if e.generation == best.generation and e.tables != best.tables), None
        ):
            cause = f"{rival.path} is the same recording with other labels"
            failures.append(PlayshardError(best.path, cause, "Give only the right one."))
        else:
            chosen.append(best)
            spare += others
    return chosen, spare, failures


def trace_of(
    entry: Entry,
    recipe: Recipe,
    key: Pseudonyms,
    known: Mapping[str, Trace] | None,
    with_actions: bool,
) -> Trace:
    """Return a recording's trace, with what earlier builds decided if it is among the `known`."""

    def traced(ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(key.trace(key.recording(one)) for one in ids)

    pseudonym, views = key.recording(entry.id), entry.form.views
    reason = unwanted(entry, recipe, with_actions)
    labels = [part.labels for part in entry.parts] or [entry.labels] * views
    generations = [part.generation for part in entry.parts] or [entry.generation] * views
    trace = Trace(
        id=key.trace(pseudonym),
        recording=pseudonym,
        footage=tuple(map(key.draw, entry.footage)),
        starts=shared(tuple(start - start % MILLISECOND for start in entry.starts)),
        generations=shared(tuple(generations)),
        labels=tuple(digest and key.digest("labels", digest) for digest in labels),
        parts=traced(part.id for part in entry.parts),
        replaces=traced(entry.replaces),
        players=tuple(key.player(player.name) for player in entry.players if player.name),
        map=_map_draw(key, entry.map),
        frames=entry.frames,
        seconds=entry.frames / max(entry.form.captured_rates),
        read_off_hud=entry.form.read_off_hud,
        model_labelled=entry.form.model_labelled,
        filtered=recipe.filters.apply_to(entry.form.people),
        unwanted=reason and reason.value,
    )
    before = known.get(trace.id) if known else None
    if not before:
        return trace
    # No command takes a name away, so this is another copy of the recording.
    players = trace.players or (before.players if before.footage else ())
    settled = {name: getattr(before, name) for name in ("reason", "split", "drops", "excluded")}
    return replace(trace, players=players, forgotten=before.forgotten, **settled)


@lru_cache(1024)
def _map_draw(key: Pseudonyms, name: str | None) -> str:
    return key.draw((name or "").casefold())


def lacking_fingerprints(
    entries: Mapping[str, Entry], traces: Iterable[Trace], known: Prints, key: Pseudonyms
) -> dict[str, Entry]:
    """Return the entries whose fingerprints are missing or out of date, by their traces' ids."""
    lacking = {}
    for trace in traces:
        entry, old = entries.get(trace.id), known.get((trace.id, 0))
        if not (entry and entry.frames and (entry.form.people or trace.filtered)):
            continue
        if old and old.basis == _basis(entry, key):
            continue
        # What the recipe does not take matters only if its player is ever forgotten.
        if not trace.unwanted or (
            trace.players and PartName.all_in(Scans(entry.path, entry.id), 0)
        ):
            lacking[trace.id] = entry
    return lacking


def take_fingerprints(entries: Mapping[str, Entry], key: Pseudonyms, workers: Workers) -> Prints:
    """Return the fingerprints of each view of these entries, which go by their traces' ids."""
    jobs = [(name, entry, key) for name, entry in entries.items()]
    found: Prints = {}
    with progress("Taking fingerprints", sum(e.frames for e in entries.values())) as advance:
        for (name, entry, _), views in run_jobs(_fingerprints, jobs, workers):
            # A fault here is met again by the recording's own unit, which reports it.
            if not isinstance(views, PlayshardError):
                found |= {(name, view): prints for view, prints in enumerate(views)}
            advance(entry.frames)
    return found


def _basis(entry: Entry, key: Pseudonyms) -> str:
    return key.digest("frames", f"{fingerprints.METHOD} {entry.frames} {entry.starts}")


def _fingerprints(job: tuple[str, Entry, Pseudonyms]) -> list[Fingerprints]:
    _, entry, key = job
    folder = entry.open()
    views = (Analysis(folder, view) for view in range(entry.form.views))
    return [
        fingerprints.fingerprints_of(one.times, _thumbnails_of_game(one), key, _basis(entry, key))
        for one in views
    ]


def _thumbnails_of_game(analysis: Analysis) -> Pixels:
    """Return thumbnails without black bars, which a copy may have gained and a build cuts off."""
    if game := find_bars(analysis):
        return byte_rows(analysis.read(GameThumbnailMeter(game))["game_thumbnail"])
    return FrameStats.of(analysis.read(PictureMeter())).thumbnail
