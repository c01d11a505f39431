"""Naming the map of unlabelled recordings after those that have a label."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from playshard.errors import PlayshardError, UsageError
from playshard.extract.minimap import Mask, Minimap, likeness
from playshard.extract.scenery import Sights, recognize
from playshard.media.reader import Video
from playshard.progress import progress
from playshard.schemas.store import RecordingFolder, find_recordings
from playshard.workers import core_count, run_jobs

# Labelled recordings looked at for each map, and frames looked at in each recording.
EXAMPLES, FRAMES = 16, 300
# Outlines of one map are this alike, and this much more than those of two.
SAME_OUTLINE, OUTLINE_LEAD = 0.6, 0.2
# With fewer steady pixels than this the minimap turns with the player, or is switched off.
MIN_OUTLINE = 60


@dataclass(frozen=True)
class _Seen:
    outline: Mask | None
    sights: Sights | None


@dataclass(frozen=True)
class Named:
    path: Path
    map: str | None


def name_maps(
    paths: Sequence[Path], workers: int | None = None
) -> Iterator[Named | PlayshardError]:
    """Store and yield the map of each recording that has no given one."""
    labelled: dict[tuple[str, str], list[RecordingFolder]] = defaultdict(list)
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

    teachers = [folder for folders in labelled.values() for folder in folders[:EXAMPLES]]
    workers = min(workers or core_count(), len(teachers) + len(unnamed))
    known: dict[tuple[str, str], list[_Seen]] = defaultdict(list)
    with progress("Looking at maps", len(teachers) + len(unnamed), "recordings") as advance:
        for folder, seen in run_jobs(_study, teachers, workers):
            advance(1)
            if isinstance(seen, PlayshardError):
                yield seen
            else:
                known[_game(folder), (folder.recording.map or "").casefold()].append(seen)
        for folder, seen in run_jobs(_glance, unnamed, workers):
            advance(1)
            if isinstance(seen, PlayshardError):
                yield seen
                continue
            game = _game(folder)
            maps = {
                labelled[key][0].recording.map or "": examples
                for key, examples in known.items()
                if not (game and key[0]) or game == key[0]
            }
            name = _name(folder, seen, maps)
            folder.update(folder.recording.replace(map=name, map_guessed=name is not None))
            yield Named(folder.path, name)


def _game(folder: RecordingFolder) -> str:
    return (folder.recording.game or "").casefold()


def _study(folder: RecordingFolder) -> _Seen:
    return _Seen(_outline(folder), _sights(folder))


def _glance(folder: RecordingFolder) -> _Seen:
    outline = _outline(folder)
    return _Seen(outline, _sights(folder) if outline is None else None)


def _outline(folder: RecordingFolder) -> Mask | None:
    hud = folder.recording.views[0].hud
    if not (hud and hud.profile.minimap):
        return None
    outline = Minimap.of(Video(folder.video(0)), hud).outline
    return outline if outline.sum() >= MIN_OUTLINE else None


def _sights(folder: RecordingFolder) -> Sights:
    times = folder.frames(0).video_time
    return Sights.of(Video(folder.video(0)).at(times[:: len(times) // FRAMES + 1]))


def _name(folder: RecordingFolder, seen: _Seen, maps: Mapping[str, list[_Seen]]) -> str | None:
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
    sights = {
        name: Sights.joined(example.sights for example in examples if example.sights)
        for name, examples in maps.items()
    }
    return recognize(seen.sights or _sights(folder), sights)
