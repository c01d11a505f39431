"""From recordings to the traces and fingerprints that a dataset keeps of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from playshard.curate import fingerprints
from playshard.curate.selection import unwanted
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.extract.area.find import between_bars_of
from playshard.extract.scans import frame_stats_of
from playshard.media.frame_stats import FrameStatsMeter
from playshard.media.reader import Video
from playshard.media.reframe import cropped
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.progress import progress
from playshard.recordings.entry import Entry, shared
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.scans import frame_stats_path, is_made
from playshard.schemas.frame_stats import FrameStats
from playshard.schemas.lineage import Fingerprints, Trace
from playshard.schemas.recipe import Recipe
from playshard.schemas.time import MILLISECOND

# By a trace's id and the number of its view.
Prints = dict[tuple[str, int], Fingerprints]


def one_of_each(entries: Iterable[Entry]) -> tuple[list[Entry], list[Entry], list[PlayshardError]]:
    """Each recording once, its further folders, and those that disagree on their labels."""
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
    """`known` has the traces of earlier builds, by id."""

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
        starts=shared(tuple(start // MILLISECOND for start in entry.starts)),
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


def new_fingerprints(
    entries: Mapping[str, Entry],
    traces: Sequence[Trace],
    known: Prints,
    key: Pseudonyms,
    workers: Workers,
) -> Prints:
    """Those that are missing or out of date. `entries` goes by the traces' ids."""
    jobs = []
    for trace in traces:
        if not (
            (entry := entries.get(trace.id))
            and entry.frames
            and (entry.form.people or trace.filtered)
        ):
            continue
        basis = key.digest("frames", f"{fingerprints.METHOD} {entry.frames} {entry.starts}")
        if (old := known.get((trace.id, 0))) and old.basis == basis:
            continue
        # What the recipe does not take matters only if its player is ever forgotten.
        if not trace.unwanted or (trace.players and is_made(frame_stats_path(entry.path, 0))):
            jobs.append((trace.id, entry, key, basis))
    found: Prints = {}
    with progress("Taking fingerprints", sum(job[1].frames for job in jobs)) as advance:
        for (name, entry, *_), views in run_jobs(_fingerprints, jobs, workers):
            # A fault here is met again by the recording's own unit, which reports it.
            if not isinstance(views, PlayshardError):
                found |= {(name, view): prints for view, prints in enumerate(views)}
            advance(entry.frames)
    return found


def _fingerprints(job: tuple[str, Entry, Pseudonyms, str]) -> list[Fingerprints]:
    _, entry, key, basis = job
    folder = entry.open()
    views = (_stats_of_game(folder, view) for view in range(entry.form.views))
    return [
        fingerprints.fingerprints_of(one.video_time, one.thumbnail, key, basis) for one in views
    ]


def _stats_of_game(folder: RecordingFolder, view: int) -> FrameStats:
    """Without black bars, which a copy may have gained and a build cuts off again."""
    if not (game := between_bars_of(folder, view)):
        return frame_stats_of(folder, view)
    video, times = Video(folder.video(view)), folder.frames(view).video_time
    meter = FrameStatsMeter()
    for time, picture in zip(times.tolist(), video.at(times), strict=True):
        meter.add(time, cropped(picture, game))
    return meter.stats()
