"""The `maps` command: recordings go in, and those without a map get that of a labelled one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from playshard.arrays import Flags, Halves
from playshard.errors import PlayshardError, UsageError
from playshard.executors import Workers, run_jobs
from playshard.extract.maps.minimap import Minimap, likeness
from playshard.extract.maps.scenery import recognize, scenery_histograms
from playshard.media.reader import Video
from playshard.progress import progress
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.search import find_recordings

# Up to this many labelled recordings are looked at for each map.
EXAMPLES = 16
# Up to this many frames are looked at in each recording.
FRAMES = 150
# Outlines of one map are at least this alike.
SAME_OUTLINE = 0.6
# The best map must be this much more alike than the next.
OUTLINE_LEAD = 0.2
# With fewer steady pixels than this the minimap turns with the player, or is switched off.
MIN_OUTLINE = 60


@dataclass(frozen=True)
class _MapFeatures:
    """What a recording shows of its map: the minimap's outline and the scenery's histograms."""

    outline: Flags | None
    histograms: Halves | None


Key = tuple[str, str]  # game and map
Known = dict[Key, list[_MapFeatures]]


@dataclass(frozen=True)
class NamedMap:
    """The map that was found for a recording, or None if no map fits."""

    path: Path
    map: str | None


def name_maps(
    paths: Sequence[Path], workers: Workers = None
) -> Iterator[NamedMap | PlayshardError]:
    """Guess, store and yield the map of each recording whose map the user has not given."""
    labelled: dict[Key, list[RecordingFolder]] = defaultdict(list)
    unnamed = []
    for path in find_recordings(paths):
        try:
            folder = RecordingFolder.open(path)
        except PlayshardError as error:
            yield error
            continue
        if folder.recording.map and not folder.recording.map_guessed:
            labelled[_game(folder), folder.recording.map.casefold()].append(folder)
        elif folder.recording.views[0].frames:
            unnamed.append(folder)
    if not labelled:
        remedy = "Label one recording of each map with playshard tag RECORDING --map NAME."
        raise UsageError(paths[0], "no recording has a map to learn from", remedy)
    if not unnamed:
        return

    references = [folder for folders in labelled.values() for folder in folders[:EXAMPLES]]
    spelling = {f.path: some[0].recording.map or "" for some in labelled.values() for f in some}
    known: Known = defaultdict(list)
    for folder, seen in _measured(_all_features, references, workers):
        if isinstance(seen, PlayshardError):
            yield seen
        else:
            known[_game(folder), spelling[folder.path]].append(seen)
    # Those named in the first round have been to more places, and so help to name the rest.
    for last in (False, True):
        taught, left = defaultdict(list, {key: list(seen) for key, seen in known.items()}), []
        for folder, seen in _measured(_cheapest_features, unnamed, workers):
            if isinstance(seen, PlayshardError):
                yield seen
                continue
            game = _game(folder)
            fitting = {
                key: some for key, some in known.items() if game == key[0] or "" in (game, key[0])
            }
            key = _best_map(folder, seen, fitting)
            if key and seen.histograms is not None and len(taught[key]) < EXAMPLES:
                taught[key].append(seen)
            if key or last or seen.histograms is None:
                folder.update(
                    folder.recording.replace(map=key[1] if key else None, map_guessed=bool(key))
                )
                yield NamedMap(folder.path, key[1] if key else None)
            else:
                left.append(folder)
        known, unnamed = taught, left


def _measured(
    look: Callable[[RecordingFolder], _MapFeatures],
    folders: Sequence[RecordingFolder],
    workers: Workers,
) -> Iterator[tuple[RecordingFolder, _MapFeatures | PlayshardError]]:
    """Run `look` on each recording in the workers, and yield the recording with its result."""
    with progress("Looking at maps", len(folders), "recordings") as advance:
        for outcome in run_jobs(look, list(folders), workers):
            advance(1)
            yield outcome


def _game(folder: RecordingFolder) -> str:
    return (folder.recording.game or "").casefold()


def _all_features(folder: RecordingFolder) -> _MapFeatures:
    return _MapFeatures(_outline(folder), _histograms(folder))


def _cheapest_features(folder: RecordingFolder) -> _MapFeatures:
    """Measure a recording's minimap outline, or its scenery if it has no outline."""
    outline = _outline(folder)
    return _MapFeatures(outline, _histograms(folder) if outline is None else None)


def _outline(folder: RecordingFolder) -> Flags | None:
    """Return the outline of a recording's minimap, or None if it has no steady one."""
    hud = folder.recording.views[0].hud
    if not (hud and hud.profile.minimap):
        return None
    outline = Minimap.of(Video(folder.video(0)), hud).outline
    return outline if outline.sum() >= MIN_OUTLINE else None


def _histograms(folder: RecordingFolder) -> Halves:
    """Return the scenery histograms of frames spread over a recording."""
    times = folder.frames(0).video_time
    return scenery_histograms(Video(folder.video(0)).at(times[:: len(times) // FRAMES + 1]))


def _best_map(folder: RecordingFolder, seen: _MapFeatures, maps: Known) -> Key | None:
    """Return the known map that a recording shows, by minimap or else by scenery, or None."""
    outlines = {
        name: [example.outline for example in examples if example.outline is not None]
        for name, examples in maps.items()
    }
    if seen.outline is not None:
        scores = {
            name: max(likeness(seen.outline, outline) for outline in known)
            for name, known in outlines.items()
            if known
        }
        *_, second, best = np.sort([0, 0, *scores.values()])
        if best >= SAME_OUTLINE:
            return max(scores, key=scores.__getitem__) if best >= second + OUTLINE_LEAD else None
        # Its minimap rules out every map whose minimap is known.
        maps = {name: examples for name, examples in maps.items() if name not in scores}
    if not maps:
        return None
    histograms = {
        name: np.concatenate(
            [example.histograms for example in examples if example.histograms is not None]
        )
        for name, examples in maps.items()
    }
    return recognize(
        _histograms(folder) if seen.histograms is None else seen.histograms, histograms
    )
