"""From recordings to the traces and fingerprints that a dataset keeps of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from playshard.analysis.area import find_bars
from playshard.analysis.meter import byte_rows
from playshard.analysis.meters.likeness import LikenessMeter
from playshard.analysis.meters.picture import GameThumbnailMeter, PictureMeter
from playshard.analysis.table import Analysis
from playshard.curate import fingerprints
from playshard.curate.selection import unwanted
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.progress import progress
from playshard.recordings.entry import Entry, shared
from playshard.schemas.channels import Kind
from playshard.schemas.geometry import Box
from playshard.schemas.lineage import WITHDRAWN, Details, Fingerprints, Trace
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import LabelSource, recording_id
from playshard.schemas.tables import NO_ROWS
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
        named=any(player.name for player in entry.players),
        people=entry.form.people,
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
    named = trace.named or before.named
    return replace(trace, players=players, named=named, forgotten=before.forgotten, **settled)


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
        if not (entry and entry.frames) or (old and old.basis == _basis(entry, key)):
            continue
        # What the recipe does not take matters only if it is ever withdrawn.
        if not trace.unwanted or trace.named or trace.excluded or trace.reason in WITHDRAWN:
            lacking[trace.id] = entry
    return lacking


def take_fingerprints(
    entries: Mapping[str, Entry], known: Prints, key: Pseudonyms, workers: Workers
) -> Prints:
    """Return the fingerprints of each view of these entries, which go by their traces' ids.

    If any of the `known` ones stay in format 2, the new ones are taken by its method as well.
    """
    format_2 = any(not one.details and name not in entries for (name, _), one in known.items())
    jobs = [(name, entry, key, format_2) for name, entry in entries.items()]
    found: Prints = {}
    with progress("Taking fingerprints", sum(e.frames for e in entries.values())) as advance:
        for (name, entry, *_), views in run_jobs(_fingerprints, jobs, workers):
            # A fault here is met again by the recording's own unit, which reports it.
            if not isinstance(views, PlayshardError):
                found |= {(name, view): prints for view, prints in enumerate(views)}
            advance(entry.frames)
    return found


def details_of(analysis: Analysis, likeness: pa.Table | None = None) -> Details:
    """Return each frame's signature and actions. `likeness` is that meter's table, if at hand."""
    folder, view = analysis.folder, analysis.index
    recording, times = folder.recording, folder.frames(view).time
    is_logged = recording.labels is LabelSource.LOGGED
    # What a movement adds up to depends on the frame rate, and the picture shows it anyway.
    names = sorted(c.name for c in recording.channels if is_logged and c.kind is not Kind.DELTA)
    players = [p for p in range(len(recording.players)) if names and recording.view_of(p) == view]
    logs = map(folder.thin_log, players)
    controls = [log.get(name, NO_ROWS).at(times) for log in logs for name in names]
    return Details(
        (analysis.times // MILLISECOND).astype(np.uint32),
        byte_rows((likeness or _likeness(analysis))["signature"]),
        fingerprints.action_hashes(controls, len(times)),
        recording_id(*names)[:8] if controls else "",
    )


def _basis(entry: Entry, key: Pseudonyms) -> str:
    return key.digest("frames", f"{fingerprints.METHOD} {entry.starts} {entry.tables}")


def _fingerprints(job: tuple[str, Entry, Pseudonyms, bool]) -> list[Fingerprints]:
    _, entry, key, with_format_2 = job
    folder, found = entry.open(), []
    for analysis in (Analysis(folder, view) for view in range(entry.form.views)):
        likeness = _likeness(analysis)
        thumbnails = byte_rows(likeness["mean_thumbnail"])
        motion = fingerprints.fingerprints_of(analysis.times, thumbnails, key, _basis(entry, key))
        format_2 = _in_format_2(analysis, key) if with_format_2 else None
        found.append(replace(motion, details=details_of(analysis, likeness), format_2=format_2))
    return found


def _in_format_2(analysis: Analysis, key: Pseudonyms) -> NDArray[np.uint32]:
    """Return the times and hashes that format 2 stored, as `[2, hashes]`.

    Its thumbnails sample a grid, and take the brightest of R, G and B where a video has no luma.
    """
    if game := find_bars(analysis):
        thumbnails = analysis.read(GameThumbnailMeter(game))["game_thumbnail"]
    else:
        thumbnails = analysis.read(PictureMeter())["thumbnail"]
    taken = fingerprints.fingerprints_of(
        analysis.times, byte_rows(thumbnails), key, "", format_2=True
    )
    return np.stack([taken.times, taken.hashes])


def _likeness(analysis: Analysis) -> pa.Table:
    """Return the likeness of what lies between black bars, which a copy may have gained."""
    return analysis.read(LikenessMeter(find_bars(analysis) or Box(0, 0, *analysis.view.size)))
